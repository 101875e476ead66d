"""One column of answers, from any container, as its distinct values and each row's place among them."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError, row_number

Value = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Cells:
    """A column: row i holds `pool[index[i]]`, or is blank where `index[i]` is -1.

    Numbers stay an array, with no index, until `distinct` is asked for: measurements are never sorted.
    A tally of a column too long to hold has one entry for each value: `weights` counts its rows, `rows` is the first.
    """

    where: str  # how messages name it: "gold", "teacher 'gpt'"
    pool: np.ndarray  # numbers or booleans, one a row; or distinct Python objects
    blank: np.ndarray
    dtype: np.dtype  # the user's type
    index: np.ndarray | None = None
    weights: np.ndarray | None = None
    rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.blank)

    @property
    def numeric(self) -> bool:
        return self.index is None

    @cached_property
    def distinct(self) -> tuple[list[Value], np.ndarray]:
        """The values in use, and each row's position among them (-1 for a blank)."""
        if self.index is not None:
            return self.pool.tolist(), self.index
        present = self.pool[~self.blank]
        values = np.unique(present)
        index = np.full(len(self), -1, np.int32)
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

    def row(self, position: int) -> int:
        """The number that messages give to a position."""
        return row_number(position) if self.rows is None else int(self.rows[position])

    def spread(self, per_value: Any, blank: float, dtype: type) -> np.ndarray:
        """Give each row the result that was worked out once for its value."""
        return np.append(np.asarray(per_value, dtype), np.array(blank, dtype))[self.distinct[1]]

    def first(self, positions: Any) -> str:
        """Name the earliest row that holds one of these values, for a message."""
        index = self.distinct[1]
        row = int(np.isin(index, positions).argmax())
        return f"Row {self.row(row)} of {self.where} is {quote(self.values[index[row]])}"


def plain_values(array: np.ndarray) -> list[Value]:
    """Like `tolist`, except that the float32 0.1 is the class 0.1, not 0.10000000149."""
    if array.dtype in (np.float16, np.float32):
        array = np.where(array == np.rint(array), array, array.astype(str).astype(np.float64))
    return array.tolist()


def quote(value: object) -> str:
    """A user's value, short enough for a message."""
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def quote_some(values: Any, most: int = 5) -> str:
    values = list(values)
    return ", ".join(map(quote, values[:most])) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def library(thing: object) -> str:
    """Which of the libraries that outgrow does not depend on made this, found without importing any."""
    makers = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return next((name for name in ("pandas", "polars", "pyarrow", "torch", "dask", "scipy") if name in makers), "")


def in_memory(thing: Any) -> Any:
    """Compute what is lazy, and fetch what is on another device."""
    maker = library(thing)
    if maker == "dask":
        return in_memory(thing.compute())
    if maker == "torch":
        thing = thing.detach().cpu()
        return (thing.float() if thing.is_floating_point() and thing.element_size() < 4 else thing).numpy()
    if maker == "scipy":
        return thing.toarray()
    return thing.collect() if maker == "polars" and hasattr(thing, "collect") else thing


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
    column = in_memory(column)
    maker = library(column)
    if maker and len(getattr(column, "shape", ())) == 2 and column.shape[1] == 1:
        column = column.iloc[:, 0] if maker == "pandas" else column.to_series() if maker == "polars" else column[0]
    if maker == "pandas" and column.ndim == 1 and not isinstance(column.dtype, np.dtype):
        index, values = column.factorize()
        return _from_distinct(np.asarray(values), index, where)
    if maker in ("polars", "pyarrow") and len(getattr(column, "shape", ())) < 2:
        return _from_arrow(column.to_arrow() if maker == "polars" else column, where)

    array = as_array(column)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        got = f"has shape {array.shape}" if array.ndim else f"is a {type(column).__name__}"
        raise OutgrowError(f"Expected one value a row, but {where} {got}. Pass a column as long as X.")
    blank, array = np.ma.getmaskarray(array), np.asarray(array)
    if array.dtype.kind in "biuf":
        return Cells(where, array, blank | np.isnan(array) if array.dtype.kind == "f" else blank, array.dtype)

    if array.dtype.kind in "Mm":
        raise _not_a_label(array[0], where)

    cells = array[~blank].tolist()
    try:
        places = {cell: place for place, cell in enumerate(dict.fromkeys(filter(_filled, cells)))}
    except TypeError:
        raise _not_a_label(next(c for c in cells if not isinstance(c, Value | None)), where) from None
    index = np.full(len(array), -1, np.int32)
    index[~blank] = [places.get(cell, -1) for cell in cells]
    return _from_distinct(np.fromiter(places, object, len(places)), index, where, array.dtype)


def _filled(cell: object) -> bool:
    """Each NaN is a dictionary key of its own, so they go before values are gathered."""
    return type(cell) is not float or cell == cell


def _from_arrow(column: Any, where: str) -> Cells:
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_floating(column.type):
        return read_cells(column.to_numpy(zero_copy_only=False), where)
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return read_cells(column.to_pylist(), where)
    column = column.dictionary_encode()
    index = column.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    return _from_distinct(column.dictionary.to_numpy(zero_copy_only=False), index, where)


def _from_distinct(values: np.ndarray, index: np.ndarray, where: str, dtype: np.dtype | None = None) -> Cells:
    """Drop the values that are blank or unused, and go back to an array if the rest are numbers."""
    keep = np.bincount(index + 1, minlength=len(values) + 1)[1:] > 0
    if values.dtype.kind in "biuf":
        keep &= values == values
    elif set(map(type, values)) != {str}:
        plain = [_plain(value, where) for value in values]
        keep &= np.array([value is not None for value in plain], bool)
        values = np.fromiter(plain, object, len(plain))
    index = np.append(np.where(keep, keep.cumsum() - 1, -1), -1).astype(np.int32)[index]
    values = values[keep]
    if values.dtype == object and str not in set(map(type, values)):
        values = np.array(values.tolist())
    if values.dtype != object:
        return Cells(where, np.append(values, np.zeros(1, values.dtype))[index], index < 0, values.dtype)
    return Cells(where, values, index < 0, np.dtype(str if dtype is not None and dtype.kind == "U" else object), index)


def _plain(value: Any, where: str) -> Value | None:
    """The built-in that stands for a cell; None for any library's blank."""
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return None
    if pandas and isinstance(value, pandas.Interval):  # the bins of pandas.cut
        return str(value)
    if isinstance(value, np.generic):
        return _plain(value.item(), where)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float | Decimal):
        return float(value) if value == value else None
    if isinstance(value, int):
        return value if isinstance(value, bool) else int(value)
    raise _not_a_label(value, where)


def _not_a_label(value: object, where: str) -> OutgrowError:
    cause = "Complex data not supported" if isinstance(value, complex) else "Unknown label type"
    return OutgrowError(
        f"{cause}: {where} holds {quote(str(value))}, of type {type(value).__name__}. "
        "Give each row one piece of text, number or boolean."
    )
