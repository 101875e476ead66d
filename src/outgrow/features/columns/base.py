"""What all kinds of column share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NoReturn

import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError, row_number
from outgrow.features.table import cells

LARGEST = 1e15
"""Features are clipped here, so that their squares, and sums of those, fit in float32."""

TO_DATES = "pd.to_datetime(column, format=...)"


@dataclass(frozen=True)
class Fitting:
    """What a column may consult as it learns, and the list that takes its sentences for the user."""

    rows: np.ndarray
    """The position in the whole table of each row that it learns from."""
    encoder: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    """The setting of one `encode` call: the number of its first row, for messages, and where encoders run."""

    first_row: int = 0
    device: str | None = None


@dataclass(frozen=True, eq=False)
class Column(ABC):
    """A fitted column. Its fields are JSON values, arrays or encoders, and are all that is saved."""

    name: str
    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, name: str, values: pa.Array, fitting: Fitting) -> Column: ...

    @property
    @abstractmethod
    def widths(self) -> dict[str, int]:
        """The number of features in each kind of block, in the order that `encode` writes them."""

    @abstractmethod
    def encode(self, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
        """Write the features of `values` into `out`, which is (rows, sum of widths) and holds zeros."""


def refuse_cell(name: str, values: pa.Array, position: int, row: int, problem: str) -> NoReturn:
    shown = repr(cells.shown(values, position))
    shown = shown if len(shown) <= 120 else f"{shown[:60]}...{shown[-50:]}"
    fix = "Correct it, or leave the cell blank."
    if problem.startswith("is not a date") and any(map(str.isdigit, shown)):
        fix = f"If the column is written another way, convert it with {TO_DATES}. If not, correct or blank the cell."
    raise OutgrowError(f"Column {name!r}, row {row_number(row)}: {shown} {problem}. {fix}")


def check_cells(name: str, values: pa.Array, bad: np.ndarray, reading: Reading, problem: str) -> None:
    if bad.any():
        position = int(bad.argmax())
        refuse_cell(name, values, position, reading.first_row + position, problem)
