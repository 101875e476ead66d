"""A saved model, and how it reads new rows."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outgrow.cli.job.features import embedding_width, read_features
from outgrow.cli.job.record import MODEL, Recipe
from outgrow.cli.job.roles import Roles, read_teachers
from outgrow.errors import OutgrowError
from outgrow.io.columns import Reading
from outgrow.io.tables import Table
from outgrow.student.model import Model


@dataclass(frozen=True)
class Saved:
    """A loaded model, and how to read a table for it."""

    path: Path
    model: Model
    recipe: Recipe

    def features(self, table: Table, embeddings: Path | None) -> Any:
        """`X`, with each column read as the kind that it had in the fit."""
        recipe = self.recipe
        if bool(recipe.embeddings) != bool(embeddings):
            fix = "Give --embeddings for these rows too" if recipe.embeddings else "Leave out --embeddings"
            raise OutgrowError(f"The model was fitted with{'' if recipe.embeddings else 'out'} embeddings. {fix}.")
        for name in recipe.readings:
            table.find(name, "the model learnt from it")
        X = read_features(table, recipe.readings, getattr(self.model.featurizer_, "used", {}), embeddings)
        if embeddings and (width := embedding_width(X)) != recipe.embeddings:
            raise OutgrowError(
                f"{embeddings} has {width:,} numbers a row, and the model was fitted on {recipe.embeddings:,}. "
                "Embed the new rows with the same encoder."
            )
        return X

    def teachers(self, table: Table, roles: Roles) -> dict[str, Any]:
        """`y`. Columns under other names than in the fit stand for its teachers in order."""
        fitted = self.model.codec_.names
        teachers = read_teachers(
            table, roles.for_new_rows(self.recipe.roles, table), self.model.task, self.recipe.answers
        )
        if not teachers and (prefix := self.recipe.roles.probabilities):
            raise OutgrowError(
                f"The model was fitted with --probabilities {prefix}, and {table.source.path} has no such columns. "
                "Add them, or name the teacher's labels with --teacher."
            )
        if len(teachers) != len(fitted):
            raise OutgrowError(
                f"The model was fitted with {len(fitted)} teacher{'s' * (len(fitted) > 1)} ({', '.join(fitted)}). "
                "Give --teacher once for each."
            )
        known = {name: found for name in fitted if (found := table.lookup(name)) in teachers}
        others = iter(name for name in teachers if name not in known.values())
        return {name: teachers[known.get(name) or next(others)] for name in fitted}


def check_order(command: str, model: Path, data: Path) -> None:
    """Refuse a model in the data's place."""
    if _is_model(data):
        example = f" Try: outgrow {command} {data} {model} ..." * (not _is_model(model))
        raise OutgrowError(f"{data} is a model, not a table. The model comes first, and then the data.{example}")


def _is_model(path: Path) -> bool:
    return path.suffix == Path(MODEL).suffix or os.path.isfile(path / MODEL)


def open_model(path: Path, device: str | None, confidence: float | None = None) -> Saved:
    """Load a model file, or the one in a folder that fit wrote."""
    path = path / MODEL if path.is_dir() else path
    model = Model.load(path)
    model.device, model.confidence = device, confidence or model.confidence
    return Saved(path, model, Recipe.of(path) or _recipe_from(model))


def _recipe_from(model: Model) -> Recipe:
    """A model saved from Python knows its columns' kinds. One fitted on an array takes --embeddings."""
    featurizer = model.featurizer_
    if featurizer is None or not featurizer.named:
        return Recipe(Roles(), {}, model.reader_.width)
    kinds = {"number": "number", "date": "date"}
    return Recipe(Roles(), {name: Reading(kinds.get(kind, "other")) for name, kind in featurizer.used.items()})
