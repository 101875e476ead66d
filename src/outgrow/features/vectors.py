"""Columns whose cells are lists of numbers: embeddings that the user made."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.features.base import LARGEST, ColumnFeatures


@dataclass(frozen=True, eq=False)
class VectorFeatures(ColumnFeatures):
    """The lists as they are. A blank cell, or a blank in a list, takes the training rows' `mean` (width,)."""

    mean: np.ndarray
    kind = "embedding"

    @classmethod
    def fit(cls, name: str, values: np.ndarray, encoder: str | None, notes: list[str]) -> VectorFeatures:
        finite = np.isfinite(values)
        return cls(name, values.sum(axis=0, where=finite, dtype=float) / np.maximum(finite.sum(axis=0), 1))

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": len(self.mean)}

    def encode(self, values: np.ndarray, out: np.ndarray, device: str | None) -> None:
        if not -LARGEST <= values.min(initial=0) <= values.max(initial=0) <= LARGEST:  # also if any is NaN
            values = np.clip(np.where(np.isnan(values), self.mean, values), -LARGEST, LARGEST)
        out[:] = values
