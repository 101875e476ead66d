"""The gold stage: how much of each band to keep, and what bias is left.

    truth = blend + sum_j w_j band_j + own * (teacher - blend) + sum_t v_t vote_t + residual(x) + noise

One fit serves both outputs. The labels use every term. The student uses what the features predict of each: nothing of
the row's own `teacher - blend`, and a smoothed copy of the votes. The prior is centred on the teacher itself and scaled
by its error on the gold, so a teacher that gold finds right is left alone.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outgrow.student.panel import Panel, Teachers, rows_of
from outgrow.student.posterior import Posterior, Prior, Regression
from outgrow.student.weak import WeakStage

FEWEST = 8
"""With fewer gold rows than this, nothing is learned from them."""
TUNING_ROWS = 320
"""Variances are learned on at most this many rows. More sharpen them a little, at a cubic cost."""
KERNEL_PRIOR, CURVE_PRIOR, CONSTANT_PRIOR, NOISE_PRIOR = 0.45, 0.06, 0.2, 0.5
SCALE_PRIOR, OWN_PRIOR, BAND_PRIOR, VOTE_PRIOR = 0.3, 0.5, 0.05, 0.1
"""First guesses of each term's variance, as shares of the recalibrated teacher's error. More lets a term move further
on the same gold: it mends a bad teacher sooner, and disturbs a good one more."""
TAILS = 6.0
"""Degrees of freedom of the noise on numbers. Fewer resist wild gold, and bias the fit when errors are skewed."""
WILD = 6.0
"""Robust deviations beyond both teacher and blend at which a gold number is clipped for training."""
ETA = 0.5
_JOINT_CELLS = 2e7


@dataclass(frozen=True)
class Curve:
    """Features of the blend itself, through which gold can bend it: ramps for a number, or the classes' confusion.

    They are (features - mean) * scale, where a number's ramps rise between neighbouring `knots`.
    """

    knots: np.ndarray
    mean: np.ndarray
    scale: float

    @classmethod
    def fit(cls, blend: np.ndarray) -> Curve:
        knots = np.unique(np.quantile(blend, np.linspace(0, 1, 13)).round(6)) if blend.shape[1] == 1 else np.zeros(0)
        raw = cls(knots, np.zeros(1), 1.0)(blend)
        return cls(knots, raw.mean(axis=0), 1 / max(float(np.sqrt(raw.var(axis=0).sum())), 0.05))

    def __call__(self, blend: np.ndarray) -> np.ndarray:
        if len(self.knots):
            widths = np.diff(self.knots)
            blend = np.clip(blend - self.knots[:-1], 0, widths) / np.sqrt(widths)
        return ((blend - self.mean) * self.scale).astype(np.float32)


@dataclass(frozen=True)
class Correction:
    """One fit of the gold stage, on the gold at `rows`.

    `scale`, `bands`, `own` and `votes` are weights. `residual` holds coefficients on the weak design, the curve and a
    constant. `held_out` is the labels' score at `rows`, each without its own gold. `chosen` is the best of several
    teachers on those rows, or -1 for their consensus.
    """

    rows: np.ndarray
    scale: float
    bands: np.ndarray
    own: float
    votes: np.ndarray
    residual: np.ndarray
    held_out: np.ndarray
    chosen: int = -1
    used_picked: bool = False


@dataclass(frozen=True, eq=False)
class GoldStage:
    """The weak stage's rows with their teachers, and gold at the rows `known`: `truth` as a matrix, and `weights`.

    Methods take positions in `known`, so that the folds of the verdict share everything that has not seen gold.
    """

    weak: WeakStage
    panel: Panel
    teachers: Teachers
    consensus: np.ndarray
    known: np.ndarray
    truth: np.ndarray
    weights: np.ndarray

    @cached_property
    def own(self) -> np.ndarray:
        """teacher - blend, and 0 where it abstained."""
        return np.nan_to_num(self.consensus - self.weak.blend)

    @cached_property
    def curve(self) -> Curve:
        return Curve.fit(self.weak.blend)

    def fit(self, random: np.ndarray, picked: np.ndarray) -> Correction:
        """Learn every weight from the `random` gold. The `picked` may add to the residual, if the random gold agrees."""
        count, voters = len(self.weak.bands), self._bands.shape[2] - len(self.weak.bands) - 2
        if len(random) < FEWEST:
            residual = np.zeros((self._regression.design.shape[1] - 1, self.panel.outputs))
            return Correction(random[:0], 0.0, np.zeros(count), 1.0, np.zeros(voters), residual, self.truth[:0])
        centre, chosen = self._centre(random)
        base = self._base + self._bands @ centre
        targets = self._tamed(random) - base
        prior = self._prior(random, targets)
        posterior = self._posterior(random, targets, prior)
        weights, posterior, prior = posterior
        used_picked = False
        if len(picked):
            joint = self._with_picked(random, picked, targets - self._bands @ weights, prior)
            if joint is not None:
                used_picked, posterior = True, replace(posterior, coefficients=joint.coefficients)
        weights = (weights + centre) / self._sizes
        held_out = (base + targets)[random] - posterior.held_out
        scale, own, bands, votes = float(weights[0]), 1 + float(weights[1]), *np.split(weights[2:], [count])
        return Correction(random, scale, bands, own, votes, posterior.coefficients[:-1], held_out, chosen, used_picked)

    def scores(self, fits: list[Correction]) -> np.ndarray:
        """Each fit's student on all rows before the votes, of shape (fits, outputs, rows)."""
        weak, columns = self.weak, self.weak.design.shape[1]
        residual = np.concatenate([fit.residual for fit in fits], axis=1).T.astype(np.float32)
        found = residual[:, :columns] @ weak.design.T + residual[:, columns:-1] @ self._curved.T + residual[:, -1:]
        found = found.reshape(len(fits), self.panel.outputs, -1).astype(weak.blend.dtype, copy=False)
        found += weak.blend.T
        for scores, fit in zip(found, fits, strict=True):
            total = fit.scale * self._centred
            for weight, band in zip(fit.bands.tolist(), weak.bands, strict=True):
                total += weight * band.values
            scores += total.T
        return found

    def coefficients(self, fit: Correction) -> tuple[np.ndarray, np.ndarray]:
        """What `scores` gives, for new rows: coefficients on the weak design and a constant, and those on the curve."""
        weak, columns = self.weak, self.weak.design.shape[1]
        filter = weak.filter * (1 + fit.scale)
        for weight, band in zip(fit.bands, weak.bands, strict=True):
            filter[weak.spans[band.member]] += weight * band.filter
        modes = filter[:, None] * weak.signal + fit.residual[:columns]
        return np.r_[modes, fit.residual[-1:] + weak.spectra.mean], fit.residual[columns:-1]

    def alone(self, folds: np.ndarray) -> np.ndarray:
        """What the first len(folds) gold rows give without any teacher, each without its fold: the plain alternative."""
        found, kernels = np.zeros(self.truth[: len(folds)].shape), len(self.weak.spans)
        for fold in np.unique(folds):
            rows, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if len(rows):
                mean = self.truth[rows].mean(axis=0)
                spans = np.r_[np.full(kernels, 2 / kernels), 0, 0.1, 0]
                prior = Prior(spans, np.zeros(0), np.zeros(0, int), np.full(len(rows), 0.3))
                fit = self._regression.solve(rows, self._bands[rows, :, :0], self.truth[rows] - mean, prior)
                found[test] = mean + self._regression.design[test] @ fit.coefficients
        return found

    def _posterior(self, rows: np.ndarray, targets: np.ndarray, first: Prior) -> tuple[np.ndarray, Posterior, Prior]:
        """The bands' weights, the posterior and the learned prior. Numbers are fitted twice, the second time with
        more noise on the rows that the first could not predict, which makes the noise Student's t."""
        regression, bands, targets = self._regression, self._bands[rows], targets[rows]
        few = np.linspace(0, len(rows) - 1, min(len(rows), TUNING_ROWS)).astype(int)
        noise = first.noise
        for _ in range(2 if self.panel.classes is None else 1):
            prior = regression.learn(rows[few], bands[few], targets[few], replace(first, noise=noise[few]))
            prior = replace(prior, noise=noise * prior.noise[0] / noise[0])
            if bands.size <= _JOINT_CELLS:
                posterior = regression.solve(rows, bands, targets, prior)
                weights = posterior.weights
            else:  # so many classes and rows that a few rows settle the shared weights
                weights = regression.solve(
                    rows[few], bands[few], targets[few], replace(prior, noise=prior.noise[few])
                ).weights
                alone = replace(prior, bands=np.zeros(0))
                posterior = regression.solve(
                    rows, bands[:, :, :0], targets - bands @ weights.astype(bands.dtype), alone
                )
            squares = np.sum(posterior.held_out**2, axis=1) + 1e-300
            noise = first.noise * (TAILS + squares / squares.mean()) / (TAILS + 1)
        return weights, posterior, prior

    def _with_picked(self, random: np.ndarray, picked: np.ndarray, left: np.ndarray, prior: Prior) -> Posterior | None:
        """The residual from both kinds of gold, or None if that predicts the random gold worse.

        Picked rows get a constant and two weights of their own, to absorb whatever their picking did to them all.
        """
        rows = np.r_[random, picked]
        nuisance = self._bands[rows, :, :2] * (np.arange(len(rows)) >= len(random))[:, None, None]
        spread = float(np.mean(left[picked] ** 2)) + float(prior.noise.mean())
        wide = replace(prior, spans=np.r_[prior.spans[:-1], spread], bands=np.full(2, spread))
        noise = np.r_[prior.noise, np.full(len(picked), max(prior.noise.mean(), spread / 2))]
        design = self._regression.design.copy()
        design[picked, self.weak.design.shape[1] :] = 0
        design[picked, -1] = 1
        regression = replace(self._regression, design=design)
        joint = regression.solve(rows, nuisance, left[rows], replace(wide, noise=noise))
        alone = regression.solve(random, nuisance[: len(random)], left[random], wide)
        return joint if np.sum(joint.held_out[: len(random)] ** 2) < np.sum(alone.held_out**2) else None

    def _prior(self, rows: np.ndarray, targets: np.ndarray) -> Prior:
        """Variances in units of the error that is left after a shift and two weights, plus what those three need."""
        free, outputs = self._regression.free, self.panel.outputs
        targets, pair = targets[rows], self._bands[rows, :, :2]
        shift = targets.mean(axis=0) * (outputs == 1)
        pair = (pair - pair.mean(axis=0) * (outputs == 1)).reshape(-1, 2)
        weights = np.linalg.solve(pair.T @ pair + np.eye(2) * outputs * 0.1, pair.T @ (targets - shift).ravel())
        left = np.sum(((targets - shift).ravel() - pair @ weights) ** 2)
        # Gold that shows no wrong class is still only so many rows.
        error = (left + (1e-18 if outputs == 1 else 1.0)) / (len(rows) * free - 3)
        count, voters = len(self.weak.bands), self._bands.shape[2] - len(self.weak.bands) - 2
        members = len(self.weak.spans)
        spans = np.r_[np.full(members, KERNEL_PRIOR / members), CURVE_PRIOR, CONSTANT_PRIOR, 1e-9] * error
        spans[-2] += float(shift[0]) ** 2
        bands = np.r_[
            SCALE_PRIOR, OWN_PRIOR, np.full(count, BAND_PRIOR), np.full(voters, VOTE_PRIOR / max(voters, 1) ** 0.5)
        ]
        bands *= error * free / outputs
        bands[:2] += weights**2
        family = np.repeat([0, 1, 2, 3], [1, 1, count, voters])
        row_weights = self.weights[rows] / self.weights[rows].mean()
        return Prior(spans, bands, family, NOISE_PRIOR * error / row_weights)

    def _centre(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        """The prior mean of the bands' weights, and the best teacher. With several, it leans to those gold favours."""
        centre = np.zeros(self._bands.shape[2])
        if not self.panel.several:
            return centre, -1
        errors = self._errors[:, rows] @ self.weights[rows] / self.weights[rows].mean()
        lean = np.exp(-ETA * len(rows) / 2 * np.log((errors + 1e-12) / (errors.min() + 1e-12)))
        lean[-1] *= len(lean) - 1
        lean /= lean.sum()
        centre[-len(lean) + 1 :] = lean[:-1]
        if self.panel.classes is not None:
            centre[:2] = lean[-1] - 1
        return centre * self._sizes, int(np.argmin(errors)) if errors.min() < errors[-1] else -1

    def _tamed(self, rows: np.ndarray) -> np.ndarray:
        """The truth, with numbers drawn in that are wildly far from both the teacher and the blend, as recalibrated."""
        if self.panel.classes is not None:
            return self.truth
        ends = np.c_[self._base, self.weak.blend[self.known]]
        truth, centred = self.truth[:, 0], ends - np.median(ends[rows], axis=0)
        deviation = 1.4826 * min(_deviation(truth[rows] - ends[rows, 0]), _deviation(truth[rows]))
        # Rounded or mostly exact answers have no median deviation, so the bulk of the gaps sets a floor.
        gaps = truth[rows] - centred[rows, 0]
        deviation = max(deviation, float(np.quantile(np.abs(gaps - np.median(gaps)), 0.9, method="lower")) / 1.645)
        centred += np.median(gaps)
        reach = WILD * max(deviation, 0.05 * float(self.own.std()))
        return np.clip(truth, centred.min(axis=1) - reach, centred.max(axis=1) + reach)[:, None]

    @cached_property
    def _centred(self) -> np.ndarray:
        return self.weak.blend - self.weak.spectra.mean.astype(self.weak.blend.dtype)

    @cached_property
    def _curved(self) -> np.ndarray:
        return self.curve(self.weak.blend)

    @cached_property
    def _base(self) -> np.ndarray:
        return (self.weak.blend + self.own)[self.known]

    @cached_property
    def _errors(self) -> np.ndarray:
        """Each teacher's loss at the known rows, then the consensus's. An abstention counts as the blend."""
        blend = self.weak.blend[self.known]
        answers = [*map(self.panel.matrix, rows_of(self.teachers, self.known)), self._base]
        answers = [np.where(np.isnan(answer), blend, answer) for answer in answers]
        if self.panel.classes is None:
            return np.array([(answer - self.truth)[:, 0] ** 2 for answer in answers])
        return np.array([answer.argmax(axis=1) != self.truth.argmax(axis=1) for answer in answers], float)

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The scale band, the row's own, the weak bands and the votes at the known rows; and the size of each."""
        terms = [self._centred, self.own, *(band.values for band in self.weak.bands)]
        found = [(term[self.known], np.sqrt(np.mean(term**2))) for term in terms]
        for teacher in self.teachers if self.panel.several else ():
            vote = self.panel.vote(teacher, self.consensus)
            found.append((vote[self.known], np.sqrt(np.mean(vote**2))))
        sizes = np.array([size for _, size in found], float)
        sizes = np.maximum(sizes, 0.02 * np.hypot(*sizes[:2]) + 1e-12)  # a faint band is not worth blowing up
        return np.stack([term / size for (term, _), size in zip(found, sizes.tolist(), strict=True)], axis=-1), sizes

    @property
    def _bands(self) -> np.ndarray:
        return self._terms[0]

    @property
    def _sizes(self) -> np.ndarray:
        return self._terms[1]

    @cached_property
    def _regression(self) -> Regression:
        """Its spans are the kernels, the curve, a constant, and a constant for picked rows that starts as 0."""
        ones = np.ones((len(self.known), 1), np.float32)
        design = np.c_[self.weak.design[self.known], self._curved[self.known], ones, 0 * ones]
        edges = [self.weak.design.shape[1], *range(design.shape[1] - 2, design.shape[1] + 1)]
        return Regression(design, (*self.weak.spans, *map(slice, edges, edges[1:])), max(self.panel.outputs - 1, 1))


def _deviation(values: np.ndarray) -> float:
    return float(np.median(np.abs(values - np.median(values))))
