"""How each column is read, as a fit learnt it: so new rows, even a single one, are read the same way."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow import limits
from outgrow.errors import OutgrowError, quote_some
from outgrow.io.tables import Table, is_list, is_text
from outgrow.schema import cells
from outgrow.schema.dates import date_order, parse_dates
from outgrow.schema.numbers import decimal_mark, parse_numbers

NARROW = ("number", "date", "category")
KINDS = (*NARROW, "embedding", "text", "image")
_ITEM = r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|NaN|null|inf|Infinity)"
SPELLED_LIST = rf"^\[\s*{_ITEM}([\s,]+{_ITEM})*[\s,]*\]$"
"""A list of numbers as JSON or NumPy writes it into a CSV cell."""


@dataclass(frozen=True)
class Field:
    """One column that gives features.

    convention  the decimal mark of numbers, or the order of day and month, where the fit showed one
    unit        of numbers, such as "kg" or "%"
    lenient     whether cells that are no number, or no date, are blanks and not mistakes
    width       the length of an embedding's lists
    """

    name: str
    kind: str
    convention: str = ""
    unit: str = ""
    lenient: bool = False
    width: int = 0

    @classmethod
    def fit(cls, table: Table, name: str, kind: str, notes: list[str], *, guessed: bool = True) -> Field:
        """Learn how a column of this `kind` is written. Words among its numbers or dates become blanks, with a note.

        Unless the user named the kind, a stray cell with a digit in it is refused: it holds a value that would be lost.
        """
        values, field = cells.plain(table.column(name)), cls(name, kind)
        if kind == "embedding":
            lengths = _lengths(_lists(values))
            if not lengths.any():
                raise OutgrowError(f"Column {name!r} holds no lists of numbers, so it cannot be an embedding.")
            field = replace(field, width=int(np.bincount(lengths[lengths > 0]).argmax()))
            limits.COLUMNS.check(field.width, f"the lists of column {name!r}")
        if kind not in ("number", "date"):
            return field
        field, x, unread = field._parse(table, name, values, learn=True)
        if unread.any():
            if unread.sum() > np.count_nonzero(~np.isnan(x)):
                field._refuse(table, name, unread)
            if guessed:
                how = "--ignore, --category" if table.source.is_file else "by naming its kind in `columns`"
                advice = f" If it is as meant, leave the column out or make it a category ({how})."
                field._refuse(table, name, unread & cells.matching(cells.texts(values), r"\pN"), advice)
            first = int(unread.argmax())
            notes.append(
                f"Column {name!r}: {unread.sum():,} of {len(values):,} cells examined are not {field._noun} and are "
                f"read as blank, such as {str(values[first])[:40]!r} in row {table.numbers[first]}."
            )
        return replace(field, lenient=bool(unread.any()))

    def read(self, table: Table, name: str) -> Any:
        """The column `name` of `table`, typed as this field.

        number, date  float64 (n,) with NaN for a blank; a date in seconds, and a percentage as a fraction
        embedding     floats (n, width) with NaN for a blank
        category      Arrow keys, null for a blank
        text, image   Arrow strings, empty for a blank. Images are paths that open from here, or else bytes
        """
        values = cells.plain(table.column(name))
        try:
            if self.kind in ("number", "date"):
                _, x, unread = self._parse(table, name, values)
                self._refuse(table, name, unread & (not self.lenient))
                _check(table, name, np.isinf(x), "is not a finite number. Correct it, or leave it blank.")
                return x
            if self.kind == "embedding":
                return self._matrix(table, name, values)
            if self.kind == "category":
                return cells.keys(values)
            if self.kind == "text":
                return cells.texts(values)
            if not is_text(values):
                return values.cast(pa.large_binary())
            return pa.array([path and find_image(table, path) for path in cells.texts(values).to_pylist()], values.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise OutgrowError(
                f"Column {name!r} holds {values.type}, so it cannot be of the kind {self.kind!r}. Name another kind, "
                "or give it in the form that it had when the model was fitted."
            ) from error

    def _parse(
        self, table: Table, name: str, values: pa.Array, *, learn: bool = False
    ) -> tuple[Field, np.ndarray, np.ndarray]:
        """The field as these cells show it, their numbers or seconds (n,), and which filled cells are neither."""
        if self.kind == "date":
            dates = parse_dates(values, serials=True)
            order = date_order(table, name, dates, self.convention)
            return replace(self, convention=order), dates.values(order), dates.filled & np.isnan(dates.values(order))
        numerals = parse_numbers(values)
        unit, mark = numerals.unit if learn else self.unit, decimal_mark(table, name, numerals, self.convention)
        x, readable = numerals.values(mark), numerals.within(unit)
        if unit == "%" and is_text(values):
            bare = readable & ~numerals.carrying("%") & (x > 1)
            _check(table, name, bare, "has no % sign, as the rest of its column has. Add it.")
        if numerals.units is not None:
            x = np.where(readable, np.where(numerals.carrying("%"), x / 100, x), np.nan)
        return replace(self, convention=mark, unit=unit), x, numerals.filled & ~readable

    def _matrix(self, table: Table, name: str, values: pa.Array) -> np.ndarray:
        lists = _lists(values)
        lengths = _lengths(lists)
        whole = lengths == self.width
        spelt_wrongly = cells.mask(cells.trimmed(values).is_valid()) if is_text(values) else not is_list(values.type)
        wrong = ~whole & ((lengths > 0) | (spelt_wrongly & cells.filled(values)))
        _check(table, name, wrong, f"is not a list of {self.width} numbers like the others. Correct it, or blank it.")
        matrix = (lists if whole.all() else lists.filter(whole)).flatten().to_numpy(zero_copy_only=False)
        matrix = matrix.astype(np.result_type(matrix.dtype, np.float32), copy=False).reshape(-1, self.width)
        if not whole.all():
            matrix, given = np.full((len(values), self.width), np.nan, matrix.dtype), matrix
            matrix[whole] = given
        _check(table, name, np.isinf(matrix).any(axis=1), "holds a number that is not finite. Correct it.")
        return matrix

    @property
    def _noun(self) -> str:
        return "a date" if self.kind == "date" else f"a number in {self.unit}" if self.unit else "a number"

    def _refuse(self, table: Table, name: str, unread: np.ndarray, advice: str = "") -> None:
        problem = f"is not {self._noun}, which that column is read as. Correct it, or leave it blank.{advice}"
        _check(table, name, unread, problem)


@dataclass(frozen=True)
class Schema:
    """The `fields` that give features, and the reason for each column that is `left_out`.

    `names` are all the columns that the fit was given, in order; they are the user's own if `named`.
    """

    fields: tuple[Field, ...]
    names: tuple[str, ...]
    named: bool
    left_out: dict[str, str]

    def locate(self, table: Table) -> dict[str, str]:
        """Each field's column in `table`: by name, or by position if either side has no names."""
        columns = {field.name: table.lookup(field.name) for field in self.fields}
        same_width = len(table.names) == len(self.names)
        if table.lone or not (table.named and self.named):
            if same_width and (None in columns.values() or not table.named):
                return {name: table.names[self.names.index(name)] for name in columns}
            if len(table.names) == len(columns) == 1:
                return dict.fromkeys(columns, table.names[0])
        if not table.named:
            raise OutgrowError(
                f"X has {len(table.names)} features, but the model was fitted on {len(self.names)}: "
                f"{quote_some(self.names, 12)}."
            )
        return {name: table.find(name, "the model learnt from it") for name in columns}

    def read(self, table: Table) -> dict[str, Any]:
        """Each field's column, typed as `Field.read` says."""
        columns = self.locate(table)
        return {field.name: field.read(table, columns[field.name]) for field in self.fields}


def find_image(table: Table, path: str) -> str:
    """A relative path counts from the data file's folder if the image is there, and else from the working directory."""
    path = os.path.expanduser(path)
    beside = os.path.join(table.source.path.absolute().parent, path)
    return beside if os.path.isfile(beside) else path


def _check(table: Table, name: str, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        raise table.mistake(name, int(wrong.argmax()), problem)


def _lists(values: pa.Array) -> pa.Array:
    """The cells as lists of numbers; null where a cell is not one."""
    if not is_text(values):
        return values if is_list(values.type) else pa.nulls(len(values), pa.list_(pa.float64()))
    text = cells.texts(values)
    text = pc.if_else(pc.match_substring_regex(text, SPELLED_LIST), text, None)
    inside = pc.replace_substring(pc.replace_substring(pc.ascii_trim(text, "[]"), ",", " "), "null", "nan")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(inside)).cast(pa.large_list(pa.float64()))


def _lengths(lists: pa.Array) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()
