"""A file's rows as a dataset: its columns by their roles, and any embeddings beside them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.embeddings import read_embeddings
from outgrow.io.source import name_key
from outgrow.io.tables import Table
from outgrow.schema.answers.amounts import check_all_read, read_amounts
from outgrow.schema.answers.column import Cells, read_cells
from outgrow.schema.answers.spelling import key
from outgrow.schema.answers.teachers import SOLE, Answers, Grid, Labels, describe, split
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.model import Model
from outgrow.workflow.roles import Roles

EMBEDDINGS = "--embeddings"  # their name among the features
_TIE_BREAK = 1e-6  # added to the probability of the teacher's own label


@dataclass(frozen=True)
class Layout:
    """The columns that are `features`, those with other `roles`, and the file of `embeddings`.

    `renamed` gives the teachers the names that a model knows them by, in the order of the roles.
    """

    roles: Roles
    features: tuple[str, ...]
    embeddings: Path | None = None
    renamed: tuple[str, ...] = ()

    @classmethod
    def for_model(cls, model: Model, table: Table, roles: Roles, embeddings: Path | None) -> Layout:
        """For new rows. Teachers under other names than in the fit stand for its teachers in order."""
        schema, names = model.featurizer.schema, model.codec.names
        features = (
            [field.name for field in schema.fields] if schema and (schema.named or not embeddings) else [EMBEDDINGS]
        )
        if (EMBEDDINGS in features) != bool(embeddings):
            fix = "Leave out --embeddings" if embeddings else "Give --embeddings for these rows too"
            raise OutgrowError(f"The model was fitted with{'out' * bool(embeddings)} embeddings. {fix}.")
        if embeddings:
            fitted = [field.width for field in schema.fields if field.name == EMBEDDINGS] if schema else []
            width, fitted_width = (
                read_embeddings(embeddings, table.total).shape[1],
                [*fitted, model.featurizer.columns][0],
            )
            if width != fitted_width:
                raise OutgrowError(
                    f"{embeddings} has {width:,} numbers a row, and the model was fitted on {fitted_width:,}. "
                    "Embed the new rows with the same encoder."
                )
        features = [table.find(name, "the model learnt from it") for name in features if name != EMBEDDINGS]
        if not roles.teachers and not roles.gold:
            return cls(roles, tuple(features), embeddings)
        roles = roles.for_new_rows(model.roles, table)
        given = roles.teachers or (SOLE,) * bool(roles.probabilities)
        if not given:
            raise OutgrowError(
                f"The model was fitted with --probabilities {model.roles.probabilities}, and {table.source.path} has "
                "no such columns. Add them, or name the teacher's labels with --teacher."
            )
        if len(given) != len(names):
            raise OutgrowError(
                f"The model was fitted with {len(names)} teacher{'s' * (len(names) > 1)} ({', '.join(names)}). "
                "Give --teacher once for each."
            )
        known = {table.lookup(name): name for name in names if table.lookup(name) in given}
        others = iter(name for name in names if name not in known.values())
        return cls(roles, tuple(features), embeddings, tuple(known.get(name) or next(others) for name in given))

    def __call__(self, table: Table) -> Dataset:
        roles, answers = self.roles, read_teachers(table, self.roles)
        return Dataset(
            self._features(table),
            table.total,
            table.rows,
            dict(zip(self.renamed or answers, answers.values(), strict=True)) or None,
            gold=_cells(table, roles.gold, "gold") if roles.gold else None,
            picked_gold=_cells(table, roles.picked_gold, "picked_gold") if roles.picked_gold else None,
            groups=table.column(roles.group) if roles.group else None,
            hints=table.hints,
        )

    def without_gold(self, features: Sequence[str] | None = None) -> Layout:
        """For blocks that are only summed or labelled, and perhaps only with some of the `features`."""
        kept = self.features if features is None else tuple(name for name in self.features if name in features)
        return replace(self, roles=replace(self.roles, gold=None, picked_gold=None, group=None), features=kept)

    def _features(self, table: Table) -> Any:
        matrix = None if self.embeddings is None else read_embeddings(self.embeddings, table.total, table.rows)
        if not self.features:
            return matrix
        X = table.select(self.features)
        if matrix is None:
            return X
        values = np.asarray(matrix, np.result_type(matrix.dtype, np.float32)).ravel()
        lists = pa.FixedSizeListArray.from_arrays(values, matrix.shape[1])
        return replace(X, cells=X.cells.append_column(EMBEDDINGS, lists))


def read_teachers(table: Table, roles: Roles) -> Answers:
    """Each teacher's answers. The probabilities or the confidence belong to the one whose name they start with."""
    answers: Answers = {}
    for name in roles.teachers:
        given = split({name: table.column(name)})[name]  # type: ignore[index]
        answers[name] = (
            replace(given, rows=table.rows) if isinstance(given, Grid) else Labels(_cells(table, name, given.cells))
        )
    if extra := roles.probabilities or roles.confidence:
        owners = [name for name in answers if name_key(extra).startswith(name_key(name))]
        owner = max(owners, key=len, default=next(iter(answers), SOLE))
        labels = getattr(answers.get(owner), "cells", None)
        if roles.probabilities:
            answers[owner] = _probabilities(table, roles, labels, describe(owner))
        elif labels is not None:
            answers[owner] = Labels(labels, _cells(table, extra, f"the confidence of {describe(owner)}"))
    return answers


def _cells(table: Table, name: str, where: str | Cells) -> Cells:
    """A column that knows its place in the file. `where` is what messages call it, or the column already read."""
    cells = where if isinstance(where, Cells) else read_cells(table.column(name), where)
    return replace(cells, rows=table.rows, origin=(table, name))


def _probabilities(table: Table, roles: Roles, labels: Cells | None, where: str) -> Grid:
    """The columns under their classes' names. The teacher's label breaks ties, and stands in where they are blank."""
    columns, headers = [], list(roles.probability_columns(table).values())
    for name in roles.probability_columns(table):
        amounts = read_amounts(cells := _cells(table, name, f"column {name!r}"))
        check_all_read(cells, amounts.unread)
        columns.append(amounts.numbers)
    matrix = np.column_stack(columns)
    if labels is not None:
        places = {key(name): place for place, name in enumerate(headers)}
        said = labels.spread([places.get(key(label), -1) for label in labels.values])
        rows = np.flatnonzero(said >= 0)
        its, all_ = np.nan_to_num(matrix[rows, said[rows]]), np.nan_to_num(matrix[rows])
        tied = ((all_ == its[:, None]).sum(axis=1) > 1) & (its == all_.max(axis=1))
        matrix[rows, said[rows]] = np.where(all_.any(axis=1), its + _TIE_BREAK * tied, 1)
        if labels.numeric:  # the classes keep a Parquet teacher's type
            with suppress(pa.ArrowException):
                headers = pa.array(headers).cast(pa.from_numpy_dtype(labels.dtype)).to_pylist()
    return Grid(where, headers, matrix, table.rows)  # type: ignore[arg-type]
