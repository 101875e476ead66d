"""Tables that are streamed rather than held."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outgrow import StudentClassifier, limits
from outgrow.io import blocks
from outgrow.workflow import tally

pytestmark = pytest.mark.usefixtures("small_blocks")

ROWS = 1500
FIT = "fit data.parquet --teacher llm --gold truth --out run --json"


@pytest.fixture
def frame(animals):
    frame = animals(ROWS, 0)[0].drop(columns="llm_confidence").astype({"height": float, "weight": float})
    frame["height"] += np.random.default_rng(0).normal(0, 0.01, ROWS)
    return frame


def test_a_stream_gives_what_a_table_in_memory_gives_however_it_is_cut(frame, outgrow):
    frame.to_parquet("data.parquet")
    Path("parts").mkdir()
    for number, (start, stop) in enumerate([(0, 1), (1, 700), (700, 700), (700, ROWS)]):
        frame[start:stop].to_parquet(f"parts/{number}.parquet", row_group_size=97, index=False)
    summary = outgrow(FIT).json
    assert outgrow(FIT.replace("data.parquet", "parts").replace("run", "cut")).json == summary
    labels = pd.read_parquet("run/labels.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("cut/labels.parquet"), labels, check_exact=True)
    pd.testing.assert_frame_equal(labels[list(frame)], frame)

    held = StudentClassifier(random_state=0).fit(frame[["height", "weight", "pen"]], frame.llm, gold=frame.truth)
    assert np.mean(held.labels_ == labels.outgrow_label) > 0.995
    np.testing.assert_allclose(labels.outgrow_confidence, held.annotation_.confidence, atol=0.01)
    assert (labels.outgrow_label == frame.truth)[frame.truth != ""].all()
    assert (summary["rows"], summary["gold_rows"]) == (ROWS, 100)
    assert summary["changed_rows"] == np.sum(labels.outgrow_label != frame.llm)

    page = Path("run/report.html").read_text()
    shown = re.findall(r'<td class="number">(\d+)</td>.*?"was">(.*?)</td><td class="now">(.*?)<', page)
    assert "1,500 rows" in page
    assert max(int(row) for row, _, _ in shown) > 1000
    for row, was, now in shown:
        assert (html.unescape(was), html.unescape(now)) == (frame.llm[int(row)], labels.outgrow_label[int(row)])


def test_classes_and_their_notes_come_from_every_row(frame, outgrow):
    frame.loc[1401, "llm"] = "yak"
    frame.loc[5::100, "llm"] = None
    frame.assign(llm=frame.llm.astype("category")).to_parquet("data.parquet")
    summary = outgrow(FIT).json
    assert "yak" not in set(pd.read_parquet("run/outgrow-work/sample.parquet").llm)
    assert summary["classes"] == ["007", "None", "yak"]
    assert "Blank answers, counted as abstentions: 15." in summary["notes"]


def test_free_text_overflows_a_tally_and_is_still_refused(frame, outgrow, monkeypatch):
    monkeypatch.setattr(tally, "MOST_VALUES", 300)
    frame.to_parquet("data.parquet")
    assert "free text, identifiers" in outgrow("fit data.parquet --teacher id --out run").err


@pytest.mark.parametrize(
    ("column", "value", "options", "message"),
    [
        ("height", np.inf, "", "row 1401 (counting from 0): 'inf' in column 'height'"),
        ("weight", "heavy", "", "row 1401 (counting from 0): 'heavy' in column 'weight' is not a number, which"),
        ("truth", "yak", "--classes 007,None", "Row 1401 of gold is 'yak'"),
        ("sure", 250.0, "--teacher-confidence sure", "Row 1401 of"),
    ],
)
def test_a_mistake_names_the_files_row_and_leaves_nothing(frame, outgrow, column, value, options, message):
    frame = frame.astype({"weight": str}).assign(sure=0.9)
    frame.loc[1401, column] = value
    frame.to_parquet("data.parquet")
    assert message in outgrow(f"{FIT} {options}").err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("filler", "message"), [("-1", "leave those rows blank"), ("None", "gold rows"), ("007", "gold rows")]
)
def test_gold_on_nearly_every_row_is_refused(frame, outgrow, monkeypatch, filler, message):
    monkeypatch.setattr(limits, "GOLD_ROWS", replace(limits.GOLD_ROWS, most=500))
    frame.assign(truth=frame.truth.replace("", filler)).to_parquet("data.parquet")
    assert message in outgrow(FIT).err


def test_the_labelling_loop(frame, outgrow, animals, as_typed):
    frame.to_parquet("data.parquet")
    outgrow(FIT)
    outgrow("suggest run --rows 20 --out sheet.csv")
    sheet = as_typed("sheet.csv")
    rows = sheet.outgrow_row.astype(int)
    assert (sheet.id.tolist(), set(frame.truth[rows])) == (frame.id[rows].tolist(), {""})
    sheet.assign(gold=animals(ROWS, 0)[1][rows]).to_csv("sheet.csv", index=False)
    summary = outgrow(f"{FIT} --gold-file sheet.csv").json
    assert (summary["gold_rows"], summary["verdict"]["labels"]["look"], outgrow(FIT).json["reused"]) == (120, 2, True)

    assert 1401 not in pd.read_parquet("run/outgrow-work/sample.parquet").id.astype(int).tolist()
    frame.loc[1401, "height"] = 0.5
    frame.to_parquet("data.parquet")
    summary = outgrow(FIT).json
    assert (summary["reused"], summary["gold_rows"], summary["verdict"]["labels"]["look"]) == (False, 120, 2)
    labels = pd.read_parquet("run/labels.parquet").iloc[rows]
    assert labels.outgrow_label.tolist() == as_typed("sheet.csv").gold.tolist()
    assert set(labels.outgrow_confidence) == {1}


def test_numbers_from_embeddings_then_predict_and_evaluate(outgrow):
    rng = np.random.default_rng(0)
    for name in ("new", "data"):
        x = rng.uniform(-1, 1, (ROWS, 3))
        gold = np.where(rng.permutation(ROWS) < 80, x[:, 0], np.nan)
        gold[1401] = 40 if name == "data" else np.nan
        np.save(f"{name}.npy", x)
        pd.DataFrame({"llm": x[:, 0] + rng.normal(size=ROWS), "truth": gold}).to_parquet(f"{name}.parquet")
    summary = outgrow(f"{FIT} --embeddings data.npy").json
    assert summary["suspect_gold_rows"] == [1401]
    assert any("gold in row 1401 " in note for note in summary["notes"])
    outgrow("predict run new.parquet --embeddings new.npy --out out.csv")
    out = pd.read_csv("out.csv")
    assert list(out) == ["llm", "truth", "outgrow_label", "outgrow_low", "outgrow_high"]
    assert np.corrcoef(out.outgrow_label, np.load("new.npy")[:, 0])[0, 1] > 0.9

    line = "evaluate run {0}.parquet --embeddings {0}.npy --teacher llm --gold truth --json"
    judged = outgrow(line.format("new")).json
    assert (judged["rows"], judged["gold_rows"]) == (ROWS, out.truth.count())
    assert judged["verdict"]["student"]["outcome"] == "better"
    assert "gold that the model was fitted on" in outgrow(line.format("data")).err


def test_streamed_text_is_labelled_as_held_text_is(frame, outgrow, monkeypatch):
    frame.to_csv("data.csv", index=False)
    frame.loc[1401, "height"] = 500
    frame.to_csv("new.csv", index=False)
    held = outgrow(FIT.replace("parquet", "csv")).json
    outgrow("predict run new.csv --teacher llm --out held.csv")
    monkeypatch.setattr(blocks, "HELD_BYTES", 0)
    assert "1 of them lie far" in outgrow("predict run new.csv --teacher llm --out streamed.csv").out
    pd.testing.assert_frame_equal(pd.read_csv("streamed.csv"), pd.read_csv("held.csv"), atol=1e-5)
    assert np.flatnonzero(pd.read_csv("streamed.csv").outgrow_unfamiliar).tolist() == [1401]
    streamed = outgrow(FIT.replace("parquet", "csv")).json
    assert (streamed["columns"], streamed["rows"]) == (held["columns"], ROWS)
    assert streamed["changed_rows"] == pytest.approx(held["changed_rows"], abs=5)
