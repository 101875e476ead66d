"""One or several teachers as matrices of targets (rows, outputs): their consensus, and what each adds to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from outgrow.student.task import Task, Teachers

STEADY = 0.95
"""A teacher that answers this share of the rows says nothing by abstaining, whereas a rule's silence is an answer."""


@dataclass(frozen=True)
class Panel:
    """`trust` (teachers,) sums to 1, and `steady` (teachers,) marks those of several that nearly always answer."""

    task: Task
    trust: np.ndarray
    steady: np.ndarray

    @classmethod
    def fit(cls, teachers: Teachers, task: Task) -> Panel:
        """Trust each teacher by how close it stays to the consensus, which is computed again twice with that trust."""
        count = len(teachers)
        steady = np.array([count > 1 and task.scale.known(teacher).mean() >= STEADY for teacher in teachers])
        panel = cls(task, np.full(count, 1 / count), steady)
        panel = replace(panel, task=task.adapted(panel, teachers))
        for _ in range(2 if count > 2 else 0):
            consensus = panel.consensus(teachers)
            gaps = [np.sum((targets - consensus) ** 2, axis=1) for targets in panel.targets(teachers)]
            distance = np.array([np.nansum(gap) / max(1, np.sum(~np.isnan(gap))) for gap in gaps])
            trust = 1 / (distance + 0.5 * np.median(distance) + 1e-12)  # the median keeps any one from taking all
            panel = replace(panel, trust=trust / trust.sum())
        return panel

    @property
    def several(self) -> bool:
        return len(self.trust) > 1

    def targets(self, teachers: Teachers, blend: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Each teacher's, blank where it is wild. A `blend` stands in for a steady teacher's blanks."""
        for teacher, steady in zip(teachers, self.steady.tolist(), strict=True):
            targets = self.task.inliers(self.task.targets(teacher))
            yield np.where(np.isnan(targets), blend, targets) if steady and blend is not None else targets

    def consensus(self, teachers: Teachers, blend: np.ndarray | None = None) -> np.ndarray:
        """The trust-weighted mean of those that answered; NaN where none did."""
        if not self.several:
            return next(self.targets(teachers))
        total = voters = np.zeros((), np.float32)
        for trust, targets in zip(self.trust.tolist(), self.targets(teachers, blend), strict=True):
            blank = np.isnan(targets[:, :1])
            total, voters = total + trust * np.where(blank, 0, targets), voters + trust * ~blank
        return np.divide(total, voters, out=np.full_like(total, np.nan), where=voters > 0)

    def own(self, teachers: Teachers, blend: np.ndarray) -> np.ndarray:
        """consensus - blend, and 0 where nobody answered."""
        return np.nan_to_num(self.consensus(teachers, blend) - blend)

    def votes(self, teachers: Teachers, blend: np.ndarray) -> Iterator[np.ndarray]:
        """Each of several teachers' targets less the neutral one, and 0 where blank. A sole teacher has no vote."""
        if self.several:
            origin = self.consensus(teachers, blend) if self.task.neutral is None else self.task.neutral
            for targets in self.targets(teachers, blend):
                yield np.where(np.isnan(targets[:, :1]), 0, targets - origin)

    def tally(self, teachers: Teachers, blend: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The votes' sum for each row of `weights` (sums, teachers), of shape (sums, rows, outputs)."""
        total = np.zeros((len(weights), *blend.shape), blend.dtype)
        for vote, column in zip(self.votes(teachers, blend), weights.T.astype(blend.dtype), strict=True):
            total += column[:, None, None] * vote
        return total

    def answer(self, teachers: Teachers, consensus: np.ndarray, chosen: int) -> np.ndarray:
        """What a label falls back on: a sole teacher's answer; else the `chosen` one, or at -1 the consensus."""
        if not self.several:
            return self.task.targets(self.task.scale.decide(teachers[0]))
        if chosen < 0:
            return consensus
        targets = self.task.inliers(self.task.targets(self.task.scale.decide(teachers[chosen])))
        return np.where(np.isnan(targets), consensus, targets)


def rows_of(teachers: Teachers, rows: np.ndarray | slice) -> Teachers:
    return tuple(teacher[rows] for teacher in teachers)
