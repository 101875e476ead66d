"""One run of `outgrow suggest`: choose rows, and show the person labelling them nothing that would sway."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from outgrow.cli.job.features import is_output
from outgrow.cli.job.record import ISSUED, SAMPLE, WORK_MODEL, Run
from outgrow.cli.job.roles import read_teachers
from outgrow.errors import OutgrowError
from outgrow.features.featurizer import KINDS
from outgrow.features.reading.cells import quote_some
from outgrow.features.table.frames import read_frame
from outgrow.features.table.selection import select
from outgrow.io.atomic import replacing
from outgrow.io.folder import WORK, open_folder
from outgrow.io.sheets import check_sheet_name, write_sheet
from outgrow.io.source import Hints
from outgrow.io.tables import Table, is_opaque, read_table
from outgrow.student.model import Model

_MOST_CLASSES = 20  # to name on the screen
_HARMLESS = ("an identifier", "a row number", "names of image files")  # reasons to be no feature that sway nobody


def run_suggest(path: Path, count: int, out: Path) -> tuple[int, int, list[str]]:
    """Write the sheet. Returns how many of its rows were drawn at random and how many picked, and notes."""
    check_sheet_name(out)
    absent = OutgrowError(f"{path} holds no fit. Run outgrow fit with --out {path} first; it needs no gold.")
    if not (path / WORK).is_dir():
        raise absent
    with open_folder(path) as folder:
        if (run := Run.read(path)) is None:
            raise absent
        name = run.labels if run.sample is None else SAMPLE
        if not folder.is_ours(name):
            raise OutgrowError(f"{path / name} has changed or gone, and the rows come from it. Run fit again.")
        hints = Hints(run.recipe.roles.named, encoding="utf-8", decimal=run.recipe.answers.habit or None)
        table = read_table(path / name, hints)
        if run.sample is not None:
            table = replace(table, rows=np.array(run.sample), among=run.rows)
        model = Model.load(path / WORK_MODEL)
        issued = _outstanding(path, run, out)
        rows, picked = _choose(model, table.numbers, count, [row for rows in issued.values() for row in rows])
        shown = _shown(table, run, model)
        classes, gold = list(map(str, model.codec_.state().get("classes", ()))), run.recipe.roles.truths
        write_sheet(out, table, rows.tolist(), picked.tolist(), shown=shown, gold=gold, classes=classes)
        with replacing(path / ISSUED) as draft:
            sheets = {**issued, str(out.resolve()): rows.tolist()}
            draft.write_text(json.dumps({"work": run.work, "sheets": sheets}), encoding="utf-8")
    notes = [f"Its rows differ from those of {sheet}, which has not come back yet." for sheet in issued]
    if classes:
        notes.insert(0, f"The classes so far: {quote_some(classes, _MOST_CLASSES)}. Write another if none is true.")
    if not shown:
        notes.append("The data has no content to show: outgrow_row is each row's position in it, from 0.")
    return int(np.sum(~picked)), int(np.sum(picked)), notes


def _outstanding(path: Path, run: Run, out: Path) -> dict[str, list[int]]:
    """The rows of sheets that were written for this data, still exist, and have given no label so far."""
    try:
        issued = json.loads((path / ISSUED).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    labelled = {entry.row for entry in run.entries}
    return {
        sheet: rows
        for sheet, rows in issued["sheets"].items()
        if issued["work"] == run.work
        and Path(sheet).is_file()
        and Path(sheet) != out.resolve()
        and labelled.isdisjoint(rows)
    }


def _choose(model: Model, numbers: np.ndarray, count: int, taken: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The model's suggestion less the rows in `taken`, with random and picked rows in the same proportion.

    `numbers` are those that the model's rows have in the data.
    """
    suggestion = model.suggest(count + len(taken))
    free = ~np.isin(numbers[suggestion.rows], taken)
    rows, picked = numbers[suggestion.rows[free]], suggestion.picked[free]
    if not len(rows):
        raise OutgrowError("Every row has a true label already, or is in a sheet that has not come back.")
    picks = np.flatnonzero(picked)[: round(count * picked.mean())] if len(rows) > count else np.flatnonzero(picked)
    chosen = np.concatenate([np.flatnonzero(~picked)[: count - len(picks)], picks])
    return rows[chosen], picked[chosen]


def _shown(table: Table, run: Run, model: Model) -> list[str]:
    """The features, and beside them identifiers and text, less whatever the teacher or gold may have written."""
    roles = run.recipe.roles
    hidden = {*roles.reasons(table), *run.ignored} - {roles.group}
    readable = {
        name: column
        for name, column in zip(table.names, table.cells.columns, strict=True)
        if name not in hidden and not is_output(name) and not is_opaque(column.type)
    }
    if not readable:
        return []
    used = getattr(model.featurizer_, "used", {})
    teachers = read_teachers(table, roles, model.task)
    gold = table.column(roles.gold) if roles.gold else None
    content = {name: kind for name, kind in used.items() if kind in ("text", "image") and name in readable}
    try:
        chosen = select(read_frame(pa.table(readable)), content, tuple(KINDS), gold, teachers)
    except OutgrowError:  # no column would serve as a feature
        return []
    kinds = {name: kind for name, kind in chosen.kinds.items() if kind != "embedding"}
    wanted = {name for name, kind in kinds.items() if name in used or kind in ("text", "image")} or set(kinds)
    wanted -= getattr(model.featurizer_, "left_out", {}).keys()
    return [name for name in readable if name in wanted or chosen.left_out.get(name, "").startswith(_HARMLESS)]
