"""The part of a fit that has seen no gold, and so serves every later round of labelling.

It lives on a bounded sample of the rows. Any other rows add their moments to the modes, and are labelled as new rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.spectral.backend import Array, Backend, namespace
from outgrow.spectral.basis import Basis
from outgrow.spectral.chunks import Parts
from outgrow.student.copies import find_copies, merge
from outgrow.student.panel import Panel, Teachers, rows_of
from outgrow.student.space import Space
from outgrow.student.truth import known
from outgrow.student.weak import Spectra, WeakStage, decompose_all, sum_all

SAMPLE_ROWS = 16_384
"""Rows on which levels are chosen and the student is retrained. More gain little, and cost time and memory."""
HUGE_GROUP = 0.22
"""A fit without a group of more than this share would not resemble the real one, so the weak stage leaves out only
a row's copies there. The verdict still holds the group out whole."""
COPIED = 0.1
"""If more than this share of the sample has copies or group-mates, other rows would hold more of them, and could not
be left out with them. The modes then come from the sample alone."""


@dataclass(frozen=True)
class Rest:
    """The rows outside the sample. read(part, *its rows of `aligned`) gives their features, teachers and weights."""

    parts: Parts
    read: Callable[..., tuple[Array, Teachers, np.ndarray]]
    aligned: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Work:
    """`teachers` cover all the rows. Everything else is at `rows`, of which those marked `drawn` are a uniform sample.

    `z` is those rows in the `space`. `copies` codes their near-copies, and `groups` joins those to the user's.
    """

    seed: int
    panel: Panel
    teachers: Teachers
    rows: np.ndarray
    drawn: np.ndarray
    space: Space
    z: np.ndarray
    weights: np.ndarray
    copies: np.ndarray
    groups: np.ndarray
    categories: dict[str, np.ndarray]
    spectra: Spectra

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        blocks: Sequence[tuple[str, int, int]],
        teachers: Teachers,
        *,
        classes: int | None,
        rows: np.ndarray,
        drawn: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray | None,
        categories: dict[str, np.ndarray],
        rest: Rest | None,
        seed: int,
        backend: Backend,
    ) -> Work:
        rng = np.random.default_rng([seed, 1])
        if not any(weights @ known(teacher[rows]) for teacher in teachers):
            raise OutgrowError(
                "The teacher has answered none of the rows in the sample. Fit on those that it answered."
            )
        panel = Panel.fit(rows_of(teachers, rows), classes)
        space = Space.fit(features, blocks)
        z = space(features)
        copies = find_copies(z[:, : space.main], rng, embedded=any(kind == "embedding" for kind, _, _ in blocks))
        groups = copies if groups is None else merge(copies, groups)
        more = None
        if rest is not None and np.mean(np.bincount(groups)[groups] > 1) <= COPIED:
            more = partial(_sum_rest, rest, space, panel, backend)
        targets = panel.consensus(rows_of(teachers, rows))
        spectra = decompose_all(z, space.main, targets, weights, rng=rng, backend=backend, more=more)
        return cls(seed, panel, teachers, rows, drawn, space, z, weights, copies, groups, categories, spectra)

    @property
    def total(self) -> int:
        return len(self.teachers[0])

    @cached_property
    def sampled(self) -> Teachers:
        """The teachers at the sample's rows."""
        return self.teachers if len(self.rows) == self.total else rows_of(self.teachers, self.rows)

    @cached_property
    def consensus(self) -> np.ndarray:
        return self.panel.consensus(self.sampled)

    def is_of(self, teachers: Teachers) -> bool:
        """Whether these are the very answers that the work was made from."""
        return all(np.array_equal(*pair, equal_nan=True) for pair in zip(teachers, self.teachers, strict=True))

    def weak(self, backend: Backend) -> WeakStage:
        """The weak stage, which is built once and is quicker to build again than to store."""
        if "_weak" not in vars(self):
            huge = np.bincount(self.groups, self.weights)[self.groups] > HUGE_GROUP * self.weights.sum()
            apart = np.where(huge, len(huge) + self.copies, self.groups)
            vars(self)["_weak"] = WeakStage.fit(self.spectra, self.z, self.consensus, self.weights, apart, backend)
        return vars(self)["_weak"]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_weak"}


def draw_sample(total: int, needed: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted rows: a uniform sample that does not depend on the gold, and the `needed` ones; and which were drawn."""
    drawn = np.random.default_rng([seed, 0]).choice(total, min(total, SAMPLE_ROWS), replace=False)
    rows = np.union1d(drawn, needed)
    return rows, np.isin(rows, drawn)


def _sum_rest(rest: Rest, space: Space, panel: Panel, backend: Backend, bases: Sequence[tuple[slice, Basis]]) -> Any:
    return rest.parts.sum(partial(_sum_part, rest.read, space, panel, backend, bases), *rest.aligned)


def _sum_part(
    read: Callable[..., tuple[Array, Teachers, np.ndarray]],
    space: Space,
    panel: Panel,
    backend: Backend,
    bases: Sequence[tuple[slice, Basis]],
    *part: Any,
) -> np.ndarray:
    x, teachers, weights = read(*part)
    targets = panel.consensus(teachers)
    used = np.flatnonzero(weights * ~np.isnan(targets[:, 0]))
    used = used if len(used) else np.zeros(1, int)  # one row that counts for nothing gives sums of the right shape
    x = backend.take(x)
    xp = namespace(x)
    return sum_all(bases, space(xp.take(x, xp.asarray(used, device=x.device), axis=0)), targets[used], weights[used])
