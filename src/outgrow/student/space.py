"""The space in which rows are compared: features centred, scaled free of their units, and bounded."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.spectral.backend import Array, cast, full_precision, like, namespace
from outgrow.student.subspace import Subspace

FARTHEST = 30.0
"""Deviations at which a number is bounded. Lower tames typing errors better, and flattens real long tails."""
LONG_TAIL, BEND = 2.7, 0.8
"""A column bends when one row in 200 lies more than LONG_TAIL deviations out, and by BEND at half as far again.
More bend keeps a few rows from ruling every distance, and curves what was a straight line."""
SENTINEL = 8.0
"""A deviation this many times that of the middle nine tenths comes from a code such as -999, and is not used."""
MARGIN = 1.0
"""Deviations past the training range that a number may go. Lower is safer on strange rows, and extrapolates less."""
TREND = 0.15
"""The weight of a date's trend, which stops at the training range. Enough for many teacher labels to show a drift;
more lets a little gold tie a passing bias to the latest dates, and so to every later one."""
COLUMNS_PER_EMBEDDING = 24
"""An embedding counts as this many columns in a distance, or as all the others if they are more."""
LEVELLING = 0.05
"""An encoder's inner layers have a few very loud columns, so each is divided by its deviation. This share of the mean
variance is added first: less levels them more, and blows up a column that was nearly constant in training."""
_SURVEY_ROWS = 4096


@dataclass(frozen=True)
class Space:
    """z = clip((x - centre) * scale, low, high), with blanks at 0. Columns from `main` on are n-grams.

    A column with a long tail has a `bend` b above 0, and becomes asinh(b z) / b.
    `reach` is the largest squared length of a training row's main columns. Text and images also have a `subspace`.
    """

    centre: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    bend: np.ndarray
    main: int
    reach: float
    subspace: Subspace | None = None

    @classmethod
    def fit(cls, x: np.ndarray, spans: Sequence[tuple[str, int, int]]) -> Space:
        """`spans` gives the sort, start and stop of each run of columns of `x`."""
        _refuse_infinity(x)
        survey = np.sort(x[:: -(-len(x) // _SURVEY_ROWS)].T.astype(np.float64, order="C"), axis=1)  # blanks sort last
        known = np.maximum(np.sum(~np.isnan(survey), axis=1, keepdims=True), 1) - 1
        first, centre, last = np.nan_to_num(
            np.take_along_axis(survey, np.rint(known * [0.005, 0.5, 0.995]).astype(int), 1)
        ).T
        with warnings.catch_warnings(action="ignore"):  # a column may be all blank
            least, most = np.nan_to_num(np.nanmin(x, axis=0)), np.nan_to_num(np.nanmax(x, axis=0))
        span = most.astype(np.float64) - least
        trimmed = np.nan_to_num(np.clip(survey, first[:, None], last[:, None]) - centre[:, None])
        # Half the span for a flag or a rare event: its own deviation would make a rare value look very far away.
        flag = ((trimmed == (first - centre)[:, None]) | (trimmed == (last - centre)[:, None])).all(axis=1)
        deviation = np.where(flag, np.where(last > first, last - first, span) / 2, trimmed.std(axis=1))
        bulk = np.nan_to_num(np.take_along_axis(survey, np.rint(known * [0.05, 0.95]).astype(int), 1)) @ [-0.3, 0.3]
        deviation = np.where((bulk > 0) & (deviation > SENTINEL * bulk) & ~flag, bulk, deviation)
        varies = span > 1e-13 * np.abs(centre)
        scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies & (deviation > 0))
        low = np.maximum((least - centre) * scale - MARGIN, -FARTHEST)
        high = np.minimum((most - centre) * scale + MARGIN, FARTHEST)

        bend = BEND * np.clip((np.maximum(last - centre, centre - first) * scale / LONG_TAIL - 1) * 2, 0, 1)
        bend[bend < 0.2] = 0  # a normal column's sampling noise, not worth the time

        table = sum(stop - start if sort == "number" else sort == "indicator" for sort, start, stop in spans)
        for sort, start, stop in spans:
            part = slice(start, stop)
            if sort == "trend":
                scale[part] *= TREND
                low[part], high[part] = (low[part] + MARGIN) * TREND, (high[part] - MARGIN) * TREND
            elif sort != "number":
                variances = np.nanvar(survey[part], axis=1)
                even = 1 / (variances + LEVELLING * (variances.mean() or 1.0)) if sort == "inner" else 1.0
                weight = max(table, COLUMNS_PER_EMBEDDING) / (float(np.sum(even * variances)) or 1.0)
                weight /= 2 if sort in ("inner", "last") else 1  # the two halves of one embedding
                scale[part] = 2**0.5 if sort == "indicator" else np.sqrt(even * weight)
                low[part], high[part], bend[part] = -np.inf, np.inf, 0
        main = next((start for sort, start, _ in spans if sort == "ngram"), x.shape[1])
        low = np.minimum(low, high)
        z = cls(centre, scale, low, high, bend, main, 0.0)(x)[:, :main]
        return cls(centre, scale, low, high, bend, main, float(np.vecdot(z, z).max()))

    def __call__(self, x: Array) -> Array:
        """`x` in this space, as float32 on the same device."""
        return self._bent(self._bounded(self._scaled(x)))

    def locate(self, x: Array) -> tuple[Array, Array]:
        """`x` in this space, and which rows lie far from all that the fit saw."""
        xp = namespace(x)
        free = self._scaled(x)
        z = self._bounded(free)
        excess, z = free - z, self._bent(z)
        main = z[:, : self.main]
        with full_precision(z):
            far = (xp.vecdot(excess, excess) > 4.0) | (xp.vecdot(main, main) > 2 * self.reach + 1)
            return z, far if self.subspace is None else far | self.subspace.excludes(main)

    def _scaled(self, x: Array) -> Array:
        xp = namespace(x)
        x = x if x.dtype == xp.float32 else cast(x, "float64")
        z = x - like(self.centre, x)
        z *= like(self.scale, x)
        if not bool(xp.all(xp.isfinite(x))):
            _refuse_infinity(x)
            z = xp.where(xp.isnan(z), xp.zeros_like(z), z)
        return cast(z, "float32")

    def _bent(self, z: Array) -> Array:
        if not self.bend.any():
            return z
        bend = like(np.maximum(self.bend, 1e-6), z)
        return namespace(z).asinh(z * bend) / bend

    def _bounded(self, z: Array) -> Array:
        xp = namespace(z)
        return xp.minimum(xp.maximum(z, like(self.low, z)), like(self.high, z))


def _refuse_infinity(x: Array) -> None:
    xp = namespace(x)
    if bool(xp.any(infinite := xp.isinf(x))):
        column = int(xp.nonzero(infinite)[1][0])
        raise OutgrowError(f"Column {column} of X holds infinity. Replace it with a number, or with NaN for a blank.")
