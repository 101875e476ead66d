"""What the evidence is drawn from: the rows, their teachers, the gold, and a fitted model's outputs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Sample:
    """n rows in the user's order, g of which have gold that was meant to be drawn at random.

    classes        the number of classes C, or None for numbers
    teachers       one array each: codes (n,) with -1, probabilities (n, C) or numbers (n,) with NaN, where it abstained
    names          the teachers' names
    gold_rows      positions (g,)
    truth          codes or numbers (g,) at those positions
    groups         codes (n,); rows of one group are not independent
    coordinates    the leading modes (n, k)
    sample_weight  (n,); every figure is then a weighted mean
    weak           the weak stage's prediction of each row without its own answer, (n, C) or (n,); it has seen no gold
    """

    classes: int | None
    teachers: tuple[np.ndarray, ...]
    names: tuple[str, ...]
    gold_rows: np.ndarray
    truth: np.ndarray
    groups: np.ndarray | None = None
    coordinates: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    weak: np.ndarray | None = None

    @property
    def rows(self) -> int:
        return len(self.teachers[0])

    @cached_property
    def answers(self) -> tuple[np.ndarray, ...]:
        """Each teacher's codes or numbers, with -1 or NaN where it abstained."""
        return tuple(
            np.where(np.isnan(teacher[:, 0]), -1, teacher.argmax(1)) if teacher.ndim == 2 else teacher
            for teacher in self.teachers
        )

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's weight, with mean 1."""
        if self.sample_weight is None:
            return np.ones(self.rows)
        return self.sample_weight / np.mean(self.sample_weight, dtype=float)

    @cached_property
    def units(self) -> np.ndarray:
        """For each gold row, a code from 0 that it shares with the gold rows of its group."""
        if self.groups is None:
            return np.arange(len(self.gold_rows))
        return np.unique(self.groups[self.gold_rows], return_inverse=True)[1]

    def gold_weights(self, correction: np.ndarray | None) -> np.ndarray:
        """Each gold row's weight, times any `correction` for the way in which gold was drawn."""
        return self.weights[self.gold_rows] * (1.0 if correction is None else correction)

    def answered(self, answers: np.ndarray) -> np.ndarray:
        return ~np.isnan(answers) if self.classes is None else answers >= 0


@dataclass(frozen=True, eq=False)
class Output:
    """A fitted model's predictions: numbers, class codes, or class probabilities along a last axis.

    everywhere  (n, ...) as a new row would get them
    held_out    (repeats, g, ...) at the gold rows, each from the same recipe run without that row's fold
    """

    everywhere: np.ndarray
    held_out: np.ndarray

    def decided(self) -> Output:
        """The same with the likeliest class in place of probabilities."""
        if self.everywhere.ndim == 1:
            return self
        return Output(self.everywhere.argmax(1), decide(self.held_out))


def decide(held_out: np.ndarray) -> np.ndarray:
    """Codes or numbers (repeats, g) from cross-fitted predictions."""
    return held_out.argmax(2) if held_out.ndim == 3 else held_out
