import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from outgrow.errors import OutgrowError
from outgrow.io.folder import open_folder
from outgrow.io.written import replacing_folder, seal, write_part


def write(path, *values):
    with replacing_folder(path) as folder:
        entries = [write_part(folder, value, [pa.table({"a": [value]})]) for value in values]
        seal(folder, {name: entry for each in entries for name, entry in each.items()})


def values(path):
    return pq.read_table(path)["a"].to_pylist()


def test_parts_replace_earlier_ones_whole_or_not_at_all(tmp_path):
    write(tmp_path / "out", 1, 2, 3)
    write(tmp_path / "out", 10, 9)
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path / "out"):
        raise KeyboardInterrupt
    assert (values(tmp_path / "out"), [path.name for path in tmp_path.iterdir()]) == ([9, 10], ["out"])


@pytest.mark.parametrize("name", ["notes.txt", "part-000000000001.parquet"])
def test_a_folder_with_someones_work_in_it_is_never_replaced(tmp_path, name):
    with open_folder(tmp_path) as folder:
        with folder.updating() as staging:
            write(staging / "out", 1)
        assert folder.is_ours("out")
        (tmp_path / "out" / name).write_text("mine")
        with pytest.raises(OutgrowError, match="has changed"):
            folder.check_replaceable(["out"])
        with folder.updating():
            pass
    with pytest.raises(OutgrowError, match="not as outgrow wrote them"):
        write(tmp_path / "out", 2)
    assert (tmp_path / "out" / name).read_text() == "mine"


def test_an_output_may_be_a_folder_then_a_file_then_a_folder_then_go(tmp_path):
    with open_folder(tmp_path) as folder:
        for value in (1, 2, 3):
            with folder.updating() as staging:
                if value % 2:
                    write(staging / "out", value)
                else:
                    pq.write_table(pa.table({"a": [value]}), staging / "out")
            assert values(tmp_path / "out") == [value]
        with folder.updating():
            pass
    assert not (tmp_path / "out").exists()
