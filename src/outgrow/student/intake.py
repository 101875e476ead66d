"""From the user's arguments to the work: align them, read the answers, and featurize a sample of the rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError, numbered
from outgrow.features.answers import align, indexed
from outgrow.spectral.backend import Array, Backend
from outgrow.spectral.chunks import Parts
from outgrow.student.arguments import check_groups, check_weights
from outgrow.student.panel import Teachers
from outgrow.student.reader import Reader, count_rows, is_matrix, settle
from outgrow.student.truth import Codec, Gold, count_classes, known
from outgrow.student.work import Rest, Work, draw_sample

FEWEST_ROWS = 3
FEWEST_ANSWERS = 150
"""Answered rows that a sample is topped up to. More choose levels better, and make it less like a random sample."""


@dataclass(frozen=True)
class Inputs:
    """The arguments of a fit in one row order, that of `lead`. Each may be missing from a model that was loaded.

    With a `rest`, the others describe only a sample, and it loads the remaining rows as pairs (X, y).
    """

    X: Any = None
    y: Any = None
    groups: Any = None
    sample_weight: Any = None
    lead: Any = None
    rest: Parts | None = None
    lost_index: bool = False
    """The rows had a pandas index of their own, which a model file does not hold."""

    def aligned(self, column: Any, what: str) -> Any:
        """A later column in the order of these rows."""
        loaded = self.y is None and self.lead is None
        if loaded and indexed(column) is not None and (self.lost_index or has_own_index(column)):
            raise OutgrowError(
                f"{what} has a pandas index, and this model has none to match it with. Pass the rows as X=, or "
                f"{what} as an array in their order."
            )
        return align(self.lead, column, what)

    @classmethod
    def of(cls, lead: Any, X: Any, y: Any, groups: Any, sample_weight: Any, rest: Parts | None) -> Inputs:
        groups, sample_weight = align(lead, groups, "groups"), align(lead, sample_weight, "sample_weight")
        return cls(settle(X), align(lead, y, "y"), groups, sample_weight, lead, rest)


def has_own_index(lead: Any) -> bool:
    """Whether `lead` has a pandas index other than 0, 1, 2..."""
    return lead is not None and not np.array_equal(lead.index, np.arange(len(lead)))


def read_teachers(codec: Codec, y: Any, rows: int) -> Teachers:
    teachers = codec.teachers(y)
    if len(teachers[0]) != rows:
        raise OutgrowError(f"X has {rows:,} rows and the teacher {len(teachers[0]):,}: their numbers must match.")
    return teachers


def take_in(
    inputs: Inputs,
    codec: Codec,
    gold: Gold,
    *,
    seed: int,
    columns: Mapping[str, str] | None,
    encoder: Any,
    device: str | None,
) -> tuple[Reader, Work]:
    X, total, truth = inputs.X, count_rows(inputs.X), gold.truth
    teachers, backend = read_teachers(codec, inputs.y, total), Backend.choose(inputs.X, device)
    if total < FEWEST_ROWS:
        raise OutgrowError(f"X has {total} sample(s). A fit needs at least {FEWEST_ROWS} rows, and hundreds to help.")
    weights, groups = check_weights(inputs.sample_weight, total), check_groups(inputs.groups, total)
    weights = np.ones(total) if weights is None else weights / weights.mean()
    heard = reduce(np.logical_or, map(known, teachers))
    if inputs.rest is None:
        _check_gold_column(codec, gold.random, teachers, heard)
    if is_matrix(X):
        reader = Reader(None, int(X.shape[1]))
    else:
        said = {
            name: codec.decode(one) if one.ndim == 1 else one for name, one in zip(codec.names, teachers, strict=True)
        }
        reader = Reader.fit(X, columns=columns, encoder=encoder, device=device, gold=codec.decode(truth), teachers=said)

    rows, drawn = draw_sample(total, np.flatnonzero(known(truth)), seed)
    if heard[rows].sum() < FEWEST_ANSWERS:
        more = np.random.default_rng(seed).permutation(np.flatnonzero(heard))[:FEWEST_ANSWERS]
        rows, drawn = draw_sample(total, np.r_[np.flatnonzero(known(truth)), more], seed)
    rest = None
    if inputs.rest is not None:
        rows, drawn = np.arange(total), np.ones(total, bool)
        rest = Rest(
            inputs.rest.in_turn() if reader.encodes or device else inputs.rest, partial(_read_pair, reader, codec)
        )
    elif len(rows) < total:
        outside = weights.copy()
        outside[rows] = 0
        rest = Rest(reader.parts(X, backend), partial(_read_part, reader), (range(total), teachers, outside))
    work = Work.fit(
        reader.sample(X, rows, backend),
        reader.blocks,
        teachers,
        classes=count_classes(codec),
        rows=rows,
        drawn=drawn,
        weights=weights[rows],
        groups=None if groups is None else groups[rows],
        categories=reader.categories(X, rows),
        rest=rest,
        seed=seed,
        backend=backend,
    )
    return reader, work


def _check_gold_column(codec: Codec, gold: np.ndarray, teachers: Teachers, heard: np.ndarray) -> None:
    """Refuse gold on nearly every row that shows a slip: beating the teacher on it would be a false claim."""
    if len(gold) < 200 or known(gold).mean() < 0.9:
        return
    if heard.mean() < 0.1:
        raise OutgrowError(
            f"Gold is filled in on {known(gold).mean():.0%} of the rows and the teacher on {heard.mean():.0%}. "
            "They look swapped: the teacher is the column with many answers, and gold the one with few."
        )
    values, counts = np.unique(gold[known(gold)], return_counts=True)
    common, share = values[counts.argmax()], counts.max() / len(gold)
    said = (teacher if teacher.ndim == 1 else teacher.argmax(axis=1) for teacher in teachers)
    is_zero = str(codec.decode(np.array([common]))[0]).lower() in ("0", "0.0", "false")
    if is_zero and share > 0.8 and len(values) > 1 and _far_from(common, next(said), gold) > 0.5 * share:
        raise OutgrowError(
            f"Gold is 0 on {share:.0%} of all rows, where the teacher mostly is not. If blanks were saved as 0, empty "
            "them. If these zeros are true, keep gold on a random half of the rows only."
        )


def _far_from(value: float, answers: np.ndarray, gold: np.ndarray) -> float:
    """The share of `answers` that are another class, or a number nearer to the rest of the gold than to `value`."""
    if gold.dtype.kind != "f":
        return float(np.mean((answers != value) & (answers >= 0)))
    others = np.median(np.abs(gold[known(gold) & (gold != value)]))
    return float(np.mean(np.abs(answers) > others / 2))


def _read_part(
    reader: Reader, part: Any, at: range, teachers: Teachers, weights: np.ndarray
) -> tuple[Array, Teachers, np.ndarray]:
    return reader.features(part, at.start), teachers, weights


def _read_pair(reader: Reader, codec: Codec, pair: tuple[Any, ...]) -> tuple[Array, Teachers, np.ndarray]:
    with numbered(*pair[2:]):
        teachers = codec.teachers(pair[1])
        return reader.features(pair[0]), teachers, np.ones(len(teachers[0]))
