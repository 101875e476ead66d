"""Small-sample intervals, and the error budget that they spend."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from outgrow.evidence.metrics import divide

# The first look's part of the error budget. More sharpens the first verdict and blunts all later ones.
FIRST_LOOK = 0.9
# How many adverse rows the variance allows for beyond those seen. Fewer gains power and loses coverage at 30 rows.
UNSEEN_ROWS = 0.75
# A population's skew over that of a sample which misses its tail. Less undercovers log-normal errors; more costs width.
HIDDEN_SKEW = 3.5

_COARSE = np.concatenate([[0.0], np.geomspace(1e-9, 1.0, 127)])
_FINE = np.linspace(0.0, 1.0, 33)


def spent_alpha(confidence: float, look: int = 1) -> float:
    """The one-sided alpha of this look. The spending rule adds up to (1 - confidence) / 2 over all looks."""
    part = FIRST_LOOK if look <= 1 else (1 - FIRST_LOOK) / (look * (look - 1))
    return part * (1 - confidence) / 2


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


@dataclass(frozen=True, eq=False)
class Ratio:
    """The ratio estimator of t = E[gain] / E[stake] in each of `count` strata, from independent units.

    gains, stakes, strata  (units,)
    unseen_stake           the stake of an adverse pseudo-unit, which wins or loses all of it and `unseen_noise` more
    instability            (count,) variance that cross-fitting adds to the summed gains
    rate                   whether each row wins its stake, loses it or draws, which caps the variance
    """

    gains: np.ndarray
    stakes: np.ndarray
    strata: np.ndarray
    count: int = 1
    unseen_stake: np.ndarray | float = 1.0
    unseen_noise: float = 0.0
    instability: np.ndarray | float = 0.0
    rate: bool = False

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.strata, values, self.count)[:, None]

    @property
    def estimate(self) -> np.ndarray:
        return divide(self._sum(self.gains), self._sum(self.stakes))[:, 0]

    def bound(self, limit: np.ndarray | float, side: int, z: float) -> np.ndarray:
        """The t farthest from the estimate, towards `limit` on `side` (-1 or 1), that a score test accepts.

        With u = gain - t * stake in each unit, t is accepted when

            (sum u)^2 <= z^2 (sum u^2 + instability + skew * |sum u|).

        The squares are not centred, so no single unit, however large, can carry the test past 1. They include the
        adverse pseudo-unit, so agreement among a few units is not taken for certainty. `skew`, sum u^3 / sum u^2 on
        the side of the bound, is how fast the variance grows as the mean is tilted that way; it only ever widens.
        For rare events it turns the test into Wilson's.
        """
        centre = self.estimate[:, None]
        u, a = side * (self.gains - centre[self.strata, 0] * self.stakes), self.stakes
        total, uu, ua, aa = (self._sum(values) for values in (a, u * u, u * a, a * a))
        uuu, uua, uaa, aaa = (self._sum(values) for values in (u * u * u, u * u * a, u * a * a, a * a * a))
        unseen_stake, instability = np.reshape(self.unseen_stake, (-1, 1)), np.reshape(self.instability, (-1, 1))
        least_skew = _hidden_skew(u) if self.unseen_noise else 0.0

        def last_accepted(steps: np.ndarray) -> np.ndarray:
            unseen = unseen_stake * np.maximum(1 - side * centre - steps, 0) + self.unseen_noise
            squares = uu - steps * (2 * ua - steps * aa) + UNSEEN_ROWS * unseen**2
            cubes = uuu - steps * (3 * uua - steps * (3 * uaa - steps * aaa)) + UNSEEN_ROWS * unseen**3
            shift = steps * total
            variance = squares + np.maximum(divide(cubes, squares), least_skew) * shift
            if self.rate:
                variance = np.minimum(variance, (1 - (side * centre + steps) ** 2) * aa + UNSEEN_ROWS * unseen_stake**2)
            accepted = shift**2 <= z * z * (variance + instability)
            accepted[:, 0] = True
            return steps.shape[1] - 1 - accepted[:, ::-1].argmax(1)

        stratum = np.arange(self.count)
        steps = np.maximum(side * (np.reshape(limit, (-1, 1)) - centre), 0) * _COARSE
        for _ in range(3):  # a grid search, refined around the last step accepted
            last = last_accepted(steps)
            inside, outside = steps[stratum, last], steps[stratum, np.minimum(last + 1, steps.shape[1] - 1)]
            steps = inside[:, None] + (outside - inside)[:, None] * _FINE
        return centre[:, 0] + side * outside


def _hidden_skew(deviations: np.ndarray) -> float:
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
    below, above = (t * t * max(np.sum(signed**3), _hidden_skew(signed)) / 2 for signed in (-scaled, scaled))
    return norm * float(below + np.hypot(below, t)), norm * float(above + np.hypot(above, t))
