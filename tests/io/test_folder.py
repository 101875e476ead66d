import errno
import os
import subprocess
import sys

import pytest

from outgrow.errors import OutgrowError
from outgrow.io.folder import open_folder

KILLED = """
import os, pathlib, sys
from outgrow.io.folder import open_folder

def replace_once(source, target, replace=os.replace):
    replace(source, target)
    os._exit(9)

with open_folder(pathlib.Path(sys.argv[1])) as folder, folder.updating() as staging:
    for name in "ab":
        (staging / name).write_text("new")
    if sys.argv[2] == "writing":
        os._exit(9)
    os.replace = replace_once
"""


def update(path, text, names="ab", fault=None, keep=()):
    with open_folder(path) as folder, folder.updating(keep=keep) as staging:
        for name in names:
            (staging / name).write_text(text)
        if fault:
            raise fault


def contents(path):
    return {file.name: file.read_text() for file in path.iterdir() if file.is_file()}


def test_an_update_replaces_our_files_and_leaves_the_others(tmp_path):
    (tmp_path / "notes").write_text("mine")
    update(tmp_path, "old", "abcde")
    (tmp_path / "d").write_text("edited")
    os.utime(tmp_path / "a", (0, 0))  # as in a copy of the folder
    update(tmp_path, "new", keep=[tmp_path / "e"])
    assert contents(tmp_path) == {"a": "new", "b": "new", "d": "edited", "e": "old", "notes": "mine"}


def test_a_name_taken_by_someone_else_is_refused(tmp_path):
    update(tmp_path, "old", "a")
    for name, message in (("b", "is not outgrow's"), ("a", "has changed since")):
        (tmp_path / name).write_text("theirs")
        with pytest.raises(OutgrowError, match=message):
            update(tmp_path, "new", name)
        assert contents(tmp_path)[name] == "theirs"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_a_fault_changes_nothing(tmp_path, fault):
    with pytest.raises((KeyboardInterrupt, OutgrowError)):
        update(tmp_path / "new/folder", "new", fault=fault)
    assert not list(tmp_path.iterdir())
    update(tmp_path, "old")
    with pytest.raises((KeyboardInterrupt, OutgrowError)):
        update(tmp_path, "new", fault=fault)
    assert contents(tmp_path) == {"a": "old", "b": "old"}


@pytest.mark.parametrize(("moment", "expected"), [("writing", "old"), ("moving", "new")])
def test_after_a_kill_the_files_agree(tmp_path, moment, expected):
    update(tmp_path, "old")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, moment]).returncode == 9
    with open_folder(tmp_path) as folder:
        assert contents(tmp_path) == {"a": expected, "b": expected}
        assert all(map(folder.is_ours, "ab"))


def test_two_runs_do_not_share_a_folder(tmp_path):
    with open_folder(tmp_path), pytest.raises(OutgrowError, match="Another outgrow"):
        update(tmp_path, "new")
