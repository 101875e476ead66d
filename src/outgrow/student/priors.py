"""What the gold stage believes before it fits: how large each term may be, and how much each teacher counts.

Bands come as (rows, outputs, bands), each of unit size: the blend's scale, the row's own, the weak bands, the votes.
"""

from __future__ import annotations

import numpy as np

from outgrow.student.posterior import Prior
from outgrow.student.task import Task

KERNELS, BROAD, FINE = 1.0, 0.4, 0.03
"""First guesses of variances, as shares of the recalibrated teacher's error. The noise, the constant, the blend's scale
and the row's own are BROAD; the curve, each band and the votes are FINE. More lets a term move further on the same
gold: it mends a bad teacher sooner, and disturbs a good one more."""
CLEAR = 4.0
"""The residual's hold when the blend's variance is this many times that error, and fall with its root below."""
LEAN = 0.5
"""The power of a teacher's likelihood on the gold in its starting weight. At 1 a lucky teacher wins too often."""
_SURVEY_CELLS = 400_000


def first_guess(
    task: Task, targets: np.ndarray, bands: np.ndarray, weights: np.ndarray, size: float, kernels: int, votes: int
) -> Prior:
    """Variances in units of the error left after a shift and the first two bands, plus what those three need.

    So a teacher that the gold finds right is left alone, and one in other units is recalibrated at no cost.
    `targets` are (g, outputs) with these `weights`, `size` is the root mean square of the centred blend, and
    the last two are counts.
    """
    few = slice(0, None, -(-targets.size // _SURVEY_CELLS))
    targets, bands, shares = targets[few], bands[few], weights[few] / weights[few].sum()
    rows, outputs, count = bands.shape
    free, root = max(outputs - 1, 1), np.sqrt(rows * shares)[:, None]
    shift = shares @ targets * task.shifts
    pair = ((bands[:, :, :2] - np.tensordot(shares, bands[:, :, :2], 1) * task.shifts) * root[:, :, None]).reshape(
        -1, 2
    )
    centred = ((targets - shift) * root).ravel()
    slopes = np.linalg.solve(pair.T @ pair + 0.1 * outputs * np.eye(2), pair.T @ centred)
    error = (np.sum((centred - pair @ slopes) ** 2) + task.least_error) / max(rows * free - 3, 1)
    error = max(error, 1e-10 * shift[0] ** 2)  # less beside a shift that fits exactly would be lost in rounding

    spans = np.r_[np.full(kernels, KERNELS / kernels), FINE, BROAD, 1e-9] * error
    # Where the features explain little of the teacher, most of the error is noise, not a bias that they could learn.
    signal = (size + slopes[0]) ** 2 * outputs / free
    spans[:-1] *= np.clip(signal / error / CLEAR, 0.05, 1) ** 0.5
    spans[-2] += shift[0] ** 2
    family = np.repeat([0, 1, 2, 3], [1, 1, count - votes - 2, votes])
    variances = np.array([BROAD, BROAD, FINE, FINE / max(votes, 1) ** 0.5])[family] * error * free / outputs
    variances[:2] += slopes**2
    return Prior(spans, variances, family, BROAD * error * weights.mean() / weights)


def teacher_weights(losses: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Starting weights for several teachers and, last, their consensus, from `losses` (teachers + 1, rows).

    Also the teacher with the least loss, or -1 if none beats the consensus, which starts with half the weight.
    """
    errors = losses @ weights / weights.mean() + 1e-12
    shares = (errors / errors.min()) ** (-LEAN * len(weights) / 2)
    shares[-1] *= len(shares) - 1
    return shares / shares.sum(), int(np.argmin(errors)) if errors.min() < errors[-1] else -1
