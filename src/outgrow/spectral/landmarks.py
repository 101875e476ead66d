"""Landmarks: the points that a kernel is expanded over."""

from __future__ import annotations

import numpy as np

from outgrow.spectral.backend import Array
from outgrow.spectral.chunks import take_rows
from outgrow.spectral.kernels import scaled_distances

AVERAGED = 3
"""Rows behind an averaged landmark. More hide each row better, and leave small data fewer landmarks."""
_SKETCH = 64


def choose_landmarks(x: Array, candidates: np.ndarray | int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` distinct rows of `x` in random order, from the first `candidates` rows or those listed."""
    available = candidates if isinstance(candidates, int) else len(candidates)
    drawn = np.sort(rng.choice(candidates, min(count, available), replace=False))
    return _distinct(np.ascontiguousarray(take_rows(x, drawn), dtype=np.float64), rng)


def averaged_landmarks(
    x: np.ndarray, candidates: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` means of AVERAGED neighbouring rows of `x`, so that a stored landmark gives no row away.

    This is microaggregation: no row is in two means, so the means cannot be solved for the rows. Rows of one of the
    `groups` (n,) may share a text, so a row's neighbours come from other groups where there are any.
    """
    drawn = rng.permutation(candidates)[: AVERAGED * count]
    rows, groups = x[drawn], groups[drawn]
    sketch = rows - rows.mean(axis=0)
    if x.shape[1] > _SKETCH:
        sketch = sketch @ rng.standard_normal((x.shape[1], _SKETCH), np.float32)
    distances, taken = scaled_distances(sketch, sketch), np.zeros(len(rows), np.float32)
    distances += (1 + distances.max()) * (groups[:, None] == groups)
    np.fill_diagonal(distances, -1)
    members = []
    for _ in range(len(rows) // AVERAGED):
        members.append(np.argpartition(distances[taken.argmin()] + taken, AVERAGED - 1)[:AVERAGED])
        taken[members[-1]] = np.inf
    means = rows[members].mean(axis=1) if members else rows.mean(axis=0, keepdims=True)
    return _distinct(means.astype(np.float64), rng)


def _distinct(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rows[rng.permutation(list({row.tobytes(): place for place, row in enumerate(rows)}.values()))]


def median_squared_distance(landmarks: np.ndarray) -> float:
    """The median of |x - y|^2 over pairs of the first 400 landmarks. Kernel widths are multiples of it."""
    sample = landmarks[:400] - landmarks[:400].mean(axis=0)
    if len(sample) < 2:
        return 1.0
    return float(np.median(scaled_distances(sample, sample)[np.triu_indices(len(sample), 1)])) or 1.0
