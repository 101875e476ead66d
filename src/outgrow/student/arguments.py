"""The arguments that every estimator takes beside its rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.spectral.backend import to_host


def check_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    """One finite weight a row, none negative and not all zero."""
    if sample_weight is None:
        return None
    weights = np.asarray(to_host(sample_weight), dtype=np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise OutgrowError(f"sample_weight has one number for each of the {rows:,} rows. Its shape is {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise OutgrowError("Sample weights must be finite and not negative, and at least one must be non-zero.")
    return weights


def generator(random_state: Any) -> np.random.Generator:
    """A generator from any of scikit-learn's forms of `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def seed_from(random_state: Any) -> int:
    """The seed of a fit's sample, landmarks and folds."""
    return int(generator(random_state).integers(2**31))
