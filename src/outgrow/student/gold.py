"""The gold stage: how much of each band to keep, and what bias is left.

    truth = blend + sum_j w_j band_j + own * (teacher - blend) + sum_t v_t vote_t + residual(x) + noise

One fit serves both outputs. The labels use every term. The student uses what the features predict of each: nothing of
the row's own `teacher - blend`, and a smoothed copy of the votes. The prior is centred on the teacher itself.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outgrow.evidence import FEWEST_GOLD
from outgrow.student import priors
from outgrow.student.curve import Curve
from outgrow.student.items import Items
from outgrow.student.panel import Panel, rows_of
from outgrow.student.posterior import BayesianRegression, Prior
from outgrow.student.task import Task, Teachers
from outgrow.student.weak import WeakStage

WINSORISED = 0.03
"""The weight of gold that had to be winsorised. Less resists a typing error better, and neglects a real spike."""


@dataclass(frozen=True)
class Correction:
    """One fit of the gold stage, on the random gold at `rows`.

    `scale`, `bands`, `own` and `votes` are weights. `residual` holds coefficients on the weak design, the curve and a
    constant. `truth` is the gold at `rows` as it was learnt from, with `weights` of mean 1. `held_out` is the labels'
    score there, each without its group's gold. `chosen` is the best of several teachers on those rows, or -1 for their
    consensus.
    """

    rows: np.ndarray
    scale: float
    bands: np.ndarray
    own: float
    votes: np.ndarray
    residual: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    held_out: np.ndarray
    chosen: int = -1
    used_picked: bool = False


@dataclass(frozen=True, eq=False)
class GoldStage:
    """The weak stage's rows with their teachers, and gold at the rows `known`: `truth` as a matrix, and `weights`.

    Methods take positions in `known`, so that the folds of the verdict share everything that has not seen gold.
    The first `random` of them were drawn at random. The teachers' answers to one of the `items` are pooled.
    Where their chances differed, `factors` make them stand for all rows. The fit ignores those: it models the truth
    given all that the draws depended on, and weights would only add noise.
    """

    weak: WeakStage
    panel: Panel
    teachers: Teachers
    consensus: np.ndarray
    known: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    random: int
    items: Items
    factors: np.ndarray | float = 1.0
    is_refuted: bool = False

    @property
    def task(self) -> Task:
        return self.panel.task

    @property
    def is_enough(self) -> bool:
        """Whether there is enough random gold to change a label, and no verdict has refuted the changes."""
        return self.random >= FEWEST_GOLD and not self.is_refuted

    @property
    def representative(self) -> np.ndarray:
        """The weights with which the random gold stands for all rows."""
        return self.weights[: self.random] * self.factors

    @cached_property
    def own(self) -> np.ndarray:
        """teacher - blend, and 0 where it abstained."""
        return self.items.pooled(self.panel.own(self.teachers, self.weak.blend))

    @cached_property
    def curve(self) -> Curve:
        return Curve.fit(self.weak.blend)

    def fit(self, random: np.ndarray, picked: np.ndarray) -> Correction:
        """Learn every weight from the `random` gold. The `picked` may add to the residual, if the others agree."""
        task, count, votes = self.task, len(self.weak.bands), len(self.teachers) * self.panel.several
        if not len(random):
            residual = np.zeros((len(self._stretch) - 1, self.task.outputs))
            none = self.truth[:0]
            return Correction(random[:0], 0.0, np.zeros(count), 1.0, np.zeros(votes), residual, none, none[:, 0], none)
        random = random[self.items.distinct(self.known[random], self.truth[random])]
        (bands, sizes), regression = self._bands, self._regression
        centre, chosen = np.zeros(len(sizes)), -1
        if votes:
            shares, chosen = priors.teacher_weights(self._losses[:, random], self.weights[random])
            # Votes that count from a neutral target hold the consensus again, so its own weight makes room for them.
            centre[-votes:], centre[:2] = shares[:-1], 0 if task.neutral is None else shares[-1] - 1
        truth = task.winsorised(
            self.truth, np.array([self._answers, self.weak.blend[self.known]]), random, 0.05 * sizes[1]
        )
        targets = truth - self._answers
        if votes:
            targets -= bands @ (centre * sizes).astype(bands.dtype)
        weights = self.weights[random] * np.where((truth == self.truth).all(axis=1)[random], 1.0, WINSORISED)
        trusted = weights * task.precisions(targets[random], bands[random, :, :2], self._answers[random])
        prior = priors.first_guess(task, targets[random], bands[random], trusted, sizes[0], len(self.weak.spans), votes)
        posterior, prior = regression.fit(random, bands[random], targets[random], prior)
        joint = self._with_picked(random, picked, targets - bands @ posterior.weights, prior) if len(picked) else None
        residual = ((posterior.coefficients if joint is None else joint) * self._stretch[:, None])[:-1]
        (scale, own), kept, trust = np.split(posterior.weights / sizes + centre, [2, 2 + count])
        at_gold = truth[random], weights / weights.mean(), truth[random] - posterior.held_out
        return Correction(
            random, float(scale), kept, 1 + float(own), trust, residual, *at_gold, chosen, joint is not None
        )

    def scores(self, fits: list[Correction]) -> np.ndarray:
        """Each fit's student on all rows before the votes, of shape (fits, outputs, rows)."""
        weak, columns, dtype = self.weak, self.weak.design.shape[1], self.weak.blend.dtype
        residual = np.concatenate([fit.residual for fit in fits], axis=1).T
        single = residual.astype(np.float32)
        students = single[:, :columns] @ weak.design.T + single[:, columns:-1] @ self._curved.T
        students = (students + residual[:, -1:].astype(dtype)).reshape(len(fits), self.task.outputs, -1)
        for scores, fit in zip(students, fits, strict=True):
            total = weak.blend + fit.scale * self._centred
            for weight, band in zip(fit.bands.tolist(), weak.bands, strict=True):
                total += weight * band.values
            scores += total.T
        return students

    def coefficients(self, fit: Correction) -> tuple[np.ndarray, np.ndarray]:
        """What `scores` gives, for new rows: coefficients on the weak design and a constant, and those on the curve."""
        weak, columns = self.weak, self.weak.design.shape[1]
        filter = weak.filter * (1 + fit.scale)
        for weight, band in zip(fit.bands, weak.bands, strict=True):
            filter[weak.spans[band.member]] += weight * band.filter
        modes = filter[:, None] * weak.signal + fit.residual[:columns]
        return np.r_[modes, fit.residual[-1:] + weak.spectra.mean], fit.residual[columns:-1]

    def alone(self, folds: np.ndarray) -> np.ndarray:
        """The plain alternative: kernel ridge on the first len(folds) gold rows with no teacher, each fold held out."""
        predicted, kernels = np.zeros(self.truth[: len(folds)].shape), len(self.weak.spans)
        spans = np.r_[np.full(kernels, 1 / kernels), 0, 0.1, 0]
        for fold in np.unique(folds):
            rows, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if len(rows):
                mean, no_bands = self.truth[rows].mean(axis=0), self.truth[rows, :, None][:, :, :0]
                prior = Prior(spans, np.zeros(0), np.zeros(0, int), np.full(len(rows), 0.15))
                fit = self._regression.solve(rows, no_bands, self.truth[rows] - mean, prior)
                predicted[test] = mean + self._regression.design[test] @ fit.coefficients
        return predicted

    def _with_picked(self, random: np.ndarray, picked: np.ndarray, left: np.ndarray, prior: Prior) -> np.ndarray | None:
        """The residual's coefficients from both kinds of gold, or None if they predict the random gold worse.

        Picked rows get a constant and two weights of their own, to absorb whatever their picking did to them all.
        """
        rows, count = np.r_[random, picked], len(random)
        nuisance = self._bands[0][rows, :, :2] * (np.arange(len(rows)) >= count)[:, None, None]
        spread = float(np.mean(left[picked] ** 2) + prior.noise.mean())
        wide = replace(prior, spans=np.r_[prior.spans[:-1], spread], bands=np.full(2, spread))
        noise = np.r_[prior.noise, np.full(len(picked), max(prior.noise.mean(), spread / 2))]
        regression = self._regression_with(np.isin(np.arange(len(self.known)), picked))
        joint = regression.solve(rows, nuisance, left[rows], replace(wide, noise=noise))
        alone = regression.solve(random, nuisance[:count], left[random], wide)
        return joint.coefficients if np.sum(joint.held_out[:count] ** 2) < np.sum(alone.held_out**2) else None

    @cached_property
    def _centred(self) -> np.ndarray:
        return self.weak.blend - self.weak.spectra.mean.astype(self.weak.blend.dtype)

    @cached_property
    def _curved(self) -> np.ndarray:
        return self.curve(self.weak.blend)

    @cached_property
    def _answers(self) -> np.ndarray:
        """The consensus at the known rows, and the blend where nobody answered."""
        return self.weak.blend[self.known] + self.own[self.known]

    @cached_property
    def _losses(self) -> np.ndarray:
        """Each teacher's loss at the known rows, then the consensus's. An abstention counts as the blend."""
        answers, blend = self.panel.targets(rows_of(self.teachers, self.known)), self.weak.blend[self.known]
        filled = (np.where(np.isnan(answer), blend, answer) for answer in (*answers, self._answers))
        return np.array([self.task.loss(answer, self.truth) for answer in filled], float)

    @cached_property
    def _bands(self) -> tuple[np.ndarray, np.ndarray]:
        """At the known rows: the centred blend, the row's own, the weak bands and the votes, each over its size."""
        terms = [self._centred, self.own, *(band.values for band in self.weak.bands)]
        votes = self.panel.votes(self.teachers, self.weak.blend)
        sized = [(term[self.known], np.sqrt(np.mean(term**2))) for group in (terms, votes) for term in group]
        sizes = np.array([size for _, size in sized], float)
        sizes = np.maximum(sizes, 0.02 * np.hypot(*sizes[:2]) + 1e-12)  # a faint band is not worth blowing up
        return np.stack([term / size for (term, _), size in zip(sized, sizes.tolist(), strict=True)], axis=-1), sizes

    @cached_property
    def _stretch(self) -> np.ndarray:
        """A factor for each column of the regression, which gives each kernel's eigenvalues the decay wanted."""
        decay = self.task.decay
        factors = [np.sqrt(m.values ** (decay - 1) / np.sum(m.values**decay)) for m in self.weak.spectra.members]
        return np.concatenate([*factors, np.ones(self._curved.shape[1] + 2)])

    @cached_property
    def _regression(self) -> BayesianRegression:
        return self._regression_with(np.zeros(len(self.known), bool))

    def _regression_with(self, picked: np.ndarray) -> BayesianRegression:
        """Its spans are the kernels, the curve and a constant for the random rows, and a constant for the `picked`."""
        random = ~picked[:, None]
        design = np.c_[self.weak.design[self.known], self._curved[self.known] * random, random, picked]
        design *= self._stretch.astype(np.float32)
        edges = [self.weak.design.shape[1], *range(design.shape[1] - 2, design.shape[1] + 1)]
        spans, groups = (*self.weak.spans, *map(slice, edges, edges[1:])), np.arange(len(self.own))
        for rows in self.weak.groups:
            groups[rows] = rows[:, :1]
        return BayesianRegression(design, spans, max(self.task.outputs - 1, 1), groups[self.known])
