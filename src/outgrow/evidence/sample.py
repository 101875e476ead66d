"""What the evidence is drawn from: the rows, their teachers, the gold, and a fitted model's outputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outgrow.evidence.design import Design
from outgrow.evidence.scale import Scale


@dataclass(frozen=True, eq=False)
class Sample:
    """n rows in the user's order, g of which have gold that was meant to be drawn at random.

    scale          the kind of label
    teachers       each one's answers (n,) or probabilities (n, C), blank where it abstained
    names          the teachers' names
    gold_rows      positions (g,)
    truth          answers (g,) at those positions
    groups         codes (n,); rows of one group are not independent
    coordinates    the leading modes (n, k)
    sample_weight  (n,); every figure is then a weighted mean
    weak           the weak stage's leave-one-out predictions, (n, C) or (n,); it has seen no gold
    design         how the gold rows and any skipped ones were drawn; by default uniformly, and all at once
    unlabelled     how many rows of the data could still be labelled; by default those here that have no gold
    """

    scale: Scale
    teachers: tuple[np.ndarray, ...]
    names: tuple[str, ...]
    gold_rows: np.ndarray
    truth: np.ndarray
    groups: np.ndarray | None = None
    coordinates: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    weak: np.ndarray | None = None
    design: Design | None = None
    unlabelled: int | None = None

    @property
    def rows(self) -> int:
        return len(self.teachers[0])

    @cached_property
    def answers(self) -> tuple[np.ndarray, ...]:
        """Each teacher's answers (n,), blank where it abstained."""
        return tuple(map(self.scale.decide, self.teachers))

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's weight, with mean 1."""
        if self.sample_weight is None:
            return np.ones(self.rows)
        return self.sample_weight / np.mean(self.sample_weight, dtype=float)

    @cached_property
    def units(self) -> np.ndarray:
        """Each gold row's sampling unit (g,), from 0: its group, or itself. Variances are cluster-robust over these."""
        if self.groups is None:
            return np.arange(len(self.gold_rows))
        return np.unique(self.groups[self.gold_rows], return_inverse=True)[1]

    @cached_property
    def draws(self) -> Design:
        return self.design or Design.uniform(self.gold_rows)

    @property
    def left(self) -> int:
        return self.rows - len(self.gold_rows) if self.unlabelled is None else self.unlabelled

    @cached_property
    def factors(self) -> np.ndarray:
        """The design's weights (n,), with which the rows that were drawn stand for all that could have been."""
        return self.draws.weights(self.rows, self.left + len(self.gold_rows))

    @cached_property
    def skipped(self) -> np.ndarray:
        """The positions of the rows that were drawn and have no gold."""
        return np.setdiff1d(self.draws.rows, self.gold_rows)

    def only(self, draws: np.ndarray) -> Sample:
        """With just the gold of the design's `draws` (d,) that are marked."""
        design = self.draws.only(draws)
        kept = np.isin(self.gold_rows, design.rows)
        return replace(self, gold_rows=self.gold_rows[kept], truth=self.truth[kept], design=design)

    def gold_weights(self, correction: np.ndarray | None) -> np.ndarray:
        """Each gold row's weight, times any `correction` (g,) for the way in which gold was drawn."""
        return self.weights[self.gold_rows] * (1.0 if correction is None else correction)


@dataclass(frozen=True, eq=False)
class Output:
    """A fitted model's predictions: numbers, class codes, or class probabilities along a last axis.

    everywhere  (n, ...) as a new row would get them
    held_out    (repeats, g, ...) out-of-fold predictions at the gold rows
    """

    everywhere: np.ndarray
    held_out: np.ndarray

    def decided(self, scale: Scale) -> Output:
        """The same with answers in place of probabilities."""
        return Output(scale.decide(self.everywhere), scale.decide(self.held_out))
