"""One or several teachers as matrices: their consensus, and what each adds to it.

A teacher is an array as the codecs give it: class codes with -1, or probabilities or numbers with NaN, for abstentions.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from outgrow.student.truth import known

Teachers = tuple[np.ndarray, ...]

STEADY = 0.95
"""A teacher that answers this share of the rows says nothing by abstaining, whereas a rule's silence is an answer."""
WILD, FEW = 5.0, 3
"""A number is wild if it is WILD times as far from the median as all but FEW, or all but one in a thousand, of the
others. Lower would hide a real long tail from the student; higher lets one typo rule the fit."""


@dataclass(frozen=True)
class Panel:
    """`classes` is their count, or None for numbers, which become (value - centre) / unit and are wild past `reach`.

    `trust` sums to 1 over the teachers, and `steady` marks those of several that nearly always answer.
    """

    classes: int | None
    trust: np.ndarray
    steady: np.ndarray
    centre: float = 0.0
    unit: float = 1.0
    reach: float = 1e300

    @classmethod
    def fit(cls, teachers: Teachers, classes: int | None) -> Panel:
        """Trust each teacher by how close it stays to the consensus, which is found again twice with that trust."""
        count = len(teachers)
        steady = np.array([count > 1 and known(teacher).mean() >= STEADY for teacher in teachers])
        panel = cls(classes, np.full(count, 1 / count), steady)
        if classes is None:
            centre = float(np.nanmedian(panel.consensus(teachers)))
            reach = max(_reach(teacher[known(teacher)] - centre) for teacher in teachers)
            unit = float(np.nanstd(replace(panel, centre=centre, reach=reach).consensus(teachers))) or 1.0
            panel = replace(panel, centre=centre, unit=unit, reach=min(reach / unit, panel.reach))
        for _ in range(2 if count > 2 else 0):
            consensus = panel.consensus(teachers)
            gaps = [np.sum((matrix - consensus) ** 2, axis=1) for matrix in panel.heard(teachers)]
            distance = np.array([np.nansum(gap) / max(1, np.sum(~np.isnan(gap))) for gap in gaps])
            trust = 1 / (distance + 0.5 * np.median(distance) + 1e-12)  # the median keeps any one from taking all
            panel = replace(panel, trust=trust / trust.sum())
        return panel

    @property
    def outputs(self) -> int:
        return self.classes or 1

    @property
    def several(self) -> bool:
        return len(self.trust) > 1

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """A teacher or gold as a matrix (rows, outputs), with a row of NaN for each blank."""
        if self.classes is None:
            return ((values - self.centre) / self.unit)[:, None]
        if values.ndim == 2:
            return values
        matrix = np.zeros((len(values), self.classes), np.float32)
        matrix[np.arange(len(values)), values] = 1
        matrix[values < 0] = np.nan
        return matrix

    def numbers(self, matrix: np.ndarray, teachers: Teachers | None = None) -> np.ndarray:
        """Numbers back in the user's units. One that is still a teacher's answer comes back to the last digit."""
        numbers = matrix[..., 0] * self.unit + self.centre
        for teacher in teachers or ():
            numbers = np.where(matrix[..., 0] == self.matrix(teacher)[:, 0], teacher, numbers)
        return numbers

    def heard(self, teachers: Teachers, blend: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Each teacher's matrix, blank where it is wild. A `blend` stands in for a steady teacher's blanks."""
        for teacher, steady in zip(teachers, self.steady.tolist(), strict=True):
            matrix = self.matrix(teacher)
            if self.classes is None:
                matrix[np.abs(matrix) > self.reach] = np.nan
            yield np.where(np.isnan(matrix), blend, matrix) if steady and blend is not None else matrix

    def consensus(self, teachers: Teachers, blend: np.ndarray | None = None) -> np.ndarray:
        """The trust-weighted mean of those that were heard, of shape (rows, outputs); NaN where none was."""
        if not self.several:
            return next(self.heard(teachers))
        total = voters = np.zeros((), np.float32)
        for trust, matrix in zip(self.trust.tolist(), self.heard(teachers, blend), strict=True):
            blank = np.isnan(matrix[:, :1])
            total, voters = total + trust * np.where(blank, 0, matrix), voters + trust * ~blank
        return np.divide(total, voters, out=np.full_like(total, np.nan), where=voters > 0)

    def own(self, teachers: Teachers, blend: np.ndarray) -> np.ndarray:
        """consensus - blend, and 0 where nobody was heard."""
        return np.nan_to_num(self.consensus(teachers, blend) - blend)

    def votes(self, teachers: Teachers, blend: np.ndarray) -> Iterator[np.ndarray]:
        """What each of several teachers says, and 0 where it was not heard. A sole teacher has no vote.

        A class counts from the uniform answer, so that a rule's firing says something even when all others agree.
        A number counts from the consensus, which holds what all the teachers share.
        """
        if self.several:
            origin = self.consensus(teachers, blend) if self.classes is None else 1 / self.classes
            for matrix in self.heard(teachers, blend):
                yield np.where(np.isnan(matrix[:, :1]), 0, matrix - origin)

    def tally(self, teachers: Teachers, blend: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The votes' sum for each row of `weights` (sums, teachers), of shape (sums, rows, outputs)."""
        total = np.zeros((len(weights), *blend.shape), blend.dtype)
        for vote, column in zip(self.votes(teachers, blend), weights.T.astype(blend.dtype), strict=True):
            total += column[:, None, None] * vote
        return total

    def answer(self, teachers: Teachers, consensus: np.ndarray, chosen: int) -> np.ndarray:
        """What a label falls back on: a sole teacher as it is; else the `chosen` one where heard, or the consensus."""
        if not self.several:
            return self.matrix(teachers[0]) if self.classes is None else consensus
        if chosen < 0:
            return consensus
        matrix = self.matrix(teachers[chosen])
        return np.where(np.abs(matrix) <= np.float64(self.reach), matrix, consensus)


def rows_of(teachers: Teachers, rows: np.ndarray | slice) -> Teachers:
    return tuple(teacher[rows] for teacher in teachers)


def _reach(deviations: np.ndarray) -> float:
    """How far from the centre a teacher's number may lie. One repeated far value, such as -999, counts as one row."""
    sizes = np.sort(np.abs(deviations))
    distinct = np.unique(sizes)
    if len(distinct) < 3 * FEW or len(sizes) < 10 * FEW:
        return 1e300
    if np.mean(sizes == distinct[-1]) < 0.1:
        sizes = sizes[: np.searchsorted(sizes, distinct[-1]) + 1]
    return WILD * float(sizes[-1 - max(FEW, len(sizes) // 1000)]) or 1e300
