import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from outgrow.errors import OutgrowError
from outgrow.io import blocks, embeddings
from outgrow.io.blocks import open_blocks
from outgrow.io.output import write_table
from outgrow.io.source import Hints
from outgrow.schema.fields import Field


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 8)
    monkeypatch.setattr(blocks, "TASK_BLOCKS", 1)
    monkeypatch.setattr(blocks, "HELD_BYTES", 0)


def read(data):
    return [block for source in data.spans().sources for block in data.read(source())]


@pytest.mark.parametrize("seed", range(6))
def test_blocks_are_the_same_however_the_rows_are_stored(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for number, rows in enumerate(np.split(np.arange(101), np.sort(rng.integers(101, size=4)))):
        (folder := tmp_path / f"n={number}").mkdir()
        pq.write_table(pa.table({"a": rows, "b": -rows}), folder / "x.parquet", row_group_size=int(rng.integers(1, 40)))
    data = open_blocks(tmp_path, Hints(), most_held=10, remote=bool(seed % 2))
    expected = [list(range(start, min(start + 8, 101))) for start in range(0, 101, 8)]
    assert [block.column("a").to_pylist() for block in read(data)] == expected
    assert [block.numbers.tolist() for block in read(data.select(["n"]))] == expected
    assert (len(data.spans().sources) > 1) == data.remote


def test_a_large_row_group_is_never_loaded_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 32_768)
    table = pa.table({"a": np.random.default_rng(0).random(4_000_000)})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=len(table), use_dictionary=False)
    data, before = open_blocks(tmp_path / "t.parquet", Hints(), most_held=10), pa.total_allocated_bytes()
    assert max(pa.total_allocated_bytes() - before for _ in data.read(range(data.total))) < table.nbytes / 5


def test_a_block_that_could_be_read_two_ways_follows_the_rest_of_its_column(tmp_path):
    (tmp_path / "t.csv").write_text("day;amount;\n" + "01/02/2024;1,234;\n" * 20 + "13/02/2024;1,5;\n")
    first = read(open_blocks(tmp_path / "t.csv", Hints(("day",)), most_held=0))[0]
    day, amount = (
        field.read(first, field.name)[0]
        for field in (Field("day", "date", "month-first"), Field("amount", "number", "."))
    )
    assert (len(first), first.names) == (8, ["day", "amount"])
    assert (np.datetime64(int(day), "s"), amount) == (np.datetime64("2024-02-01"), 1.234)


@pytest.mark.parametrize(("last", "message"), [("Total,16", "line 18: 'Total'"), ("a,b", "line 18 repeats")])
def test_streamed_text_is_checked_as_held_text_is(tmp_path, last, message):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,1\n" * 16 + last)
    with pytest.raises(OutgrowError, match=message):
        read(open_blocks(tmp_path / "t.csv", Hints(), most_held=0))


@pytest.mark.parametrize("rows", [12, 40])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_file_that_changes_between_passes_is_refused(tmp_path, name, rows):
    write_table(tmp_path / name, [pa.table({"a": range(20), "b": range(20)})])
    data = open_blocks(tmp_path / name, Hints(), most_held=0)
    write_table(tmp_path / name, [pa.table({"a": range(rows), "b": range(rows)})])
    with pytest.raises(OutgrowError, match="changed while it was being read"):
        read(data)


def test_some_rows_of_embeddings(tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "_WINDOW_BYTES", 100)
    matrix, rows = np.random.default_rng(0).random((50, 3)), np.array([0, 1, 7, 30, 49])
    np.save(tmp_path / "x.npy", np.asfortranarray(matrix))
    np.testing.assert_array_equal(embeddings.read_embeddings(tmp_path / "x.npy", 50, rows), matrix[rows])
