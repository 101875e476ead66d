import hashlib
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from outgrow.errors import OutgrowError
from outgrow.io import written
from outgrow.io.atomic import replacing
from outgrow.io.folder import open_folder
from outgrow.io.output import write_listing, write_part
from outgrow.io.readers import read_table
from outgrow.io.written import check_replaceable


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("OUTGROW_CACHE_DIR", str(folder))
    return folder


def write_text(path, text, purpose="labels"):
    with replacing(path, purpose) as draft:
        draft.write_text(text)


def test_an_output_is_known_after_a_move_but_not_after_an_edit_or_for_another_purpose(tmp_path):
    first, moved = tmp_path / "a", tmp_path / "b"
    first.touch()
    write_text(first, "one")
    first.rename(moved)
    write_text(moved, "two")
    with pytest.raises(OutgrowError, match="will not be replaced"):
        write_text(moved, "three", "sheet")
    moved.write_text("twO")
    with pytest.raises(OutgrowError, match="will not be replaced"):
        check_replaceable(moved, "labels")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("b", "twO")]


def test_an_edit_made_while_the_draft_is_written_survives(tmp_path):
    write_text(tmp_path / "a", "one")
    with pytest.raises(OutgrowError, match="has been changed"), replacing(tmp_path / "a", "labels"):
        (tmp_path / "a").write_text("mine")
    assert (tmp_path / "a").read_text() == "mine"


def test_without_a_cache_only_the_same_content_replaces_a_file(tmp_path, cache):
    (cache / "written").write_text("no folder can be made here")
    for _ in range(2):
        check_replaceable(tmp_path / "a", "labels")
        write_text(tmp_path / "a", "one")
    with pytest.raises(OutgrowError, match="will not be replaced"):
        write_text(tmp_path / "a", "two")
    assert (tmp_path / "a").read_text() == "one"


def test_the_oldest_records_are_dropped(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(written, "_MOST_RECORDS", 2)
    for age, name in enumerate("abc"):
        write_text(tmp_path / name, name)
        os.utime(cache / "written/labels" / hashlib.sha256(name.encode()).hexdigest(), (age, age))
    check_replaceable(tmp_path / "b", "labels")
    with pytest.raises(OutgrowError, match="will not be replaced"):
        check_replaceable(tmp_path / "a", "labels")


def write(path, *values):
    with replacing(path, "labels", folder=True) as folder:
        entries = [write_part(folder, value, [pa.table({"a": [value]})]) for value in values]
        write_listing(folder, {name: entry for each in entries for name, entry in each.items()})


def values(path):
    return pq.read_table(path)["a"].to_pylist()


def test_parts_replace_earlier_ones_whole_or_not_at_all(tmp_path):
    write(tmp_path / "out", 1, 2, 3)
    write(tmp_path / "out", 10, 9)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out", folder=True):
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
    with pytest.raises(OutgrowError, match="will not be replaced"):
        write(tmp_path / "out", 2)
    assert (tmp_path / "out" / name).read_text() == "mine"


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini"])
def test_a_file_browsers_clutter_blocks_nothing(tmp_path, name):
    for place in ("", "outgrow-work", "predicted"):
        (tmp_path / place).mkdir(exist_ok=True)
        (tmp_path / place / name).write_text("icons")
    for value in (1, 2):
        with open_folder(tmp_path) as folder, folder.updating() as staging:
            write(staging / "out", value)
            (staging / name).write_text("icons")
        write(tmp_path / "predicted", value)
        for place in ("out", "predicted"):
            (tmp_path / place / name).write_text("icons")
            assert read_table(tmp_path / place).cells["a"].to_pylist() == [value]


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
