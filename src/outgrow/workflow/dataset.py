"""Rows with their answers, as the pipeline takes them from Python's arguments or from a file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import array_api_compat as compat
import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.frames import to_arrow
from outgrow.io.source import Hints
from outgrow.schema import cells
from outgrow.schema.answers.alignment import align
from outgrow.schema.answers.column import Cells, read_cells
from outgrow.schema.answers.teachers import split
from outgrow.spectral.backend import is_sparse, to_host
from outgrow.spectral.chunks import Parts, take_rows
from outgrow.student.arguments import check_weights
from outgrow.student.task import Teachers

SAMPLE_ROWS = 16_384
"""Rows on which the schema is learnt, levels are chosen and the gold stage runs. More gain little, and cost time."""
FEWEST_ANSWERS = 150
"""Answered rows that a sample is topped up to. More choose levels better, and make it less like a random sample."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The n rows that are in memory: all `total` of the data, one block of a file, or the sample of a large file.

    X         a table, a matrix or sparse rows; None in work that was loaded without its rows
    rows      the sorted numbers (n,) of these rows, if they are not all
    answers   the teachers' as given, by name
    codec     once it has `read` the answers, the `teachers` hold them as codes or numbers
    stream    for the sample of a file: all of its blocks, given the features that are needed
    unsought  tallies of the gold columns' values that were taken for blanks, so that their rows are not held
    digest    a hash of all the rows, which tells a later fit whether those that are not held have changed
    """

    X: Any
    total: int
    rows: np.ndarray | None = None
    answers: Any = None
    gold: Cells | None = None
    picked_gold: Cells | None = None
    groups: pa.Array | pa.ChunkedArray | None = None
    weights: np.ndarray | None = None
    hints: Hints = field(default_factory=Hints)
    codec: Any = None
    teachers: Teachers = ()
    stream: Callable[[Sequence[str]], Parts] | None = None
    unsought: tuple[Cells, ...] = ()
    digest: int = 0

    @classmethod
    def of(cls, lead: Any, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Dataset:
        """From an estimator's arguments, in the row order of `lead`. `X` is as `as_rows` gives it."""
        if not (total := int(X.shape[0])):
            raise OutgrowError("X has no rows.")
        if isinstance(groups, str):
            raise OutgrowError(f"groups is a column of values, not a name: pass groups=X[{groups!r}].")
        if (groups := align(lead, groups, "groups")) is not None:
            groups = to_arrow(to_host(groups).ravel() if compat.is_array_api_obj(groups) else groups)
            if len(groups) != total:
                raise OutgrowError(
                    f"groups has {len(groups):,} values and X has {total:,} rows. Give one for each row."
                )
        weights = check_weights(align(lead, sample_weight, "sample_weight"), total)
        answers = None if y is None else split(align(lead, y, "y"))
        return cls(
            X, total, None, answers, groups=groups, weights=None if weights is None else weights / weights.mean()
        )

    def __len__(self) -> int:
        return self.total if self.rows is None else len(self.rows)

    def with_gold(self, lead: Any, gold: Any, picked_gold: Any = None) -> Dataset:
        """With an estimator's two columns of true labels in place of any that it has."""
        columns: dict[str, Any] = {"gold": gold, "picked_gold": picked_gold}
        for name, column in columns.items():
            columns[name] = None if column is None else read_cells(align(lead, column, name), name)
            if column is not None and len(columns[name]) != len(self):
                raise OutgrowError(
                    f"Inconsistent numbers of samples: {name} has {len(columns[name]):,} rows and X has {len(self):,}. "
                    "Give one value for every row, blank (None or NaN) where no label is known."
                )
        return replace(self, **columns)

    def read(self, codec: Any) -> Dataset:
        """With the `teachers` as this codec reads them."""
        if codec is self.codec or self.answers is None:
            return self
        teachers = codec.teachers(self.answers)
        if len(teachers[0]) != len(self):
            raise OutgrowError(
                f"X has {len(self):,} rows and the teacher {len(teachers[0]):,}: their numbers must match."
            )
        return replace(self, codec=codec, teachers=teachers)

    def blocks(self, features: Sequence[str]) -> Parts:
        """All of the data as read datasets. Rows that are all in memory are their own single block."""
        if self.stream is None:
            return Parts([lambda: self], [0, self.total])
        return self.stream(features).then(partial(Dataset.read, codec=self.codec))

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.arange(self.total) if self.rows is None else self.rows

    @property
    def is_partly_counted(self) -> bool:
        """Whether the codec saw only a sample of the answers. Of a stream it sees all labels that were tallied."""
        tallies = (getattr(given, "tally", None) for given in self.answers.values()) if self.stream else ()
        return any(not (self.codec.labels and tally and tally.weights.sum() == self.total) for tally in tallies)

    def locate(self, rows: np.ndarray) -> np.ndarray:
        """The positions here of these rows of the data, which must be held."""
        return rows if self.rows is None else np.searchsorted(self.rows, rows)

    def features_at(self, positions: np.ndarray) -> Any:
        """`X` at some sorted positions: a table, sparse rows, or a matrix on the host."""
        if is_sparse(self.X):
            return self.X[positions]
        if len(positions) < len(self):
            return take_rows(self.X, positions)
        return to_host(self.X) if compat.is_array_api_obj(self.X) else self.X

    def groups_at(self, positions: np.ndarray) -> np.ndarray | None:
        """A code from 0 for each row's group. Spelling is set aside, and a row with a blank is a group of its own."""
        if self.groups is None:
            return None
        keys = cells.keys(cells.plain(self.groups.take(positions)))
        codes = keys.dictionary_encode().indices.fill_null(-1).to_numpy()
        return np.unique(np.where(codes < 0, len(codes) + np.arange(len(codes)), codes), return_inverse=True)[1]


def draw_sample(total: int, seed: int) -> np.ndarray:
    """The sorted numbers of a uniform sample, which depends on neither the gold nor the way the data is stored."""
    return np.sort(np.random.default_rng([seed, 0]).choice(total, min(total, SAMPLE_ROWS), replace=False))
