"""Filters: the share s_k of the teacher's coefficient that the student keeps on each mode."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

LEVELS = 32
"""Levels in a sweep: two or three to a decade. A finer sweep costs little, but barely lowers the error."""


@dataclass(frozen=True)
class Filter:
    """`shrink(values, levels)` has shape (levels, modes). `sweep(values)` lists the levels, smoothest first."""

    shrink: Callable[[np.ndarray, np.ndarray], np.ndarray]
    sweep: Callable[[np.ndarray], np.ndarray]


def _ridge_levels(values: np.ndarray) -> np.ndarray:
    top, bottom = (values[0], values[-1]) if len(values) else (1.0, 1.0)
    return np.geomspace(30 * top, max(1e-3 * bottom, 1e-12 * top), LEVELS)


def _cutoff_levels(values: np.ndarray) -> np.ndarray:
    """Every number of modes up to 64, where a single mode matters, and then steps of 10%."""
    steps = np.ceil(64 * 1.1 ** np.arange(64))
    return np.unique(np.minimum(np.r_[1:64, steps], len(values)))


FILTERS = {
    "cutoff": Filter(lambda values, levels: 1.0 * (np.arange(len(values)) < levels[:, None]), _cutoff_levels),
    "ridge": Filter(lambda values, levels: values / (values + levels[:, None]), _ridge_levels),
    "flow": Filter(lambda values, levels: -np.expm1(-values * levels[:, None]), lambda v: 1 / _ridge_levels(v)),
    "none": Filter(lambda values, levels: np.ones((len(levels), len(values))), lambda values: np.zeros(1)),
}
