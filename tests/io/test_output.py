import csv
import datetime as dt

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outgrow.errors import OutgrowError
from outgrow.io.output import write_table
from outgrow.io.readers import read_table

CELLS = pa.table({"id": ["007", "1.50", "12"], "text": ["=1+1", 'a,\t"b"\nc', "é"]})


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.text(',"\r\n =é😀', max_size=4), min_size=2, max_size=2), min_size=2, max_size=6))
def test_the_csv_module_reads_back_every_cell(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "out.csv"
    table = pa.table(list(map(list, zip(*rows[1:], strict=True))), names=rows[0])
    write_table(path, [table.slice(0, 1), table.slice(1)])
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file, strict=True)) == rows


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx", ".json", ".jsonl", ".txt"])
def test_each_format_round_trips_in_batches(tmp_path, suffix):
    write_table(tmp_path / f"out{suffix}", [CELLS.slice(0, 2), CELLS.slice(2)])
    assert read_table(tmp_path / f"out{suffix}").cells.to_pydict() == CELLS.to_pydict()


def test_typed_columns_become_plain_csv(tmp_path):
    table = pa.table({"n": [0.1], "day": [dt.date(2024, 1, 31)], "v": [[1, 2]], "no": [None], "raw": [b"\xff"]})
    write_table(tmp_path / "out.csv", [table])
    assert (tmp_path / "out.csv").read_bytes() == b'n,day,v,no,raw\n0.1,2024-01-31,"[1, 2]",,/w==\n'


def test_a_workbook_holds_no_formula(tmp_path):
    write_table(tmp_path / "out.xlsx", [CELLS])
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_cell_too_long_for_a_workbook_is_refused_not_cut(tmp_path):
    with pytest.raises(OutgrowError, match="40,000"):
        write_table(tmp_path / "out.xlsx", [pa.table({"text": ["a" * 40_000]})])
    assert not list(tmp_path.iterdir())
