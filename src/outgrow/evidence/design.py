"""How the gold was drawn, and the weights that make it stand for all rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow.evidence.looks import nominal_alpha
from outgrow.evidence.suggestion import FLOOR

HEAVIEST = 1.0
"""The truncation of a row's weight, in units of a typical changed row's. More covers recent changes better, and needs
more labels to show a gain."""


@dataclass(frozen=True, eq=False)
class Design:
    """The d rows that were drawn at random, in the order of drawing. Those that have no gold were skipped.

    rows        their positions (d,)
    rates       each one's chance when it was drawn, over that of a uniform draw from the rows then left
    focus       the rate that a typical row at stake had then: 1 for a uniform draw
    rounds      the look, from 1, that first counted each
    suggested   whether outgrow drew it. The others are the user's own sample, and are checked
    seen        how many labels were new at each look, including any that have been dropped since
    is_planned  whether outgrow drew all the gold of the first look
    """

    rows: np.ndarray
    rates: np.ndarray
    focus: np.ndarray
    rounds: np.ndarray
    suggested: np.ndarray
    seen: tuple[int, ...]
    is_planned: bool = False

    @classmethod
    def uniform(cls, rows: np.ndarray, looks: int = 1) -> Design:
        """The user's own sample, given at the last of these `looks`."""
        ones, seen = np.ones(len(rows)), (*[0] * (looks - 1), len(rows))
        return cls(rows, ones, ones, np.full(len(rows), len(seen)), np.zeros(len(rows), bool), seen)

    def only(self, draws: np.ndarray) -> Design:
        """With just the `draws` (d,) that are marked."""
        return replace(self, **{name: getattr(self, name)[draws] for name in _PER_DRAW})

    @property
    def is_uniform(self) -> bool:
        return bool(np.all(self.rates == 1))

    def weights(self, total: int, pool: int) -> np.ndarray:
        """Weights (total,) for an unbiased mean over a `pool` of rows: 1 on average where drawn, and 0 elsewhere.

        This is the levelled unbiased risk estimator (Farquhar, Gal and Rainforth, 2021). Each draw gives an estimate
        of the sum: the rows before it as they are, and itself for all the others. Focused draws count for less.
        """
        if self.is_uniform:
            return self._spread(np.ones(len(self.rows)), total)
        left = pool - np.arange(len(self.rows), dtype=float)
        counts = np.maximum(1 / self.focus, FLOOR) / (left * np.maximum(left - 1, 1e-9))
        return self._spread(counts * left / self.rates + np.append(np.cumsum(counts[:0:-1])[::-1], 0), total)

    def focused_weights(self, total: int) -> np.ndarray:
        """The same for the labels' gain. A draw stands for the rows that were left, and focused ones count for more."""
        return self._spread(self.focus / self.rates, total)

    def truncation(self, total: int) -> np.ndarray:
        """The part (total,) of each focused weight that lies under the limit (Ionides, 2008)."""
        kept = np.ones(total)
        kept[self.rows] = np.minimum(HEAVIEST * self.rates / self.focus, 1)
        return kept

    def alpha(self, confidence: float, more: int = 0) -> float:
        """The one-sided alpha of this look, or of a next one with `more` labels."""
        seen = list(self.seen or (0,))
        information = np.bincount(self.rounds - 1, self.focus, len(seen)).tolist()
        if more:
            seen, information = [*seen, more], [*information, more * self.focus.mean()]
        return nominal_alpha(confidence, seen, information, is_planned=self.is_planned)

    def _spread(self, weights: np.ndarray, total: int) -> np.ndarray:
        spread = np.zeros(total)
        spread[self.rows] = weights * len(weights) / (weights.sum() or 1)
        return spread


_PER_DRAW = ("rows", "rates", "focus", "rounds", "suggested")
