"""Any table the user has, seen as named Arrow columns."""

from __future__ import annotations

import io
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.features.reading.cells import in_memory

LONE = "text"
"""The name of the one column of a plain list, or of a Series with no name."""

_CATEGORICAL = ("categor", "dictionary", "enum")
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


@dataclass(frozen=True)
class Frame:
    """Columns are converted only when asked for. `named` is False where the names are ours, not the user's."""

    names: tuple[str, ...]
    rows: int
    named: bool
    lone: bool
    fetch: Callable[[int], Any]

    def column(self, position: int) -> pa.Array:
        return to_arrow(self.fetch(position))

    def is_categorical(self, position: int) -> bool:
        """Whether the user's own type for this column says that it holds categories."""
        column = self.fetch(position)
        return (
            str(column.dtype if hasattr(column, "dtype") else getattr(column, "type", ""))
            .lower()
            .startswith(_CATEGORICAL)
        )

    def positions(self, wanted: Sequence[str], fitted: Sequence[str], *, by_name: bool) -> list[int]:
        """Where the `wanted` columns are: by name, or by their place among the `fitted` ones if a side has none."""
        exact = {name: position for position, name in enumerate(self.names)}
        loose = {loose_name(name): position for position, name in enumerate(self.names)}
        found = {name: exact.get(name, loose.get(loose_name(name))) for name in wanted}
        missing = [name for name, position in found.items() if position is None]
        if not missing and (self.named or len(self.names) == len(fitted)):
            return [position for position in found.values() if position is not None]
        if self.lone or not (self.named and by_name):
            if len(self.names) == len(fitted):
                return [fitted.index(name) for name in wanted]
            if len(self.names) == len(wanted) == 1:
                return [0]
        if not self.named:
            raise OutgrowError(
                f"X has {len(self.names)} features, but the model was fitted on {len(fitted)}: {listed(fitted)}."
            )
        raise OutgrowError(
            f"The model needs the column{'s' * (len(missing) > 1)} {listed(missing)}, which the data lacks. "
            f"Its columns are {listed(self.names)}."
        )


def read_frame(X: Any) -> Frame:
    """A data frame, a dict of columns, a list of records, a 2-D array of any cells, or one column on its own."""
    if isinstance(X, pa.RecordBatch | pa.Table):
        return _frame(X.column_names, X.num_rows, X.column)
    if nw.dependencies.is_pandas_dataframe(X):
        return _frame(X.columns, len(X), lambda position: X.iloc[:, position])
    frame = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        raise OutgrowError("X is a lazy frame. Collect it first.")
    if isinstance(frame, nw.DataFrame):
        names = frame.columns
        return _frame(names, len(frame), lambda position: frame.get_column(names[position]).to_native())
    if isinstance(frame, nw.Series) or isinstance(X, pa.Array):
        name = getattr(X, "name", None)
        return Frame((str(name or LONE),), len(X), bool(name), True, lambda position: X)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = {name: [row.get(name) for row in X] for name in dict.fromkeys(key for row in X for key in row)}
    if isinstance(X, np.ndarray) and X.dtype.names:
        X = {name: X[name] for name in X.dtype.names}
    if isinstance(X, Mapping):
        lengths = {len(column) for column in X.values()}
        if len(lengths) != 1:
            raise OutgrowError(f"The columns of X must be equally long, but their lengths are {sorted(lengths)}.")
        return _frame(X, lengths.pop(), list(X.values()).__getitem__)
    cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if cells.ndim == 1:
        return Frame((LONE,), len(cells), False, True, lambda position: cells)
    if cells.ndim != 2:
        raise OutgrowError(f"X must be a table, or a list with one text for each row, not a {type(X).__name__}.")
    names = [f"x{position}" for position in range(cells.shape[1])]
    return Frame(tuple(names), len(cells), False, False, lambda position: cells[:, position])


def read_beside(answers: Any, what: str, rows: int) -> Frame:
    """Gold or a teacher, which must have an entry for each of X's rows."""
    frame = read_frame(in_memory(answers))
    if frame.rows != rows:
        raise OutgrowError(f"{what} has {frame.rows:,} values and X has {rows:,} rows. Give one for each row.")
    return frame


def _frame(names: Any, rows: int, fetch: Callable[[int], Any]) -> Frame:
    names = tuple(map(str, names))
    twice = [name for name, count in Counter(names).items() if count > 1]
    if twice:
        raise OutgrowError(f"More than one column is named {listed(twice)}. Give each its own name.")
    return Frame(names, rows, True, False, fetch)


def to_arrow(column: Any) -> pa.Array:
    """One contiguous array of plain numbers, booleans, times, large strings, large binaries or lists of numbers."""
    if nw.dependencies.is_polars_series(column):
        column = column.to_list() if column.dtype.is_object() else column.to_arrow()
    if str(getattr(column, "dtype", "")).startswith("Sparse"):
        column = np.asarray(column)
    if isinstance(column, np.ndarray) and column.ndim == 2:
        column = list(column)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        try:
            column = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            column = _from_objects(list(column))
    return _joined(_plain(column))


def _joined(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(array, pa.Array):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _plain(array: Any) -> Any:
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "pandas.period":
            return pa.array(array.to_pandas().astype(str), pa.large_string(), from_pandas=True)
        if "arrow.fixed_shape_tensor" not in kind.extension_name:
            return pa.array([_spelled(cell) for cell in array.to_pylist()], pa.large_string())
        return array.cast(kind.storage_type)
    if types.is_dictionary(kind):
        array = _joined(array)
        return _plain(array.dictionary).take(array.indices)
    if types.is_string(kind) or types.is_string_view(kind) or types.is_null(kind):
        return array.cast(pa.large_string())
    if types.is_binary(kind) or types.is_binary_view(kind) or types.is_fixed_size_binary(kind):
        return array.cast(pa.large_binary())
    if types.is_decimal(kind) or types.is_float16(kind):
        return array.cast(pa.float64())
    if types.is_struct(kind) and {"bytes", "path"} == {field.name for field in kind}:  # An image in a Hub data set.
        data = pc.struct_field(array, "bytes")
        return _plain(data if data.null_count < len(data) else pc.struct_field(array, "path"))
    if is_list(kind) and not (types.is_floating(kind.value_type) or types.is_integer(kind.value_type)):
        if getattr(kind.value_type, "unit", "") == "ns":  # Python's times hold no nanoseconds.
            array = array.cast(pa.large_list(pa.string()))
        return pa.array([_spelled(cell) for cell in array.to_pylist()], pa.large_string())
    return array


def _from_objects(column: list[Any]) -> pa.Array:
    """Cells that share no Arrow type: Pillow's images become PNG bytes, and all else text."""
    kinds = set(map(type, column))
    if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        raise OutgrowError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if not any(hasattr(kind, "getbands") for kind in kinds):
        return pa.array(map(_spelled, column), pa.large_string())
    files = [io.BytesIO() for _ in column]
    for cell, file in zip(column, files, strict=True):
        if hasattr(cell, "getbands"):
            (cell if cell.mode in _PNG_MODES else cell.convert("RGB")).save(file, "PNG", exif=cell.getexif())
        else:
            file.write(cell if isinstance(cell, bytes) else (_spelled(cell) or "").encode())
    return pa.array([file.getvalue() or None for file in files], pa.large_binary())


def _spelled(cell: Any) -> str | None:
    """A cell of a column with mixed types, as it would stand in a CSV file."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell):
        return None
    if isinstance(cell, list | tuple | np.ndarray):
        items = np.asarray(cell, dtype=object).tolist()
        return ", ".join(items) if all(isinstance(item, str) for item in items) else json.dumps(items, default=str)
    return str(cell).encode(errors="replace").decode()


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def loose_name(name: str) -> str:
    return " ".join(name.casefold().split())


def listed(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
