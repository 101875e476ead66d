"""Section 6.1: a teacher with high-frequency bias on [0, 1], and a student that is a truncated cosine series."""

from __future__ import annotations

import numpy as np

from outgrow.experiments.sweep import Sweep, measure, tabulate
from outgrow.experiments.trial import draw_labels, generators, noisy_setting
from outgrow.theory import Setting, cosine_basis, cosine_grid

MODES, TRAINING_ROWS, TEST_ROWS = 10, 2_000, 10_000


def setting(noise: str = "iid") -> Setting:
    """f = cos(2 pi x) + 0.5 cos(4 pi x) and b = 0.4 sum_{k=6..10} cos(2 pi k x).

    A cosine's mean square is 1/2, so its coefficient on the orthonormal mode is its amplitude over sqrt(2).
    """
    return noisy_setting(np.array([1, 0.5]) / np.sqrt(2), np.repeat([0, 0.4], 5) / np.sqrt(2), noise)


def run(*, noise: str = "iid", runs: int = 50, seed: int = 0) -> Sweep:
    """Each run draws fresh uniform inputs and a fresh teacher, and tests against the noiseless truth."""
    world, measured = setting(noise), []
    for rng in generators(seed, runs):
        x, test = rng.uniform(size=(TRAINING_ROWS, 1)), rng.uniform(size=(TEST_ROWS, 1))
        labels = draw_labels(world, cosine_basis(x, MODES), rng)
        measured.append(measure(cosine_basis, MODES, x, labels, test, cosine_basis(test, MODES) @ world.truth))
    rows = tabulate(world, measured, TRAINING_ROWS, cosine_grid(MODES))
    return Sweep("synthetic", noise, runs, seed, TRAINING_ROWS, TEST_ROWS, world.teacher_risk, rows)
