"""Small-sample intervals."""

from __future__ import annotations

import numpy as np
from scipy import special

from outgrow.evidence.metrics import divide

# A population's skew over that of a sample which misses its tail. Less undercovers log-normal errors; more costs width.
HIDDEN_SKEW = 3.5


def critical(alpha: float) -> float:
    """The z that a standard normal exceeds with probability alpha."""
    return float(-special.ndtri(alpha))


def wilson(share: np.ndarray | float, rows: np.ndarray | float, z: float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval: the p with (share - p)^2 <= z^2 p (1 - p) / rows. With no rows it is [0, 1]."""
    centre = (rows * share + z * z / 2) / (rows + z * z)
    half = z * np.sqrt(np.maximum(rows * share * (1 - share), 0) + z * z / 4) / (rows + z * z)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def effective_size(weights: np.ndarray) -> float:
    """Kish's effective sample size, (sum w)^2 / sum w^2."""
    return float(divide(weights.sum() ** 2, weights @ weights))


def likelihood_margin(deviations: np.ndarray, unseen: float, z: float) -> float:
    """How far above their estimate the mean of independent units may lie, from their `deviations` (units,).

    This is adjusted empirical likelihood (Chen, Variyath and Abraham, 2008). One more unit with the deviation `unseen`
    is added. The margin is the largest mean under any weights, averaging 1, whose product is at least exp(-z^2 / 2).
    The best weights are proportional to 1 / (top - deviation), for a `top` above them all that bisection finds.
    """
    values = np.append(deviations, unseen)
    gaps, ends = divide(values.max() - values, np.ptp(values)), np.array([-40.0, 10.0])
    for _ in range(32):
        weights = 1 / (gaps + np.exp(ends.mean()))
        weights /= weights.mean()
        ends[int(np.log(weights).sum() > -z * z / 2)] = ends.mean()
    return float(np.mean(weights * values))


def hidden_skew(deviations: np.ndarray) -> float:
    """The upward skew to allow for, as third moment over second, given deviations that add up to 0.

    The samples that mislead are those that lack the long tail, and they understate its skew, so it is scaled up. That
    is done only as far as the gap from median to mean agrees, because one outlier of a symmetric law looks skewed too.
    """
    moments = divide(np.sum(deviations**3), np.sum(deviations**2))
    return HIDDEN_SKEW * max(0.0, min(float(moments), -6 * float(np.median(deviations))))


def mean_margins(deviations: np.ndarray, alpha: float) -> tuple[float, float]:
    """How far below and above its estimate a mean may lie, from each unit's sum of w (x - mean), where sum w = 1.

    A cluster-robust t interval, widened on the skewed side: a margin s solves s^2 = t^2 (variance + skew * s).
    """
    units = len(deviations)
    norm = float(np.linalg.norm(deviations))
    t = -special.stdtrit(max(units - 1, 1), alpha) * np.sqrt(units / max(units - 1, 1))
    scaled = divide(deviations, norm)
    below, above = (t * t * max(np.sum(signed**3), hidden_skew(signed)) / 2 for signed in (-scaled, scaled))
    return norm * float(below + np.hypot(below, t)), norm * float(above + np.hypot(above, t))
