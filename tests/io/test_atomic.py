import errno
import subprocess
import sys
from pathlib import Path

import pytest

from outgrow.errors import OutgrowError
from outgrow.io.atomic import replacing

WRITER = """
import sys
from outgrow.io.atomic import replacing

with replacing(sys.argv[1]) as draft:
    draft.write_text("new")
    print(draft, flush=True)
    input()
"""


@pytest.mark.parametrize(
    ("fault", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), OutgrowError)]
)
def test_a_failed_write_leaves_the_earlier_file_and_no_draft(tmp_path, fault, seen):
    path = tmp_path / "a.csv"
    path.write_text("earlier")

    def fail():
        with replacing(path) as draft:
            draft.write_text("half")
            raise fault

    with pytest.raises(seen):
        fail()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a.csv", "earlier")]


def test_a_link_and_private_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("earlier")
    real.chmod(0o640)
    link.symlink_to(real)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(OutgrowError, match="folder"), replacing(tmp_path):
        pass


def test_only_the_drafts_of_dead_writers_are_cleared(tmp_path):
    for name in (".outgrow-notes.txt", ".outgrow-0123456789ab.csv"):  # a person's, and a draft of the first release
        (tmp_path / name).write_text("text")
    command = [sys.executable, "-c", WRITER, tmp_path / "a"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        draft = Path(writer.stdout.readline().strip())
        with replacing(tmp_path / "b"):
            pass
        assert draft.read_text() == "new"
        writer.kill()
    with replacing(tmp_path / "b"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == [".outgrow-notes.txt", "b"]
