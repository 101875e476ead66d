"""A saved model on new rows: `outgrow predict` and `outgrow evaluate`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from outgrow.cli.job.features import assemble, embedding_width
from outgrow.cli.job.labelled import UNFAMILIAR, labelled
from outgrow.cli.job.record import MODEL, Recipe
from outgrow.cli.job.roles import Roles, read_answers, read_groups, read_teachers
from outgrow.cli.job.seen import row_marks, table_mark
from outgrow.cli.job.summary import known, strict, verdicts
from outgrow.errors import OutgrowError
from outgrow.files.atomic import check_distinct
from outgrow.files.columns import Reading, read_columns
from outgrow.files.output import check_format, write_table
from outgrow.files.sheets import sheet_labels
from outgrow.files.source import Hints
from outgrow.files.tables import Table, read_table
from outgrow.student.model import Model

_SHEET_BYTES = 50_000_000  # a larger file is not opened to see whether it is a label sheet


@dataclass(frozen=True)
class Saved:
    """A loaded model, and how to read a table for it."""

    path: Path
    model: Model
    recipe: Recipe

    def read(self, data: Path, roles: Roles, hints: Hints) -> Table:
        return read_table(data, replace(hints, expected=(*roles.named, *self.recipe.readings)))

    def features(self, table: Table, embeddings: Path | None) -> Any:
        """`X`, with each column read as the kind that it had in the fit."""
        recipe = self.recipe
        if bool(recipe.embeddings) != bool(embeddings):
            fix = "Give --embeddings for these rows too" if recipe.embeddings else "Leave out --embeddings"
            raise OutgrowError(f"The model was fitted with{'' if recipe.embeddings else 'out'} embeddings. {fix}.")
        for name in recipe.readings:
            table.find(name, "the model learnt from it")
        columns, _ = read_columns(table, recipe.readings, recipe.readings)
        X = assemble(table, columns, getattr(self.model.featurizer_, "used", {}), embeddings)
        if embeddings and (width := embedding_width(X)) != recipe.embeddings:
            raise OutgrowError(
                f"{embeddings} has {width:,} numbers a row, and the model was fitted on {recipe.embeddings:,}. "
                "Embed the new rows with the same encoder."
            )
        return X

    def teachers(self, table: Table, roles: Roles) -> dict[str, Any]:
        """`y`. Columns under other names than in the fit stand for its teachers in order."""
        fitted = self.model.codec_.names
        teachers = read_teachers(table, roles.for_new_rows(self.recipe.roles, table), self.model.task)
        if len(teachers) != len(fitted):
            raise OutgrowError(
                f"The model was fitted with {len(fitted)} teacher{'s' * (len(fitted) > 1)} ({', '.join(fitted)}). "
                "Give --teacher once for each."
            )
        known = {name: found for name in fitted if (found := table.lookup(name)) in teachers}
        others = iter(name for name in teachers if name not in known.values())
        return {name: teachers[known.get(name) or next(others)] for name in fitted}


def open_model(path: Path, device: str | None, confidence: float | None = None) -> Saved:
    """Load a model file, or the one in a folder that fit wrote."""
    path = path / MODEL if path.is_dir() else path
    model = Model.load(path)
    model.device, model.confidence = device, confidence or model.confidence
    return Saved(path, model, Recipe.of(path) or _recipe_from(model))


def run_predict(
    saved: Saved, data: Path, out: Path, teachers: tuple[str, ...], embeddings: Path | None, hints: Hints
) -> tuple[int, list[str]]:
    """Write the labelled rows. Returns their number, and notes."""
    check_format(out)
    check_distinct([out], [data, saved.path, *filter(None, [embeddings])])
    if out.is_file() and out.stat().st_size < _SHEET_BYTES and sheet_labels(out):
        raise OutgrowError(f"{out} is a sheet with labels in it, so it will not be overwritten. Give another name.")
    table = saved.read(data, Roles(teachers), hints)
    roles = Roles(teachers).spelt_as_in(table)
    answers = saved.teachers(table, roles) if teachers else None
    annotation = saved.model.annotate(saved.features(table, embeddings), teacher=answers)
    unfamiliar = int(np.sum(annotation.unfamiliar))
    write_table(out, [labelled(table, annotation, saved.recipe, roles, flag=bool(unfamiliar))])
    note = f"{unfamiliar:,} of them lie far from the training rows, so trust those less: see the column {UNFAMILIAR}."
    return len(table), [*table.source.notes, *[note] * bool(unfamiliar)]


def run_evaluate(saved: Saved, data: Path, roles: Roles, embeddings: Path | None, hints: Hints) -> dict[str, Any]:
    """The verdicts on fresh gold. The fit's groups apply if the table has that column too."""
    roles.check()
    table = saved.read(data, roles, hints)
    group = saved.recipe.roles.group
    roles = replace(roles, group=roles.group or (group and table.lookup(group))).spelt_as_in(table)
    X = saved.features(table, embeddings)
    if table_mark(X, saved.recipe.readings) == saved.recipe.seen:
        raise OutgrowError(
            f"{data} holds the rows that the model was fitted on, which would flatter it. Give new rows; or, to judge "
            "with more gold for these, run fit again: its verdicts hold each gold row out."
        )
    codec = saved.model.codec_
    truth = codec.gold(read_answers(table, str(roles.gold), saved.model.task))
    rows = np.flatnonzero(known(truth))
    trained = rows[np.isin(row_marks(X, saved.recipe.readings, rows), saved.recipe.seen_gold)]
    if len(trained) == len(rows):
        held = "only gold that the model was fitted on" if len(rows) else "no gold"
        raise OutgrowError(f"Column {roles.gold!r} of {data} holds {held}. Label a random sample of new rows.")
    truth[trained] = np.nan if saved.model.task == "regression" else -1
    found = saved.model.evaluate(X, saved.teachers(table, roles), codec.decode(truth), read_groups(table, roles))
    notes = list(table.source.notes)
    if len(trained):
        notes.append(
            f"Set aside {len(trained):,} of the {len(rows):,} gold rows: the model was fitted on their labels."
        )
    fresh = len(rows) - len(trained)
    summary = {"rows": len(table), "gold_rows": fresh, "random_gold_rows": fresh, "verdict": verdicts(found)}
    return strict({**summary, "notes": notes})


def _recipe_from(model: Model) -> Recipe:
    """A model saved from Python knows its columns' kinds. One fitted on an array takes --embeddings."""
    featurizer = model.featurizer_
    if featurizer is None or not featurizer.named:
        return Recipe(Roles(), {}, model.reader_.width)
    kinds = {"number": "number", "date": "date"}
    return Recipe(Roles(), {name: Reading(kinds.get(kind, "other")) for name, kind in featurizer.used.items()})
