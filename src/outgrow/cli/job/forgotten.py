"""Noticing a column of true labels that was not given as gold. As a feature it would be wasted, and would leak."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from outgrow.cli.job.roles import Roles
from outgrow.features.reading.spelling import key
from outgrow.features.table import cells
from outgrow.io.source import name_key
from outgrow.io.tables import Table, as_text, is_opaque

# Gold fills at most this part of a column; or half of one that is named as gold. More would catch honest features.
_FILLED, _FILLED_IF_NAMED = 0.25, 0.5
_GLANCE = 32  # rows that tell most full columns at once
_SHARED = 0.8  # the part of its cells that must be the teacher's classes: the rest may be new ones, or slips
_MOST_CODES = 30  # with more different numbers, sharing them shows nothing


def forgotten_gold(table: Table, name: str, roles: Roles) -> str | None:
    """The reason to leave a column out, if it is named as gold, or is nearly blank and like a teacher's."""
    column, named = table.column(name), name_key(name) in ("gold", "picked_gold")
    if is_opaque(column.type) or (roles.gold and not named):
        return None
    if not named and cells.filled(_text(column.take(np.linspace(0, len(table) - 1, _GLANCE, dtype=int)))).mean() > 0.75:
        return None
    values = _text(column)
    rows = np.flatnonzero(cells.filled(values))
    if named:
        option = name_key(name).replace("_", "-")
        return f"true labels? Then give it as --{option}" if len(rows) < _FILLED_IF_NAMED * len(table) else None
    if not 1 < len(rows) <= _FILLED * len(table):
        return None
    values, headers = values.take(rows), pa.array(roles.probability_columns(table).values(), pa.large_string())
    teachers = [_text(each) for each in map(table.column, roles.teachers) if not is_opaque(each.type)]
    if any(_same_classes(values, each) for each in (headers, *teachers)) or any(
        _same_measure(values, each.take(rows)) for each in teachers
    ):
        return "nearly blank, and like the teacher's answers: give it as --gold if it is true labels, or else as --keep"
    return None


def _text(column: pa.ChunkedArray) -> pa.Array:
    return as_text(column).cast(pa.large_string()).combine_chunks().fill_null("")


def _same_classes(values: pa.Array, teacher: pa.Array) -> bool:
    said = teacher.unique()
    if np.isfinite(_numbers(said)).sum() > _MOST_CODES:
        return False
    classes, given = set(map(key, said[:5000].to_pylist())), list(map(key, values[:1000].to_pylist()))
    return len(classes.intersection(given)) > 1 and sum(each in classes for each in given) >= _SHARED * len(given)


def _same_measure(values: pa.Array, teacher: pa.Array) -> bool:
    """Whether the two go together, about the same level and on about the same scale."""
    x, y = _numbers(values), _numbers(teacher)
    both = (np.abs(x) < 1e100) & (np.abs(y) < 1e100)
    x, y = x[both], y[both]
    if len(x) < max(5, _SHARED * len(values)) or not x.std() / 3 < y.std() < 3 * x.std():
        return False
    return bool(abs(x.mean() - y.mean()) < 2 * max(x.std(), y.std()) and np.corrcoef(x, y)[0, 1] > 0.5)


def _numbers(values: pa.Array) -> np.ndarray:
    """With whichever decimal mark reads more of them."""
    return max((cells.written_numbers(values, mark)[0] for mark in ".,"), key=lambda x: np.isfinite(x).sum())
