"""One error budget for all the looks at a verdict, by alpha spending (Lan and DeMets, 1983).

Each look may spend the part of the budget that its new labels release. Looks that share most of their gold mostly err
together, so the same budget buys many close looks for little more than one.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from outgrow.evidence.metrics import divide

FIRST_LOOK = 0.9
"""The part that gold which outgrow did not draw gets at its first look, since that is often the only one."""
HALF_SPENT, STEEPNESS = 100, 3
"""After g labels, the part 1 / (1 + (g / HALF_SPENT)^STEEPNESS) is left. That makes the verdict sharpest from 100 to
200 labels. A lower steepness sharpens it under 50 and over 300, and blunts it there."""
_CELLS, _FAR = 160, 12.0


def nominal_alpha(confidence: float, seen: Sequence[int], information: Sequence[float], *, is_planned: bool) -> float:
    """The one-sided alpha for the last of several looks, such that all of them err at most (1 - confidence) / 2.

    `seen` (looks,) counts the labels that were new at each look, and `information` is what those still in use are
    worth. If the gold `is_planned`, outgrow drew it from the start, and more looks were to be expected.
    """
    left = 1 / (1 + (np.cumsum(np.maximum(seen, 1)) / HALF_SPENT) ** STEEPNESS)
    left = left if is_planned else (1 - FIRST_LOOK) * left / left[0]
    spends = -np.diff(left, prepend=1.0) * (1 - confidence) / 2
    if len(spends) == 1:
        return float(spends[0])
    total = np.cumsum(information)
    return float(ndtr(-boundaries(spends, np.sqrt(divide(np.append(0, total[:-1]), total)))[-1]))


def boundaries(spends: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """The z (looks,) that a chain of standard normals first exceeds at each look with the chance `spends`.

    Each has its entry in `correlations` with the one before. The chance of not having crossed yet is carried forward
    on a grid, as by Armitage, McPherson and Rowe (1969).
    """
    values, masses, limits = np.zeros(1), np.ones(1), []
    for spend, correlation in zip(spends, np.minimum(correlations, 0.998), strict=True):  # the grid is no finer
        means, deviation, ends = correlation * values, np.sqrt(1 - correlation**2), [0.0, _FAR]
        for _ in range(18):
            middle = sum(ends) / 2
            ends[int(masses @ ndtr((means - middle) / deviation) < spend)] = middle
        edges = np.linspace(-4, ends[1], _CELLS + 1)
        masses = np.diff(masses @ ndtr((edges[1:] - means[:, None]) / deviation), prepend=0)
        values = (edges[1:] + edges[:-1]) / 2
        limits.append(ends[1])
    return np.array(limits)
