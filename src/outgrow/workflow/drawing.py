"""Drawing rows to label from a folder's current fit, for sheets and for the labelling page alike."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.io.folder import WORK, Folder
from outgrow.io.readers import read_table
from outgrow.io.source import Hints
from outgrow.io.tables import Table
from outgrow.student.tasks.ordinal import Grading
from outgrow.workflow import migration
from outgrow.workflow.blinding import Shown, choose_shown
from outgrow.workflow.formats import SAMPLE, WORK_MODEL, Run, read_model, read_run
from outgrow.workflow.ledger import AWAY, Entry
from outgrow.workflow.model import Fit
from outgrow.workflow.sheets import stamped


@dataclass(frozen=True, eq=False)
class Pool:
    """A folder's fit, with the `table` of the rows that can be drawn and the columns of it that are `shown`."""

    run: Run
    fit: Fit
    table: Table
    shown: Shown

    @classmethod
    def read(cls, folder: Folder) -> Pool:
        """All of it is read now, so the folder need not stay locked."""
        path = folder.path
        if (run := read_run(path)) is None or not isinstance(fit := read_model(path / WORK_MODEL).content, Fit):
            raise _no_fit(path)
        name = run.labels if run.sample is None else SAMPLE
        if not folder.is_ours(name):
            raise OutgrowError(f"{path / name} has changed or gone, and the rows come from it. Run fit again.")
        table = read_table(path / name, Hints(run.roles.named, encoding="utf-8"))
        if run.sample is not None:
            table = replace(table, rows=np.array(run.sample), among=run.rows)
            fit = migration.renumbered(fit, table.numbers, run.rows)
        return cls(run, fit, table, choose_shown(table, run, fit))

    @property
    def away(self) -> list[Entry]:
        """The rows of the sheets that have not come back."""
        return [entry for entry in self.run.ledgers[0].having(AWAY) if entry.among == self.run.rows]

    @property
    def classes(self) -> list[str]:
        """The classes as they were listed, or the grades from the lowest. Numbers have none."""
        codec, task = self.fit.model.codec, self.fit.model.task
        order = np.argsort(task.values) if isinstance(task, Grading) else codec.order if codec.labels else ()
        return [str(codec.labels[code]) for code in order]

    def draw(self, count: int, reserved: Collection[int], source: str) -> list[Entry]:
        """Stamped entries for up to `count` rows that are not `reserved`, in the order in which to label them.

        They are away at `source`, and nothing records that yet. `shown_cells` gives what a person sees of them.
        """
        chosen = self.fit.suggest(count, sorted(reserved))
        ids = self.fit.ids[np.searchsorted(self.fit.work.rows, chosen.rows)]
        entries = [
            Entry(row, None, source, picked, self.table.total, AWAY, id=row_id)
            for row, picked, row_id in zip(chosen.tolist(), chosen.picked.tolist(), ids.tolist(), strict=True)
        ]
        return self.stamp(entries)

    def stamp(self, entries: list[Entry]) -> list[Entry]:
        """The entries, tied to their rows as these are shown now."""
        return stamped(entries, self.table, shown=self.shown.columns, gold=self.run.roles.truths)


def check_fitted(path: Path) -> None:
    """Refuse a folder that no fit has written, before locking it would create it."""
    if not (path / WORK).is_dir():
        raise _no_fit(path)


def _no_fit(path: Path) -> OutgrowError:
    return OutgrowError(f"{path} holds no fit. Run outgrow fit with --out {path} first; it needs no gold.")
