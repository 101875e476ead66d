import json
from pathlib import Path

import pytest

FIT = "fit data.csv --teacher llm --gold truth --out run --json"


@pytest.fixture
def fill(animals, as_typed):
    def fill(path):
        sheet = as_typed(path)
        sheet["gold"] = animals(300, 0)[1][sheet.outgrow_row.astype(int)]
        sheet.sort_values("height").to_csv(path, index=False)
        return sheet

    return fill


def test_a_sheet_shows_content_and_no_answers(fitted, outgrow, as_typed):
    assert outgrow("suggest run --rows 20 --out a.csv").status == 0
    sheet = as_typed("a.csv")
    assert list(sheet) == ["outgrow_sheet", "outgrow_row", "outgrow_drawn", "id", "height", "weight", "pen", "gold"]
    rows = as_typed("data.csv").iloc[sheet.outgrow_row.astype(int)]
    assert (len(rows), rows.id.tolist(), set(rows.truth), set(sheet.gold)) == (20, sheet.id.tolist(), {""}, {""})


def test_rounds_add_up_and_count_as_looks(fitted, outgrow, fill, as_typed):
    outgrow("suggest run --rows 20 --out a.csv")
    outgrow("suggest run --rows 20 --out b.csv")
    a, b = fill("a.csv"), fill("b.csv")
    assert set(a.outgrow_row).isdisjoint(b.outgrow_row)
    assert outgrow(f"{FIT} --gold-file a.csv").json["verdict"]["labels"]["look"] == 2
    Path("a.csv").unlink()
    random = 100 + sum((sheet.outgrow_drawn == "random").sum() for sheet in (a, b))
    assert 100 < random < 140
    for options, reused in (("--gold-file b.csv", True), ("", True), ("--seed 1", False)):
        summary = outgrow(f"{FIT} {options}").json
        assert (summary["gold_rows"], summary["random_gold_rows"], summary["reused"]) == (140, random, reused)
        assert summary["verdict"]["labels"]["look"] == 3
    assert as_typed("run/labels.csv").outgrow_label[a.outgrow_row.astype(int)].tolist() == a.gold.tolist()


def test_a_sheet_may_be_corrected_but_two_may_not_disagree(fitted, outgrow, fill, as_typed):
    outgrow("suggest run --rows 10 --out a.csv")
    sheet = fill("a.csv")
    outgrow(f"{FIT} --gold-file a.csv")
    other = {"007": "None", "None": "007"}[sheet.gold[0]]
    sheet.assign(gold=[other, "", *sheet.gold[2:]]).to_csv("b.csv", index=False)
    assert "two true labels" in outgrow(f"{FIT} --gold-file a.csv --gold-file b.csv").err
    Path("b.csv").replace("a.csv")
    assert outgrow(f"{FIT} --gold-file a.csv").json["gold_rows"] == 109
    assert as_typed("run/labels.csv").outgrow_label[int(sheet.outgrow_row[0])] == other


def test_labels_wait_while_the_folder_holds_other_data(fitted, outgrow, fill, animals):
    outgrow("suggest run --rows 10 --out a.csv")
    fill("a.csv")
    outgrow(f"{FIT} --gold-file a.csv")
    animals(120, 1)[0].to_csv("other.csv", index=False)
    other = FIT.replace("data", "other")
    assert "made for other data" in outgrow(f"{other} --gold-file a.csv").err
    assert outgrow(other).json["gold_rows"] == 100
    assert len(json.loads(Path("run/outgrow-work/run.json").read_text())["entries"]) == 10


def test_a_folder_without_a_fit_is_left_alone(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    assert "holds no fit" in outgrow("suggest run --out a.csv").err
    assert not list(tmp_path.iterdir())
