"""`outgrow suggest`: choose rows, and show the person labelling them nothing that would sway."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from outgrow.errors import OutgrowError, quote_some
from outgrow.io.folder import WORK, open_folder
from outgrow.io.readers import read_table
from outgrow.io.source import Hints
from outgrow.io.tables import Table, is_opaque
from outgrow.io.written import check_replaceable
from outgrow.schema.selection import judge_columns
from outgrow.workflow import migration
from outgrow.workflow.formats import SAMPLE, WORK_MODEL, Run, read_model, read_run, write_run
from outgrow.workflow.ledger import AWAY
from outgrow.workflow.model import Fit
from outgrow.workflow.returned import place_of
from outgrow.workflow.sheets import check_sheet_name, sheet_rows, write_sheet

_MOST_CLASSES = 20  # to name on the screen


def run_suggest(path: Path, count: int, out: Path) -> tuple[int, int, list[str]]:
    """Write the sheet. Returns how many of its rows were drawn at random and how many picked, and notes."""
    check_sheet_name(out)
    check_replaceable(out, "sheet")
    absent = OutgrowError(f"{path} holds no fit. Run outgrow fit with --out {path} first; it needs no gold.")
    if not (path / WORK).is_dir():
        raise absent
    with open_folder(path) as folder:
        if (run := read_run(path)) is None or not isinstance(fit := read_model(path / WORK_MODEL).content, Fit):
            raise absent
        name, roles = run.labels if run.sample is None else SAMPLE, run.roles
        if not folder.is_ours(name):
            raise OutgrowError(f"{path / name} has changed or gone, and the rows come from it. Run fit again.")
        table = read_table(path / name, Hints(roles.named, encoding="utf-8"))
        if run.sample is not None:
            table = replace(table, rows=np.array(run.sample), among=run.rows)
            fit = migration.renumbered(fit, table.numbers, run.rows)
        ledger, *others = run.ledgers
        overwritten = set(sheet_rows(out)) if out.exists() and out.stat().st_size else set()
        away = [entry for entry in ledger.having(AWAY) if entry.among == run.rows and entry.row not in overwritten]
        notes = [
            f"Its rows differ from those of {sheet}, which has not come back yet."
            for sheet in dict.fromkeys(e.source for e in away)
        ]
        if not len(chosen := fit.suggest(count, [entry.row for entry in away])):
            chosen, notes = (
                fit.suggest(count),
                ["Every unlabelled row is in a sheet that has not come back, so these are too."],
            )
        if not len(chosen):
            raise OutgrowError("Every row has a true label already.")
        shown, classes = _shown(table, run, fit), list(map(str, fit.model.codec.labels))
        sent = write_sheet(
            out, table, chosen.tolist(), chosen.picked.tolist(), shown=shown, gold=roles.truths, classes=classes
        )
        ids, again = fit.ids[np.searchsorted(fit.work.rows, chosen.rows)].tolist(), overwritten | set(chosen)
        kept = [entry for entry in ledger.entries if entry.status != AWAY or entry.row not in again]
        sent = [entry._replace(id=row_id, place=place_of(out, path)) for entry, row_id in zip(sent, ids, strict=True)]
        write_run(path, replace(run, ledgers=(replace(ledger, entries=(*kept, *sent)), *others)))
    if classes:
        notes.insert(0, f"The classes so far: {quote_some(classes, _MOST_CLASSES)}. Write another if none is true.")
    if not shown:
        notes.append("The data has no content to show: outgrow_row is each row's position in it, from 0.")
    return int(np.sum(~chosen.picked)), int(np.sum(chosen.picked)), notes


def _shown(table: Table, run: Run, fit: Fit) -> list[str]:
    """The features, and beside them identifiers and text, less whatever the teacher or gold may have written."""
    featurizer = fit.model.featurizer
    hidden = {*run.roles.reasons(table), *run.ignored} - {run.roles.group}
    readable = [name for name in table.names if name not in hidden and not is_opaque(table.column(name).type)]
    content = {name: "auto" for name, kind in featurizer.used.items() if kind in ("text", "image") and name in readable}
    guesses = judge_columns(table.select(readable).take(table.locate(fit.work.rows)), content, fit.known)
    usable = {name: guess.kind for name, guess in guesses.items() if not guess.objection and guess.kind != "embedding"}
    wanted = {name for name, kind in usable.items() if name in featurizer.used or kind in ("text", "image")} or set(
        usable
    )
    return [name for name in readable if name in wanted - featurizer.left_out.keys() or guesses[name].identifies]
