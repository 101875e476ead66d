"""The shapes that `y` comes in: one teacher or several, each a column, a table, or labels with a confidence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.features.reading.cells import Cells, Value, as_array, in_memory, library, quote, quote_some, read_cells

SOLE = "teacher"  # the name of a teacher that was given none


@dataclass(frozen=True, eq=False)
class Confident:
    """A teacher that gives a label and how sure it is: `fit(X, Confident(df.label, df.confidence))`.

    The confidence is a probability or a percentage. The other classes share what is left equally.
    """

    labels: Any
    confidence: Any


@dataclass(frozen=True, eq=False)
class Column:
    """One teacher's answers, one a row."""

    cells: Cells
    confidence: Cells | None = None

    def __len__(self) -> int:
        return len(self.cells)


@dataclass(frozen=True, eq=False)
class Table:
    """Two or more columns: either one teacher's probabilities, or one teacher each."""

    where: str
    headers: list[Value] | None
    source: np.ndarray | list[Any]  # a matrix, or a frame's columns

    def __len__(self) -> int:
        return len(self.source if isinstance(self.source, np.ndarray) else self.source[0])

    @property
    def columns(self) -> Sequence[Any]:
        return list(self.source.T) if isinstance(self.source, np.ndarray) else self.source

    @property
    def width(self) -> int:
        return self.source.shape[1] if isinstance(self.source, np.ndarray) else len(self.source)

    def as_teachers(self, names: Sequence[str] = ()) -> dict[str, Column | Table]:
        """One teacher a column. A matrix takes `names`, if they are as many."""
        limits.TEACHERS.check(self.width)
        if self.headers is not None:
            names = _distinct_names(self.headers)
        elif len(names) != self.width:
            names = [f"{SOLE} {place}" for place in range(self.width)]
        return {name: Column(read_cells(c, describe(name))) for name, c in zip(names, self.columns, strict=True)}


Teachers = dict[str, Column | Table]


def describe(name: str) -> str:
    """How messages refer to a teacher."""
    return "the teacher" if name == SOLE else name if name.startswith(f"{SOLE} ") else f"teacher {quote(name)}"


def split(y: Any) -> Teachers | Table:
    """The teachers in `y`, by name; or a bare table, whose meaning depends on the task."""
    if y is None:
        raise OutgrowError("Fitting requires y to be passed, but the target y is None. Pass the teacher's answers.")
    if not isinstance(y, Mapping):
        y = in_memory(y)
        name = _own_name(y)
        answers = _read(y, name)
        return answers if isinstance(answers, Table) else {name: answers}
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
        _check_length(len(teachers[name]), describe(name), len(teachers[first]), describe(first))
    return teachers


def by_name(given: Teachers | Table, names: Sequence[str]) -> Teachers:
    """The teachers that a fit knew, in its order. Others are ignored; a sole teacher may go by any name."""
    if isinstance(given, Table):
        if len(names) == 1 and names[0] not in (given.headers or ()):
            return {names[0]: given}
        if given.headers is not None:  # other columns of a frame may hold anything, so they are not read
            kept = [place for place, header in enumerate(given.headers) if str(header) in names]
            if kept:
                given = Table(given.where, [given.headers[k] for k in kept], [given.source[k] for k in kept])
        given = given.as_teachers(names)
    if len(names) == len(given) == 1:
        return dict(zip(names, given.values(), strict=True))
    if missing := [name for name in names if name not in given]:
        raise OutgrowError(
            f"The model was fitted with teacher {quote_some(missing)}, but got only {quote_some(given)}. "
            "Pass every teacher under its name, blank where it has not answered."
        )
    return {name: given[name] for name in names}


def read_gold(gold: Any, picked_gold: Any, rows: int) -> list[Cells]:
    """Whichever of the two columns of true labels were given."""
    given = {"gold": gold, "picked_gold": picked_gold}
    columns = [read_cells(column, where) for where, column in given.items() if column is not None]
    for cells in columns:
        _check_length(len(cells), cells.where, rows, "the teacher")
    return columns


def indexed(*things: Any) -> Any:
    """What to `align` to: the first of these with an index (inside a dict or a `Confident` too), or None."""
    for thing in things:
        if isinstance(thing, Mapping | Confident):
            thing = indexed(*(thing if isinstance(thing, Mapping) else vars(thing)).values())
        if library(thing) in ("pandas", "dask") and hasattr(thing, "index"):
            return thing
    return None


def align(X: Any, other: Any, what: str) -> Any:
    """`other` in the row order of `X`. Only what has a pandas index moves: anything else goes by position.

    Rows are matched by index where that can only mean one thing. Gold and teachers may cover part of the rows;
    "groups" and "sample_weight" may not.
    """
    if isinstance(other, Mapping):
        return {name: align(X, answers, describe(str(name))) for name, answers in other.items()}
    if isinstance(other, Confident):
        return Confident(align(X, other.labels, what), align(X, other.confidence, f"the confidence of {what}"))
    if any(thing is None or indexed(thing) is not thing for thing in (X, other)):
        return other
    other = in_memory(other)
    rows, given = in_memory(X.index), other.index
    if given.equals(rows):
        return other
    if not (rows.is_unique and given.is_unique):
        cause = "an index has repeated values"
    elif _counts_from_zero(given) and len(given) <= len(rows):
        cause = "its own only counts from 0, which may mean positions or labels"
    else:
        found = int((given.get_indexer(rows) >= 0).sum())
        if found == len(rows) and (found == len(given) or not _counts_from_zero(rows)):
            return other.reindex(rows)
        if found == len(given) and what not in ("groups", "sample_weight"):
            return other.convert_dtypes().reindex(rows)  # integers stay integers beside blanks
        cause = "they do not name the same rows"
    raise OutgrowError(
        f"The index of {what} differs from that of the other data, and {cause}. "
        "Use .reindex(X.index) to match rows by index, or .to_numpy() to match them by position."
    )


def _counts_from_zero(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _check_length(rows: int, where: str, expected: int, other: str) -> None:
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


def _own_name(y: Any) -> str:
    if isinstance(y, Confident):
        return _own_name(y.labels)
    headers = frame[0] if (frame := _frame(y)) else [getattr(y, "name", None) if library(y) else None]
    return headers[0] if len(headers) == 1 and isinstance(headers[0], str) and headers[0] else SOLE


def _nested_rows(column: Any) -> list[Any]:
    """The rows of a polars or Arrow column of lists or records; none for any other column."""
    if library(column) == "polars":
        return column.to_list() if column.dtype.is_nested() else []
    return column.to_pylist() if column.type.num_fields else []


def _nested(rows: Any, where: str) -> Table | None:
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
        return Table(where, headers, columns) if len(headers) > 1 else None
    if len(first) < 2 or any(len(row) != len(first) for row in filled.values()):
        return None
    stacked = as_array(list(filled.values()))
    matrix = np.ma.array(np.zeros((len(rows), *stacked.shape[1:]), stacked.dtype), mask=True)
    matrix[list(filled)] = stacked
    return Table(where, None, matrix) if matrix.ndim == 2 else None


def _read(answers: Any, name: str) -> Column | Table:
    where = describe(name)
    if isinstance(answers, Confident):
        about = f"the confidence of {where}"
        labels = read_cells(answers.labels, where)
        confidence = read_cells(align(answers.labels, answers.confidence, about), about)
        _check_length(len(confidence), about, len(labels), where)
        return Column(labels, confidence)
    answers = in_memory(answers)
    if frame := _frame(answers):
        if len(frame[0]) > 1:
            return Table(where, [h if isinstance(h, Value) else str(h) for h in frame[0]], frame[1])
    elif library(answers) in ("polars", "pyarrow"):
        if table := _nested(_nested_rows(answers), where):
            return table
    elif not library(answers) or getattr(answers, "dtype", None) == np.dtype(object):
        array = as_array(answers)
        if array.ndim == 1 and array.dtype == object and (table := _nested(array, where)):
            return table
        if array.ndim == 2 and array.shape[1] > 1:
            return Table(where, None, array if np.ma.isMaskedArray(array) else np.asarray(array))
        answers = array if array.ndim else answers
    return Column(read_cells(answers, where))
