"""Numbers and dates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from outgrow.features.columns.base import LARGEST, Column, Fitting, Reading, check_cells, refuse_cell
from outgrow.features.table import cells

_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_CODES = np.array([*_NINES, 99.9, 99.99, 999.9, 999.99, 999.25, 9999.9, 9999.99, 32767, 32768, 65535, 2**31 - 1, 2**31])
_FILL_VALUES = 1e30  # From here on lie the fill values of NetCDF, GIS and float32.
# A code is a sentinel when it lies this many times the other values' range away from them. Less would blank honest
# 99s; more would let a -999 stretch a column.
_SENTINEL_GAP = 2

_PERIODS = {"season": 365.2425 * cells.DAY, "weekday": 7 * cells.DAY, "hour": cells.DAY}
_CYCLES_NEEDED = {"season": 0.5, "weekday": 1, "hour": 0.5}  # Over a shorter span a cycle only repeats the trend.


@dataclass(frozen=True, eq=False)
class NumberColumn(Column):
    """(x - offset) / magnitude, in float64 before the cast. A blank or a sentinel is 0, with an indicator."""

    offset: float
    magnitude: float
    sentinels: list[float]
    has_blanks: bool
    has_words: bool
    kind = "number"

    @classmethod
    def fit(cls, name: str, values: pa.Array, fitting: Fitting) -> NumberColumn:
        x, unreadable = cells.numbers(values)
        has_words = _note_unreadable(name, values, x, unreadable, fitting, "a number")
        sentinels = find_sentinels(x[np.isfinite(x)])
        coded = np.isin(x, sentinels)
        if sentinels:
            codes = " and ".join(f"{value:g}" for value in sentinels)
            fitting.notes.append(f"Column {name!r}: {codes} lies far from all other values, and is read as blank.")
        real = x[np.isfinite(x) & ~coded]
        return cls(name, *_offset_and_magnitude(real), sentinels, len(real) < len(x), has_words)

    @property
    def widths(self) -> dict[str, int]:
        return {"number": 1, "indicator": int(self.has_blanks)}

    def encode(self, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
        x, unreadable = cells.numbers(values)
        if not self.has_words:
            check_cells(self.name, values, unreadable, reading, "is not a number")
        check_cells(self.name, values, np.isinf(x), reading, "is not a finite number")
        blank = np.isnan(x)
        for sentinel in self.sentinels:
            blank |= np.isclose(x, sentinel, rtol=1e-7, atol=0)
        with np.errstate(over="ignore"):
            np.clip((x - self.offset) / self.magnitude, -LARGEST, LARGEST, out=out[:, 0])
        out[blank, 0] = 0
        if self.has_blanks:
            out[:, 1] = blank


@dataclass(frozen=True, eq=False)
class DateColumn(Column):
    """The trend, and a sine and a cosine for each cycle that the training rows cover and vary in."""

    offset: float
    magnitude: float
    cycles: list[str]
    has_blanks: bool
    has_words: bool
    kind = "date"

    @classmethod
    def fit(cls, name: str, values: pa.Array, fitting: Fitting) -> DateColumn:
        time, unreadable = cells.seconds(values)
        has_words = _note_unreadable(name, values, time, unreadable, fitting, "a date such as 2024-12-31")
        real = time[~np.isnan(time)]
        cycles = [cycle for cycle in _PERIODS if len(real) and _varies(real, cycle)]
        return cls(name, *_offset_and_magnitude(real), cycles, len(real) < len(time), has_words)

    @property
    def widths(self) -> dict[str, int]:
        return {"number": 1 + 2 * len(self.cycles), "indicator": int(self.has_blanks)}

    def encode(self, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
        time, unreadable = cells.seconds(values)
        if not self.has_words:
            check_cells(self.name, values, unreadable, reading, "is not a date such as 2024-12-31")
        out[:, 0] = np.clip((time - self.offset) / self.magnitude, -LARGEST, LARGEST)
        for index, cycle in enumerate(self.cycles):
            angle = 2 * np.pi * _phase(time, cycle)
            out[:, 1 + 2 * index], out[:, 2 + 2 * index] = np.sin(angle), np.cos(angle)
        blank = np.isnan(time)
        out[blank] = 0
        if self.has_blanks:
            out[:, -1] = blank


def find_sentinels(x: np.ndarray) -> list[float]:
    """The customary codes for "missing" among finite `x` that lie far outside its other values."""
    ends = np.unique(x)
    suspects = np.unique(np.concatenate([ends[:3], ends[-3:]]))
    sizes = np.abs(suspects)
    suspects = suspects[np.isclose(sizes[:, None], _CODES, rtol=1e-7, atol=0).any(axis=1) | (sizes >= _FILL_VALUES)]
    rest = ends[~np.isin(ends, suspects)]
    if len(rest) < 2:
        return []
    low, high = float(rest[0]), float(rest[-1])
    reach = _SENTINEL_GAP * (high - low)
    return [code for code in suspects.tolist() if not low - reach <= code <= high + reach or code < 0 <= low]


def _offset_and_magnitude(x: np.ndarray) -> tuple[float, float]:
    """The median, and the median distance from it of the values that differ from it."""
    if not len(x):
        return 0.0, 1.0
    offset = float(np.quantile(x, 0.5, method="lower"))
    distances = np.abs(x[x != offset] / 2 - offset / 2)
    return offset, min(2 * float(np.median(distances)), np.finfo(float).max) if len(distances) else 1.0


def _phase(time: np.ndarray, cycle: str) -> np.ndarray:
    whole = time if cycle == "hour" else np.floor(time / cells.DAY) * cells.DAY
    return whole % _PERIODS[cycle] / _PERIODS[cycle]


def _varies(time: np.ndarray, cycle: str) -> bool:
    """Whether the times span enough of the cycle and fall at different points of it. Leap days do not count."""
    gathered = np.abs(np.exp(2j * np.pi * _phase(time, cycle)).mean())
    return bool(np.ptp(time) >= _CYCLES_NEEDED[cycle] * _PERIODS[cycle] and gathered < 0.999)


def _note_unreadable(
    name: str, values: pa.Array, read: np.ndarray, unreadable: np.ndarray, fitting: Fitting, expected: str
) -> bool:
    """Say that a few cells hold words and count as blank. If most do, the column is not of this kind."""
    if not unreadable.any():
        return False
    first = int(unreadable.argmax())
    if unreadable.sum() > np.count_nonzero(~np.isnan(read)):
        refuse_cell(name, values, first, fitting.rows[first], f"is not {expected}")
    fitting.notes.append(
        f"Column {name!r}: {unreadable.sum():,} of {len(values):,} cells are not {expected} and are read as blank, "
        f"such as {str(values[first].as_py())[:40]!r} in row {fitting.rows[first]}."
    )
    return True
