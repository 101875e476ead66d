"""What `outgrow fit` was asked, and the record from which the same fit can be run again."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from outgrow.errors import OutgrowError
from outgrow.io.folder import WORK
from outgrow.io.readers import is_parquet
from outgrow.io.source import Hints
from outgrow.workflow.returned import place_of
from outgrow.workflow.roles import Roles

REQUEST, VERSION = f"{WORK}/request.json", 1
# Larger inputs are known by their files' sizes and ends. More would notice more edits, and slow every fit.
_HASHED_BYTES = 2**27


@dataclass(frozen=True)
class Request:
    """All that `outgrow fit` was asked.

    kinds   columns that are features whatever they look like, each with its kind or "auto"
    only    whether no other column is a feature
    remote  whether to work on Dask's current cluster
    rows    whether the report shows some rows of the data
    """

    data: Path
    out: Path
    roles: Roles
    kinds: Mapping[str, str] = field(default_factory=dict)
    only: bool = False
    ignore: tuple[str, ...] = ()
    embeddings: Path | None = None
    sheets: tuple[Path, ...] = ()
    task: str | None = None
    classes: tuple[str, ...] | None = None
    metric: str | None = None
    confidence: float = 0.95
    encoder: str | None = None
    effort: str = "default"
    seed: int = 0
    hints: Hints = field(default_factory=Hints)
    device: str | None = None
    remote: bool = False
    rows: bool = True

    @property
    def labels(self) -> str:
        return "labels.parquet" if is_parquet(self.data) else "labels.csv"

    @property
    def inputs(self) -> list[Path]:
        return [self.data, *self.sheets, *filter(None, [self.embeddings])]


@dataclass(frozen=True)
class LastFit:
    """How a folder's fit was run. Its `request` has no cluster, and no sheets, since the ledger keeps their labels.

    directory  the working directory, from which paths of images and of an encoder may count
    digest     a hash of the data and the embeddings
    lines      how many lines of the journal it read
    """

    request: Request
    directory: Path
    digest: str
    lines: int

    def check_data(self) -> None:
        """Refuse to go on if the data is no longer what was fitted."""
        inputs, again = self.request.inputs, f"run the same outgrow fit once more, with --out {self.request.out}."
        for path in inputs:
            if not path.exists():
                raise OutgrowError(f"{path} has gone, and a refit needs it. Put it back or, if it has moved, {again}")
        if digest_of(self.request) != self.digest:
            raise OutgrowError(f"{' or '.join(map(str, inputs))} has changed since the fit. Restore it, or {again}")


def digest_of(request: Request) -> str:
    """A hash of the files that hold the data and the embeddings, which a move or a copy does not change."""
    paths = [each for path in filter(None, (request.data, request.embeddings)) for each in (path, *path.rglob("*"))]
    files = sorted(path for path in paths if path.is_file() and (path in request.inputs or path.name[0] not in "._"))
    end, digests = _HASHED_BYTES // (2 * len(files) or 1), []
    for path in files:
        with path.open("rb") as file:
            size, start = os.fstat(file.fileno()).st_size, file.read(end)
            file.seek(max(end, size - end))
            digests.append(f"{size} {hashlib.sha256(start + file.read(end)).hexdigest()}")
    return hashlib.sha256(repr(sorted(digests)).encode()).hexdigest()


def write_last_fit(staging: Path, request: Request, digest: str, lines: int) -> None:
    """Record a fit among its staged outputs. Paths count from the run folder, so that it can move with its data."""

    def place(path: Path) -> str:  # a link keeps its own name, whose extension tells the format
        path = Path(os.path.abspath(path))
        return Path(place_of(path.parent, request.out), path.name).as_posix()

    options = {name: value for name, value in asdict(request).items() if name not in ("out", "sheets", "remote")}
    options |= {"data": place(request.data), "embeddings": request.embeddings and place(request.embeddings)}
    record = {"version": VERSION, "request": options, "directory": place(Path()), "digest": digest, "lines": lines}
    (staging / REQUEST).write_text(json.dumps(record, indent=1), encoding="utf-8")


def read_last_fit(folder: Path) -> LastFit:
    """The record of a folder's fit. Whatever the file says, the request writes into that folder and no other."""
    folder, again = folder.resolve(), f"Run the same outgrow fit once more, with --out {folder}; no label is lost."

    def path(place: str) -> Path:
        return Path(os.path.normpath(folder / place))

    try:
        record = json.loads((folder / REQUEST).read_text(encoding="utf-8"))
        if record["version"] <= VERSION:
            options = _with_tuples(record["request"])
            options |= {
                "data": path(options["data"]),
                "embeddings": options["embeddings"] and path(options["embeddings"]),
                "roles": Roles(**options["roles"]),
                "hints": Hints(**options["hints"]),
            }
            request, directory = Request(**options, out=folder, sheets=(), remote=False), path(record["directory"])
            return LastFit(request, directory if directory.is_dir() else folder, record["digest"], int(record["lines"]))
    except FileNotFoundError:
        raise OutgrowError(f"This fit is from an earlier outgrow, which did not record its options. {again}") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise OutgrowError(f"{folder / REQUEST} is damaged. {again}") from error
    raise OutgrowError(f"{folder} was written by a newer outgrow. Upgrade outgrow to label its rows.")


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_tuples(item) for name, item in value.items()}
    return tuple(value) if isinstance(value, list) else value
