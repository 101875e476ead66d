"""Landmarks: the rows that a kernel is expanded over."""

from __future__ import annotations

import numpy as np

from outgrow.spectral.backend import Array
from outgrow.spectral.chunks import take_rows
from outgrow.spectral.kernels import scaled_distances


def choose_landmarks(x: Array, candidates: np.ndarray | int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` distinct rows of `x` in random order, from the first `candidates` rows or those listed."""
    available = candidates if isinstance(candidates, int) else len(candidates)
    drawn = np.sort(rng.choice(candidates, min(count, available), replace=False))
    rows = np.ascontiguousarray(take_rows(x, drawn), dtype=np.float64)
    distinct = list({row.tobytes(): place for place, row in enumerate(rows)}.values())
    return rows[rng.permutation(distinct)]


def median_squared_distance(landmarks: np.ndarray) -> float:
    """The median of |x - y|^2 over pairs of the first 400 landmarks. Kernel widths are multiples of it."""
    sample = landmarks[:400] - landmarks[:400].mean(axis=0)
    if len(sample) < 2:
        return 1.0
    return float(np.median(scaled_distances(sample, sample)[np.triu_indices(len(sample), 1)])) or 1.0
