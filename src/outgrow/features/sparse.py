"""SciPy sparse matrices: a narrow one as it is, a wide one by its leading singular vectors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.features.base import LARGEST
from outgrow.spectral.backend import is_sparse, to_host

_NARROW = 1024  # Up to this many columns in use are kept exactly.
_DIRECTIONS = 256  # More keeps more of a wide matrix, and widens every row and the model file.
_MOST_COLUMNS = 32_768  # The most often filled; the directions take 512 bytes for each.
_LOUD = 10  # A column whose entries are this many times the usual size is in other units, and is scaled down.


@dataclass(frozen=True, eq=False)
class SparseFeatures:
    """X[:, kept] * scale, times `directions` (kept, width) if there are any."""

    columns: int
    kept: np.ndarray
    scale: np.ndarray
    directions: np.ndarray | None
    kind = "sparse"
    name = "X"

    @classmethod
    def fit(cls, X: Any, notes: list[str]) -> SparseFeatures:
        X = _checked(X)
        columns = X.shape[1]
        if columns <= _NARROW:
            return cls(columns, np.arange(columns), np.ones(columns), None)
        kept, counts = np.unique(X.indices[X.data != 0], return_counts=True)
        if not len(kept):
            raise OutgrowError("X holds only zeros. Give features that differ between rows.")
        kept = np.sort(kept[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]]).astype(np.int64)
        sample = _select(X, kept, np.ones(len(kept)))
        entries = np.maximum(np.bincount(sample.indices, minlength=len(kept)), 1)
        size = np.bincount(sample.indices, np.abs(sample.data), len(kept)) / entries
        usual = np.median(size[size > 0]) if size.any() else 1.0
        scale = 1 / np.where(size > _LOUD * usual, size, usual)
        if len(kept) <= _NARROW:
            return cls(columns, kept, scale, None)
        from sklearn.utils.extmath import randomized_svd  # only the estimators are given sparse rows, and they have it

        scaled = _select(X, kept, scale).astype(np.float32)
        directions = randomized_svd(scaled, _DIRECTIONS, n_oversamples=0, n_iter=2, transpose=True, random_state=0)[2].T
        notes.append(
            f"The sparse matrix's {columns:,} columns are reduced to the {directions.shape[1]} leading directions "
            f"of the {len(kept):,} most often filled."
        )
        return cls(columns, kept, scale, directions.astype(np.float16, order="C"))

    @property
    def widths(self) -> dict[str, int]:
        if self.directions is not None:
            return {"embedding": self.directions.shape[1]}
        return {"number" if self.columns <= _NARROW else "embedding": len(self.kept)}

    def transform(self, X: Any) -> np.ndarray:
        X = _checked(X)
        chosen = _select(X, self.kept, self.scale).astype(np.float32)
        if self.directions is None:
            return chosen.toarray()
        used = np.unique(chosen.indices)
        return chosen[:, used] @ self.directions[used].astype(np.float32)


def _checked(X: Any) -> Any:
    from scipy.sparse import csr_array

    X = csr_array(X if is_sparse(X) else to_host(X))
    if (infinite := np.isinf(X.data)).any():
        raise OutgrowError(f"Column {X.indices[infinite][0]} of X holds infinity. Replace it with a number.")
    return X


def _select(X: Any, kept: np.ndarray, scale: np.ndarray) -> Any:
    """X[:, kept] * scale with blanks as 0, in memory that does not grow with the number of columns."""
    place = np.minimum(np.searchsorted(kept, X.indices), len(kept) - 1)
    wanted = (kept[place] == X.indices) & ~np.isnan(X.data)
    pointers = np.concatenate([[0], np.cumsum(wanted)])[X.indptr]
    data = np.clip(X.data[wanted] * scale[place[wanted]], -LARGEST, LARGEST)
    return type(X)((data, place[wanted], pointers), shape=(X.shape[0], len(kept)))
