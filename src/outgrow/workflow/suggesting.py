"""`outgrow suggest`: write a sheet of the rows to label next, and record them as away."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from outgrow.errors import OutgrowError, quote_some
from outgrow.io.folder import open_folder
from outgrow.io.written import check_replaceable
from outgrow.workflow.drawing import Pool, check_fitted
from outgrow.workflow.entries import AWAY, BLANK
from outgrow.workflow.formats import write_run
from outgrow.workflow.journal import read_journal, standing
from outgrow.workflow.returned import place_of
from outgrow.workflow.sheets import check_sheet_name, sheet_rows, write_sheet

_MOST_CLASSES = 20  # to name on the screen


def run_suggest(path: Path, count: int, out: Path) -> tuple[int, bool, list[str]]:
    """Write the sheet. Returns how many rows it has, whether they all had the same chance, and notes."""
    check_sheet_name(out)
    check_replaceable(out, "sheet")
    check_fitted(path)
    with open_folder(path) as folder:
        pool = Pool.read(folder)
        ledger, *others = pool.run.ledgers
        overwritten = set(sheet_rows(out)) if out.exists() and out.stat().st_size else set()
        away = [entry for entry in pool.away if entry.row not in overwritten]
        answered = {e.row for e in standing(read_journal(path), pool.table, pool.run.roles) if e.status != BLANK}
        notes = [
            f"Its rows differ from those of {sheet}, which has not come back yet."
            for sheet in dict.fromkeys(e.source for e in away)
        ]
        if not (sent := pool.draw(count, answered | {entry.row for entry in away}, str(out))):
            sent = pool.draw(count, answered, str(out))
            notes = ["Every unlabelled row is in a sheet that has not come back, so these are too."]
        if not sent:
            raise OutgrowError("Every row has a true label already.")
        write_sheet(out, pool.table, sent, pool.classes)
        again = overwritten | {entry.row for entry in sent}
        kept = [entry for entry in ledger.entries if entry.status != AWAY or entry.row not in again]
        sent = [entry._replace(place=place_of(out, path)) for entry in sent]
        write_run(path, replace(pool.run, ledgers=(replace(ledger, entries=(*kept, *sent)), *others)))
    if classes := pool.classes:
        notes.insert(0, f"The classes so far: {quote_some(classes, _MOST_CLASSES)}. Write another if none is true.")
    if not pool.shown.columns:
        notes.append("The data has no content to show: outgrow_row is each row's position in it, from 0.")
    return len(sent), all(entry.draw and entry.draw.rate == 1 for entry in sent), [*notes, *pool.shown.notes]
