"""Where users' arrays enter: shapes and values are checked once, without copying large data or leaving its device."""

from __future__ import annotations

from typing import Any

import array_api_compat as compat
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from outgrow.errors import OutgrowError
from outgrow.spectral.backend import Array, is_sparse, namespace, to_host


def check_matrix(estimator: BaseEstimator, X: Any, *, reset: bool) -> Array:
    """`X` as a matrix of numbers whose width matches the fit. Its values are checked later, a chunk at a time."""
    if isinstance(X, np.ndarray) or not compat.is_array_api_obj(X):
        return validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype="numeric", ensure_all_finite=False)
    if compat.is_dask_array(X) and np.isnan(X.shape).any():
        X = X.compute_chunk_sizes()
    if X.ndim != 2 or 0 in X.shape:
        raise OutgrowError(f"X is a matrix with at least one row and one column. Its shape is {tuple(X.shape)}.")
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def finite(x: Array) -> Array:
    """`x`, if it holds no NaN or infinity."""
    values = x.data if is_sparse(x) else x
    xp = namespace(values)
    if not bool(xp.all(xp.isfinite(values))):
        raise OutgrowError("X contains NaN or infinity. Fill in or drop those values.")
    return x


def check_targets(y: Any, rows: int, estimator: BaseEstimator) -> tuple[np.ndarray, bool]:
    """`y` as a finite float64 matrix on the host, and whether it came as a vector."""
    require_teacher(y, estimator)
    y = check_array(to_host(y), dtype=np.float64, ensure_2d=False, input_name="y")
    if len(y) != rows:
        raise OutgrowError(f"X has {rows:,} rows and y has {len(y):,}: inconsistent numbers of samples.")
    return (y[:, None], True) if y.ndim == 1 else (y, False)


def require_teacher(y: Any, estimator: BaseEstimator) -> None:
    if y is None:
        raise OutgrowError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
