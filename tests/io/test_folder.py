import errno
import os
import subprocess
import sys

import pytest

from outgrow.errors import OutgrowError
from outgrow.io.folder import open_folder

KILLED = """
import itertools, os, pathlib, sys
from outgrow.io.folder import open_folder

def replace_or_die(source, target, replace=os.replace, moves=itertools.count()):
    if source != target and next(moves) == int(sys.argv[2]):
        os._exit(9)
    replace(source, target)

with open_folder(pathlib.Path(sys.argv[1])) as folder, folder.updating() as staging:
    for name in "ab":
        (staging / name).write_text("new")
    if sys.argv[2] == "writing":
        os._exit(9)
    os.replace = replace_or_die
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


@pytest.mark.parametrize(("moment", "expected"), [("writing", "old"), *((moves, "new") for moves in "0123456")])
def test_after_a_kill_the_files_agree(tmp_path, moment, expected):
    update(tmp_path, "old", "abc" if expected == "new" else "ab")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, moment]).returncode == 9
    with open_folder(tmp_path) as folder:
        assert contents(tmp_path) == {"a": expected, "b": expected}
        assert all(map(folder.is_ours, "ab"))


def lock(patch, path, *, early=True):
    """Refuse to move `path` or to replace it, as Windows does while it is open. If not `early`, it is opened late."""

    def replace(source, target, replace=os.replace):
        if path in (source, target) and (early or source != target):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    patch.setattr(os, "replace", replace)


@pytest.mark.parametrize("name", ["a", "c", "d", "outgrow-work/manifest.json"])
def test_a_locked_file_is_named_and_nothing_is_replaced(tmp_path, name):
    update(tmp_path, "old", "acd")
    with pytest.MonkeyPatch.context() as patch:
        lock(patch, tmp_path / name, early=False)
        with pytest.raises(OutgrowError, match=r"Close any program.*Nothing was replaced") as refusal:
            update(tmp_path, "new", "abc")
    assert f"Cannot write {tmp_path / name}:" in str(refusal.value)
    with open_folder(tmp_path) as folder:
        assert contents(tmp_path) == dict.fromkeys("acd", "old")
        assert all(map(folder.is_ours, "acd"))


def test_a_locked_file_is_refused_before_the_work(tmp_path, monkeypatch):
    update(tmp_path, "old")
    lock(monkeypatch, tmp_path / "b")
    with open_folder(tmp_path) as folder, pytest.raises(OutgrowError, match="b: Permission denied"):
        folder.check_replaceable("ab")


def test_a_half_moved_folder_is_called_that_until_it_is_completed(tmp_path):
    update(tmp_path / "run", "old")
    update(tmp_path / "run/outgrow-work/ready", "new")
    (tmp_path / "run/outgrow-work/ready/a").replace(tmp_path / "run/a")  # the first release kept no copy of the old
    with pytest.MonkeyPatch.context() as patch:
        lock(patch, tmp_path / "run/b")
        with pytest.raises(OutgrowError, match=r"partly updated\. Cannot write .*b: .*try again\.$"):
            update(tmp_path / "run", "newer")
    with open_folder(tmp_path / "run") as folder:
        assert contents(tmp_path / "run") == {"a": "new", "b": "new"}
        assert all(map(folder.is_ours, "ab"))


def test_two_runs_do_not_share_a_folder(tmp_path):
    with open_folder(tmp_path), pytest.raises(OutgrowError, match="Another outgrow"):
        update(tmp_path, "new")
