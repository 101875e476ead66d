"""All that prediction needs: the whole fit, collapsed to one coefficient matrix for each kernel."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow.spectral.backend import Array, Backend, to_host
from outgrow.spectral.basis import Expansion
from outgrow.spectral.chunks import slices
from outgrow.student.crossfit import Finished
from outgrow.student.curve import Curve
from outgrow.student.gold import GoldStage
from outgrow.student.panel import Panel, rows_of
from outgrow.student.space import Space
from outgrow.student.task import Annotation, Rule, Teachers, Terms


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
    """

    space: Space
    panel: Panel
    views: tuple[View, ...]
    curve: Curve
    bend: np.ndarray
    votes: np.ndarray
    chosen: int
    rule: Rule

    @classmethod
    def collapse(cls, space: Space, stage: GoldStage, final: Finished) -> Predictor:
        weak, fit, columns = stage.weak, final.correction, stage.weak.design.shape[1]
        score, bend = stage.coefficients(fit)
        others = [np.r_[weak.filter[:, None] * weak.signal, weak.spectra.mean[None]]]
        if final.smoothed_votes is not None:
            others.append(weak.smoother.coefficients(final.smoothed_votes, columns))
            score = score + others[-1]
        score = final.share * score + final.blended * others[0]
        if final.retrained is not None:
            score += weak.smoother.coefficients(final.retrained, columns)
        stacked = np.concatenate([score, *others], axis=1)
        views = tuple(View(*view) for view in weak.expansions(stacked[:-1], stacked[-1]))
        return cls(space, stage.panel, views, stage.curve, final.share * bend, fit.votes, fit.chosen, final.rule)

    def outputs(self, x: Array, teachers: Teachers, backend: Backend) -> tuple[np.ndarray, np.ndarray]:
        """The student's outputs (n, outputs) or, given any `teachers`, the labels'; and which rows are unfamiliar."""
        count = self.panel.task.outputs
        z, unfamiliar = self.space.locate(backend.take(x))
        summed = to_host(sum(view.expansion(z[:, view.start : view.stop], backend) for view in self.views))
        blend = summed[:, count : 2 * count]
        score = summed[:, :count] + self.curve(blend) @ self.bend
        if not teachers:
            return self.rule.student(score), to_host(unfamiliar)
        consensus = self.panel.consensus(teachers)
        votes = np.zeros(())
        if self.panel.several:
            votes = self.panel.tally(teachers, blend, self.votes[None])[0] - summed[:, 2 * count :]
        answer = self.panel.answer(teachers, consensus, self.chosen)
        return self.rule.labels(Terms(score, self.panel.own(teachers, blend), votes, answer)), to_host(unfamiliar)

    def annotate(self, x: Array, teachers: Teachers, backend: Backend) -> Annotation:
        """With class codes as labels. Any number of rows and classes, in bounded memory."""
        parts = []
        for rows in slices(x.shape[0], max(1024, 8 * self.panel.task.outputs)):
            some = rows_of(teachers, rows)
            outputs, unfamiliar = self.outputs(x[rows, :], some, backend)
            blank = np.full((len(outputs), 1), np.nan)
            answer = self.panel.answer(some, self.panel.consensus(some), self.chosen) if some else blank
            parts.append(replace(self.rule.annotate(self.panel.task, outputs, some, answer), unfamiliar=unfamiliar))
        return Annotation.join(parts)
