import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from outgrow.workflow.formats import read_run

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
    for options, reused in (("--gold-file b.csv", True), ("", True), ("--seed 1", False)):
        summary = outgrow(f"{FIT} {options}").json
        assert (summary["gold_rows"], summary["random_gold_rows"], summary["reused"]) == (140, 140, reused)
        assert summary["verdict"]["labels"]["look"] == 3
    assert as_typed("run/labels.csv").outgrow_label[a.outgrow_row.astype(int)].tolist() == a.gold.tolist()


def test_a_sheet_may_be_corrected(fitted, outgrow, fill, as_typed):
    outgrow("suggest run --rows 10 --out a.csv")
    sheet = fill("a.csv")
    outgrow(f"{FIT} --gold-file a.csv")
    other = {"007": "None", "None": "007"}[sheet.gold[0]]
    sheet.assign(gold=[other, "", *sheet.gold[2:]]).to_csv("a.csv", index=False)
    summary = outgrow(f"{FIT} --gold-file a.csv").json
    assert (summary["gold_rows"], summary["verdict"]["labels"]["skipped"]) == (109, 1)
    assert as_typed("run/labels.csv").outgrow_label[int(sheet.outgrow_row[0])] == other


@pytest.mark.parametrize("together", [False, True])
def test_two_peoples_differing_labels_wait_for_a_decision(fitted, outgrow, fill, together):
    outgrow("suggest run --rows 10 --out a.csv")
    sheet = fill("a.csv")
    other = {"007": "None", "None": "007"}[sheet.gold[0]]
    sheet.assign(gold=[other, "", *sheet.gold[2:]]).to_csv("b.csv", index=False)
    outgrow(f"{FIT} --gold-file a.csv")
    for options in ("--gold-file a.csv " * together + "--gold-file b.csv", "", "--gold-file a.csv"):
        summary = outgrow(f"{FIT} {options}").json
        notes = " ".join(summary["notes"])
        assert (summary["gold_rows"], summary["verdict"]["labels"]["skipped"]) == (109, 1)
        assert "labelled in two places: 9. Of those, 8 agree (89%)" in notes
        assert f"differ in row {sheet.outgrow_row[0]}." in notes
    sheet.assign(gold=["", *sheet.gold[1:]]).to_csv("a.csv", index=False)
    for options in ("--gold-file a.csv", ""):
        summary = outgrow(f"{FIT} {options}").json
        assert (summary["gold_rows"], summary["verdict"]["labels"]["skipped"]) == (110, 0)


def test_a_sheet_brings_its_chances_to_a_new_folder_and_its_deleted_rows_are_skips(fitted, outgrow, fill, as_typed):
    outgrow("suggest run --rows 30 --out a.csv")
    sheet = fill("a.csv")
    here, there = (outgrow(f"{FIT.replace('run', name)} --gold-file a.csv").json["verdict"] for name in ("run", "new"))
    assert there["labels"]["focused"]
    assert there["labels"]["gain"] == pytest.approx(here["labels"]["gain"])
    outgrow("suggest run --rows 10 --out b.csv")
    sheet = fill("b.csv")
    sheet.drop([2, 5]).to_csv("b.csv", index=False)
    assert outgrow(f"{FIT} --gold-file b.csv").json["verdict"]["labels"]["skipped"] == 2


def test_labels_in_another_column_are_named_and_kept(fitted, outgrow, fill, as_typed):
    outgrow("suggest run --rows 10 --out a.csv")
    sheet = fill("a.csv")
    sheet.assign(anna=sheet.gold, gold="").to_csv("a.csv", index=False)
    assert "column 'anna'" in outgrow(f"{FIT} --gold-file a.csv").out
    assert "will not be replaced" in outgrow("suggest run --rows 10 --out a.csv").err
    as_typed("a.csv").assign(gold=sheet.gold[:4]).to_csv("a.csv", index=False)
    assert any("column 'anna'" in note for note in outgrow(f"{FIT} --gold-file a.csv").json["notes"])


def test_labels_wait_while_the_folder_holds_other_data(fitted, outgrow, fill, animals):
    outgrow("suggest run --rows 10 --out a.csv")
    fill("a.csv")
    outgrow(f"{FIT} --gold-file a.csv")
    animals(120, 1)[0].to_csv("other.csv", index=False)
    other = FIT.replace("data", "other")
    assert "made for other data" in outgrow(f"{other} --gold-file a.csv").err
    summary = outgrow(other).json
    assert summary["gold_rows"] == 100
    assert any("they come back when you fit that data" in note for note in summary["notes"])
    assert outgrow(FIT).json["gold_rows"] == 110


def test_a_folder_without_a_fit_is_left_alone(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    assert "holds no fit" in outgrow("suggest run --out a.csv").err
    assert not list(tmp_path.iterdir())


def test_the_run_says_how_rows_were_drawn_and_names_the_classes(fitted, outgrow, as_typed):
    said = outgrow("suggest run --rows 20 --out a.csv").out
    assert ("favouring" in said, set(as_typed("a.csv").outgrow_drawn)) == (True, {"picked"})
    assert "'007', 'None'" in said


def test_the_hint_has_the_verdicts_count_and_a_free_name(fitted, outgrow, as_typed):
    data = as_typed("data.csv")
    data.assign(truth=data.truth.where(data.index < 30, "")).to_csv("data.csv", index=False)
    Path("sheet.xlsx").touch()
    said = outgrow(FIT.removesuffix("--json")).out
    more = json.loads(Path("run/summary.json").read_text())["verdict"]["labels"]["more_labels"]
    command = f"outgrow suggest run --rows {min(more, 300 - (data.truth[:30] != '').sum())} --out sheet-2.xlsx"
    assert more != 100
    assert command in said
    assert command in Path("run/report.html").read_text()


def test_the_count_of_looks_stays_with_the_labels(fitted, outgrow, fill, as_typed, animals):
    def look(line):
        return outgrow(line).json["verdict"]["labels"]["look"]

    outgrow("suggest run --rows 20 --out a.csv")
    fill("a.csv")
    assert look(f"{FIT} --gold-file a.csv") == 2
    data = as_typed("data.csv")
    data.sample(frac=1, random_state=0).to_csv("moved.csv", index=False)
    assert look(FIT.replace("data", "moved")) == 2
    animals(300, 1)[0].to_csv("other.csv", index=False)
    assert look(FIT.replace("data", "other")) == 1
    assert look(FIT) == 2


@pytest.mark.parametrize(("added", "random"), [(2, 60), (30, 0)])
def test_labels_carry_over_to_added_rows_but_speak_for_only_a_few(fitted, outgrow, fill, animals, added, random):
    data, fit = animals(300, 0)[0].drop(columns="truth"), FIT.replace("--gold truth", "")
    data.to_csv("data.csv", index=False)
    outgrow(fit)
    outgrow("suggest run --rows 60 --out a.csv")
    fill("a.csv")
    pd.concat([data, animals(added, 1)[0][list(data)]]).to_csv("more.csv", index=False)
    more = fit.replace("data", "more")
    for summary in (outgrow(f"{more} --gold-file a.csv").json, outgrow(more).json):
        assert (summary["gold_rows"], summary["random_gold_rows"]) == (60, random)
        assert (summary["verdict"]["labels"]["outcome"] == "unverified") == (not random)
        assert any("before the last 30 rows" in note for note in summary["notes"]) == (not random)
    back = outgrow(fit).json
    assert (back["random_gold_rows"], back["verdict"]["labels"]["look"]) == (60, 2)  # the fixture had one


def test_a_project_that_moves_keeps_its_sheets(fitted, outgrow, fill, as_typed, tmp_path, monkeypatch):
    outgrow("suggest run --rows 20 --out a.csv")
    sheet = fill("a.csv")
    outgrow(f"{FIT} --gold-file a.csv")
    outgrow("suggest run --rows 20 --out anna.csv")
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved")))
    outgrow("suggest run --rows 20 --out ben.csv")
    assert set(as_typed("anna.csv").outgrow_row).isdisjoint(as_typed("ben.csv").outgrow_row)
    sheet.assign(gold=[*sheet.gold[:18], "", ""]).to_csv("a.csv", index=False)
    assert outgrow(f"{FIT} --gold-file a.csv").json["gold_rows"] == 118
    Path("a.csv").unlink()
    sheet.assign(gold=[*sheet.gold[:15], *[""] * 5]).to_csv("renamed.csv", index=False)
    assert outgrow(f"{FIT} --gold-file renamed.csv").json["gold_rows"] == 115


@pytest.mark.parametrize("first_is_deleted", [False, True])
def test_another_persons_copy_of_a_sheet_withdraws_nothing(fitted, outgrow, fill, first_is_deleted):
    outgrow("suggest run --rows 20 --out a.csv")
    sheet = fill("a.csv")
    for person, rows in (("anna", slice(0, 12)), ("ben", slice(10, 20))):
        Path(person).mkdir()
        sheet.assign(gold=sheet.gold[rows]).to_csv(f"{person}/a.csv", index=False)
        summary = outgrow(f"{FIT} --gold-file {person}/a.csv").json
        if first_is_deleted:
            shutil.rmtree(person)
    assert summary["gold_rows"] == 120


def test_rows_keep_their_chances_when_their_labels_are_pasted_into_the_data(fitted, outgrow, fill, as_typed):
    outgrow("suggest run --rows 20 --out a.csv")
    sheet, data = fill("a.csv"), as_typed("data.csv")
    data.loc[sheet.outgrow_row.astype(int), "truth"] = sheet.gold.tolist()
    data.to_csv("data.csv", index=False)
    for options in ("", "--gold-file a.csv", ""):
        summary = outgrow(f"{FIT} {options}").json
        verdict = summary["verdict"]["labels"]
        assert (verdict["gold_rows"], verdict["look"], verdict["focused"]) == (120, 2, True)


def test_an_untouched_sheet_gives_its_rows_back_and_lost_sheets_block_nothing(fitted, outgrow, as_typed):
    outgrow("suggest run --rows 20 --out a.csv")
    first = as_typed("a.csv")
    outgrow("suggest run --rows 20 --out a.csv")
    assert as_typed("a.csv").equals(first)
    outgrow("suggest run --rows 300 --out b.csv")
    assert len(as_typed("b.csv")) == 180
    assert "so these are too" in outgrow("suggest run --rows 5 --out c.csv").out


def test_a_word_for_a_blank_in_a_sheet_is_a_blank(fitted, outgrow, fill, as_typed):
    outgrow("suggest run --rows 20 --out a.csv")
    fill("a.csv")
    assert outgrow(f"{FIT} --gold-file a.csv").json["gold_rows"] == 120
    sheet = as_typed("a.csv")
    sheet.loc[0, "gold"] = "n/a"
    sheet.to_csv("a.csv", index=False)
    assert [outgrow(f"{FIT} {options}").json["gold_rows"] for options in ("--gold-file a.csv", "")] == [119, 119]


def test_a_uniform_sheets_labels_can_be_declared_picked(fitted, outgrow, fill, as_typed):
    fit = "fit data.csv --teacher llm --ignore truth --out new --json"
    outgrow(fit)
    outgrow("suggest new --rows 20 --out a.csv")
    sheet, data = fill("a.csv"), as_typed("data.csv").assign(hard="")
    assert outgrow(f"{fit} --gold-file a.csv").json["random_gold_rows"] == 20
    data.loc[sheet.outgrow_row.astype(int), "hard"] = sheet.gold.tolist()
    data.to_csv("data.csv", index=False)
    assert outgrow(f"{fit} --picked-gold hard").json["random_gold_rows"] == 0


def test_looks_outlast_a_change_of_both_rows_and_features(fitted, outgrow, as_typed):
    data = as_typed("data.csv")
    data.loc[data.truth == "", "truth"] = data.llm[data.truth == ""].sample(5, random_state=0)
    data.to_csv("data.csv", index=False)
    assert outgrow(FIT).json["verdict"]["labels"]["look"] == 2
    data[1:].sort_values("height").to_csv("data.csv", index=False)
    assert outgrow(f"{FIT} --ignore weight").json["verdict"]["labels"]["look"] == 2


def test_a_second_persons_sheet_is_no_correction_of_one_that_has_gone(fitted, outgrow, fill):
    outgrow("suggest run --rows 10 --out a.csv")
    sheet = fill("a.csv")
    outgrow(f"{FIT} --gold-file a.csv")
    Path("a.csv").unlink()
    other = {"007": "None", "None": "007"}[sheet.gold[0]]
    sheet.assign(gold=[other, *sheet.gold[1:7], "", "", ""]).to_csv("b.csv", index=False)
    summary = outgrow(f"{FIT} --gold-file b.csv").json
    assert (summary["gold_rows"], any("differ in row" in note for note in summary["notes"])) == (109, True)


@pytest.mark.parametrize("is_returned", [False, True])
def test_chances_and_skips_follow_their_rows_through_a_sort(fitted, outgrow, fill, as_typed, is_returned):
    outgrow("suggest run --rows 30 --out a.csv")
    sheet, data = fill("a.csv"), as_typed("data.csv")
    sheet.loc[[2, 5, 9], "gold"] = ""
    sheet.to_csv("a.csv", index=False)
    outgrow(FIT + " --gold-file a.csv" * is_returned)
    data.loc[sheet.outgrow_row.astype(int), "truth"] = sheet.gold.tolist()
    data = data.sample(frac=1, random_state=0)
    data.to_csv("data.csv", index=False)
    verdict = outgrow(FIT).json["verdict"]["labels"]
    skipped = [entry.row for entry in read_run(Path("run")).ledgers[0].having("skipped")]
    assert (verdict["focused"], verdict["gold_rows"], verdict["skipped"]) == (True, 127, 3)
    assert set(data.id.iloc[skipped]) == set(sheet.id[[2, 5, 9]])
