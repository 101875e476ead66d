"""Numbers and dates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from outgrow.features.base import LARGEST, ColumnFeatures
from outgrow.schema.dates import DAY

_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_CODES = np.array([*_NINES, 99.9, 99.99, 999.9, 999.99, 999.25, 9999.9, 9999.99, 32767, 32768, 65535, 2**31 - 1, 2**31])
_FILL_VALUES = 1e30  # From here on lie the fill values of NetCDF, GIS and float32.
_DATE_CODES = ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "2099-12-31", "9999-12-31"]
# A code is a sentinel when it lies this many times the other values' range away from them. Less would blank honest
# 99s; more would let a -999 stretch a column.
_SENTINEL_GAP = 2
_SENTINEL_NOTE = "Column {!r}: {} lies far from the rest and is read as blank."

_PERIODS = {"season": 365.2425 * DAY, "weekday": 7 * DAY, "hour": DAY}
_CYCLES_NEEDED = {"season": 0.5, "weekday": 1, "hour": 0.5}  # Over a shorter span a cycle only repeats the trend.


@dataclass(frozen=True, eq=False)
class NumberFeatures(ColumnFeatures):
    """(x - offset) / magnitude, in float64 before the cast. A blank or a sentinel is 0, with an indicator."""

    offset: float
    magnitude: float
    sentinels: Sequence[float]
    has_blanks: bool
    kind = "number"

    @classmethod
    def fit(cls, name: str, values: np.ndarray, encoder: str | None, notes: list[str]) -> NumberFeatures:
        sentinels = _far_codes(values, _is_number_code, positive=True)
        notes += [_SENTINEL_NOTE.format(name, f"{code:g}") for code in sentinels]
        real = values[np.isfinite(values) & ~np.isin(values, sentinels)]
        return cls(name, *_offset_and_magnitude(real), sentinels, len(real) < len(values))

    @property
    def widths(self) -> dict[str, int]:
        return {"number": 1, "indicator": int(self.has_blanks)}

    def encode(self, values: np.ndarray, out: np.ndarray, device: str | None) -> None:
        with np.errstate(over="ignore"):
            np.divide(values - self.offset, self.magnitude, out=out[:, 0])
        if not self.sentinels and np.abs(out[:, 0]).max() <= LARGEST:  # Also false if any is NaN.
            return
        blank = np.isnan(values)
        for sentinel in self.sentinels:
            blank |= np.isclose(values, sentinel, rtol=1e-7, atol=0)
        out[:, 0] = np.where(blank, 0, np.clip(out[:, 0], -LARGEST, LARGEST))
        if self.has_blanks:
            out[:, 1] = blank


@dataclass(frozen=True, eq=False)
class DateFeatures(ColumnFeatures):
    """The trend, and a sine and a cosine for each cycle that the training rows cover and vary in."""

    offset: float
    magnitude: float
    sentinels: Sequence[float]
    cycles: Sequence[str]
    has_blanks: bool
    kind = "date"

    @classmethod
    def fit(cls, name: str, values: np.ndarray, encoder: str | None, notes: list[str]) -> DateFeatures:
        sentinels = _far_codes(values, _is_date_code)
        notes += [_SENTINEL_NOTE.format(name, str(np.datetime64(int(code), "s"))[:10]) for code in sentinels]
        real = values[~np.isnan(values) & ~np.isin(values, sentinels)]
        cycles = tuple(cycle for cycle in _PERIODS if len(real) and _varies(real, cycle))
        return cls(name, *_offset_and_magnitude(real), sentinels, cycles, len(real) < len(values))

    @property
    def widths(self) -> dict[str, int]:
        return {"trend": 1, "number": 2 * len(self.cycles), "indicator": int(self.has_blanks)}

    def encode(self, values: np.ndarray, out: np.ndarray, device: str | None) -> None:
        out[:, 0] = np.clip((values - self.offset) / self.magnitude, -LARGEST, LARGEST)
        for index, cycle in enumerate(self.cycles):
            angle = 2 * np.pi * _phase(values, cycle)
            out[:, 1 + 2 * index], out[:, 2 + 2 * index] = np.sin(angle), np.cos(angle)
        blank = np.isnan(values) | np.isin(values, self.sentinels)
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
    return np.isin(time // DAY, np.array(_DATE_CODES, "datetime64[D]").astype(np.int64))


def _offset_and_magnitude(x: np.ndarray) -> tuple[float, float]:
    """The median, and the median distance from it of the values that differ from it."""
    if not len(x):
        return 0.0, 1.0
    offset = float(np.quantile(x, 0.5, method="lower"))
    distances = np.abs(x[x != offset] / 2 - offset / 2)
    return offset, min(2 * float(np.median(distances)), np.finfo(float).max) if len(distances) else 1.0


def _phase(time: np.ndarray, cycle: str) -> np.ndarray:
    whole = time if cycle == "hour" else np.floor(time / DAY) * DAY
    return whole % _PERIODS[cycle] / _PERIODS[cycle]


def _varies(time: np.ndarray, cycle: str) -> bool:
    """Whether the times span enough of the cycle and fall at different points of it. Leap days do not count."""
    gathered = np.abs(np.exp(2j * np.pi * _phase(time, cycle)).mean())
    return bool(np.ptp(time) >= _CYCLES_NEEDED[cycle] * _PERIODS[cycle] and gathered < 0.999)
