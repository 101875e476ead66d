"""Telling what outgrow wrote from what a person made or changed.

The SHA-256 of each output is recorded in the user's cache folder under its purpose, such as "sheet" or "labels", so
the output is still known after a move. A folder of Parquet parts is known by a listing of its parts' checksums.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from outgrow.errors import OutgrowError

LISTING = "_outgrow.json"  # Parquet readers skip names that start with an underscore
_MOST_RECORDS = 2_000  # for each purpose. More would remember older outputs, and slow each write
_CLUTTER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def check_replaceable(path: Path, purpose: str, new: str | None = None) -> None:
    """Refuse `path` unless it is absent, empty, recorded under `purpose`, or has the checksum of the `new` content.

    Call it without `new` before long work. If no records are kept for the purpose, that call refuses nothing, because
    the file may yet turn out to equal the new content.
    """
    records = _records(purpose)
    if not os.path.exists(path) or not (contents(path) if path.is_dir() else path.stat().st_size):
        return
    if new is None and not os.access(records, os.W_OK):
        return
    present = checksum(path) if os.access(path, os.R_OK) else ""
    if not present or not (present == new or os.path.exists(records / present)):
        raise OutgrowError(
            f"{path} has been changed, or is not an earlier output of this command, so it will not be replaced. "
            "Move or delete it, or give --out another name."
        )


def record(digest: str, purpose: str) -> None:
    """Record an output's checksum as an empty file, and drop the oldest records. A failure costs only the record."""
    records = _records(purpose)
    with suppress(OSError):
        records.mkdir(parents=True, exist_ok=True)
        (records / digest).touch()
        for oldest in sorted(records.iterdir(), key=os.path.getmtime)[:-_MOST_RECORDS]:
            oldest.unlink()


def checksum(output: Path) -> str:
    """The SHA-256 of a file, or of the checksums of a folder's parts. It is empty for a folder that has changed."""
    if output.is_dir():
        digests = [entry["sha256"] for _, entry in sorted(_intact_parts(output).items())]
        return hashlib.sha256(json.dumps(digests).encode()).hexdigest() if digests else ""
    with output.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe(output: Path) -> dict[str, Any]:
    """The size, time and checksum of a file, or of a folder's listing."""
    file = output / LISTING if output.is_dir() else output
    status = file.stat()
    return {"bytes": status.st_size, "modified": status.st_mtime_ns, "sha256": checksum(file)}


def is_unchanged(output: Path, entry: Mapping[str, Any]) -> bool:
    """Whether a file or a folder of parts still matches the `entry` that `describe` gave for it."""
    file = output / LISTING if output.is_dir() else output
    if output.is_symlink() or not file.is_file() or (output.is_dir() and not _intact_parts(output)):
        return False
    status = file.stat()
    return status.st_size == entry["bytes"] and (
        status.st_mtime_ns == entry["modified"] or checksum(file) == entry["sha256"]
    )


def contents(folder: Path) -> set[str]:
    """The names in a folder, without the files that a file browser leaves behind."""
    return {name for name in os.listdir(folder) if not _CLUTTER.fullmatch(name)}


def _intact_parts(folder: Path) -> dict[str, Any]:
    """The folder's listing if it holds those parts, unchanged, and nothing else. Otherwise an empty one."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        parts = json.loads((folder / LISTING).read_text(encoding="utf-8"))
        complete = contents(folder) == {*parts, LISTING}
        if complete and all(is_unchanged(folder / name, entry) for name, entry in parts.items()):
            return parts
    return {}


def _records(purpose: str) -> Path:
    return Path(os.environ.get("OUTGROW_CACHE_DIR") or user_cache_path("outgrow"), "written", purpose)
