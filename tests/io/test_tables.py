import csv
import datetime as dt
import io
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outgrow.errors import OutgrowError
from outgrow.io import delimited, readers, records
from outgrow.io.readers import open_source, read_batches, read_table
from outgrow.io.source import Hints
from outgrow.limits import Limit

HINTS = Hints(("teacher",))
CLEAN = {"id": ["007", "008", "009"], "price": ["1.50", "NA", ""], "teacher": ["None", "crème brûlée", "yes"]}
TEXT = "id,price,teacher\n007,1.50,None\n008,NA,crème brûlée\n009,,yes\n"


def read(tmp_path, content, name="data.csv", hints=HINTS):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, hints)


VARIANTS = {
    "clean": TEXT,
    **{f"separator {s!r}": TEXT.replace(",", s) for s in ";\t|"},
    **{f"line end {end!r}": TEXT.replace("\n", end) for end in ("\r\n", "\r")},
    **{encoding: TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "mixed line ends": TEXT.replace("\n", "\r\n", 2),
    "no last line end": TEXT.rstrip(),
    "title": "Weekly report\n\n" + TEXT,
    "title with separators": "Weekly report,,\n,,\n" + TEXT,
    "stated separator": "sep=;\n" + TEXT.replace(",", ";"),
    "empty rows": TEXT.replace("None\n", "None\n\n  \n,,\n") + ",,\n\n",
    "trailing separator": TEXT.replace("\n", ",\n"),
    "two trailing separators": TEXT.replace("\n", ",,\n"),
    "space after separator": TEXT.replace(",", ", ").replace("None", '"None"'),
    "quoted": TEXT.replace("007", '"007"').replace("None\n", "None\n\n  \n,,\n"),
}


@pytest.mark.parametrize("hints", [HINTS, Hints()], ids=["named", "sniffed"])
@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_every_dress_of_a_file_gives_the_cells_as_typed(tmp_path, content, hints):
    assert read(tmp_path, content, "data [1].unknown", hints).cells.to_pydict() == CLEAN


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.lists(st.text(',;\t|"\r\n a0é😀\\', max_size=5), min_size=2, max_size=2), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", "text", "teacher"], *rows])
    table = read(tmp_path_factory.getbasetemp(), text.getvalue())
    assert [list(row.values()) for row in table.cells.to_pylist()] == rows


def test_export_details_and_group_names_are_skipped_and_noted(tmp_path):
    table = read(tmp_path, "Model,teacher\nRow,,,Answers,\na,b,c,teacher,gold\n1,2,3,4,5\n")
    assert (table.names, len(table)) == (["a", "b", "c", "teacher", "gold"], 1)
    assert "Skipped 2 rows above the header" in table.source.notes[0]
    assert table.place(0).endswith("line 4")


def test_a_row_number_column_is_kept_and_names_match_loosely(tmp_path):
    table = read(tmp_path, ", Teacher \n0,a\n1,b\n".replace(", T", ",T"))
    assert (table.cells.column_names, table.names) == (["", "Teacher "], ["unnamed 1", "Teacher"])
    assert table.column("teacher").to_pylist() == ["a", "b"]
    with pytest.raises(OutgrowError, match=r"no column 'techer'.*Did you mean 'Teacher'"):
        table.find("techer")


@pytest.mark.parametrize("content", ["a,b,job\n1,2,teacher\n3,4,cook\n", "a,job\n1,teacher\n2,teacher\n"])
def test_a_value_that_matches_a_name_is_not_the_header(tmp_path, content):
    assert (read(tmp_path, content).names[-1], len(read(tmp_path, content))) == ("job", 2)


def test_one_column_of_text_is_not_split(tmp_path):
    table = read(tmp_path, "text\na; b\nc | d; e\n", hints=Hints(("text",)))
    assert table.cells.to_pydict() == {"text": ["a; b", "c | d; e"]}


def test_quotes_in_unquoted_tsv_are_text(tmp_path):
    table = read(tmp_path, 'text\tteacher\n"Hi" she said\ta\n"open\tb\nshut"\tc\n', "data.tsv")
    assert table.column("text").to_pylist() == ['"Hi" she said', '"open', 'shut"']


def with_stray_quotes(separator, columns=3, close=250):
    notes = [{50: '"Great phone', close: 'the screen is 15"'}.get(row, "plain") for row in range(300)]
    rows = [["teacher", "a", "b"], *([note, "1", "2"] for note in notes)]
    return notes, "".join(separator.join(row[:columns]) + "\n" for row in rows)


@pytest.mark.parametrize("close", [51, 250])
def test_two_stray_quotes_in_tsv_swallow_no_rows(tmp_path, close):
    notes, text = with_stray_quotes("\t", close=close)
    table = read(tmp_path, text, "data.tsv")
    assert table.column("teacher").to_pylist() == notes
    assert "ordinary characters" in table.source.notes[0]


@pytest.mark.parametrize(("separator", "columns"), [(",", 3), (";", 2), (",", 1)])
def test_two_stray_quotes_in_csv_are_refused(tmp_path, separator, columns):
    with pytest.raises(OutgrowError, match="lines 52 to 252: quotes join"):
        read(tmp_path, with_stray_quotes(separator, columns)[1])


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "columns",
    [
        {"text": ["one\ntwo", 'a 15" screen', "plain"], "teacher": list("abc")},
        {"text": ["Hello,\nworld", "yes, it is", "Hello\t\nworld", "a\tb"], "teacher": list("abcd")},
        {"teacher": list("abc"), "address": ["12 Main St\nSalem,\tOR"] * 3},
        {"teacher": ["one\ntwo", "plain"]},
    ],
)
def test_cells_of_several_lines_come_back_as_pandas_wrote_them(tmp_path, separator, columns):
    assert read(tmp_path, pd.DataFrame(columns).to_csv(sep=separator, index=False)).cells.to_pydict() == columns


def test_a_code_page_is_noted_and_can_be_stated(tmp_path):
    assert "cp1252" in read(tmp_path, TEXT.encode("cp1252")).source.notes[0]
    table = read(tmp_path, "teacher\nλέξη\n".encode("cp1253"), hints=Hints(encoding="cp1253"))
    assert table.column("teacher").to_pylist() == ["λέξη"]
    with pytest.raises(OutgrowError, match="line 3: this is not utf-8"):
        read(tmp_path, TEXT.encode("cp1252"), hints=Hints(encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,teacher\na,1\nb,c,2\n", "line 3: the header has 2 cells and this row has 3"),
        ("a.csv", 'text,teacher\n"a\nb",1\n\nc\n', "line 5: the header has 2 cells and this row has 1"),
        ("a.csv", 'text,teacher\n"a,1\nb,2\nsay "c,3\n', "line 2: a cell opens with a quote"),
        ("a.csv", "x,teacher\n1,2\n3,4\nTotal,6\n", "line 4: 'Total'.*row of totals"),
        ("a.csv", "x,teacher\n1,2\nx,teacher\n3,4\n", "line 3 repeats the header"),
        ("a.csv", "teacher,x,x\n1,2,3\n", "2 columns named 'x'"),
        ("a.csv", "text,teacher\n", "no data rows"),
        ("a.csv", "text,teacher", "no data rows"),
        ("a.csv", "", "is empty"),
        ("a.csv", b"PAR1\x00\x01", "is Parquet, not text"),
        ("a.jsonl", '{"teacher": 1}\n{"teacher": 2}\n{"teacher": \n', "line 3: this is not valid JSON"),
        ("a.json", '[{"teacher": 1}, 5]', "record 2: each row must be an object"),
        ("a.json", '[{"teacher": "a"}, {"teacher": "\\ud83d"}]', "record 2.*half of a character"),
        ("a.json", "[{}]", "no data rows"),
        ("a.parquet", "text,teacher\n", "as Parquet"),
        ("a.xlsx", "text,teacher\n", "not a workbook"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(tmp_path, name, content, message):
    with pytest.raises(OutgrowError, match=message):
        read(tmp_path, content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(OutgrowError, match=r"Cannot read .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


def test_a_cell_past_the_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "CELL_LENGTH", Limit("characters", 11, "Shorten it."))
    with pytest.raises(OutgrowError, match=r"12 characters in .*line 3, column 'teacher'"):
        read(tmp_path, TEXT)


def test_json_keeps_the_spelling_of_numbers_and_takes_keys_as_they_come(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH_ROWS", 1)
    table = read(tmp_path, '{"a": 1.50, "v": [1.0, 2e3]}\n\n{"teacher": true, "a": "007", "v": null}\n', "a.json")
    assert table.cells.to_pydict() == {"a": ["1.50", "007"], "v": ["[1.0, 2e3]", None], "teacher": [None, "true"]}
    assert table.place(1).endswith("line 3")


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "lists"])
def test_json_in_each_layout_of_a_data_frame(tmp_path, orient):
    text = json.dumps(CLEAN) if orient == "lists" else pd.DataFrame(CLEAN).to_json(orient=orient)
    assert read(tmp_path, text, "a.json").cells.select(list(CLEAN)).to_pydict() == CLEAN


def test_a_workbook_with_notes_first_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("data")
    for row in (["Report"], [], [None, "id", "n", "day", "teacher"], [None, "007", 12, dt.date(2024, 1, 31), 0.1]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", HINTS)
    assert table.cells.to_pylist() == [{"id": "007", "n": "12", "day": "2024-01-31", "teacher": "0.1"}]
    assert table.place(0).endswith("row 4 of worksheet 'data'")


def test_a_parquet_folder_comes_in_order_with_its_partitions(tmp_path):
    (tmp_path / "year=2024").mkdir()
    (tmp_path / "_SUCCESS").touch()
    pq.write_table(pa.table({"n": [10], "gold": ["a"]}), tmp_path / "year=2024/part.10.parquet")
    pq.write_table(pa.table({"n": [2], "gold": [None]}), tmp_path / "year=2024/part.2.parquet")
    assert read_table(tmp_path).cells.to_pydict() == {"n": [2, 10], "gold": [None, "a"], "year": ["2024", "2024"]}


def test_batches_know_their_place(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_ROWS", 2)
    (tmp_path / "a.csv").write_text(VARIANTS["quoted"], encoding="utf-8")
    batches = list(read_batches(open_source(tmp_path / "a.csv", Hints()), Hints()))
    assert [(len(batch), batch.place(0).split(", ")[-1]) for batch in batches] == [(2, "line 2"), (1, "line 7")]


def test_a_no_break_space_may_be_all_that_shows_a_code_page(tmp_path):
    table = read(tmp_path, ("a;teacher\n" + "1;5\xa0200\n" * 50).encode("cp1252"))
    assert table.column("teacher")[0].as_py() == "5\xa0200"
    assert "5\\xa0200" in table.source.notes[0]


@pytest.mark.parametrize("cell", ["é", "<meta charset=windows-1252> café", "\x1b$B é", "\x01" * 9 + "é", "\xa0x"])
def test_valid_utf_8_is_read_as_that(tmp_path, cell):
    assert read(tmp_path, f"a,teacher\n1,{cell}\n").column("teacher").to_pylist() == [cell]
