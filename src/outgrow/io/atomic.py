"""Writing a file so that a reader finds either the earlier one or the whole new one."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from outgrow.errors import OutgrowError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, *, make_folder: bool = True) -> Iterator[Path]:
    """Yield a draft's path beside `path`. The draft takes its place once the block ends without an exception."""
    target = Path(os.path.realpath(path))  # write through a link, as open() would
    if target.exists() and not target.is_file():
        raise OutgrowError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    draft = target.with_name(f".outgrow-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        with writing(path):
            if make_folder:
                target.parent.mkdir(parents=True, exist_ok=True)
            draft.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, draft)
            mode = draft.stat().st_mode
            yield draft
            flush(draft)
            draft.chmod(mode)  # some writers put a private file of their own in the draft's place
            os.replace(draft, target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn the system's refusal to write into a message about `path`."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space" if full else "Check the path and its permissions"
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OutgrowError(f"Cannot write {path}: {cause}. {fix} and try again; nothing was replaced.") from error


def check_distinct(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input under any name, or that would land inside an input folder."""
    for given in filter(os.path.exists, inputs):
        for output in outputs:
            if os.path.exists(output) and os.path.samefile(output, given):
                raise OutgrowError(f"Writing {output} would overwrite the input {given}. Give --out another name.")
            if given.is_dir() and given.resolve() in output.resolve().parents:
                raise OutgrowError(f"{output} would become part of the input {given}. Give --out a place outside it.")


def flush(path: Path) -> None:
    """Put a file's bytes on the disk, so that a rename cannot outlive them in a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
