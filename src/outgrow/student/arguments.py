"""The arguments that every estimator takes beside its rows."""

from __future__ import annotations

from typing import Any

import array_api_compat as compat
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


def check_groups(groups: Any, rows: int) -> np.ndarray | None:
    """A code from 0 for each row's group. A row with a blank is a group of its own."""
    if groups is None:
        return None
    if isinstance(groups, str):
        raise OutgrowError(f"groups is a column of values, not a name: pass groups=X[{groups!r}].")
    from outgrow.features.table.cells import keys  # Arrow loads only for those who need it
    from outgrow.features.table.frames import to_arrow

    column = to_arrow(to_host(groups).ravel() if compat.is_array_api_obj(groups) else groups)
    if len(column) != rows:
        raise OutgrowError(f"groups has {len(column):,} values and X has {rows:,} rows. Give one for each row.")
    codes = keys(column).dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.unique(np.where(codes < 0, rows + np.arange(rows), codes), return_inverse=True)[1]
