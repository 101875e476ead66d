import openpyxl
import pandas as pd
import pytest

from outgrow.errors import OutgrowError
from outgrow.io.readers import read_table
from outgrow.workflow.entries import Draw, Entry
from outgrow.workflow.sheets import misplaced_labels, read_sheet, stamped, verify, write_sheet

FRAME = pd.DataFrame(
    {"id": ["007", "008", "009", "010"], "text": ["=1+1", "café", "-a", "@b"], "teacher": list("wxyz")}
)
LABELS = {3: ("cat", False), 0: ("", False), 1: ("None", True), 2: ("", True)}


def load(folder, frame=FRAME):
    frame.to_csv(folder / "data.csv", index=False)
    return read_table(folder / "data.csv")


def send(path, data, rows, picked, shown, classes=()):
    entries = [
        Entry(row, None, str(path), flag, data.total, draw=Draw(3, row, 0.25, 4.5))
        for row, flag in zip(rows, picked, strict=True)
    ]
    write_sheet(path, data, stamped(entries, data, shown=shown, gold=[]), classes)


def write(path):
    send(path, load(path.parent), [3, 0, 1, 2], [False, False, True, True], shown=["id", "text"])
    sheet = pd.read_excel(path, engine="openpyxl") if path.suffix == ".xlsx" else pd.read_csv(path)
    return sheet.assign(gold=["cat", "", "None", ""])


def labels(folder, sheet, frame=FRAME):
    sheet.to_csv(folder / "back.csv", index=False, sep=";", encoding="utf-16")
    entries = read_sheet(folder / "back.csv", load(folder, frame), gold=["truth"])
    return {entry.row: (entry.label or "", entry.picked) for entry in entries}


def test_a_stamp_says_how_its_row_was_drawn(tmp_path):
    sheet = write(tmp_path / "s.csv")
    drawn = read_sheet(tmp_path / "s.csv", load(tmp_path), gold=[])
    assert [entry.draw for entry in drawn] == [Draw(3, row, 0.25, 4.5) for row in (3, 0, 1, 2)]
    for damaged in (sheet.outgrow_sheet.str[:-3], sheet.outgrow_sheet.str[:-16] + "0" * 16):
        with pytest.raises(OutgrowError, match="not a stamp that outgrow wrote"):
            labels(tmp_path, sheet.assign(outgrow_sheet=damaged))


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
def test_a_sheet_survives_sorting_and_resaving(tmp_path, name):
    sheet = write(tmp_path / name)
    assert list(sheet) == ["outgrow_sheet", "outgrow_row", "outgrow_drawn", "id", "text", "gold"]
    resaved = sheet.sort_values("text").astype({"outgrow_row": float}).rename(columns=str.upper).assign(note="hm")
    assert labels(tmp_path, resaved.iloc[:, ::-1]) == LABELS


def test_a_sheet_survives_lost_columns_and_the_data_survives_new_ones(tmp_path):
    sheet = write(tmp_path / "s.csv")
    assert labels(tmp_path, sheet.drop(columns=["id", "outgrow_drawn"]), FRAME.assign(truth="a")) == LABELS
    assert labels(tmp_path, sheet, FRAME.assign(more=1, teacher="new")) == LABELS


def test_editing_the_drawn_column_does_not_make_a_picked_row_random(tmp_path):
    assert labels(tmp_path, write(tmp_path / "s.csv").assign(outgrow_drawn="random")) == LABELS


@pytest.mark.parametrize("other", [FRAME[::-1], FRAME[:3], pd.concat([FRAME[:1], FRAME]), FRAME.assign(text="other")])
def test_a_sheet_for_other_data_is_refused(tmp_path, other):
    with pytest.raises(OutgrowError, match="made for other data"):
        labels(tmp_path, write(tmp_path / "s.csv"), other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.assign(outgrow_row=[0, 1, 2, 3]), "line 2: this row was not drawn from"),
        (lambda sheet: sheet.assign(text=sheet.text[::-1].to_numpy()), "sort all columns together"),
        (lambda sheet: sheet.assign(outgrow_row="x"), "not a row's number"),
        (lambda sheet: sheet.assign(outgrow_sheet="v3-abc"), "newer outgrow"),
        (lambda sheet: sheet.drop(columns="gold"), "no column 'gold'"),
    ],
)
def test_a_scrambled_sheet_is_refused(tmp_path, change, message):
    with pytest.raises(OutgrowError, match=message):
        labels(tmp_path, change(write(tmp_path / "s.csv")))


def test_formulas_stay_text(tmp_path):
    assert write(tmp_path / "s.csv").text.tolist() == ["'@b", "'=1+1", "café", "'-a"]
    write(tmp_path / "s.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "s.xlsx").active["E3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
def test_only_an_untouched_sheet_is_overwritten(tmp_path, name):
    path = tmp_path / name
    send(path, load(tmp_path), [1], [False], shown=["text"])
    sheet = write(path)
    assert len(sheet) == 4
    for content in (sheet, sheet.assign(gold="", anna="cat"), FRAME):
        (content.to_csv if name == "s.csv" else content.to_excel)(path, index=False)
        before = path.read_bytes()
        with pytest.raises(OutgrowError, match="will not be replaced"):
            write(path)
        assert path.read_bytes() == before


def test_rows_may_be_added_at_the_end_but_a_few_matches_in_longer_data_are_chance(tmp_path):
    longer = pd.concat([FRAME, FRAME])
    assert labels(tmp_path, write(tmp_path / "s.csv"), longer) == LABELS
    entries = read_sheet(tmp_path / "back.csv", load(tmp_path, longer), gold=[])
    assert {entry.among for entry in entries} == {4}
    assert verify(entries, load(tmp_path, pd.concat([FRAME[:1], FRAME])), gold=[]) == [None] * 4


def test_a_workbook_offers_the_classes_and_takes_any_label(tmp_path):
    classes, path = ["=a, b", "007", "long" * 70], tmp_path / "s.xlsx"
    send(path, load(tmp_path), [3, 0], [False, False], shown=["text"], classes=classes)
    workbook = openpyxl.load_workbook(path)
    (rule,) = workbook.active.data_validations.dataValidation
    assert (rule.type, str(rule.sqref), rule.formula1) == ("list", "E2:E3", "choices!$A$1:$A$3")
    assert not rule.showErrorMessage
    assert [(cell.value, cell.data_type) for cell in workbook["choices"]["A"]] == [(name, "s") for name in classes]
    workbook.active["E2"] = "another"
    workbook.save(path)
    assert [entry.label for entry in read_sheet(path, load(tmp_path), gold=[])] == ["another", None]


@pytest.mark.parametrize("column", ["anna", "truth", ""])
def test_labels_in_an_added_column_are_pointed_out_and_side_notes_are_not(tmp_path, column):
    sheet, data = write(tmp_path / "s.csv"), load(tmp_path, FRAME.assign(truth=""))

    def check(gold, typed):
        sheet.assign(gold=gold, **{column: typed}).to_csv(tmp_path / "back.csv", index_label="Unnamed: 0")
        return misplaced_labels(tmp_path / "back.csv", data, gold=["truth"])

    name = f"typed in column '{column or 'unnamed 8'}'. Only"
    assert check(["cat", "", "", ""], ["unsure", "", " ", ""]) == check("", "") == []
    (note,) = check(["cat", "", "", ""], ["", "dog", "", ""])
    assert f"empty in 3 of its 4 rows, and something is {name}" in note
    assert name in check("", "dog")[0]


def test_labels_on_another_worksheet_are_pointed_out(tmp_path):
    path, data = tmp_path / "s.xlsx", load(tmp_path)
    send(path, data, [3, 0], [False, False], shown=["text"], classes=["cat", "dog"])
    workbook = openpyxl.load_workbook(path)
    workbook.create_sheet("blank")

    def check():
        workbook.save(path)
        return misplaced_labels(path, data, gold=[])

    assert check() == []
    workbook.copy_worksheet(workbook.active)["E2"] = "cat"
    assert "typed in worksheet 'Sheet1 Copy'" in check()[0]
    workbook.active["E2"] = "cat"
    assert "worksheet 'Sheet1 Copy'" in check()[0]
    workbook.active["E3"] = "dog"
    assert check() == []
