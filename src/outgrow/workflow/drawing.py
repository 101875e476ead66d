"""Drawing rows to label from a folder's current fit, for sheets and for the labelling page alike."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.blocks import open_blocks
from outgrow.io.folder import WORK, Folder
from outgrow.io.readers import read_table
from outgrow.io.source import Hints
from outgrow.io.tables import Table
from outgrow.schema.answers.column import read_cells
from outgrow.student.tasks.ordinal import Grading
from outgrow.workflow import migration
from outgrow.workflow.blinding import Shown, choose_shown
from outgrow.workflow.choosing import Changes, changes_of, lacks_changes, next_rows
from outgrow.workflow.entries import AWAY, Draw, Entry
from outgrow.workflow.formats import SAMPLE, WORK_MODEL, Run, read_model, read_run
from outgrow.workflow.layout import Layout
from outgrow.workflow.model import Fit, Model
from outgrow.workflow.roles import Roles
from outgrow.workflow.sheets import stamped
from outgrow.workflow.writing import OUTPUTS


@dataclass(frozen=True, eq=False)
class Pool:
    """A folder's fit, with the `table` of the rows that can be drawn and the columns of it that are `shown`.

    If the fit's sample has too few changed rows, `changes` has those of all the data, and the table has their cells.
    """

    run: Run
    fit: Fit
    table: Table
    shown: Shown
    changes: Changes | None = None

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
        shown = choose_shown(table, run, fit)
        if not lacks_changes(fit) or not folder.is_ours(run.labels):
            return cls(run, fit, table, shown)
        if run.sample is None:
            return cls(run, fit, table, shown, _changed(fit.model, run.roles, table)[0])
        blocks = open_blocks(path / run.labels, table.hints, most_held=0)
        parts, cells = zip(*blocks.parts().each(partial(_changed, fit.model, run.roles)), strict=True)
        changes = Changes(*map(np.concatenate, zip(*parts, strict=True)))
        rows, first = np.unique(np.r_[table.numbers, changes.rows], return_index=True)
        joined = pa.concat_tables([table.cells, *cells], promote_options="permissive").select(table.cells.column_names)
        return cls(run, fit, replace(table, cells=joined.take(first), rows=rows), shown, changes)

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
        chosen = next_rows(self.fit, count, sorted(reserved), lambda: self.changes)
        ids = dict(zip(self.fit.work.rows.tolist(), self.fit.ids.tolist(), strict=True))
        entries = [
            Entry(row, None, source, False, self.table.total, AWAY, id=ids.get(row, 0), draw=draw)
            for row, draw in zip(chosen, Draw.each(chosen), strict=True)
        ]
        return self.stamp(entries)

    def stamp(self, entries: list[Entry]) -> list[Entry]:
        """The entries, tied to their rows as these are shown now."""
        return stamped(entries, self.table, shown=self.shown.columns, gold=self.run.roles.truths)


def check_fitted(path: Path) -> None:
    """Refuse a folder that no fit has written, before locking it would create it."""
    if not (path / WORK).is_dir():
        raise _no_fit(path)


def _changed(model: Model, roles: Roles, labelled: Table) -> tuple[Changes, pa.Table]:
    """The changes among some rows of the labelled table, and the cells of those rows."""
    data = Layout(roles, ()).without_gold()(labelled)
    changes = changes_of(model, data, read_cells(labelled.column(OUTPUTS[0]), OUTPUTS[0]))
    return changes, labelled.cells.take(labelled.locate(changes.rows))


def _no_fit(path: Path) -> OutgrowError:
    return OutgrowError(f"{path} holds no fit. Run outgrow fit with --out {path} first; it needs no gold.")
