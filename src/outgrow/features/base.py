"""What the features of every kind of column share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

LARGEST = 1e15
"""Features are clipped here, so that their squares, and sums of those, fit in float32."""


@dataclass(frozen=True, eq=False)
class ColumnFeatures(ABC):
    """The fitted features of the column `name`. Its `values` come typed, as `schema.fields.Field.read` gives them."""

    name: str
    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, name: str, values: Any, encoder: str | None, notes: list[str]) -> ColumnFeatures:
        """Learn from a sample. `encoder` is the user's choice of one, and `notes` takes sentences for the user."""

    @property
    @abstractmethod
    def widths(self) -> dict[str, int]:
        """The number of features of each sort, in the order that `encode` writes them."""

    @abstractmethod
    def encode(self, values: Any, out: np.ndarray, device: str | None) -> None:
        """Write the features of n `values` into `out`, which is (n, sum of widths) and holds zeros."""
