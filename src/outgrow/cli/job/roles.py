"""The columns that hold answers (teachers, gold) or groups, and those answers in the form that estimators take."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.features.answers import Confident
from outgrow.features.reading.spelling import key
from outgrow.io.columns import NUMBERS, ColumnReader, Reading
from outgrow.io.source import name_key
from outgrow.io.tables import Table, as_text

_TIE_BREAK = 1e-6  # added to the probability of the teacher's own label


@dataclass(frozen=True)
class Roles:
    """Column names, as the options give them. The probabilities or the confidence belong to one of the teachers."""

    teachers: tuple[str, ...] = ()
    probabilities: str | None = None
    confidence: str | None = None
    gold: str | None = None
    picked_gold: str | None = None
    group: str | None = None

    @property
    def named(self) -> tuple[str, ...]:
        return (*self.teachers, *filter(None, (self.confidence, self.gold, self.picked_gold, self.group)))

    @property
    def truths(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.gold, self.picked_gold)))

    def check(self) -> None:
        """Refuse options that cannot go together, whatever the data."""
        if not self.teachers and not self.probabilities:
            raise OutgrowError("Name the column of the teacher's answers with --teacher COL.")
        if self.confidence and self.probabilities:
            raise OutgrowError("Probabilities already say how sure the teacher is. Leave out --teacher-confidence.")

    def spelt_as_in(self, table: Table) -> Roles:
        """The same roles under the table's own names. Each must be a column of it, and a different one."""
        for name in self.truths:
            if not table.lookup(name) and (name.lower().endswith((".csv", ".xlsx")) or os.path.isfile(name)):
                raise OutgrowError(
                    f"{name} is a file, and --gold and --picked-gold take a column of the data. "
                    f"Give a filled sheet to outgrow fit as --gold-file {name}."
                )

        def find(name: str | None, option: str) -> str | None:
            return None if name is None else table.find(name, f"given as {option}")

        roles = Roles(
            tuple(table.find(name, "given as --teacher") for name in self.teachers),
            self.probabilities,
            find(self.confidence, "--teacher-confidence"),
            find(self.gold, "--gold"),
            find(self.picked_gold, "--picked-gold"),
            find(self.group, "--group"),
        )
        for name, uses in Counter(roles.named).items():
            if uses > 1:
                raise OutgrowError(
                    f"Column {name!r} is given {uses} times as teacher, gold or group. Give it one role."
                )
        if roles.probabilities and len(found := roles.probability_columns(table)) < 2:
            raise OutgrowError(
                f"--probabilities needs a column for each class, such as {roles.probabilities}yes, and "
                f"{table.source.path} has {len(found)}. For a single column, use --teacher-confidence."
            )
        return roles

    def probability_columns(self, table: Table) -> dict[str, str]:
        """Each column of probabilities, and the class that its name ends with."""
        prefix = self.probabilities or ""
        names = [name for name in table.names if prefix and name_key(name[: len(prefix)]) == name_key(prefix)]
        names = [name for name in names if name not in self.named and name[len(prefix) :]]
        joint = prefix[-1:].isalnum() and all(name[len(prefix)] in "_.: " for name in names)
        return {name: name[len(prefix) + joint :] for name in names}

    def reasons(self, table: Table) -> dict[str, str]:
        """What each column with a role is."""
        single = {self.confidence: "the teacher's confidence", self.group: "the groups"}
        return {
            **dict.fromkeys(self.teachers, "the teacher"),
            **dict.fromkeys(self.probability_columns(table), "the teacher's probabilities"),
            **dict.fromkeys(self.truths, "gold"),
            **{name: reason for name, reason in single.items() if name},
        }

    def for_new_rows(self, fitted: Roles, table: Table) -> Roles:
        """These roles, with the probabilities or confidence that a fit used if the new table has them too."""
        confidence = fitted.confidence and table.lookup(fitted.confidence)
        roles = replace(self, probabilities=fitted.probabilities, confidence=confidence)
        return roles if len(roles.probability_columns(table)) > 1 else replace(roles, probabilities=None)


def read_answers(table: Table, name: str, task: str, known: Reading = NUMBERS) -> Any:
    """A teacher's or gold's column. Classes stay as typed. `known` is how a fit's answers were written."""
    return ColumnReader(table).answers(name, known)[0] if task == "regression" else table.column(name)


def answer_reading(table: Table, roles: Roles, task: str, known: Reading = NUMBERS) -> Reading:
    """The decimal mark and the unit of the teachers and gold. Numbers in two units are refused."""
    reader, habit = ColumnReader(table), ""
    for name in (*roles.teachers, *roles.truths) if task == "regression" else ():
        own = reader.answers(name, known)[1]
        known, habit = replace(known, unit=known.unit or own.unit), habit or own.habit
    return replace(known, habit=habit or known.habit)


def read_teachers(table: Table, roles: Roles, task: str, known: Reading = NUMBERS) -> dict[str, Any]:
    """The estimators' `y`."""
    teachers = {name: read_answers(table, name, task, known) for name in roles.teachers}
    if extra := roles.probabilities or roles.confidence:
        if task == "regression":
            raise OutgrowError("Probabilities and confidence are for classes. Leave them out, or change --task.")
        owners = [name for name in teachers if name_key(extra).startswith(name_key(name))]
        owner = max(owners, key=len, default=next(iter(teachers), "teacher"))
        if roles.confidence:
            teachers[owner] = Confident(teachers[owner], read_answers(table, roles.confidence, "regression"))
        else:
            teachers[owner] = _probabilities(table, roles, teachers.get(owner))
    return teachers


def read_groups(table: Table, roles: Roles) -> np.ndarray | None:
    """A code for each row's group. A row whose group is blank is a group of its own."""
    if roles.group is None:
        return None
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(table.column(roles.group)).combine_chunks()))
    codes = pc.if_else(pc.equal(cells, ""), None, cells).dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def plain_answers(table: Table, names: Sequence[str]) -> dict[str, Any]:
    """Columns for choosing the task: as typed, except that amounts in a spreadsheet's dress become numbers."""
    columns = {name: table.column(name) for name in names}
    reader = ColumnReader(table)
    for name in filter(reader.has_amounts, names):
        with suppress(OutgrowError):  # the task's own reading names the cell
            columns[name] = reader.answers(name)[0]
    return columns


def _probabilities(table: Table, roles: Roles, labels: pa.ChunkedArray | None) -> pa.Table:
    """The columns under their classes' names. The teacher's label breaks ties, and stands in where they are blank."""
    columns = {
        name: read_answers(table, column, "regression") for column, name in roles.probability_columns(table).items()
    }
    if labels is not None and all(isinstance(column, np.ndarray) for column in columns.values()):
        distinct = as_text(labels).fill_null("").combine_chunks().dictionary_encode()
        places = {key(name): place for place, name in enumerate(columns)}
        said = np.array([places.get(key(label), -1) for label in distinct.dictionary.to_pylist()])[distinct.indices]
        matrix = np.column_stack(list(columns.values()))
        rows = np.flatnonzero(said >= 0)
        own, top = np.nan_to_num(matrix[rows, said[rows]]), np.nan_to_num(matrix[rows])
        tied = (top == own[:, None]).sum(axis=1) > 1
        matrix[rows, said[rows]] = np.where(top.any(axis=1), own + _TIE_BREAK * (tied & (own == top.max(axis=1))), 1)
        columns = dict(zip(columns, matrix.T, strict=True))
    return pa.table(columns)
