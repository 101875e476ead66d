"""Labels that are grades: classes with an order, and a distance between any two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outgrow.evidence.metrics import divide
from outgrow.evidence.nominal import Nominal


@dataclass(frozen=True)
class Ordinal(Nominal):
    """Answers are class codes, and `values` gives each code's place on the scale."""

    values: tuple[float, ...] = ()
    metrics = ("absolute_error",)

    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(np.take(self.values, first) - np.take(self.values, second))

    def median(self, shares: np.ndarray) -> np.ndarray:
        """The code (...) with the least expected distance under `shares` (..., C), which need not add up to 1."""
        order = np.argsort(self.values)
        below = np.cumsum(shares[..., order], axis=-1)
        return order[np.argmax(2 * below >= below[..., -1:], axis=-1)].astype(np.int32)

    def usual(self, answers: np.ndarray, weights: np.ndarray) -> int:
        return int(self.median(np.bincount(answers + 1, weights, self.classes + 1)[1:]))

    def vote(self, answers: Sequence[np.ndarray]) -> np.ndarray:
        tally = sum((self.columns(codes) for codes in answers), np.zeros(self.classes, np.float32))
        return np.where(tally.any(axis=1), self.median(tally), -1)

    def kappa(self, answers: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
        """Cohen's kappa with quadratic weights, averaged over the rows of `answers` (repeats, g)."""
        said, true, weights = np.take(self.values, answers), np.take(self.values, truth), weights / weights.sum()
        by_chance = said**2 @ weights + true**2 @ weights - 2 * (said @ weights) * (true @ weights)
        return float(np.mean(1 - divide((said - true) ** 2 @ weights, by_chance)))
