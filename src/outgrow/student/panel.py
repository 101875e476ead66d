"""One or several teachers as matrices: their consensus, and what each adds to it.

A teacher is an array as the codecs give it: class codes with -1, or probabilities or numbers with NaN, for abstentions.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

Teachers = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Panel:
    """`classes` is their count, or None for numbers, which become (value - centre) / unit. `trust` sums to 1."""

    classes: int | None
    trust: np.ndarray
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def fit(cls, teachers: Teachers, classes: int | None) -> Panel:
        """Trust each teacher by how close it stays to the consensus, which is found again twice with that trust."""
        panel = cls(classes, np.full(len(teachers), 1 / len(teachers)))
        if classes is None:
            values = panel.consensus(teachers)
            values = values[~np.isnan(values)]
            if len(values):
                unit = float(values.std())
                panel = replace(panel, centre=float(np.median(values)), unit=unit if unit > 0 else 1.0)
        for _ in range(2 if len(teachers) > 2 else 0):
            consensus = panel.consensus(teachers)
            gaps = [np.sum((panel.matrix(teacher) - consensus) ** 2, axis=1) for teacher in teachers]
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

    def consensus(self, teachers: Teachers) -> np.ndarray:
        """The trust-weighted mean of those that answered, of shape (rows, outputs); NaN where none did."""
        if not self.several:
            return self.matrix(teachers[0])
        total = voters = np.zeros((), np.float32)
        for trust, teacher in zip(self.trust.tolist(), teachers, strict=True):
            matrix = self.matrix(teacher)
            total, voters = total + trust * np.nan_to_num(matrix), voters + trust * ~np.isnan(matrix[:, :1])
        return np.divide(total, voters, out=np.full_like(total, np.nan), where=voters > 0)

    def vote(self, teacher: np.ndarray, consensus: np.ndarray) -> np.ndarray:
        """What one of several teachers says, and 0 where it abstained.

        A class counts from the uniform answer, so that a rule's firing says something even when all others agree.
        A number counts from the consensus, which holds what all the teachers share.
        """
        return np.nan_to_num(self.matrix(teacher) - (consensus if self.classes is None else 1 / self.classes))

    def tally(self, teachers: Teachers, consensus: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The sum of the votes, each times its weight."""
        total = np.zeros_like(consensus)
        for teacher, weight in zip(teachers, weights.tolist(), strict=True):
            total += weight * self.vote(teacher, consensus)
        return total

    def answer(self, teachers: Teachers, consensus: np.ndarray, chosen: int) -> np.ndarray:
        """The chosen teacher's matrix, with the consensus where it abstained. -1 chooses the consensus itself."""
        if chosen < 0:
            return consensus
        matrix = self.matrix(teachers[chosen])
        return np.where(np.isnan(matrix), consensus, matrix)


def rows_of(teachers: Teachers, rows: np.ndarray | slice) -> Teachers:
    return tuple(teacher[rows] for teacher in teachers)
