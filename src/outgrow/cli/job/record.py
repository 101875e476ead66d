"""What a fit leaves for later commands: how it read the data, and what a refit may reuse."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from outgrow.cli.job.roles import Roles
from outgrow.errors import OutgrowError
from outgrow.files.columns import Reading
from outgrow.files.container import read_container, write_container
from outgrow.files.folder import WORK
from outgrow.files.sheets import Entry

MODEL, REPORT, SUMMARY = "model.outgrow", "report.html", "summary.json"
WORK_MODEL, RUN, ISSUED = f"{WORK}/work.outgrow", f"{WORK}/run.json", f"{WORK}/issued.json"
SAMPLE = f"{WORK}/sample.parquet"  # the rows that the fit held, if they were not all

_VERSION = 1
_KEY = "command_line"


@dataclass(frozen=True)
class Recipe:
    """How the fit read its table. It travels in the model file, and holds no row."""

    roles: Roles
    readings: dict[str, Reading]  # of the columns that the model uses
    embeddings: int = 0  # the width of --embeddings
    seen: str = ""  # the fingerprint of the training rows' features
    seen_gold: Sequence[str] = ()  # a hash of each gold row's features
    label_type: str = ""  # the Arrow type to write labels as, if not the classes' own

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Recipe:
        roles = Roles(**{**saved["roles"], "teachers": tuple(saved["roles"]["teachers"])})
        readings = {name: Reading(**reading) for name, reading in saved["readings"].items()}
        return cls(**{**saved, "roles": roles, "readings": readings})

    def attach(self, model: Path) -> None:
        meta, arrays = read_container(model)
        write_container(model, {**meta, _KEY: asdict(self)}, arrays)

    @classmethod
    def of(cls, model: Path) -> Recipe | None:
        """The recipe in a model file; None if the model was saved from Python."""
        saved = read_container(model)[0].get(_KEY)
        return saved and cls.from_dict(saved)


@dataclass(frozen=True)
class Run:
    """The last fit in a folder."""

    recipe: Recipe
    labels: str  # the name of the labelled table
    rows: int
    work: str  # the fingerprint of all that the weak stage depends on
    looks: int
    random_rows: list[int]  # the rows with random gold
    entries: tuple[Entry, ...]  # every label that a sheet has given
    ignored: list[str]
    sample: list[int] | None = None  # the numbers of the rows in SAMPLE

    def looks_before(self, rows: int, random_rows: np.ndarray) -> int:
        """The looks that a fresh fit follows. Its own is one more, unless it has no random gold that this run lacked.

        The count goes with the gold, whatever else changes. If most of that is gone, this is another job.
        """
        now, before = set(random_rows.tolist()), set(self.random_rows)
        if rows != self.rows or 2 * len(now & before) <= len(before):
            return 0
        return self.looks if now - before else self.looks - 1

    def write(self, folder: Path) -> None:
        (folder / RUN).write_text(json.dumps({"version": _VERSION, **asdict(self)}), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Run | None:
        try:
            saved = json.loads((folder / RUN).read_text(encoding="utf-8"))
            version = saved.pop("version")
            if version <= _VERSION:
                entries = tuple(Entry(**{**entry, "shown": tuple(entry["shown"])}) for entry in saved["entries"])
                return cls(**{**saved, "recipe": Recipe.from_dict(saved["recipe"]), "entries": entries})
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise OutgrowError(
                f"{folder / RUN} is damaged, and it may hold labels from earlier sheets. "
                "Delete it, and fit again with each of those sheets as --gold-file."
            ) from error
        raise OutgrowError(f"{folder} was written by a newer outgrow. Upgrade outgrow, or use another folder.")
