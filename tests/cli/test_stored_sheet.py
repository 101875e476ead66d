"""A sheet that someone has filled must open in every later version. Never regenerate these files."""

import shutil
from pathlib import Path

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
