import errno
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outgrow import report

FIT = "fit data.csv --teacher llm --gold truth --out run"


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != "lock"}


def test_labels_are_the_rows_as_typed_and_beat_the_teacher(fitted, animals, as_typed):
    frame, truth = animals(300, 0)
    labels = as_typed("run/labels.csv")
    pd.testing.assert_frame_equal(labels.iloc[:, :-2], frame, check_dtype=False)
    assert list(labels)[-2:] == ["outgrow_label", "outgrow_confidence"]
    assert (labels.outgrow_label == frame.truth)[frame.truth != ""].all()
    assert np.mean(labels.outgrow_label != truth) < np.mean(frame.llm != truth) / 2
    assert re.match(r"Better        The teacher is 25.0% wrong and the labels \d\.\d%", fitted.out)


def test_the_summary(fitted):
    summary = json.loads(Path("run/summary.json").read_text())
    assert (summary["rows"], summary["gold_rows"], summary["random_gold_rows"]) == (300, 100, 100)
    for verdict in (summary["verdict"]["labels"], summary["verdict"]["student"]):
        assert 0 < verdict["low"] < verdict["gain"] < verdict["high"]
    assert summary["columns"]["used"] == {"height": "number", "weight": "number", "pen": "category"}
    assert summary["columns"]["left_out"].keys() == {"id", "llm_confidence"}
    assert [share["class"] for share in summary["corpus"]] == ["007", "None"]
    assert summary["teachers"][0]["low"] < 1 / 3 < summary["teachers"][0]["high"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit data.csv --out run", "--teacher COL"),
        ("fit absent.csv --teacher llm --out run", "Cannot read absent.csv"),
        ("fit data.csv --teacher lml --out new", "Did you mean 'llm'"),
        ("fit data.csv --teacher llm --gold llm --out run", "Give it one role"),
        ("fit data.csv --teacher id --out run", "different values"),
        ("fit run/labels.csv --teacher llm --out run", "would overwrite the input"),
        ("fit data.csv --teacher llm --out data.csv", "is a file"),
        (f"{FIT} --features height,truth", "cannot also be a feature"),
        (f"{FIT} --confidence 95", "from 0.5 up to 1"),
        (f"{FIT} --metric f1", "no metric 'f1'"),
        (f"{FIT} --task regression --classes a,b", "disagree"),
        (f"{FIT} --probabilities p_", "a column for each class"),
        (f"{FIT} --embeddings data.csv", "numpy.save"),
        ("fit data.csv --teacher llm --gold r2.csv --out run", "--gold-file r2.csv"),
        ("fit data.csv --teacher llm --gold-file truth --out run", "Give --gold truth"),
        (f"{FIT} --image id", "that are not in /"),
        (f"{FIT} --gold-file data.csv", "no column 'outgrow_row'"),
    ],
)
def test_a_mistake_is_one_message_and_changes_nothing(fitted, outgrow, line, message):
    before = snapshot()
    result = outgrow(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert snapshot() == before
    assert not Path("new").exists()


@pytest.mark.parametrize(("fault", "status"), [(OSError(errno.ENOSPC, "full"), 2), (KeyboardInterrupt(), 130)])
def test_a_fault_in_the_last_write_leaves_all_earlier_outputs(fitted, outgrow, monkeypatch, fault, status):
    def fail(*arguments, **options):
        raise fault

    before = snapshot()
    monkeypatch.setattr(report, "write_report", fail)
    assert outgrow(FIT).status == status
    assert snapshot() == before


def test_an_edited_output_is_not_replaced(fitted, outgrow):
    Path("run/labels.csv").write_text("my corrections")
    assert "has changed since outgrow wrote it" in outgrow(FIT).err
    assert Path("run/labels.csv").read_text() == "my corrections"


def test_an_earlier_output_is_no_feature_but_may_be_the_teacher(fitted, outgrow, as_typed):
    summary = outgrow("fit run/labels.csv --teacher outgrow_label --ignore llm,truth --out again --json").json
    assert summary["columns"]["left_out"]["outgrow_confidence"] == "an earlier output of outgrow"
    assert summary["verdict"]["labels"]["outcome"] == "unverified"
    again = as_typed("again/labels.csv")
    assert list(again)[-3:] == ["outgrow_label_1", "outgrow_label", "outgrow_confidence"]
    assert again.outgrow_label_1.equals(as_typed("run/labels.csv").outgrow_label)


def test_corrected_and_removed_gold_reuses_the_work(fitted, outgrow, as_typed):
    frame = as_typed("data.csv")
    first, second = np.flatnonzero(frame.truth == "007")[:2]
    frame.loc[[first, second], "truth"] = ["None", ""]
    frame.to_csv("data.csv", index=False)
    summary = outgrow(f"{FIT} --json").json
    assert (summary["reused"], summary["gold_rows"]) == (True, 99)
    assert as_typed("run/labels.csv").outgrow_label[first] == "None"


def test_changed_features_are_fitted_afresh(fitted, outgrow, as_typed):
    frame = as_typed("data.csv")
    frame.loc[7, "height"] = "0.123"
    frame.to_csv("data.csv", index=False)
    assert not outgrow(f"{FIT} --json").json["reused"]


def test_a_column_that_new_gold_shows_to_be_its_copy_is_dropped(tmp_path, monkeypatch, outgrow, animals):
    monkeypatch.chdir(tmp_path)
    frame, truth = animals(120, 0)
    frame.assign(verified=truth, truth="").to_csv("data.csv", index=False)
    assert "verified" in outgrow(f"{FIT} --json").json["columns"]["used"]
    frame.assign(verified=truth).to_csv("data.csv", index=False)
    assert outgrow(f"{FIT} --json").json["columns"]["left_out"]["verified"] == "a copy of gold"


def test_numbers_from_a_european_spreadsheet(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 200).round(2)
    gold = np.where(rng.permutation(200) < 60, x, np.nan)
    frame = pd.DataFrame(
        {"x": np.exp(x) + rng.normal(0, 0.2, 200), "Sensor ": x + 1 + rng.normal(size=200), "gold": gold}
    )
    frame.to_csv("data.txt", index=False, sep=";", decimal=",", na_rep="n/a", encoding="utf-16")
    result = outgrow("fit data.txt --teacher sensor --gold gold --out run")
    assert "Chose regression" in result.out
    labels = pd.read_csv("run/labels.csv")
    assert np.mean((labels.outgrow_label - x) ** 2) < 0.2
    assert (labels.outgrow_low <= labels.outgrow_label).all()
    assert (labels.outgrow_label <= labels.outgrow_high).all()


def test_parquet_with_probabilities_embeddings_and_groups(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    p = np.where(np.arange(200) < 5, np.nan, 1 / (1 + np.exp(-3 * x[:, 0])))
    frame = pd.DataFrame({"llm": np.where(x[:, 0] > 0, 5, 26), "p_5": p, "p_26": 1 - p, "day": np.arange(200) // 2})
    frame.to_parquet("data.parquet")
    np.save("x.npy", x)
    line = "fit data.parquet --teacher llm --probabilities p_ --embeddings x.npy --group day --out run --json"
    assert outgrow(line).json["teachers"][0]["answered"] == 1
    labels = pd.read_parquet("run/labels.parquet")
    pd.testing.assert_frame_equal(labels[list(frame)], frame)
    assert labels.outgrow_label.tolist() == frame.llm.tolist()

    assert "Give --embeddings" in outgrow("predict run data.parquet --out new.csv").err
    np.save("narrow.npy", x[:, :2])
    assert "2 numbers a row" in outgrow("predict run data.parquet --embeddings narrow.npy --out new.csv").err
    outgrow("predict run data.parquet --embeddings x.npy --teacher llm --out new.csv")
    assert np.mean(pd.read_csv("new.csv").outgrow_label == frame.llm) > 0.95


def test_the_groups_are_left_out_by_name_and_may_be_kept(fitted, outgrow):
    assert "--keep pen" in outgrow(f"{FIT} --group pen --json").json["columns"]["left_out"]["pen"]
    assert list(outgrow(f"{FIT} --group pen --keep pen --json").json["columns"]["used"]) == ["height", "weight", "pen"]


def test_the_report_gives_commands_for_its_folder_and_no_absolute_path(fitted, outgrow, tmp_path, monkeypatch):
    assert "outgrow predict run/model.outgrow" in Path("run/report.html").read_text()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    outgrow(f"fit {tmp_path}/data.csv --teacher llm --gold truth --out {tmp_path}/run")
    page = (tmp_path / "run/report.html").read_text()
    assert "outgrow predict model.outgrow" in page
    assert str(tmp_path) not in page


def test_whole_grades_stay_on_their_scale(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2)).round(3)
    truth = np.clip(np.rint(3 + x[:, 0] + 0.5 * rng.normal(size=300)), 1, 5).astype(int)
    said = np.clip(truth + (x[:, 1] > 0), 1, 5)
    table = {"a": x[:, 0], "b": x[:, 1], "llm": said, "truth": np.where(np.arange(300) % 3, "", truth.astype(str))}
    table["llm"] = [*said[:-3], "timeout", 99, -1]
    pd.DataFrame(table).to_csv("data.csv", index=False)
    summary = outgrow("fit data.csv --teacher llm --gold truth --out run --json").json
    assert summary["classes"] == [1, 2, 3, 4, 5]
    labels = pd.read_csv("run/labels.csv")
    assert (summary["task"], summary["verdict"]["labels"]["metric"]) == ("ordinal", "absolute_error")
    assert list(labels)[-3:] == ["outgrow_label", "outgrow_expected", "outgrow_confidence"]
    assert labels.outgrow_label.dtype.kind == "i"
    assert np.abs(labels.outgrow_label - truth).mean() < 0.5 * np.abs(said - truth).mean()
    assert "Weighted kappa" in Path("run/report.html").read_text()
    assert outgrow("predict run data.csv --out new.csv").status == 0
    assert set(pd.read_csv("new.csv").outgrow_label) <= {1, 2, 3, 4, 5}
    assert "disagree" in outgrow("fit data.csv --teacher llm --task ordinal --metric error --out other").err
