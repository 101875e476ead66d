"""How the size of a number's error follows its level, and the prediction intervals that come of it.

    log size = a + b z + c |z|,    where z is the level's normal score

So errors may grow in proportion, as those of prices do, or towards both ends, and units and origins do not matter.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from outgrow.evidence.bounds import effective_size

SLOPE = 0.5
"""The prior deviation of b and c. More follows a steep trend sooner, and finds trends in noise."""
_SCORES = np.linspace(-3, 3, 13)
_TAILS, _STEPS = 6.0, 12


@dataclass(frozen=True)
class Margin:
    """A size for each level, which runs straight between the `sizes` at the `knots` and is flat beyond them."""

    knots: np.ndarray
    sizes: np.ndarray

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        return np.interp(levels, self.knots, self.sizes)


def typical_errors(levels: np.ndarray, errors: np.ndarray, everywhere: np.ndarray) -> tuple[Margin, np.ndarray]:
    """The typical size of `errors` (g,) by their `levels` (g,), which are some of the levels found `everywhere` (n,).

    Also the size at each of the g levels as the other errors predict it. The fit is Fisher scoring with heavy tails.
    """
    knots, place = np.unique(np.quantile(everywhere, special.ndtr(_SCORES)), return_inverse=True)
    scores = np.bincount(place, _SCORES) / np.bincount(place)
    traits, at_knots = (np.c_[np.ones(len(z)), z, np.abs(z) - 0.8] for z in (np.interp(levels, knots, scores), scores))
    unit = float(np.abs(errors).mean()) or 1e-12
    sizes, penalty, weights = np.abs(errors) / unit + 1e-3, np.array([1e-6, SLOPE**-2, SLOPE**-2]), np.zeros(3)
    covariance = np.linalg.inv(traits.T @ traits + np.diag(penalty))
    for _ in range(_STEPS):
        ratios = sizes * np.exp(-traits @ weights)
        slopes = (_TAILS + 1) * ratios / (_TAILS + ratios) - 1
        weights += covariance @ (traits.T @ slopes - penalty * weights)
    own_pull = np.vecdot(traits @ covariance, traits) * slopes
    return Margin(knots, unit * np.exp(at_knots @ weights)), unit * np.exp(traits @ weights - own_pull)


def prediction_margin(
    truth: np.ndarray, held_out: np.ndarray, everywhere: np.ndarray, weights: np.ndarray, confidence: float
) -> Margin:
    """Half the width of an interval for each level of prediction, from `truth` (g,) and `held_out` (repeats, g).

    Each out-of-fold error is divided by its typical size, and the ceil(confidence * (g + 1))-th smallest of those
    scales the sizes. This is normalised conformal prediction, without its guarantee: the folds' models are not the
    final one. benchmarks/coverage.py measures it. With too few rows for that rank to exist, the scale is Student's
    prediction bound, or the largest score if that is more.
    """
    truth, held_out, weights = truth[weights > 0], held_out[:, weights > 0], weights[weights > 0]
    errors, size = np.abs(held_out - truth), effective_size(weights)
    typical, own = typical_errors(held_out.mean(axis=0), errors.mean(axis=0), everywhere)
    scores, weights, level = errors / own, weights / weights.sum(), confidence * (1 + 1 / size) - 1e-9
    if level > 1:
        scale = max(special.stdtrit(size, (1 + confidence) / 2) * np.sqrt(np.mean(scores**2 @ weights)), scores.max())
    else:
        scale = np.mean([np.quantile(row, level, weights=weights, method="inverted_cdf") for row in scores])
    return Margin(typical.knots, scale * typical.sizes)
