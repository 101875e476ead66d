"""Bayesian linear regression on the gold rows, with variances learned by marginal likelihood.

    targets = bands @ weights + design @ coefficients + noise

`weights` (p,) are shared by all outputs. `coefficients` (columns, outputs) are independent, with one prior variance
for each span of columns. So each output's covariance is

    A = sum_j variance_j design_j design_j' + noise.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outgrow.spectral.backend import solve_lower
from outgrow.spectral.holdout import by_size

DUAL_ROWS = 1200
"""Up to this many rows the solution is exact. With more, it keeps this many columns, and time is linear in rows."""
TUNING_ROWS = 320
"""Variances are learned on at most this many rows. More sharpen them a little, at a cubic cost."""
ROUNDS, LONGEST_STEP = 4, 2.0
"""Updates of the variances, and the most that one changes a log variance. More of either gains nothing at 100 rows."""
FIRMNESS = 1.0
"""How many degrees of freedom the first guess of a variance is worth, against the gold's."""
_TUNING_CELLS, _JOINT_CELLS = 100_000, 5e6


@dataclass(frozen=True)
class Prior:
    """Variances for each span, each band and each row's noise. Bands of one `family` have theirs scaled together."""

    spans: np.ndarray
    bands: np.ndarray
    family: np.ndarray
    noise: np.ndarray


@dataclass(frozen=True)
class Posterior:
    """The posterior means, and each row's residual when its group is left out with the variances held fixed."""

    weights: np.ndarray
    coefficients: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True, eq=False)
class BayesianRegression:
    """The design at all gold rows. Each method works on some `rows` of it, and takes the other arrays at those rows.

    `free` is the number of independent outputs: one less than the classes, whose residuals sum to 0. Rows with one
    code in `groups` are held out together.
    """

    design: np.ndarray
    spans: tuple[slice, ...]
    free: int
    groups: np.ndarray | None = None

    def fit(self, rows: np.ndarray, bands: np.ndarray, targets: np.ndarray, first: Prior) -> tuple[Posterior, Prior]:
        """Learn the variances, then solve."""
        count = min(len(rows), TUNING_ROWS, max(64, _TUNING_CELLS // targets.shape[1]))
        few = np.linspace(0, len(rows) - 1, count).astype(int)
        tuned = self.learn(rows[few], bands[few], targets[few], replace(first, noise=first.noise[few]))
        prior = replace(tuned, noise=first.noise * tuned.noise[0] / first.noise[0])
        if bands.size <= _JOINT_CELLS:
            return self.solve(rows, bands, targets, prior), prior
        # With this many outputs, a few rows settle the weights that they share.
        weights = self.solve(rows[few], bands[few], targets[few], tuned).weights
        left = targets - bands @ weights.astype(bands.dtype)
        return replace(
            self.solve(rows, bands[:, :, :0], left, replace(prior, bands=np.zeros(0))), weights=weights
        ), prior

    def learn(self, rows: np.ndarray, bands: np.ndarray, targets: np.ndarray, first: Prior) -> Prior:
        """Raise the marginal likelihood, with each variance drawn towards the `first` guess.

        In a log variance its slope is (fit - degrees of freedom) / 2. The spans and the noise, which can look much
        alike, take Newton's steps with the average information as curvature. The bands take MacKay's.
        """
        parts = np.concatenate([first.spans[:, None, None] * self._kernels(rows), np.diag(first.noise)[None]])
        families = np.eye(first.family.max() + 1)[first.family]
        factors, scales = np.ones(len(parts)), np.ones(families.shape[1])
        for _ in range(ROUNDS):
            inverse, variances = np.linalg.inv(np.tensordot(factors, parts, 1)), first.bands * scales[first.family]
            weights, alpha, spread, root = _solve(inverse.__matmul__, bands, targets, variances)
            flat, fitted = spread.reshape(len(rows), -1), factors[:, None, None] * (parts @ alpha)
            slope = np.tensordot(fitted, alpha, 2) - factors * np.tensordot(
                parts, self.free * inverse - flat @ flat.T, 2
            )
            slope += FIRMNESS * (factors**-0.5 - factors**0.5)
            curvature = np.tensordot(fitted, inverse @ fitted, ((1, 2), (1, 2)))
            curvature += np.diag(FIRMNESS * (factors**-0.5 + factors**0.5) / 2 + np.abs(slope) / LONGEST_STEP)
            factors *= np.exp(np.clip(np.linalg.solve(curvature, slope), -LONGEST_STEP, LONGEST_STEP))

            fit, freedom = weights**2 / variances @ families, (1 - np.sum(root**2, axis=1) / variances) @ families
            pull = FIRMNESS * scales**-0.5, FIRMNESS * scales**0.5
            scales *= ((fit + pull[0]) / (np.maximum(freedom, 0) + pull[1])) ** 0.8
        return Prior(
            first.spans * factors[:-1], first.bands * scales[first.family], first.family, first.noise * factors[-1]
        )

    def solve(self, rows: np.ndarray, bands: np.ndarray, targets: np.ndarray, prior: Prior) -> Posterior:
        variances = np.repeat(prior.spans, [span.stop - span.start for span in self.spans])
        design = self.design[rows]
        apply: Callable[[np.ndarray], np.ndarray]
        block: Callable[[np.ndarray], np.ndarray]
        if len(rows) <= DUAL_ROWS:
            inverse = np.linalg.inv(np.tensordot(prior.spans, self._kernels(rows), 1) + np.diag(prior.noise))
            apply, block = inverse.__matmul__, lambda at: inverse[at[:, :, None], at[:, None, :]]
        else:
            variances[np.argsort(-variances * self._power)[DUAL_ROWS:]] = 0
            design = design[:, variances > 0]
            apply, block = _low_rank_inverse(design * np.sqrt(variances[variances > 0]), prior.noise, targets.dtype)
        weights, alpha, spread, _ = _solve(apply, bands, targets, prior.bands)
        used = variances > 0 if len(rows) > DUAL_ROWS else slice(None)
        coefficients = np.zeros((len(variances), targets.shape[1]))
        coefficients[used] = variances[used, None] * (alpha.T @ design).T
        held_out = alpha / (block(np.arange(len(rows))[:, None])[:, 0] - np.sum(spread**2, axis=2))
        for at in by_size(None if self.groups is None else self.groups[rows]):
            shared = spread[at].reshape(*at.shape, -1)  # the weights' part, averaged over the outputs
            held_out[at] = np.linalg.solve(block(at) - shared @ shared.mT / targets.shape[1], alpha[at])
        return Posterior(weights, coefficients, held_out)

    def _kernels(self, rows: np.ndarray) -> np.ndarray:
        if len(self.design) <= DUAL_ROWS:
            return self._all_kernels[:, rows[:, None], rows]
        return _span_kernels(self.design[rows], self.spans)

    @cached_property
    def _all_kernels(self) -> np.ndarray:
        return _span_kernels(self.design, self.spans)

    @cached_property
    def _power(self) -> np.ndarray:
        return np.einsum("ij,ij->j", self.design, self.design)


def _span_kernels(design: np.ndarray, spans: tuple[slice, ...]) -> np.ndarray:
    return np.stack([part @ part.T for part in (design[:, span].astype(np.float64) for span in spans)])


def _solve(
    apply: Callable[[np.ndarray], np.ndarray], bands: np.ndarray, targets: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weights, A^-1 times what they leave, A^-1 bands times root, and a root of the weights' covariance."""
    rows, outputs, count = bands.shape
    solved = apply(bands.reshape(rows, outputs * count)).reshape(rows * outputs, count)
    deviation = np.sqrt(variances)
    precision = deviation[:, None] * (bands.reshape(solved.shape).T @ solved) * deviation
    values, vectors = np.linalg.eigh(precision)
    root = deviation[:, None] * vectors / np.sqrt(1 + np.maximum(values, 0))
    weights = root @ (root.T @ (targets.ravel() @ solved))
    alpha = apply(targets)
    alpha -= (solved @ weights).reshape(targets.shape)
    return weights, alpha, (solved @ root).reshape(bands.shape), root


def _low_rank_inverse(
    root: np.ndarray, noise: np.ndarray, dtype: np.dtype
) -> tuple[Callable[[np.ndarray], np.ndarray], Callable[[np.ndarray], np.ndarray]]:
    """Multiplication by (root root' + diag(noise))^-1, and its blocks (count, size), by Woodbury's identity."""
    deviation = np.sqrt(noise)[:, None]
    root = root / deviation
    lower = np.linalg.cholesky(root.T @ root + np.eye(root.shape[1]))
    exact = solve_lower(lower, root.T).T / deviation
    basis, precision = exact.astype(dtype), (1 / noise).astype(dtype)
    return (
        lambda x: precision[:, None] * x - basis @ (basis.T @ x),
        lambda at: np.eye(at.shape[1]) / noise[at][:, :, None] - exact[at] @ exact[at].mT,
    )
