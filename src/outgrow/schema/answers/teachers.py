"""The shapes that `y` comes in: one teacher or several, each a column, a grid, or labels with a confidence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outgrow import limits
from outgrow.errors import OutgrowError, quote, quote_some
from outgrow.io.foreign import in_memory, library
from outgrow.io.frames import to_arrow
from outgrow.schema.answers.alignment import Confident, align, indexed
from outgrow.schema.answers.column import Cells, Value, as_array, read_cells

SOLE = "teacher"  # the name of a teacher that was given none


@dataclass(frozen=True, eq=False)
class Labels:
    """One teacher's answers, one a row. If they are a sample, a `tally` may count those of all the rows."""

    cells: Cells
    confidence: Cells | None = None
    tally: Cells | None = None

    def __len__(self) -> int:
        return len(self.cells)


@dataclass(frozen=True, eq=False)
class Grid:
    """Two or more columns: either one teacher's probabilities, or one teacher each."""

    where: str
    headers: list[Value] | None
    source: np.ndarray | list[Any]  # a matrix, or a frame's columns
    rows: np.ndarray | None = None  # the number that messages give to each row, if not its position

    def describe(self, row: int) -> str:
        return f"Row {row if self.rows is None else self.rows[row]} of {self.where}"

    def __len__(self) -> int:
        return len(self.source if isinstance(self.source, np.ndarray) else self.source[0])

    @property
    def columns(self) -> Sequence[Any]:
        return list(self.source.T) if isinstance(self.source, np.ndarray) else self.source

    @property
    def width(self) -> int:
        return self.source.shape[1] if isinstance(self.source, np.ndarray) else len(self.source)

    def as_teachers(self, names: Sequence[str] = ()) -> dict[str, Labels | Grid]:
        """One teacher a column. A matrix takes `names`, if they are as many."""
        limits.TEACHERS.check(self.width)
        if self.headers is not None:
            names = _distinct_names(self.headers)
        elif len(names) != self.width:
            names = [f"{SOLE} {place}" for place in range(self.width)]
        return {name: Labels(read_cells(c, describe(name))) for name, c in zip(names, self.columns, strict=True)}


Answers = dict[str, Labels | Grid]


def describe(name: str) -> str:
    """How messages refer to a teacher."""
    return "the teacher" if name == SOLE else name if name.startswith(f"{SOLE} ") else f"teacher {quote(name)}"


def split(y: Any) -> Answers | Grid:
    """The teachers in `y`, by name; or a bare grid, whose meaning depends on the task."""
    if y is None:
        raise OutgrowError("Fitting requires y to be passed, but the target y is None. Pass the teacher's answers.")
    if not isinstance(y, Mapping):
        y = in_memory(y)
        name = _given_name(y)
        answers = _read(y, name)
        return answers if isinstance(answers, Grid) else {name: answers}
    if not y:
        raise OutgrowError("The dict of teachers is empty. Pass {name: answers} for at least one teacher.")
    limits.TEACHERS.check(len(y))
    lead = indexed(y)
    teachers = {
        name: _read(align(lead, answers, describe(name)), name)
        for name, answers in zip(_distinct_names(list(y)), y.values(), strict=True)
    }
    first, *others = teachers
    for name in others:
        check_length(len(teachers[name]), describe(name), len(teachers[first]), describe(first))
    return teachers


def by_name(given: Answers | Grid, names: Sequence[str]) -> Answers:
    """The teachers that a fit knew, in its order. Others are ignored; a sole teacher may go by any name."""
    if isinstance(given, Grid):
        if len(names) == 1 and names[0] not in (given.headers or ()):
            return {names[0]: given}
        if given.headers is not None:  # other columns of a frame may hold anything, so they are not read
            kept = [place for place, header in enumerate(given.headers) if str(header) in names]
            if kept:
                given = Grid(given.where, [given.headers[k] for k in kept], [given.source[k] for k in kept])
        given = given.as_teachers(names)
    if len(names) == len(given) == 1:
        return dict(zip(names, given.values(), strict=True))
    if missing := [name for name in names if name not in given]:
        raise OutgrowError(
            f"The model was fitted with teacher {quote_some(missing)}, but got only {quote_some(given)}. "
            "Pass every teacher under its name, blank where it has not answered."
        )
    return {name: given[name] for name in names}


def check_length(rows: int, where: str, expected: int, other: str) -> None:
    if rows != expected:
        raise OutgrowError(
            f"Inconsistent numbers of samples: {where} has {rows:,} rows and {other} has {expected:,}. "
            "Give each one value for every row, blank (None or NaN) where there is none."
        )


def _distinct_names(headers: Sequence[object]) -> list[str]:
    names = [str(header) for header in headers]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise OutgrowError(f"Two teachers are named {quote(twice)}. Give each a name of its own.")
    return names


def _frame(thing: Any) -> tuple[list[Any], list[Any]] | None:
    """A data frame's headers and columns."""
    maker = library(thing)
    if not maker or not hasattr(thing, "columns"):
        return None
    if maker == "pandas":
        return thing.columns.tolist(), [column for _, column in thing.items()]
    return (thing.columns, thing.get_columns()) if maker == "polars" else (thing.column_names, thing.columns)


def _given_name(y: Any) -> str:
    if isinstance(y, Confident):
        return _given_name(y.labels)
    headers = frame[0] if (frame := _frame(y)) else [getattr(y, "name", None) if library(y) else None]
    return headers[0] if len(headers) == 1 and isinstance(headers[0], str) and headers[0] else SOLE


def _nested_rows(column: Any) -> list[Any]:
    """The rows of a polars or Arrow column of lists or records; none for any other column."""
    column = to_arrow(column)
    return column.to_pylist() if column.type.num_fields else []


def _nested(rows: Any, where: str) -> Grid | None:
    """A table from a column whose cells are lists of one length, or dicts such as {"cat": 0.9, "dog": 0.1}."""
    first = next((row for row in rows if row is not None and not isinstance(row, float)), None)
    if not isinstance(first, dict | list | tuple | np.ndarray):
        return None
    filled = {place: row for place, row in enumerate(rows) if row is not None and not isinstance(row, float)}
    if not all(isinstance(row, type(first)) for row in filled.values()):
        return None
    if isinstance(first, dict):
        headers = list(dict.fromkeys(header for row in filled.values() for header in row))
        columns = [[filled.get(place, {}).get(header) for place in range(len(rows))] for header in headers]
        return Grid(where, headers, columns) if len(headers) > 1 else None
    if len(first) < 2 or any(len(row) != len(first) for row in filled.values()):
        return None
    stacked = as_array(list(filled.values()))
    matrix = np.ma.array(np.zeros((len(rows), *stacked.shape[1:]), stacked.dtype), mask=True)
    matrix[list(filled)] = stacked
    return Grid(where, None, matrix) if matrix.ndim == 2 else None


def _read(answers: Any, name: str) -> Labels | Grid:
    where = describe(name)
    if isinstance(answers, Labels | Grid):
        return answers
    if isinstance(answers, Confident):
        about = f"the confidence of {where}"
        labels = read_cells(answers.labels, where)
        confidence = read_cells(align(answers.labels, answers.confidence, about), about)
        check_length(len(confidence), about, len(labels), where)
        return Labels(labels, confidence)
    answers = in_memory(answers)
    if frame := _frame(answers):
        if len(frame[0]) > 1:
            return Grid(where, [h if isinstance(h, Value) else str(h) for h in frame[0]], frame[1])
    elif library(answers) in ("polars", "pyarrow"):
        if grid := _nested(_nested_rows(answers), where):
            return grid
    elif not library(answers) or getattr(answers, "dtype", None) == np.dtype(object):
        array = as_array(answers)
        if array.ndim == 1 and array.dtype == object and (grid := _nested(array, where)):
            return grid
        if array.ndim == 2 and array.shape[1] > 1:
            return Grid(where, None, array if np.ma.isMaskedArray(array) else np.asarray(array))
        answers = array if array.ndim else answers
    return Labels(read_cells(answers, where))
