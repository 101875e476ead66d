"""Replacing files so that a reader finds either the earlier content or the whole of the new."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from outgrow.errors import OutgrowError
from outgrow.io.written import check_replaceable, checksum, record

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, purpose: str | None = None, *, folder: bool = False) -> Iterator[Path]:
    """Yield a draft file, or an empty draft `folder`, which replaces `path` if the block ends without an exception.

    With a `purpose`, only what outgrow wrote for the same purpose is replaced: see `outgrow.io.written`.
    """
    target = Path(os.path.realpath(path))  # write through a link, as open() would
    if target.exists() and not target.is_file() and not (folder and target.is_dir()):
        raise OutgrowError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    with writing(path), _drafts(target.parent) as drafts:
        draft = drafts / f"new{Path(path).suffix}"
        (draft.mkdir if folder else draft.touch)()
        mode = (target if target.is_file() and not folder else draft).stat().st_mode
        draft.chmod(mode)
        yield draft
        flush(draft)
        draft.chmod(mode)  # some writers put a private file of their own in the draft's place
        if purpose:
            digest = checksum(draft)
            check_replaceable(Path(path), purpose, digest)
            record(digest, purpose)
        if folder and target.exists():  # a rename cannot replace a folder, nor put one in a file's place
            move_together([(target, drafts / "old"), (draft, target)])
        else:
            os.replace(draft, target)


def move_together(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename each source to its destination, which must be free. If one rename fails, undo the earlier ones."""
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            os.replace(source, destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                os.replace(destination, source)
        raise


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
    """Put the bytes of a file, or of a folder's files, on the disk, so that a rename cannot outlive them."""
    for each in filter(Path.is_file, [path, *path.rglob("*")]):
        with each.open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def _drafts(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent`, and delete it afterwards."""
    drafts = parent / f".outgrow-{secrets.token_hex(6)}"
    drafts.mkdir(parents=True)
    try:
        yield drafts
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
