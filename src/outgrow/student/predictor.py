"""All that prediction needs: the whole fit, collapsed to one coefficient matrix for each kernel."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from outgrow.spectral.backend import Array, Backend, to_host
from outgrow.spectral.basis import Expansion
from outgrow.spectral.chunks import slices
from outgrow.student.crossfit import Finished
from outgrow.student.curve import Curve
from outgrow.student.gold import GoldStage
from outgrow.student.panel import Panel, Teachers, rows_of
from outgrow.student.rule import NumberRule, Rule, Terms
from outgrow.student.space import Space


@dataclass(frozen=True)
class Annotation:
    """A label for each row, with its `confidence` (classes) or its interval from `low` to `high` (numbers).

    `unfamiliar` marks rows that lie far from all the training rows, whose labels deserve little trust.
    """

    labels: np.ndarray
    confidence: np.ndarray | None
    low: np.ndarray | None
    high: np.ndarray | None
    unfamiliar: np.ndarray

    @classmethod
    def join(cls, parts: list[Annotation]) -> Annotation:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(None if column[0] is None else np.concatenate(column) for column in columns))  # type: ignore[arg-type]

    def patched(self, rows: np.ndarray, other: Annotation) -> Annotation:
        """This annotation, after writing `other` over its `rows`."""
        for name, column in vars(self).items():
            if column is not None:
                column[rows] = getattr(other, name)
        return self


@dataclass(frozen=True)
class View:
    """An expansion over the space's columns from `start` to `stop`."""

    start: int
    stop: int
    expansion: Expansion


@dataclass(frozen=True)
class Predictor:
    """The views sum to the score, the blend and, with several teachers, the smoothed votes, side by side.

    The score also gets curve(blend) @ bend. `votes` weighs the teachers, of which labels fall back on the `chosen`.
    `margins` are half the widths of the student's and the labels' intervals, for numbers.
    """

    space: Space
    panel: Panel
    views: tuple[View, ...]
    curve: Curve
    bend: np.ndarray
    votes: np.ndarray
    chosen: int
    rule: Rule
    margins: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def collapse(cls, space: Space, stage: GoldStage, final: Finished) -> Predictor:
        weak, columns = stage.weak, stage.weak.design.shape[1]
        score, bend = stage.coefficients(final.fit)
        others = [np.r_[weak.filter[:, None] * weak.signal, weak.spectra.mean[None]]]
        if final.smoothed_votes is not None:
            others.append(weak.smoother.coefficients(final.smoothed_votes, columns))
            score = score + others[-1]
        score = final.share * score
        if final.retrained is not None:
            score += weak.smoother.coefficients(final.retrained, columns)
        stacked = np.concatenate([score, *others], axis=1)
        views = tuple(View(*view) for view in weak.expansions(stacked[:-1], stacked[-1]))
        return cls(
            space, stage.panel, views, stage.curve, final.share * bend, final.fit.votes, final.fit.chosen, final.rule
        )

    def outputs(self, x: Array, teachers: Teachers | None, backend: Backend) -> tuple[np.ndarray, np.ndarray]:
        """The student's output, or with `teachers` the labels', as a matrix; and which rows are unfamiliar."""
        count = self.panel.outputs
        z, unfamiliar = self.space.locate(backend.take(x))
        summed = to_host(sum(view.expansion(z[:, view.start : view.stop], backend) for view in self.views))
        blend = summed[:, count : 2 * count]
        score = summed[:, :count] + self.curve(blend) @ self.bend
        if teachers is None:
            return self.rule.student(score), to_host(unfamiliar)
        consensus = self.panel.consensus(teachers)
        votes = np.zeros(())
        if self.panel.several:
            votes = self.panel.tally(teachers, blend, self.votes[None])[0] - summed[:, 2 * count :]
        answer = self.panel.answer(teachers, consensus, self.chosen)
        return self.rule.labels(Terms(score, self.panel.own(teachers, blend), votes, answer)), to_host(unfamiliar)

    def annotate(self, x: Array, teachers: Teachers | None, backend: Backend) -> Annotation:
        """With class codes as labels. Any number of rows and classes, in bounded memory."""
        found = []
        for rows in slices(x.shape[0], max(1024, 8 * self.panel.outputs)):
            own = None if teachers is None else rows_of(teachers, rows)
            found.append(self.describe(*self.outputs(x[rows, :], own, backend), own))
        return Annotation.join(found)

    def describe(self, outputs: np.ndarray, unfamiliar: np.ndarray, teachers: Teachers | None) -> Annotation:
        """An output matrix as labels and how sure they are."""
        if self.panel.classes is not None:
            return Annotation(outputs.argmax(axis=1).astype(np.int32), outputs.max(axis=1), None, None, unfamiliar)
        labels = self.panel.numbers(outputs, teachers)
        answered = False if teachers is None else ~np.isnan(self.panel.consensus(teachers)[:, 0])
        margin = np.where(answered, self.margins[1], self.margins[0])
        assert isinstance(self.rule, NumberRule)
        least, most = self.panel.numbers(np.array([[self.rule.low], [self.rule.high]]))
        low = np.where(labels < least, labels - margin, np.maximum(labels - margin, least))
        high = np.where(labels > most, labels + margin, np.minimum(labels + margin, most))
        return Annotation(labels, None, low, high, unfamiliar)
