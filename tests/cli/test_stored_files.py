"""Sheets, run folders and models that a release wrote must open in every later one. Never regenerate these files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.mark.parametrize("added", ["", "60,1.00,1.00,Oslo,wet\n"])
def test_the_labels_of_a_stored_sheet_arrive(tmp_path, monkeypatch, outgrow, as_typed, added):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED / "sheet.csv", tmp_path)
    Path("data.csv").write_bytes((STORED / "data.csv").read_bytes() + added.encode())
    summary = outgrow("fit data.csv --teacher teacher --gold-file sheet.csv --out run --json").json
    assert (summary["gold_rows"], summary["random_gold_rows"]) == (11, 8)
    sheet = as_typed("sheet.csv").query("gold != ''")
    rows = as_typed("run/labels.csv").iloc[sheet.outgrow_row.astype(int)]
    assert rows.outgrow_label.tolist() == sheet.gold.tolist() != rows.teacher.tolist()


@pytest.fixture(params=["format-1/folder", "format-2"])
def project(request, tmp_path, monkeypatch):
    """70 labels in the data, 30 from a sheet that is gone, two looks, and a sheet of 20 rows that is still away."""
    shutil.copytree(STORED / "folder", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("run"))
    shutil.copytree(STORED.parent / request.param / "run", tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    return "fit data.csv --teacher llm --gold truth --out run --json"


def test_a_stored_folder_keeps_its_labels_and_looks(project, outgrow, as_typed):
    before, summary = as_typed("run/labels.csv"), outgrow(project).json
    assert (summary["gold_rows"], summary["random_gold_rows"], summary["verdict"]["labels"]["look"]) == (100, 100, 2)
    assert as_typed("run/labels.csv").outgrow_label.equals(before.outgrow_label)

    sheet = as_typed("away.csv")
    sheet.assign(gold=as_typed("truth.csv").truth[sheet.outgrow_row.astype(int)].tolist()).to_csv("back.csv")
    summary = outgrow(f"{project} --gold-file back.csv").json
    assert (summary["gold_rows"], summary["random_gold_rows"], summary["verdict"]["labels"]["look"]) == (120, 110, 3)


@pytest.mark.parametrize(
    ("folder", "line"), [("folder", "run --teacher llm"), ("command", "model.outgrow --teacher scale")]
)
def test_a_model_from_the_command_line_predicts_as_it_did(outgrow, tmp_path, monkeypatch, folder, line):
    monkeypatch.chdir(STORED / folder)
    assert outgrow(f"predict {line} new.csv --out {tmp_path}/out.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), pd.read_csv("predicted.csv"), rtol=1e-4)


@pytest.mark.parametrize("refit", [False, True])
def test_a_stored_folder_knows_the_sheet_that_is_away(project, outgrow, as_typed, refit):
    if refit:
        outgrow(project)
    assert outgrow("suggest run --rows 60 --out next.csv").status == 0
    rows = set(as_typed("next.csv").outgrow_row)
    assert len(rows) == 60
    assert rows.isdisjoint(as_typed("away.csv").outgrow_row)
    assert list(as_typed("next.csv")) == list(as_typed("away.csv"))
    assert (as_typed("run/labels.csv").outgrow_confidence[list(map(int, rows))] != "1").all()
    assert outgrow(project).json["verdict"]["labels"]["look"] == 2


def test_a_stored_model_knows_the_gold_that_it_learnt_from(project, outgrow):
    assert "only gold that the model was fitted on" in outgrow("evaluate run data.csv --teacher llm --gold truth").err


def test_a_stored_folder_keeps_its_looks_when_the_data_is_sorted_first(project, outgrow, as_typed):
    as_typed("data.csv")[::-1].to_csv("data.csv", index=False)
    assert outgrow(project).json["verdict"]["labels"]["look"] == 2


def test_a_stored_folder_picks_rows_before_it_is_fitted_again(project, outgrow, as_typed):
    outgrow("suggest run --rows 20 --out next.csv")
    assert as_typed("next.csv").outgrow_drawn.tolist() == ["picked"] * 20
