"""Section 6.2: a simulated teacher on the principal components of CIFAR-10's cats and dogs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from outgrow.errors import OutgrowError
from outgrow.experiments.sweep import Sweep, measure, tabulate
from outgrow.experiments.trial import draw_labels, generators, noisy_setting
from outgrow.theory.setting import Floats, Setting

MODES, IMAGES = 20, 12_000
FEWEST_IMAGES = 3 * (MODES + 2)  # a third are for training, and the risk of m modes needs m + 2 rows


def setting(noise: str = "iid") -> Setting:
    """Truth on modes 1 to 5 and bias on 6 to 8. The paper gives no amplitudes; these meet its teacher risk of 0.37."""
    return noisy_setting([1, 0.8, 0.7, 0.6, 0.25], [0, 0, 0, 0, 0, 0.5, 0.2, 0.2], noise)


def principal_modes(images: NDArray[np.uint8]) -> Floats:
    """The leading principal components, each then scaled to mean square 1. Whitening first would make them all tie."""
    if len(images) < FEWEST_IMAGES:
        raise OutgrowError(f"There are {len(images)} cats and dogs; the experiment needs {FEWEST_IMAGES} or more.")
    if (images != images[0]).any():
        scores = PCA(MODES, svd_solver="arpack", copy=False, random_state=0).fit_transform(images.astype(np.float32))
        deviations = scores.std(axis=0, dtype=float)
        if deviations[-1] > 1e-4 * deviations[0]:
            return scores / deviations
    raise OutgrowError(f"The images vary in fewer than {MODES} directions. Check that they are not copies of a few.")


def run(images: NDArray[np.uint8], *, noise: str = "iid", runs: int = 50, seed: int = 0) -> Sweep:
    """`images` has one flattened image a row. Each run trains on a random third of them and tests on the rest."""
    world, measured, streams = setting(noise), [], generators(seed, runs)
    scores = principal_modes(images)
    known, count = len(world.truth), len(images) // 3
    for rng in streams:
        x, test = np.split(rng.permutation(scores), [count])
        labels = draw_labels(world, x[:, :known], rng)
        measured.append(measure(_leading, MODES, x, labels, test, test[:, :known] @ world.truth))
    notes = () if len(images) == IMAGES else (f"The data has {len(images):,} images; the paper uses {IMAGES:,}.",)
    rows = tabulate(world, measured, count)
    return Sweep("cifar", noise, runs, seed, count, len(images) - count, world.teacher_risk, rows, notes)


def _leading(scores: Floats, count: int) -> Floats:
    return scores[:, :count]
