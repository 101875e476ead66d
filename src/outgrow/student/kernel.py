"""The paper's student: one kernel, one filter, any number of outputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.schema.answers.alignment import align, indexed
from outgrow.spectral.backend import Array, Backend, hosted, like, namespace, to_host
from outgrow.spectral.basis import make_basis
from outgrow.spectral.chunks import Parts, slices, take_rows
from outgrow.spectral.filters import FILTERS
from outgrow.spectral.holdout import generalised_error, leave_one_out, path
from outgrow.spectral.kernels import Kernel, Mercer, make_kernel
from outgrow.spectral.landmarks import choose_landmarks, median_squared_distance
from outgrow.spectral.modes import Modes, decompose, in_basis_order
from outgrow.spectral.moments import sum_moments
from outgrow.student.arguments import check_weights, generator
from outgrow.student.validation import check_matrix, check_targets, finite

EXACT_HOLDOUT = 2
"""Up to this many rows a mode, levels are chosen by exact leave-one-out. With more, leverages are small and
generalised cross-validation agrees with it, without a second pass over the rows."""


@dataclass(frozen=True)
class ValidationCurve:
    """Mean squared error by level: cross-validated against the teacher, and against gold if there was any."""

    levels: np.ndarray
    teacher_error: np.ndarray
    gold_error: np.ndarray | None


class KernelStudent(RegressorMixin, BaseEstimator):
    """Expand the teacher in a kernel's modes, and keep the share of each that a filter allows.

    Parameters
    ----------
    kernel : a name in `spectral.kernels.KERNELS`, a `Kernel`, or a function k(A, B) of two NumPy matrices.
    gamma : as in scikit-learn, where None is 1 / features. "median" sets the width from the data.
    landmarks : rows that the kernel is expanded over. At or above the row count the fit is exact.
    filter : "cutoff" (the first `level` modes), "ridge" (`level` is scikit-learn's alpha over the row count),
        "flow" (gradient flow stopped at time `level`) or "none" (the minimum-norm solution).
    level : a number, or "auto" to sweep and pick by gold, else by cross-validation on the teacher.
    modes : None for all; the positions (from 0) of the only modes to use; or "reliable" to let gold find them.
    precision : "auto" sums in float32 where the measured conditioning allows; "float64" never does.
    device : a torch device such as "cuda". By default the work is done where `X` is.

    Attributes
    ----------
    level_, curve_ : the level used, and the errors at every level tried.
    eigenvalues_, signal_, shrinkage_ : for each mode, its eigenvalue, the teacher's coefficient and the share kept.
    """

    def __init__(
        self,
        kernel: str | Kernel | Callable[..., np.ndarray] = "rbf",
        gamma: float | str | None = None,
        landmarks: int = 2048,
        filter: str = "ridge",
        level: float | str = "auto",
        fit_intercept: bool = True,
        random_state: Any = None,
        *,
        modes: Sequence[int] | str | None = None,
        precision: str = "auto",
        device: str | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.landmarks = landmarks
        self.filter = filter
        self.level = level
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.modes = modes
        self.precision = precision
        self.device = device

    def fit(self, X: Any, y: Any, gold: Any = None, sample_weight: Any = None) -> Self:
        """Fit the teacher's outputs `y`. `gold` has their shape, is NaN except on gold rows, and only chooses."""
        self._check_settings()
        gold = align(indexed(X, y), gold, "gold")
        X = check_matrix(self, X, reset=True)
        rows = X.shape[0]
        targets, self._flat = check_targets(y, rows, self)
        weights = check_weights(sample_weight, rows)
        backend = Backend.choose(X, self.device)
        candidates = rows if weights is None else np.flatnonzero(weights)
        landmarks = finite(choose_landmarks(X, candidates, self.landmarks, generator(self.random_state)))
        kernel = make_kernel(self.kernel, self._gamma(landmarks))
        basis = make_basis(kernel, landmarks, rows, backend, precision=self.precision)

        parts = Parts.of(X, basis.width, backend).then(finite)
        middle = np.average(targets, axis=0, weights=weights) if self.fit_intercept else np.zeros(targets.shape[1])
        moments = parts.sum(partial(sum_moments, basis), targets - middle, weights)
        modes = decompose(basis, moments, intercept=self.fit_intercept)
        modes = replace(modes, mean=modes.mean + middle)
        if isinstance(kernel, Mercer) and (self.filter == "cutoff" or self.modes is not None):
            modes = in_basis_order(modes, np.asarray(kernel.eigenvalues, dtype=float))

        checked = None if gold is None else _GoldRows.find(modes, X, gold, targets.shape)
        chosen = FILTERS[self.filter]
        levels = chosen.sweep(modes.values) if self.level == "auto" else np.array([float(self.level)])
        shrink = chosen.shrink(modes.values, levels) * self._allowed(modes, checked)
        self.curve_ = ValidationCurve(
            levels,
            _teacher_error(modes, shrink, parts, targets, weights),
            None if checked is None else checked.error(modes.signal, shrink),
        )
        best = int(np.argmin(self.curve_.teacher_error if checked is None else self.curve_.gold_error))  # type: ignore[arg-type]
        self.level_ = int(levels[best]) if self.filter == "cutoff" else float(levels[best])
        self.eigenvalues_, self.signal_, self.shrinkage_ = modes.values, modes.signal, shrink[best]
        self._modes = modes
        self._expansion = modes.expansion(shrink[best][:, None] * modes.signal, modes.mean)
        return self

    def predict(self, X: Any) -> Array:
        """The student's outputs, in the shape of `y`: a tensor for a tensor, else a NumPy array."""
        check_is_fitted(self)
        X = check_matrix(self, X, reset=False)
        backend = Backend.choose(X, self.device)
        parts = Parts.of(X, len(self._expansion.coefficients), backend).then(finite)
        values = parts.map(partial(self._expansion, backend=backend))
        values = namespace(values[0]).concat(values)
        values = Backend.choose(X).put(values)
        return values[:, 0] if self._flat else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2 against `y`, wherever the arrays are."""
        weights = check_weights(sample_weight, len(truth := to_host(y)))
        return float(r2_score(truth, to_host(self.predict(X)), sample_weight=weights))

    def mode_values(self, X: Any) -> np.ndarray:
        """Each mode at each row, of shape (rows, modes). Over the training rows the columns are orthonormal."""
        check_is_fitted(self)
        X = finite(check_matrix(self, X, reset=False))
        return np.concatenate([to_host(self._modes(X[rows, :])) for rows in slices(X.shape[0], len(self.signal_))])

    def leave_one_out(self, X: Any, y: Any, sample_weight: Any = None) -> np.ndarray:
        """For the arguments of `fit`, each row's prediction without its own label, with the modes held fixed."""
        check_is_fitted(self)
        X = check_matrix(self, X, reset=False)
        targets, _ = check_targets(y, X.shape[0], self)
        work = partial(_held_out, self._modes, self.shrinkage_[None, :])
        values = np.concatenate(
            Parts.of(X, len(self.signal_)).map(work, targets, check_weights(sample_weight, len(targets)))
        )
        return values[:, 0, 0] if self._flat else values[:, 0]

    def _check_settings(self) -> None:
        if self.filter not in FILTERS:
            raise OutgrowError(f"Unknown filter {self.filter!r}. Use one of {', '.join(FILTERS)}.")
        if not isinstance(self.landmarks, Integral) or self.landmarks < 1:
            raise OutgrowError(f"landmarks is a whole number from 1 up, not {self.landmarks!r}.")
        limits.LANDMARKS.check(self.landmarks)
        if self.level != "auto" and not (isinstance(self.level, Real) and float(self.level) >= 0):
            raise OutgrowError(f'level is "auto" or a number from 0 up, not {self.level!r}.')
        if self.filter == "cutoff" and self.level != "auto" and float(self.level) % 1:
            raise OutgrowError(f"A cutoff's level counts modes, so it is a whole number, not {self.level!r}.")
        if self.gamma not in (None, "median") and not (isinstance(self.gamma, Real) and 0 < float(self.gamma) < np.inf):
            raise OutgrowError(f'gamma is None, "median" or a positive number, not {self.gamma!r}.')
        if self.precision not in ("auto", "float64"):
            raise OutgrowError(f'precision is "auto" or "float64", not {self.precision!r}.')

    def _gamma(self, landmarks: np.ndarray) -> float:
        if self.gamma != "median":
            return 1 / landmarks.shape[1] if self.gamma is None else float(self.gamma)
        if self.kernel == "laplacian":
            return 1 / (float(np.median(np.abs(landmarks - np.roll(landmarks, 1, axis=0)).sum(axis=1))) or 1.0)
        return median_squared_distance(landmarks) ** (-0.5 if self.kernel in ("laplace", "matern") else -1)

    def _allowed(self, modes: Modes, gold: _GoldRows | None) -> np.ndarray:
        """1 for each mode that the student may use, else 0."""
        count = len(modes.values)
        if self.modes is None:
            return np.ones(count)
        if isinstance(self.modes, str):
            if self.modes != "reliable" or gold is None:
                raise OutgrowError(
                    'modes is a list of positions, or "reliable", which needs gold: '
                    "the teacher alone cannot tell its bias from the truth."
                )
            return gold.reliable(modes.signal)
        listed = np.asarray(self.modes)
        if listed.dtype.kind not in "iu" or not ((listed >= 0) & (listed < count)).all():
            raise OutgrowError(f"modes lists whole numbers from 0 to {count - 1}: this kernel has {count} modes here.")
        return 1.0 * np.isin(np.arange(count), listed)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | ({"_modes": hosted(self._modes)} if "_modes" in state else {})  # so that it loads with no GPU

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_expansion")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.sparse = True
        return tags


@dataclass(frozen=True)
class _GoldRows:
    """The modes at the gold rows, and the truth there less the teacher's mean (NaN where an output is unknown)."""

    phi: np.ndarray
    truth: np.ndarray

    @classmethod
    def find(cls, modes: Modes, X: Array, gold: Any, shape: tuple[int, ...]) -> _GoldRows | None:
        truth = np.asarray(to_host(gold), dtype=np.float64)
        truth = truth[:, None] if truth.ndim == 1 else truth
        if truth.shape != shape or np.isinf(truth).any():
            raise OutgrowError(f"gold has the teacher's shape, {shape}, and is finite or NaN. It has {truth.shape}.")
        rows = np.flatnonzero(~np.isnan(truth).all(axis=1))
        limits.GOLD_ROWS.check(len(rows))
        return cls(to_host(modes(take_rows(X, rows))), truth[rows] - modes.mean) if len(rows) else None

    def error(self, signal: np.ndarray, shrink: np.ndarray) -> np.ndarray:
        return np.nanmean((path(self.phi, signal, shrink) - self.truth[:, None, :]) ** 2, axis=(0, 2))

    def reliable(self, signal: np.ndarray) -> np.ndarray:
        """The corrected keep-or-drop rule: keep mode k if its error e_k = t_k - f_k is smaller than f_k.

        The errors are the posterior mean given gold, under a prior that each is about as large as the teacher's
        coefficient t_k. So gold decides the few strong modes, and the rest are left to the filter.
        """
        errors = np.zeros_like(signal)
        for output, (t, truth) in enumerate(zip(signal.T, self.truth.T, strict=True)):
            known = ~np.isnan(truth)
            if known.any():
                design, residual = self.phi[known] * np.abs(t), self.phi[known] @ t - truth[known]
                left, singular, right = np.linalg.svd(design, full_matrices=False)
                along = left.T @ residual
                noises = (np.mean(residual**2) + 1e-300) * np.geomspace(1e-6, 1, 25)[:, None]
                outside, spare = max(residual @ residual - along @ along, 0.0), len(residual) - len(along)
                cost = np.sum(np.log(singular**2 + noises) + along**2 / (singular**2 + noises), axis=1)
                noise = noises[np.argmin(cost + spare * np.log(noises[:, 0]) + outside / noises[:, 0])]
                errors[:, output] = np.abs(t) * (right.T @ (along * singular / (singular**2 + noise)))
        return 1.0 * (np.sum(errors**2, axis=1) < np.sum((signal - errors) ** 2, axis=1))


def _teacher_error(
    modes: Modes, shrink: np.ndarray, parts: Parts, targets: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    rows = len(targets) if weights is None else int(np.count_nonzero(weights))
    if rows > EXACT_HOLDOUT * len(modes.values):
        return generalised_error(modes, shrink, rows)
    errors = parts.sum(partial(_held_out_error, modes, shrink), targets, weights) / modes.weight
    return np.nan_to_num(errors, nan=np.inf)


def _held_out(
    modes: Modes, shrink: np.ndarray, x: Array, targets: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    # An interpolating fit has leverage 1. Its leave-one-out predictions are the limit of a vanishing ridge.
    shrink = shrink * modes.values / (modes.values + 1e-6 * modes.values[-1:])
    values = []
    for rows in slices(x.shape[0], max(modes.basis.width, len(shrink) * targets.shape[1]), modes.centre):
        phi = like(modes(x[rows, :]), modes.centre)
        with np.errstate(divide="ignore", invalid="ignore"):
            held_out = leave_one_out(modes, phi, shrink, targets[rows], None if weights is None else weights[rows])
        values.append(to_host(held_out))
    return np.concatenate(values)


def _held_out_error(
    modes: Modes, shrink: np.ndarray, x: Array, targets: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    squares = np.mean((_held_out(modes, shrink, x, targets, weights) - targets[:, None, :]) ** 2, axis=2)
    return squares.sum(axis=0) if weights is None else weights @ squares
