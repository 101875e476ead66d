"""K-means on the leading modes, in bounded memory. Importing scikit-learn's would take a second of every command."""

from __future__ import annotations

import numpy as np

_FIT_ROWS = 2_000
_ITERATIONS = 8


def cluster(coordinates: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster (n,), and its squared distance from that cluster's centre. Some clusters may be empty."""
    points = coordinates[rng.permutation(len(coordinates))[: max(_FIT_ROWS, 4 * count)]].astype(float)
    centres = points[:count].copy()
    for _ in range(_ITERATIONS):
        nearest, _ = _nearest(points, centres)
        sizes = np.bincount(nearest, minlength=len(centres))
        sums = np.column_stack([np.bincount(nearest, column, len(centres)) for column in points.T])
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return _nearest(coordinates, centres)


def _nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest, distances = np.empty(len(points), dtype=int), np.empty(len(points))
    step = max(1, 2**20 // len(centres))
    for rows in (slice(start, start + step) for start in range(0, len(points), step)):
        scores = np.sum(centres**2, axis=1) - 2 * points[rows] @ centres.T
        nearest[rows], distances[rows] = scores.argmin(1), scores.min(1) + np.sum(points[rows] ** 2, axis=1)
    return nearest, distances
