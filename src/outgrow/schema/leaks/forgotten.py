"""Noticing a column of true labels that was not given as gold. As a feature it would be wasted, and would leak."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from outgrow.io.source import name_key
from outgrow.io.tables import is_opaque
from outgrow.schema import cells
from outgrow.schema.leaks.byproducts import Known
from outgrow.schema.leaks.copies import Candidate

# Gold fills at most this part of a column; or half of one that is named as gold. More would catch honest features.
_FILLED, _FILLED_IF_NAMED = 0.25, 0.5
_SHARED = 0.8  # the part of its cells that must be the teacher's classes: the rest may be new ones, or slips
_MOST_CODES = 30  # with more different numbers, sharing them shows nothing


def forgotten_gold(name: str, values: pa.Array | pa.ChunkedArray, known: Known) -> str | None:
    """The reason to leave a column out, if it is named as gold, or is nearly blank and like a teacher's answers."""
    named = name_key(name) in ("gold", "picked_gold")
    if is_opaque(values.type) or (known.gold.null_count < len(known.gold) and not named):
        return None
    column = Candidate(cells.plain(values))
    filled = int(column.filled.sum())
    if named:
        option = name_key(name).replace("_", "-")
        return f"true labels? Then give it as --{option}" if filled < _FILLED_IF_NAMED * len(values) else None
    if 1 < filled <= _FILLED * len(values) and any(_is_like(column, Candidate(teacher)) for teacher in known.answers):
        return (
            "nearly blank, and like the teacher's answers: give it as --gold if it is true labels, or else as --keep "
            "(in Python, as gold= or in columns=)"
        )
    return None


def _is_like(column: Candidate, teacher: Candidate) -> bool:
    """Whether it holds the teacher's classes, or numbers that go with the teacher's at about their level and scale."""
    if teacher.variety <= _MOST_CODES or not cells.is_numeric(teacher.values.type):
        codes = column.codes_in(teacher)[column.filled]
        if len(np.unique(codes[codes >= 0])) > 1 and np.mean(codes >= 0) >= _SHARED:
            return True
    both = (np.abs(column.numbers) < 1e100) & (np.abs(teacher.numbers) < 1e100)
    x, y = column.numbers[both], teacher.numbers[both]
    if len(x) < max(5, _SHARED * column.filled.sum()) or not x.std() / 3 < y.std() < 3 * x.std():
        return False
    return bool(abs(x.mean() - y.mean()) < 2 * max(x.std(), y.std()) and np.corrcoef(x, y)[0, 1] > 0.5)
