"""Where the user's rows become a matrix of features: all at once, a sample of them, or a part at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import array_api_compat as compat
import narwhals as nw
import numpy as np
import pyarrow as pa

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.features.featurizer import Featurizer
from outgrow.features.table import cells
from outgrow.features.table.frames import read_frame
from outgrow.spectral.backend import Array, Backend, is_sparse, to_host
from outgrow.spectral.chunks import Parts, take_rows
from outgrow.student.panel import Teachers

T = TypeVar("T")

_MOST_SLICED_COLUMNS = 40


def is_matrix(X: Any) -> bool:
    """Whether `X` is a dense array of numbers, which needs no featurizer and may stay where it is."""
    return compat.is_array_api_obj(X) and (not isinstance(X, np.ndarray) or X.dtype.kind in "biuf")


def settle(X: Any) -> Any:
    """`X` in a form that can be counted and cut: a matrix, sparse rows, or a table."""
    if is_sparse(X):
        return X.tocsr()
    if nw.dependencies.is_dask_dataframe(X):
        raise OutgrowError("X is a Dask data frame. Pass a Dask array (X.to_dask_array(lengths=True)), or compute it.")
    if not compat.is_array_api_obj(X) and not hasattr(X, "shape"):
        nested = isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 1
        if (nested or hasattr(X, "__array__")) and is_matrix(matrix := np.asarray(X)):
            X = matrix
    if not is_matrix(X):
        return X
    if isinstance(X, np.ndarray):
        X = np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else np.asarray(X)
    elif compat.is_dask_array(X) and np.isnan(X.shape).any():
        X = X.compute_chunk_sizes()
    if X.ndim != 2:
        raise OutgrowError(f"X has shape {tuple(X.shape)}. Reshape your data to one row each: (rows, features).")
    limits.COLUMNS.check(X.shape[1], "X")
    return X


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if is_matrix(X) or is_sparse(X) else read_frame(X).rows


@dataclass(frozen=True)
class Reader:
    """Reads rows as the fit did. `width` counts the user's columns; a matrix of numbers needs no `featurizer`."""

    featurizer: Featurizer | None
    width: int

    @classmethod
    def fit(
        cls,
        X: Any,
        *,
        columns: Mapping[str, str] | None,
        encoder: Any,
        device: Any,
        gold: np.ndarray,
        teachers: Mapping[str, np.ndarray],
    ) -> Reader:
        featurizer = Featurizer.fit(X, columns=columns, encoder=encoder, device=device, gold=gold, teachers=teachers)
        return cls(featurizer, int(X.shape[1]) if is_sparse(X) else len(featurizer.names))

    @property
    def blocks(self) -> list[tuple[str, int, int]]:
        """The kind, start and stop of each run of features."""
        if self.featurizer is None:
            return [("number", 0, self.width)]
        return [(block.kind, block.start, block.stop) for block in self.featurizer.blocks]

    @property
    def encodes(self) -> bool:
        """Whether rows go through a neural encoder, which keeps every core busy by itself."""
        return self.featurizer is not None and not {"text", "image"}.isdisjoint(self.featurizer.used.values())

    def on(self, device: str | None) -> Reader:
        """This reader with its encoders on `device`."""
        if self.featurizer is None or self.featurizer.device == device:
            return self
        return replace(self, featurizer=replace(self.featurizer, device=device and str(device)))

    def map(self, method: Callable[..., T], X: Any, teachers: Teachers | None, device: str | None) -> list[T]:
        """method(features, teachers, backend) for each part of the settled rows, in order."""
        if not (rows := count_rows(X)):
            raise OutgrowError("X has no rows.")
        backend = Backend.choose(X, device)
        return self.parts(X, backend).map(partial(self._apply, method, backend), range(rows), teachers)

    def features(self, part: Any, first_row: int = 0) -> Array:
        """The features of one part. Messages count its rows from `first_row`."""
        if self.featurizer is not None:
            return self.featurizer.transform(to_host(part) if is_matrix(part) else part, first_row=first_row)
        return to_host(part) if is_sparse(part) else part

    def parts(self, X: Any, backend: Backend) -> Parts:
        """Settled rows, cut so that a part's features and kernel blocks stay small. Pass each to `features`."""
        parts = Parts.of(self._sliceable(X), max(1024, self.blocks[-1][2]), backend)
        return parts if self.featurizer is None else parts.in_turn()  # its libraries use every core already

    def sample(self, X: Any, rows: np.ndarray, backend: Backend) -> np.ndarray:
        """The features of some sorted rows, on the host."""
        if len(rows) == count_rows(X):
            return to_host(self.features(X))
        try:
            return to_host(self.features(take_rows(self._sliceable(X), rows)))
        except OutgrowError:  # its message counts the sample's rows, so meet the same fault again in the user's order
            self.parts(X, backend).map(lambda part, at: self.features(part, at.start).shape, range(count_rows(X)))
            raise

    def categories(self, X: Any, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The values at `rows` of each category column, to slice the teacher's errors by."""
        used = {} if self.featurizer is None else self.featurizer.used
        names = [name for name, kind in used.items() if kind == "category"][:_MOST_SLICED_COLUMNS]
        if not names:
            return {}
        frame = read_frame(X)
        columns = {name: cells.spellings(frame.column(frame.names.index(name)).take(rows)) for name in names}
        return {name: column.fill_null("").to_numpy(zero_copy_only=False) for name, column in columns.items()}

    def _apply(self, method: Callable[..., T], backend: Backend, part: Any, at: range, teachers: Teachers | None) -> T:
        return method(self.features(part, at.start), teachers, backend)

    def _sliceable(self, X: Any) -> Any:
        if self.featurizer is None:
            X = X if is_matrix(X) or is_sparse(X) else _numbers(X)
            if X.shape[1] != self.width:
                raise OutgrowError(f"X has {X.shape[1]} features, but the model is expecting {self.width} features.")
        if is_matrix(X) or is_sparse(X):
            return X
        assert self.featurizer is not None
        if not self.featurizer.names:
            return _numbers(X)
        frame, used = read_frame(X), list(self.featurizer.used)
        places = frame.positions(used, self.featurizer.names, by_name=self.featurizer.named)
        return pa.table({name: frame.column(place) for name, place in zip(used, places, strict=True)})


def _numbers(X: Any) -> np.ndarray:
    try:
        return settle(np.asarray(X, dtype=float))
    except (TypeError, ValueError) as error:
        raise OutgrowError(f"The model was fitted on a matrix of numbers, and X is not one: {error}") from None
