"""A table to a matrix: choose the columns, fit each one, and lay their features side by side."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.features.columns.base import Column, Fitting, Reading
from outgrow.features.columns.categories import CategoryColumn
from outgrow.features.columns.images import ImageColumn
from outgrow.features.columns.ngrams import MOST_TERMS, NgramColumn
from outgrow.features.columns.scalars import DateColumn, NumberColumn
from outgrow.features.columns.texts import TextColumn
from outgrow.features.columns.vectors import VectorColumn
from outgrow.features.encoders.hub import locate
from outgrow.features.encoders.sentences import SHORT_NAMES, SentenceEncoder
from outgrow.features.encoders.vision import VisionEncoder
from outgrow.features.sparse import SparseMatrix
from outgrow.features.table.frames import read_frame
from outgrow.features.table.selection import select
from outgrow.spectral.backend import is_sparse

KINDS: dict[str, type[Column]] = {
    column.kind: column for column in (NumberColumn, DateColumn, CategoryColumn, VectorColumn, TextColumn, ImageColumn)
}
"""The kinds that `columns` may name, besides "auto"."""

_SAVED: dict[str, Any] = {**KINDS, "ngram": NgramColumn, "sparse": SparseMatrix}
_ENCODERS: dict[str, Any] = {"text": SentenceEncoder, "image": VisionEncoder}
_NARROW = ("number", "date", "category")
_ROWS_AT_ONCE = 16_384  # More rows spread each column's fixed cost; fewer keep the scratch space small.
_SCRATCH_CELLS = 2**24


@dataclass(frozen=True)
class Block:
    """Features start to stop come from the column `name`; `kind` is number, trend, indicator, embedding or ngram."""

    name: str
    kind: str
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Featurizer:
    """Turns rows into finite float32 features, each row on its own. The features are not scaled to one another."""

    parts: tuple[Any, ...]
    """The fitted columns in the order of their features, or one sparse matrix."""
    names: tuple[str, ...]
    """All the columns of the training table, used or not."""
    named: bool
    left_out: dict[str, str]
    notes: tuple[str, ...]
    device: str | None = None

    @classmethod
    def fit(
        cls,
        X: Any,
        *,
        columns: Mapping[str, str] | None = None,
        encoder: Any = None,
        device: Any = None,
        gold: Any = None,
        teachers: Sequence[Any] | Mapping[str, Any] = (),
    ) -> Featurizer:
        """Type the columns and learn their offsets, values and vocabulary from a bounded sample. Embeds nothing.

        `columns` maps names to kinds; such a column is never left out on a guess. `gold` and `teachers` (columns of
        answers or matrices of probabilities, best given by name) only serve to find columns that leak them.
        """
        device = None if device is None else str(device)
        notes: list[str] = []
        if is_sparse(X):
            return cls((SparseMatrix.fit(X, notes),), (), False, {}, tuple(notes), device)
        frame = read_frame(X)
        limits.COLUMNS.check(len(frame.names), "X")
        chosen = select(frame, columns or {}, tuple(KINDS), gold, teachers)
        notes += chosen.notes
        encoders = _assign(None if encoder is None else str(encoder), set(chosen.kinds.values()), notes)
        parts = [
            KINDS[kind].fit(name, chosen.values[name], Fitting(chosen.rows, encoders.get(kind), notes))
            for name, kind in sorted(chosen.kinds.items(), key=lambda item: item[1] not in _NARROW)
        ]
        texts = [name for name, kind in chosen.kinds.items() if kind == "text"]
        for name in texts:
            ngrams = NgramColumn.fit(name, chosen.values[name], Fitting(chosen.rows), MOST_TERMS // len(texts))
            parts += [ngrams] if ngrams.terms else []
        return cls(tuple(parts), frame.names, frame.named, chosen.left_out, tuple(notes), device)

    @property
    def used(self) -> dict[str, str]:
        """The kind of each column that gives features."""
        return {part.name: part.kind for part in self.parts if part.kind != "ngram"}

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """Each column's blocks in order. The n-grams of all text columns make one block, the last."""
        blocks: list[Block] = []
        for part in self.parts:
            for kind, width in part.widths.items():
                start = blocks[-1].stop if blocks else 0
                if kind == "ngram" and blocks[-1].kind == "ngram":
                    blocks[-1] = Block(f"{blocks[-1].name}, {part.name}", kind, blocks[-1].start, start + width)
                elif width:
                    blocks.append(Block(part.name, kind, start, start + width))
        return tuple(blocks)

    @property
    def width(self) -> int:
        return self.blocks[-1].stop

    def transform(self, X: Any, *, first_row: int = 0) -> np.ndarray:
        """Features (rows, width). `first_row` is the number that messages give to the first row of a chunk."""
        if isinstance(self.parts[0], SparseMatrix):
            return self.parts[0].transform(X, first_row)
        frame = read_frame(X.toarray() if is_sparse(X) else X)
        used = list(self.used)
        places = frame.positions(used, self.names, by_name=self.named)
        values = {name: frame.column(place) for name, place in zip(used, places, strict=True)}
        out = np.zeros((frame.rows, self.width), np.float32)
        edges = np.cumsum([0, *(sum(part.widths.values()) for part in self.parts)]).tolist()
        narrow = sum(part.kind in _NARROW for part in self.parts)
        self._encode_narrow(values, edges[: narrow + 1], out, first_row)
        for part, start, stop in zip(self.parts[narrow:], edges[narrow:], edges[narrow + 1 :], strict=False):
            step = max(frame.rows, 1) if part.kind in _ENCODERS else _ROWS_AT_ONCE  # An encoder sorts all its rows.
            for row in range(0, frame.rows, step):
                rows = slice(row, row + step)
                _encode(part, values[part.name][rows], out[rows, start:stop], Reading(first_row + row, self.device))
        if (ngrams := sum(part.kind == "ngram" for part in self.parts)) > 1:
            out[:, self.blocks[-1].start :] /= ngrams**0.5
        return out

    def _encode_narrow(self, values: dict[str, pa.Array], edges: list[int], out: np.ndarray, first_row: int) -> None:
        """Fill column-major scratch space and copy it over: writing single columns of `out` misses the cache."""
        step = max(1, min(_ROWS_AT_ONCE, _SCRATCH_CELLS // max(edges[-1], 1)))
        for row in range(0, len(out) if edges[-1] else 0, step):
            rows = slice(row, row + step)
            # The odd length keeps the columns from falling on the same cache lines.
            scratch = np.zeros((edges[-1], len(out[rows]) + 17), np.float32).T[:-17]
            for part, start, stop in zip(self.parts, edges, edges[1:], strict=False):
                _encode(part, values[part.name][rows], scratch[:, start:stop], Reading(first_row + row))
            out[rows, : edges[-1]] = scratch

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """JSON values and named arrays: all that `from_state` needs. The device is not among them."""
        parts, arrays = [], {}
        for index, part in enumerate(self.parts):
            saved = {"kind": part.kind}
            for field, value in dataclasses.asdict(part).items():
                if isinstance(value, np.ndarray):
                    arrays[f"{index}.{field}"] = value
                else:
                    saved[field] = value
            parts.append(saved)
        meta = {"parts": parts, "names": list(self.names), "named": self.named}
        return {**meta, "left_out": dict(self.left_out), "notes": list(self.notes)}, arrays

    @classmethod
    def from_state(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray], *, device: Any = None) -> Featurizer:
        parts = []
        for index, saved in enumerate(meta["parts"]):
            kind = saved["kind"]
            fields = {
                field.name: saved[field.name] if field.name in saved else arrays[f"{index}.{field.name}"]
                for field in dataclasses.fields(_SAVED[kind])
            }
            if kind in _ENCODERS:
                fields["encoder"] = _ENCODERS[kind](**saved["encoder"])
            parts.append(_SAVED[kind](**fields))
        names, notes = tuple(meta["names"]), tuple(meta["notes"])
        return cls(tuple(parts), names, meta["named"], dict(meta["left_out"]), notes, device and str(device))


def _encode(part: Column, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
    try:
        part.encode(values, out, reading)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise OutgrowError(
            f"Column {part.name!r} holds {values.type}, which cannot be read as the kind {part.kind!r}. "
            "Give it in the form that it had when the model was fitted."
        ) from error


def _assign(encoder: str | None, kinds: set[str], notes: list[str]) -> dict[str, str]:
    """Whether the user's encoder is meant for the text or for the images."""
    if encoder is None:
        return {}
    if not encoder.strip():
        raise OutgrowError("The encoder's name is empty. Give a hub name or a folder, or leave the option out.")
    wanting = kinds & _ENCODERS.keys()
    if not wanting:
        notes.append(f"The encoder {encoder} is not used: no column holds text or images.")
    if len(wanting) > 1:
        sees = locate(SHORT_NAMES.get(encoder, encoder)).first(("preprocessor_config.json",))
        wanting = {"image" if sees else "text"}
    return dict.fromkeys(wanting, encoder)
