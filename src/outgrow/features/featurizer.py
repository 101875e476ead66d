"""The user's rows into a matrix of features: each column's side by side, or a matrix of numbers as it is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import array_api_compat as compat
import narwhals as nw
import numpy as np

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.features.base import ColumnFeatures
from outgrow.features.categories import CategoryFeatures
from outgrow.features.encoders.builtin import SHORT_NAMES
from outgrow.features.encoders.hub import locate
from outgrow.features.encoders.vision import UnreadablePictureError
from outgrow.features.images import ImageFeatures
from outgrow.features.relations import RelationFeatures
from outgrow.features.scalars import DateFeatures, NumberFeatures
from outgrow.features.sparse import SparseFeatures
from outgrow.features.texts import fit_texts
from outgrow.features.tuning import TunedFeatures
from outgrow.features.vectors import VectorFeatures
from outgrow.io.frames import read_frame
from outgrow.io.tables import Table
from outgrow.schema.fields import NARROW, Schema
from outgrow.spectral.backend import Array, Backend, is_sparse, to_host
from outgrow.spectral.chunks import Parts

_KINDS: dict[str, type[ColumnFeatures]] = {
    kind.kind: kind for kind in (NumberFeatures, DateFeatures, CategoryFeatures, VectorFeatures, ImageFeatures)
}
_ENCODED = {"text", "image"}
_ROWS_AT_ONCE = 16_384  # More rows spread each column's fixed cost; fewer keep the scratch space small.
_SCRATCH_CELLS = 2**24


def is_matrix(X: Any) -> bool:
    """Whether `X` is a dense array of numbers, which may stay where it is."""
    return compat.is_array_api_obj(X) and (not isinstance(X, np.ndarray) or X.dtype.kind in "biuf")


def as_rows(X: Any, needed: tuple[str, ...] = ()) -> Any:
    """`X` in a form that has a shape and can be cut: a matrix, sparse rows, or a table with the `needed` columns."""
    if is_sparse(X):
        return X.tocsr()
    if nw.dependencies.is_dask_dataframe(X):
        raise OutgrowError("X is a Dask data frame. Pass a Dask array (X.to_dask_array(lengths=True)), or compute it.")
    if not compat.is_array_api_obj(X) and not hasattr(X, "shape"):
        nested = isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 1
        if (nested or hasattr(X, "__array__")) and is_matrix(matrix := np.asarray(X)):
            X = matrix
    if not is_matrix(X):
        return read_frame(X, needed)
    if isinstance(X, np.ndarray):
        X = np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else np.asarray(X)
    elif compat.is_dask_array(X) and np.isnan(X.shape).any():
        X = X.compute_chunk_sizes()
    if X.ndim != 2:
        raise OutgrowError(f"X has shape {tuple(X.shape)}. Reshape your data to one row each: (rows, features).")
    limits.COLUMNS.check(X.shape[1], "X")
    return X


@dataclass(frozen=True, eq=False)
class Featurizer:
    """Turns rows into features, each row on its own. The features are not scaled to one another.

    schema   how a table's columns are read; None for a matrix
    parts    the fitted columns in the order of their features; one `SparseFeatures`; or none for a dense matrix
    columns  how many the user gave
    """

    schema: Schema | None
    parts: tuple[Any, ...]
    columns: int

    @classmethod
    def fit(
        cls,
        schema: Schema | None,
        values: Any,
        encoder: str | None,
        notes: list[str],
        effort: str = "default",
        classes: Sequence[object] = (),
    ) -> Featurizer:
        """Learn offsets, categories and vocabulary from a sample: a matrix, or the columns that `schema` has read.

        The names of the `classes`, if the labels are not numbers, go into the question that a tuned model is asked.
        """
        if schema is None:
            return cls(None, (SparseFeatures.fit(values, notes),) if is_sparse(values) else (), int(values.shape[1]))
        kinds = {field.name: field.kind for field in schema.fields}
        encoders = _assign(encoder, set(kinds.values()), notes)
        texts = {name: values[name] for name, kind in kinds.items() if kind == "text"}
        categories = {name: values[name] for name, kind in kinds.items() if kind == "category"}
        parts = [_KINDS[k].fit(name, values[name], encoders.get(k), notes) for name, k in kinds.items() if k != "text"]
        read = fit_texts(texts, categories, encoders.get("text"), effort, classes, notes) if texts else ()
        return cls(schema, (*parts, *read), len(schema.names))

    def tune(
        self,
        X: Table,
        typed: dict[str, Any],
        targets: np.ndarray,
        weights: np.ndarray,
        find_groups: Callable[[np.ndarray, list[tuple[str, int, int]]], np.ndarray],
        seed: int,
        device: str | None,
    ) -> tuple[Featurizer, np.ndarray]:
        """Fine-tune on the teacher's `targets` (n, outputs). Also gives these rows' features (n, width).

        No row's features have learnt from its own group, which `find_groups` gives from the other features and spans.
        """
        assert self.tunable
        index = self.parts.index(self.tunable)
        before, after = self.parts[:index], self.parts[index + 1 :]
        others = replace(self, parts=(*before, *after))
        features = others.transform(X, device, typed)
        tuned, held_out = self.tunable.tune(typed, targets, weights, find_groups(features, others.spans), seed, device)
        start = sum(sum(part.widths.values()) for part in before)
        features = np.hstack([features[:, :start], held_out, features[:, start:]])
        return replace(self, parts=(*before, tuned, *after)), features

    @property
    def tunable(self) -> TunedFeatures | None:
        """The part that learns from the teacher, if there is one. `tune` must then come before `transform`."""
        return next((part for part in self.parts if isinstance(part, TunedFeatures)), None)

    @property
    def used(self) -> dict[str, str]:
        """The kind of each column that gives features."""
        return {column.name: column.kind for column in (self.schema.fields if self.schema else self.parts)}

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that gives none."""
        return self.schema.left_out if self.schema else {}

    @property
    def encodes(self) -> bool:
        """Whether rows go through a neural encoder, which keeps every core busy by itself."""
        return not _ENCODED.isdisjoint(self.used.values())

    @cached_property
    def spans(self) -> list[tuple[str, int, int]]:
        """The sort, start and stop of each run of features.

        The sorts are number, trend, indicator, embedding, an encoder's inner layers and its last, and ngram.
        The n-grams of all text columns make one run, the last.
        """
        spans: list[tuple[str, int, int]] = []
        for sort, width in (item for part in self.parts for item in part.widths.items() if item[1]):
            start = stop = spans[-1][2] if spans else 0
            if sort == "ngram" and spans[-1][0] == "ngram":
                start = spans.pop()[1]
            spans.append((sort, start, stop + width))
        return spans or [("number", 0, self.columns)]

    def conform(self, X: Any) -> Any:
        """New rows in the form that the fit had: a table, or a matrix of its width."""
        if self.schema is not None:
            X = as_rows(X, tuple(self.used))
            return X if isinstance(X, Table) else read_frame(to_host(X))
        if isinstance(rows := as_rows(X), Table):
            try:
                rows = as_rows(np.asarray(X, dtype=float))
            except (TypeError, ValueError) as error:
                raise OutgrowError(f"The model was fitted on a matrix of numbers, and X is not one: {error}") from None
        if rows.shape[1] != self.columns:
            raise OutgrowError(
                f"X has {rows.shape[1]} features, but outgrow is expecting {self.columns} features as input."
            )
        return rows

    def chunks(self, X: Any, backend: Backend, device: str | None) -> Parts:
        """The features of conforming rows, a chunk at a time, so that these and their kernel blocks stay small."""
        parts = Parts.of(X, max(1024, self.spans[-1][2]), backend).then(partial(self.transform, device=device))
        return parts.in_turn() if self.parts else parts  # Arrow and the encoders use every core already

    def transform(self, X: Any, device: str | None = None, typed: Any = None) -> Array:
        """Features (n, width) of conforming rows, which may be `typed` already. Those of a table are finite float32."""
        if self.schema is None:
            return self.parts[0].transform(X) if self.parts else to_host(X) if is_sparse(X) else X
        values, out = typed or self.schema.read(X), np.zeros((len(X), self.spans[-1][2]), np.float32)
        edges = np.cumsum([0, *(sum(part.widths.values()) for part in self.parts)]).tolist()
        narrow = sum(part.kind in NARROW for part in self.parts)
        self._encode_narrow(values, edges[: narrow + 1], out)
        blocks: dict[str, np.ndarray] = {}
        for part, start, stop in zip(self.parts[narrow:], edges[narrow:], edges[narrow + 1 :], strict=False):
            if isinstance(part, RelationFeatures):
                texts, vectors = ([of[name] for name in part.names] for of in (values, blocks))
                part.encode(texts, vectors, out[:, start:stop])
                continue
            if isinstance(part, TunedFeatures):
                part.encode(values, out[:, start:stop], device)
                continue
            blocks.setdefault(part.name, out[:, start:stop])
            try:
                part.encode(values[part.name], out[:, start:stop], device)
            except UnreadablePictureError as error:
                problem = f"cannot be read as an image ({error}). Correct it, or leave it blank."
                raise X.mistake(self.schema.locate(X)[part.name], error.position, problem) from None
        if (ngrams := sum(part.kind == "ngram" for part in self.parts)) > 1:
            out[:, self.spans[-1][1] :] /= ngrams**0.5
        return out

    def _encode_narrow(self, values: dict[str, Any], edges: list[int], out: np.ndarray) -> None:
        """Fill column-major scratch space and copy it over: writing single columns of `out` misses the cache."""
        step = max(1, min(_ROWS_AT_ONCE, _SCRATCH_CELLS // max(edges[-1], 1)))
        for row in range(0, len(out) if edges[-1] else 0, step):
            rows = slice(row, row + step)
            # The odd length keeps the columns from falling on the same cache lines.
            scratch = np.zeros((edges[-1], len(out[rows]) + 17), np.float32).T[:-17]
            for part, start, stop in zip(self.parts, edges, edges[1:], strict=False):
                part.encode(values[part.name][rows], scratch[:, start:stop], None)
            out[rows, : edges[-1]] = scratch


def _assign(encoder: str | None, kinds: set[str], notes: list[str]) -> dict[str, str]:
    """Whether the user's encoder is meant for the text or for the images."""
    if encoder is None:
        return {}
    if not encoder.strip():
        raise OutgrowError("The encoder's name is empty. Give a hub name or a folder, or leave the option out.")
    wanting = kinds & _ENCODED
    if not wanting:
        notes.append(f"The encoder {encoder} is not used: no column holds text or images.")
    if len(wanting) > 1:
        sees = locate(SHORT_NAMES.get(encoder, encoder)).first(("preprocessor_config.json",))
        wanting = {"image" if sees else "text"}
    return dict.fromkeys(wanting, encoder)
