"""What a fit leaves for later commands: how it read the data, and what a refit may reuse."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from outgrow.cli.job.looks import Looks
from outgrow.cli.job.roles import Roles
from outgrow.errors import OutgrowError
from outgrow.io.columns import NUMBERS, Reading
from outgrow.io.container import read_container, write_container
from outgrow.io.folder import WORK
from outgrow.io.sheets import Entry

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
    label_type: str = ""  # the Arrow type to write labels as, if not the classes' own
    answers: Reading = NUMBERS  # how the teachers and gold wrote numbers

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Recipe:
        roles = Roles(**{**saved["roles"], "teachers": tuple(saved["roles"]["teachers"])})
        readings = {name: Reading(**reading) for name, reading in saved["readings"].items()}
        plain = {field.name: saved[field.name] for field in fields(cls) if field.name in saved}
        answers = Reading(**saved["answers"]) if "answers" in saved else NUMBERS
        return cls(**{**plain, "roles": roles, "readings": readings, "answers": answers})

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
    entries: tuple[Entry, ...]  # every label that a sheet has given
    ignored: list[str]
    sample: list[int] | None = None  # the numbers of the rows in SAMPLE
    history: tuple[Looks, ...] = ()  # of all the random gold that the folder has seen

    def write(self, folder: Path) -> None:
        (folder / RUN).write_text(json.dumps({"version": _VERSION, **asdict(self)}), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Run | None:
        try:
            saved = json.loads((folder / RUN).read_text(encoding="utf-8"))
            version = saved.pop("version")
            if version <= _VERSION:
                entries = tuple(Entry(**{**entry, "shown": tuple(entry["shown"])}) for entry in saved["entries"])
                history = tuple(Looks(**looks) for looks in saved.get("history", ()))
                saved.update(recipe=Recipe.from_dict(saved["recipe"]), entries=entries, history=history)
                return cls(**{field.name: saved[field.name] for field in fields(cls)})
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise OutgrowError(
                f"{folder / RUN} is damaged, and it may hold labels from earlier sheets. "
                "Delete it, and fit again with each of those sheets as --gold-file."
            ) from error
        raise OutgrowError(f"{folder} was written by a newer outgrow. Upgrade outgrow, or use another folder.")
