"""Knowing what outgrow wrote: a file by its checksum, and a folder of Parquet parts by a listing of theirs."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.atomic import flush, writing
from outgrow.io.output import write_table

LISTING = "_outgrow.json"  # readers of Parquet pass over names that start so


def describe(file: Path) -> dict[str, Any]:
    """What it takes to know a file again."""
    status = file.stat()
    return {"bytes": status.st_size, "modified": status.st_mtime_ns, "sha256": _digest(file)}


def is_as_described(file: Path, entry: Mapping[str, Any]) -> bool:
    """Whether the file exists and has not changed since."""
    if not file.is_file() or file.is_symlink():
        return False
    status = file.stat()
    return status.st_size == entry["bytes"] and (
        status.st_mtime_ns == entry["modified"] or _digest(file) == entry["sha256"]
    )


def write_part(folder: Path, first_row: int, batches: Iterable[pa.Table]) -> dict[str, Any]:
    """Write one part, and give its entry in the listing. Names sort as rows do; a second try replaces the first."""
    path = folder / f"part-{first_row:012}.parquet"
    write_table(path, batches, make_folder=False)  # a task that outlives its run must not bring the folder back
    return {path.name: describe(path)}


def seal(folder: Path, parts: Mapping[str, Any]) -> None:
    """List the parts, and remove the drafts of writers that died."""
    for file in folder.iterdir():
        if file.name not in parts:
            file.unlink(missing_ok=True)
    (folder / LISTING).write_text(json.dumps(parts, indent=1), encoding="utf-8")
    flush(folder / LISTING)


def is_sealed(folder: Path) -> bool:
    """Whether a folder holds the parts that outgrow wrote, unchanged, and nothing else."""
    try:
        parts = json.loads((folder / LISTING).read_text(encoding="utf-8"))
        complete = not folder.is_symlink() and {file.name for file in folder.iterdir()} == {*parts, LISTING}
        return complete and all(is_as_described(folder / name, entry) for name, entry in parts.items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder beside `path`, which takes its place once the block ends without an exception."""
    target = Path(os.path.realpath(path))
    aside = target.with_name(f".outgrow-{secrets.token_hex(6)}")
    _check_replaceable(path, target)
    try:
        with writing(path):
            (aside / "new").mkdir(parents=True)
        yield aside / "new"
        _check_replaceable(path, target)
        with writing(path):
            move_over(aside / "new", target, aside)
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def move_over(new: Path, target: Path, aside: Path) -> None:
    """Rename `new` to `target`. A rename cannot replace a folder, so what is in the way goes `aside` first."""
    if os.path.lexists(target) and (new.is_dir() or target.is_dir()):
        remove(target, aside)
    os.replace(new, target)


def remove(target: Path, aside: Path) -> None:
    """Take a file or a folder away in one step, into a folder that is about to be deleted."""
    target.rename(aside / f"old-{secrets.token_hex(6)}")


def _check_replaceable(path: Path, target: Path) -> None:
    if target.exists() and not target.is_file() and not (target.is_dir() and _is_spare(target)):
        raise OutgrowError(f"{path} holds files that are not as outgrow wrote them. Give --out another name.")


def _is_spare(folder: Path) -> bool:
    return is_sealed(folder) or not any(folder.iterdir())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
