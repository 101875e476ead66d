"""Data frames, arrays, dicts and lists as Arrow tables and columns, without importing the libraries that made them."""

from __future__ import annotations

import io
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.tables import Table

LONE = "text"
"""The name of the one column of a plain list, or of a Series with no name."""

_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


def read_frame(X: Any, needed: Collection[str] = ()) -> Table:
    """A data frame, a dict of columns, a list of records, a 2-D array of any cells, or one column on its own.

    If it has all the `needed` columns under their exact names, the others are not converted.
    """
    if isinstance(X, Table):
        return X
    if isinstance(X, pa.RecordBatch | pa.Table):
        return _table(X.column_names, X.column, needed)
    if nw.dependencies.is_pandas_dataframe(X):
        return _table(X.columns, lambda position: X.iloc[:, position], needed)
    frame = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        raise OutgrowError("X is a lazy frame. Collect it first.")
    if isinstance(frame, nw.DataFrame):
        return _table(frame.columns, lambda position: frame[:, position].to_native(), needed)
    if isinstance(frame, nw.Series) or isinstance(X, pa.Array):
        name = getattr(X, "name", None)
        return replace(_table([name or LONE], lambda _: X), named=bool(name), lone=True)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = {name: [row.get(name) for row in X] for name in dict.fromkeys(key for row in X for key in row)}
    if isinstance(X, np.ndarray) and X.dtype.names:
        X = {name: X[name] for name in X.dtype.names}
    if isinstance(X, Mapping):
        lengths = {len(column) for column in X.values()}
        if len(lengths) != 1:
            raise OutgrowError(f"The columns of X must be equally long, but their lengths are {sorted(lengths)}.")
        return _table(X, list(X.values()).__getitem__, needed)
    cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if cells.ndim == 1:
        return replace(_table([LONE], lambda _: cells), named=False, lone=True)
    if cells.ndim != 2:
        raise OutgrowError(f"X must be a table, or a list with one text for each row, not a {type(X).__name__}.")
    return replace(_table([f"x{position}" for position in range(cells.shape[1])], cells.T.__getitem__), named=False)


def _table(headers: Iterable[Any], fetch: Callable[[int], Any], needed: Collection[str] = ()) -> Table:
    names = list(map(str, headers))
    if twice := [name for name, count in Counter(name.strip() for name in names).items() if count > 1]:
        raise OutgrowError(f"More than one column is named {twice[0]!r}. Give each its own name.")
    wanted = set(needed) if needed and set(needed) <= set(names) else set(names)
    columns = {name: to_arrow(fetch(position)) for position, name in enumerate(names) if name in wanted}
    return Table.of(pa.table(columns), "X")


def to_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    """One column from any container. NaN becomes null, and cells of mixed types become text."""
    if nw.dependencies.is_polars_series(column):
        column = column.to_list() if column.dtype.is_object() else column.to_arrow()
    if str(getattr(column, "dtype", "")).startswith("Sparse"):
        column = np.asarray(column)
    if isinstance(column, np.ndarray) and column.ndim == 2:
        column = list(column)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return _from_objects(list(column))
    # pandas' periods and the bins of pandas.cut have types that only pandas can spell.
    inner = getattr(array.type, "value_type", array.type)
    return _from_objects(list(column)) if getattr(inner, "extension_name", "").startswith("pandas.") else array


def spell(cell: Any) -> str | None:
    """A cell of any type as it would stand in a CSV file; None for any library's blank."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell):
        return None
    if isinstance(cell, list | tuple | np.ndarray):
        items = np.asarray(cell, dtype=object).tolist()
        return ", ".join(items) if all(isinstance(item, str) for item in items) else json.dumps(items, default=str)
    return str(cell).encode(errors="replace").decode()


def _from_objects(column: list[Any]) -> pa.Array:
    """Cells that share no Arrow type: Pillow's images become PNG bytes, and all else text."""
    kinds = set(map(type, column))
    if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        raise OutgrowError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if not any(hasattr(kind, "getbands") for kind in kinds):
        return pa.array(map(spell, column), pa.large_string())
    files = [io.BytesIO() for _ in column]
    for cell, file in zip(column, files, strict=True):
        if hasattr(cell, "getbands"):
            (cell if cell.mode in _PNG_MODES else cell.convert("RGB")).save(file, "PNG", exif=cell.getexif())
        else:
            file.write(cell if isinstance(cell, bytes) else (spell(cell) or "").encode())
    return pa.array([file.getvalue() or None for file in files], pa.large_binary())
