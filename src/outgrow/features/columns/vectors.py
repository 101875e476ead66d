"""Columns whose cells are lists of numbers: embeddings that the user made."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.features.columns.base import LARGEST, Column, Fitting, Reading, check_cells
from outgrow.features.table import cells
from outgrow.features.table.frames import is_list

SPELLED = r"(?i)^\[\s*([-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|null|inf|infinity)[\s,]*)+\]$"
"""A list of numbers as JSON or NumPy writes it into a CSV cell."""


@dataclass(frozen=True, eq=False)
class VectorColumn(Column):
    """The lists as they are. A blank cell, or a blank in a list, takes the training rows' mean."""

    mean: np.ndarray
    kind = "embedding"

    @classmethod
    def fit(cls, name: str, values: pa.Array, fitting: Fitting) -> VectorColumn:
        lists = _lists(values)
        lengths = _lengths(lists)
        if not lengths.any():
            raise OutgrowError(f"Column {name!r} holds no lists of numbers, so it cannot be an embedding.")
        width = int(np.bincount(lengths[lengths > 0]).argmax())
        limits.COLUMNS.check(width, f"the lists of column {name!r}")
        matrix = _matrix(lists.filter(lengths == width), width)
        finite = np.isfinite(matrix)
        return cls(name, matrix.sum(axis=0, where=finite, dtype=float) / np.maximum(finite.sum(axis=0), 1))

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": len(self.mean)}

    def encode(self, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
        lists, width = _lists(values), len(self.mean)
        lengths = _lengths(lists)
        whole = lengths == width
        if not whole.all():
            blank = (lengths == 0) & (~cells.filled(values) | lists.is_valid().to_numpy(zero_copy_only=False))
            check_cells(
                self.name, values, ~whole & ~blank, reading, f"is not a list of {width} numbers like the others"
            )
            out[blank] = self.mean
            lists = lists.filter(whole)
        matrix = _matrix(lists, width)
        if not -LARGEST <= matrix.min(initial=0) <= matrix.max(initial=0) <= LARGEST:
            infinite = np.zeros(len(values), bool)
            infinite[whole] = np.isinf(matrix).any(axis=1)
            check_cells(self.name, values, infinite, reading, "holds a number that is not finite")
            matrix = np.clip(np.where(np.isnan(matrix), self.mean, matrix), -LARGEST, LARGEST)
        out[slice(None) if whole.all() else whole] = matrix


def _lists(values: pa.Array) -> pa.Array:
    """The cells as lists; null where a cell is not one."""
    if is_list(values.type):
        return values
    if not cells.is_string(values):
        return pa.nulls(len(values), pa.list_(pa.float64()))
    texts = cells.texts(values)
    spelled = pc.if_else(pc.match_substring_regex(texts, SPELLED), texts, pa.scalar(None, texts.type))
    inside = pc.utf8_trim_whitespace(pc.replace_substring(pc.utf8_trim(spelled, "[]"), ",", " "))
    items = pc.utf8_split_whitespace(inside)
    return pa.ListArray.from_arrays(items.offsets, cells.numbers(items.values)[0], mask=items.is_null())


def _lengths(lists: pa.Array) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _matrix(lists: pa.Array, width: int) -> np.ndarray:
    return lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
