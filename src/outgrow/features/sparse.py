"""SciPy sparse matrices: a narrow one as it is, a wide one by its leading principal directions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.features.columns.base import LARGEST
from outgrow.spectral.backend import is_sparse

_NARROW = 1024  # Up to this many columns in use are kept exactly.
_DIRECTIONS = 256  # More keeps more of a wide matrix, and widens every row and the model file.
_MOST_COLUMNS = 32_768  # The most often filled; the directions take 512 bytes for each.
_LEARNED_FROM = 20_000  # Rows.
_LOUD = 10  # A column whose entries are this many times the usual size is in other units, and is scaled down.


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """X[:, kept] * scale, times `directions` (kept, width) if there are any."""

    columns: int
    kept: np.ndarray
    scale: np.ndarray
    directions: np.ndarray | None
    kind = "sparse"
    name = "X"

    @classmethod
    def fit(cls, X: Any, notes: list[str]) -> SparseMatrix:
        X = _checked(X, 0)
        rows, columns = X.shape
        if columns <= _NARROW:
            return cls(columns, np.arange(columns), np.ones(columns), None)
        kept, counts = np.unique(X.indices[X.data != 0], return_counts=True)
        if not len(kept):
            raise OutgrowError("X holds only zeros. Give features that differ between rows.")
        kept = np.sort(kept[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]]).astype(np.int64)
        if rows > _LEARNED_FROM:
            X = X[np.sort(np.random.default_rng(0).choice(rows, _LEARNED_FROM, replace=False))]
        sample = _select(X, kept, np.ones(len(kept)))
        entries = np.maximum(np.bincount(sample.indices, minlength=len(kept)), 1)
        size = np.bincount(sample.indices, np.abs(sample.data), len(kept)) / entries
        usual = np.median(size[size > 0]) if size.any() else 1.0
        scale = 1 / np.where(size > _LOUD * usual, size, usual)
        if len(kept) <= _NARROW:
            return cls(columns, kept, scale, None)
        directions = _principal_directions(_select(X, kept, scale).astype(np.float32))
        notes.append(
            f"The sparse matrix's {columns:,} columns are reduced to the {directions.shape[1]} principal directions "
            f"of the {len(kept):,} most often filled."
        )
        return cls(columns, kept, scale, directions.astype(np.float16))

    @property
    def widths(self) -> dict[str, int]:
        if self.directions is not None:
            return {"embedding": self.directions.shape[1]}
        return {"number" if self.columns <= _NARROW else "embedding": len(self.kept)}

    def transform(self, X: Any, first_row: int) -> np.ndarray:
        X = _checked(X, first_row)
        if X.shape[1] != self.columns:
            raise OutgrowError(f"X has {X.shape[1]} features, but the model was fitted on {self.columns}.")
        chosen = _select(X, self.kept, self.scale).astype(np.float32)
        if self.directions is None:
            return chosen.toarray()
        used = np.unique(chosen.indices)
        return chosen[:, used] @ self.directions[used].astype(np.float32)


def _checked(X: Any, first_row: int) -> Any:
    from scipy.sparse import csr_array

    try:
        X = csr_array(X if is_sparse(X) else np.asarray(X, float))
    except (TypeError, ValueError) as error:
        raise OutgrowError("The model was fitted on a sparse matrix. Give a matrix of numbers.") from error
    if X.ndim != 2:
        raise OutgrowError("A sparse X must have two dimensions: rows and columns.")
    infinite = np.flatnonzero(np.isinf(X.data))
    if len(infinite):
        row = first_row + np.searchsorted(X.indptr, infinite[0], side="right") - 1
        raise OutgrowError(f"Column {X.indices[infinite[0]]}, row {row}: inf is not a finite number. Correct it.")
    return X


def _select(X: Any, kept: np.ndarray, scale: np.ndarray) -> Any:
    """X[:, kept] * scale with blanks as 0, in memory that does not grow with the number of columns."""
    place = np.minimum(np.searchsorted(kept, X.indices), len(kept) - 1)
    wanted = (kept[place] == X.indices) & ~np.isnan(X.data)
    pointers = np.concatenate([[0], np.cumsum(wanted)])[X.indptr]
    data = np.clip(X.data[wanted] * scale[place[wanted]], -LARGEST, LARGEST)
    return type(X)((data, place[wanted], pointers), shape=(X.shape[0], len(kept)))


def _principal_directions(X: Any) -> np.ndarray:
    """An orthonormal basis near the leading right singular vectors of X less its mean, by subspace iteration."""
    from scipy.linalg import lu, qr

    mean = X.mean(axis=0)
    basis = np.random.default_rng(0).standard_normal((X.shape[1], min(_DIRECTIONS, X.shape[0])), np.float32)
    for last in (False, False, True):
        basis = X.T @ (X @ basis - mean @ basis)  # The scores sum to zero, so this side needs no centring.
        basis = qr(basis, mode="economic")[0] if last else lu(basis, permute_l=True)[0]
    return np.ascontiguousarray(basis)
