"""The part of a fit that has seen no gold, and so serves every later round of labelling.

It lives on a bounded sample of the rows. Any other rows add their moments to the modes, and are labelled as new rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.spectral.backend import Array, Backend, namespace
from outgrow.spectral.basis import Basis
from outgrow.student.copies import find_copies, find_equal, merge
from outgrow.student.panel import Panel
from outgrow.student.space import Space
from outgrow.student.subspace import Subspace
from outgrow.student.task import Task, Teachers
from outgrow.student.weak import Spectra, WeakStage, decompose_all, sum_all

HUGE_GROUP = 0.22
"""A fit without a group of more than this share would not resemble the real one, so the weak stage leaves out only
a row's copies there. The verdict still holds the group out whole."""
COPIED = 0.1
"""If more than this share of the sample has copies or group-mates, other rows would hold more of them, and could not
be left out with them. The modes then come from the sample alone."""

SumRest = Callable[[Callable[[Array, Teachers, np.ndarray], Any]], Any]
"""Sums a function of features, teachers and weights over chunks of the rows outside the sample."""


@dataclass(frozen=True, eq=False)
class Work:
    """Every array is over the n sampled rows.

    rows        their numbers among the `total` rows of the data
    drawn       which of them are a uniform sample; the others are there for their gold
    z           their features (n, width) in the `space`
    copies      a code that near-copies share
    groups      a code that joins those to the user's groups
    categories  the cells of some category columns, to slice the teacher's errors by
    """

    seed: int
    total: int
    rows: np.ndarray
    drawn: np.ndarray
    panel: Panel
    teachers: Teachers
    space: Space
    z: np.ndarray
    weights: np.ndarray
    copies: np.ndarray
    groups: np.ndarray
    categories: dict[str, np.ndarray]
    spectra: Spectra

    @cached_property
    def consensus(self) -> np.ndarray:
        return self.panel.consensus(self.teachers)

    def weak(self, backend: Backend) -> WeakStage:
        """The weak stage, which is built once and is quicker to build again than to store."""
        if "_weak" not in vars(self):
            huge = np.bincount(self.groups, self.weights)[self.groups] > HUGE_GROUP * self.weights.sum()
            apart = np.where(huge, len(huge) + self.copies, self.groups)
            vars(self)["_weak"] = WeakStage.fit(self.spectra, self.z, self.consensus, self.weights, apart, backend)
        return vars(self)["_weak"]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_weak"}


def fit_work(
    task: Task,
    features: np.ndarray,
    spans: Sequence[tuple[str, int, int]],
    teachers: Teachers,
    weights: np.ndarray,
    groups: np.ndarray | None,
    *,
    rest: SumRest | None,
    seed: int,
    backend: Backend,
    **kept: Any,
) -> Work:
    """Decompose the kernels on a sample's `features` (n, width), whose runs are `spans`. `kept` is stored as given."""
    if not any(weights @ task.scale.known(teacher) for teacher in teachers):
        raise OutgrowError("The teacher has answered none of the rows in the sample. Fit on those that it answered.")
    rng, panel, space = np.random.default_rng([seed, 1]), Panel.fit(teachers, task), Space.fit(features, spans)
    z = space(features)
    copies, groups = find_groups(z[:, : space.main], spans, groups, rng)
    if _is_embedded(spans):
        space = replace(space, subspace=Subspace.fit(z[:, : space.main], groups, rng))
    more = None
    if rest is not None and np.mean(np.bincount(groups)[groups] > 1) <= COPIED:
        more = lambda bases: rest(partial(_sum_chunk, space, panel, backend, bases))  # noqa: E731
    last, targets = [slice(start, stop) for sort, start, stop in spans if sort == "last"], panel.consensus(teachers)
    spectra = decompose_all(
        z, space.main, targets, weights, (copies, groups), rng=rng, backend=backend, more=more, last_layers=last
    )
    learnt = {"panel": panel, "space": space, "z": z, "copies": copies, "groups": groups, "spectra": spectra}
    return Work(seed=seed, teachers=teachers, weights=weights, **learnt, **kept)  # type: ignore[arg-type]


def find_groups(
    z: np.ndarray, spans: Sequence[tuple[str, int, int]], groups: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Codes (n,) for near-copies, and for those joined to the user's `groups`.

    Rows with the same texts or images, or else the same numbers, that differ in their categories are a group too.
    So does one item from worker to worker.
    """
    joined = copies = find_copies(z, rng, embedded=_is_embedded(spans))
    sorts = ("embedding", "inner", "last") if _is_embedded(spans) else ("number", "trend")
    content = [z[:, start:stop] for sort, start, stop in spans if sort in sorts]
    if content and any(sort == "indicator" for sort, _, _ in spans):
        joined = merge(find_equal(np.hstack(content), rng, embedded=_is_embedded(spans)), copies)
    return copies, joined if groups is None else merge(joined, groups)


def _is_embedded(spans: Sequence[tuple[str, int, int]]) -> bool:
    return any(sort in ("embedding", "last") for sort, _, _ in spans)


def _sum_chunk(
    space: Space,
    panel: Panel,
    backend: Backend,
    bases: Sequence[tuple[slice, Basis]],
    x: Array,
    teachers: Teachers,
    weights: np.ndarray,
) -> np.ndarray:
    targets = panel.consensus(teachers)
    used = np.flatnonzero(weights * ~np.isnan(targets[:, 0]))
    used = used if len(used) else np.zeros(1, int)  # one row that counts for nothing gives sums of the right shape
    x = backend.take(x)
    xp = namespace(x)
    return sum_all(bases, space(xp.take(x, xp.asarray(used, device=x.device), axis=0)), targets[used], weights[used])
