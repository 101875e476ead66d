"""Replacing files so that a reader finds either the earlier content or the whole of the new."""

from __future__ import annotations

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from outgrow.errors import OutgrowError
from outgrow.io.written import check_replaceable, checksum, record

PathLike = str | os.PathLike[str]
NOTHING_REPLACED = " Nothing was replaced."
_DRAFT = re.compile(r"(\.outgrow-[0-9a-f]{12})(?!\.lock$)(\.\w+)?")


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
        if folder:
            replace_together({target: draft}, drafts)
        else:
            os.replace(draft, target)


def replace_together(drafts: Mapping[Path, Path], trash: Path) -> None:
    """Move each target into `trash` and its draft into its place. A target whose draft is absent is only removed.

    If a move fails, the earlier ones are undone and an OutgrowError names the target. An OSError means that they could
    not be undone.
    """
    begun = []
    try:
        for target, draft in drafts.items():
            for source, destination in ((target, trash / secrets.token_hex(6)), (draft, target)):
                if os.path.lexists(source):
                    begun.append((source, destination))
                    with writing(target):
                        os.replace(source, destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                os.replace(destination, source)
        raise


def clear_drafts(parent: Path) -> None:
    """Delete the drafts that killed runs left in a folder. A live run holds its draft's lock."""
    for draft in parent.glob(".outgrow-*"):
        if name := _DRAFT.fullmatch(draft.name):
            lock = parent / f"{name[1]}.lock"
            with suppress(OSError):  # which filelock's Timeout is
                with FileLock(lock, timeout=0):
                    (shutil.rmtree if draft.is_dir() else os.unlink)(draft)
                lock.unlink()


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn the system's refusal to write into a message about `path`."""
    try:
        yield
    except OSError as error:
        fix = "Check the path and its permissions"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            fix = "Free some space"
        elif isinstance(error, PermissionError):
            fix = "Close any program that has it open, check its permissions"
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OutgrowError(f"Cannot write {path}: {cause}. {fix} and try again.{NOTHING_REPLACED}") from error


def check_distinct(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input under any name, or that would land inside an input folder."""
    for given in filter(os.path.exists, inputs):
        for output in outputs:
            if os.path.exists(output) and os.path.samefile(output, given):
                raise OutgrowError(f"Writing {output} would overwrite the input {given}. Give --out another name.")
            if given.is_dir() and given.resolve() in output.resolve().parents:
                raise OutgrowError(f"{output} would become part of the input {given}. Give --out a place outside it.")


def flush(path: Path) -> None:
    """Put the bytes of a file, or of a folder's files, on the disk, so that a power cut cannot empty them."""
    for each in filter(Path.is_file, [path, *path.rglob("*")]):
        with each.open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def _drafts(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent`, and delete it afterwards. It exists only while its lock is held."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_drafts(parent)
    drafts = parent / f".outgrow-{secrets.token_hex(6)}"
    try:
        with FileLock(f"{drafts}.lock"):
            drafts.mkdir()
            try:
                yield drafts
            finally:
                shutil.rmtree(drafts, ignore_errors=True)
    finally:
        with suppress(OSError):
            os.unlink(f"{drafts}.lock")
