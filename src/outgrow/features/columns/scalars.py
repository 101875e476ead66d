"""Numbers and dates."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from outgrow.errors import row_number
from outgrow.features.columns.base import LARGEST, Column, Fitting, Reading, check_cells, refuse_cell
from outgrow.features.table import cells

_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_CODES = np.array([*_NINES, 99.9, 99.99, 999.9, 999.99, 999.25, 9999.9, 9999.99, 32767, 32768, 65535, 2**31 - 1, 2**31])
_FILL_VALUES = 1e30  # From here on lie the fill values of NetCDF, GIS and float32.
_DATE_CODES = ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "2099-12-31", "9999-12-31"]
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
    decimal_mark: str
    kind = "number"

    @classmethod
    def fit(cls, name: str, values: pa.Array, fitting: Fitting) -> NumberColumn:
        mark = cells.decimal_mark(values, name)
        x, unreadable = cells.written_numbers(values, mark)
        signed = cells.percentages(values) & ~unreadable
        if 2 * signed.sum() > np.isfinite(x).sum() and (bare := ~signed & (x > 1)).any():
            first = int(bare.argmax())
            refuse_cell(name, values, first, fitting.rows[first], "has no % sign, as the rest of its column has")
        has_words = _note_unreadable(name, values, x, unreadable, fitting, "a number")
        sentinels = _far_codes(x, _is_number_code, positive=True)
        coded = np.isin(x, sentinels)
        _note_sentinels(name, [f"{code:g}" for code in sentinels], fitting)
        real = x[np.isfinite(x) & ~coded]
        return cls(name, *_offset_and_magnitude(real), sentinels, len(real) < len(x), has_words, mark)

    @property
    def widths(self) -> dict[str, int]:
        return {"number": 1, "indicator": int(self.has_blanks)}

    def encode(self, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
        x, unreadable = cells.written_numbers(values, self.decimal_mark)
        if not self.has_words:
            check_cells(self.name, values, unreadable, reading, "is not a number")
        with np.errstate(over="ignore"):
            np.divide(x - self.offset, self.magnitude, out=out[:, 0])
        if not self.sentinels and np.abs(out[:, 0]).max() <= LARGEST:  # Also false if any is NaN.
            return
        check_cells(self.name, values, np.isinf(x), reading, "is not a finite number")
        blank = np.isnan(x)
        for sentinel in self.sentinels:
            blank |= np.isclose(x, sentinel, rtol=1e-7, atol=0)
        out[:, 0] = np.where(blank, 0, np.clip(out[:, 0], -LARGEST, LARGEST))
        if self.has_blanks:
            out[:, 1] = blank


@dataclass(frozen=True, eq=False)
class DateColumn(Column):
    """The trend, and a sine and a cosine for each cycle that the training rows cover and vary in."""

    offset: float
    magnitude: float
    sentinels: list[float]
    cycles: list[str]
    has_blanks: bool
    has_words: bool
    kind = "date"

    @classmethod
    def fit(cls, name: str, values: pa.Array, fitting: Fitting) -> DateColumn:
        time, unreadable = cells.seconds(values)
        has_words = _note_unreadable(name, values, time, unreadable, fitting, "a date such as 2024-12-31")
        sentinels = _far_codes(time, _is_date_code)
        _note_sentinels(name, [str(np.datetime64(int(code), "s"))[:10] for code in sentinels], fitting)
        real = time[~np.isnan(time) & ~np.isin(time, sentinels)]
        cycles = [cycle for cycle in _PERIODS if len(real) and _varies(real, cycle)]
        return cls(name, *_offset_and_magnitude(real), sentinels, cycles, len(real) < len(time), has_words)

    @property
    def widths(self) -> dict[str, int]:
        return {"trend": 1, "number": 2 * len(self.cycles), "indicator": int(self.has_blanks)}

    def encode(self, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
        time, unreadable = cells.seconds(values)
        if not self.has_words:
            check_cells(self.name, values, unreadable, reading, "is not a date such as 2024-12-31")
        out[:, 0] = np.clip((time - self.offset) / self.magnitude, -LARGEST, LARGEST)
        for index, cycle in enumerate(self.cycles):
            angle = 2 * np.pi * _phase(time, cycle)
            out[:, 1 + 2 * index], out[:, 2 + 2 * index] = np.sin(angle), np.cos(angle)
        blank = np.isnan(time) | np.isin(time, self.sentinels)
        out[blank] = 0
        if self.has_blanks:
            out[:, -1] = blank


def _far_codes(x: np.ndarray, is_code: Callable[[np.ndarray], np.ndarray], *, positive: bool = False) -> list[float]:
    """The customary codes for "missing" that lie far outside the other values; or, if `positive`, below zero when
    no other value is."""
    values = np.unique(x[np.isfinite(x)])
    ends = np.unique(np.concatenate([values[:3], values[-3:]]))
    suspects = ends[is_code(ends)]
    rest = values[~np.isin(values, suspects)] if len(suspects) else values
    if len(rest) < 2:
        return []
    low, high = float(rest[0]), float(rest[-1])
    reach = _SENTINEL_GAP * (high - low)
    floor = max(low - reach, 0) if positive and low >= 0 else low - reach
    return [code for code in suspects.tolist() if not floor <= code <= high + reach]


def _is_number_code(x: np.ndarray) -> np.ndarray:
    return np.isclose(np.abs(x)[:, None], _CODES, rtol=1e-7, atol=0).any(axis=1) | (np.abs(x) >= _FILL_VALUES)


def _is_date_code(time: np.ndarray) -> np.ndarray:
    return np.isin(time // cells.DAY, np.array(_DATE_CODES, "datetime64[D]").astype(np.int64))


def _note_sentinels(name: str, codes: list[str], fitting: Fitting) -> None:
    fitting.notes.extend(f"Column {name!r}: {code} lies far from the rest and is read as blank." for code in codes)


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
        f"Column {name!r}: {unreadable.sum():,} of {len(values):,} cells examined are not {expected} and are read "
        f"as blank, such as {str(cells.shown(values, first))[:40]!r} in row {row_number(fitting.rows[first])}."
    )
    return True
