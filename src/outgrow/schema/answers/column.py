"""One column of answers, from any container: its cells, its distinct values, and each row's place among them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError, quote
from outgrow.io.foreign import in_memory, library
from outgrow.io.frames import to_arrow
from outgrow.io.tables import Table, is_text, plain_cells
from outgrow.schema import cells

Value = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Cells:
    """A teacher's or gold's column.

    where    what messages call it, such as "gold" or "teacher 'gpt'"
    array    (n,): numbers or booleans in NumPy, or text in Arrow
    blank    (n,): the cells that hold nothing at all
    dtype    the user's type; None for labels that were kept apart from their column, and so have lost it
    rows     (n,): the number that messages give to each cell, if not its position
    weights  (n,): in a tally of a column too long to hold, how many rows each cell stands for
    origin   the table and the column that it came from, whose other cells may show how numbers are written
    """

    where: str
    array: Any
    blank: np.ndarray
    dtype: np.dtype | None
    rows: np.ndarray | None = None
    weights: np.ndarray | None = None
    origin: tuple[Table, str] | None = None

    def __len__(self) -> int:
        return len(self.blank)

    @property
    def numeric(self) -> bool:
        return isinstance(self.array, np.ndarray)

    @cached_property
    def distinct(self) -> tuple[list[Value], np.ndarray]:
        """The values in use, and each row's position among them (-1 for a blank)."""
        if not self.numeric:
            encoded = self.array.dictionary_encode()
            return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()
        present = self.array[~self.blank]
        values, index = np.unique(present), np.full(len(self), -1, np.int32)
        index[~self.blank] = np.searchsorted(values, present)
        return plain_values(values), index

    @property
    def values(self) -> list[Value]:
        return self.distinct[0]

    @cached_property
    def counts(self) -> list[int]:
        return np.bincount(self.distinct[1] + 1, self.weights, len(self.values) + 1)[1:].astype(int).tolist()

    def count(self, chosen: np.ndarray) -> int:
        """How many rows a mask stands for."""
        return int(chosen.sum() if self.weights is None else self.weights[chosen].sum())

    def spread(self, per_value: Any) -> np.ndarray:
        """Give each row the class code that was worked out once for its value, and -1 to blanks."""
        return np.array([*per_value, -1], np.int32)[self.distinct[1]]

    def describe(self, chosen: np.ndarray) -> str:
        """Name the first cell of a mask and its value, for a message."""
        at = int(chosen.argmax())
        value = plain_values(self.array[at : at + 1])[0] if self.numeric else self.array[at].as_py()
        return f"Row {at if self.rows is None else self.rows[at]} of {self.where} is {quote(value)}"

    def first(self, positions: Any) -> str:
        """As `describe`, for the first cell that holds one of these distinct values."""
        return self.describe(np.isin(self.distinct[1], positions))


def plain_values(array: np.ndarray) -> list[Value]:
    """Like `tolist`, except that the float32 0.1 is the class 0.1, not 0.10000000149."""
    if array.dtype in (np.float16, np.float32):
        array = np.where(array == np.rint(array), array, array.astype(str).astype(np.float64))
    return array.tolist()


def as_array(thing: Any) -> np.ndarray:
    """Like `np.asanyarray`, except that a NaN in a list neither becomes the text 'nan' nor makes integers floats."""
    if not isinstance(thing, list | tuple):
        return np.asanyarray(thing)
    kinds = set(map(type, thing))
    if any(issubclass(kind, str) for kind in kinds) or (len(kinds) > 1 and kinds.isdisjoint((list, tuple, np.ndarray))):
        return np.fromiter(thing, object, len(thing))
    try:
        array = np.asarray(thing)
    except ValueError:  # rows of different lengths, or None for a row
        return np.fromiter(thing, object, len(thing))
    return array if array.dtype.kind in "biuf" else np.array(thing, object)


def read_cells(column: Any, where: str) -> Cells:
    """Read a list, an array, a series or a one-column table."""
    if isinstance(column, Cells):
        return column
    column = in_memory(column)
    maker = library(column)
    if maker and len(getattr(column, "shape", ())) == 2 and column.shape[1] == 1:
        column = column.iloc[:, 0] if maker == "pandas" else column.to_series() if maker == "polars" else column[0]
    if maker and len(getattr(column, "shape", ())) < 2 and not isinstance(getattr(column, "dtype", 0), np.dtype):
        return _from_arrow(to_arrow(column), where)
    array = as_array(column)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1:
        got = f"has shape {array.shape}" if array.ndim else f"is a {type(column).__name__}"
        raise OutgrowError(f"Expected one value a row, but {where} {got}. Pass a column as long as X.")
    if array.dtype.kind in "biuf":
        return Cells(where, np.asarray(array), np.ma.getmaskarray(array) | np.isnan(np.asarray(array)), array.dtype)
    objects = np.ma.filled(array.astype(object), np.nan) if np.ma.isMaskedArray(array) else array
    return _from_arrow(to_arrow(objects), where, str if array.dtype.kind == "U" else object)


def _from_arrow(column: pa.Array | pa.ChunkedArray, where: str, text_type: type = object) -> Cells:
    if pa.types.is_nested(column.type) or pa.types.is_temporal(column.type):
        raise OutgrowError(
            f"Unknown label type: {where} holds {column.type}, such as {quote(str(plain_cells(column[:1])))}. "
            "Give each row one piece of text, number or boolean."
        )
    array = cells.plain(column)
    array = array.cast(pa.large_string()) if pa.types.is_large_binary(array.type) else array
    blank = cells.mask(array.is_null(nan_is_null=True))
    if is_text(array):
        return Cells(where, array, blank, np.dtype(text_type))
    numbers = array.fill_null(pa.scalar(0).cast(array.type)).to_numpy(zero_copy_only=False)
    return Cells(where, numbers, blank, numbers.dtype)
