"""The paper's advice that needs more than one fit: comparing kernels' decay, and weighting rows by a noise model.

Its other two heuristics are settings of `KernelStudent`: `modes=`, and `gold=` with `level="auto"`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from outgrow.errors import OutgrowError
from outgrow.student.kernel import KernelStudent
from outgrow.student.validation import check_targets
from outgrow.theory.eigenlearning import range_warnings, sample_overfitting

NOISE_FLOOR = 1e-3
"""No row's noise is taken to be below this share of the mean. Lower trusts quiet rows more, and lucky ones too."""


@dataclass(frozen=True, eq=False)
class Decay:
    """One kernel's spectrum, scaled to trace 1, and what it does to a ridge student.

    eigenvalues: largest first.
    modes: how many modes the student learns, sum_k L_k. Faster decay learns fewer.
    variance: from the teacher's noise and from the draw of the rows.
    unlearned: the mean square of the teacher's output that the average student misses. It holds the teacher's noise,
        which is the same for every kernel, and a part of its mean, which may be truth or bias.
    gold_error: the mean squared error on gold, which alone can tell those two apart; None without gold.
    level: the `KernelStudent` level that gives this student.
    warnings: why the estimate may not hold here.
    """

    eigenvalues: np.ndarray
    modes: float
    variance: float
    unlearned: float
    gold_error: float | None
    level: float
    warnings: tuple[str, ...]


def compare_kernels(
    kernels: Sequence[Any] | Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    ridge: float = 0.01,
    gold: Any = None,
    random_state: Any = 0,
) -> dict[str, Decay]:
    """Each kernel's variance at equal trace, by the eigenlearning estimate on its fitted spectrum.

    The error against new teacher labels is Q / (1 - gamma). Cross-validation measures it and the spectrum gives
    gamma, so it splits into the variance Q gamma / (1 - gamma) and the unlearned Q with no estimate of the noise.

    kernels: a list, or a dict by name, of whatever `KernelStudent` takes as a kernel (with gamma="median"), or of
        `KernelStudent`s, whose own gamma, landmarks and intercept are then used.
    ridge: rho, for kernels of trace 1. It must be positive: without ridge, fast decay does nothing or does harm.
    """
    if not 0 < ridge < np.inf:
        raise OutgrowError(f"ridge must be positive, not {ridge}: eigenvalue decay cuts variance only with ridge.")
    decays = {}
    for name, kernel in _by_name(kernels).items():
        student = _ridge_student(kernel, random_state).set_params(level=ridge)
        trace = float(student.fit(X, y).eigenvalues_.sum())
        if not trace:
            raise OutgrowError(f"The kernel {name} is constant on these rows. Check X, or leave the kernel out.")
        student.set_params(level=ridge * trace).fit(X, y, gold=gold)
        rows = np.shape(y)[0]
        shares = np.append(student.shrinkage_, float(student.fit_intercept))
        overfitting, error = sample_overfitting(shares, rows), float(student.curve_.teacher_error[0])
        decays[name] = Decay(
            eigenvalues=student.eigenvalues_ / trace,
            modes=float(student.shrinkage_.sum()),
            variance=overfitting * error,
            unlearned=(1 - overfitting) * error,
            gold_error=None if gold is None else _gold_error(student),
            level=student.level_,
            warnings=range_warnings(overfitting, rows),
        )
    return decays


def noise_weights(student: KernelStudent, X: Any, y: Any, *, gold: Any = None) -> np.ndarray:
    """Sample weights 1 / s2(x) with mean 1, from a model of the teacher's noise variance s2(x).

    A copy of `student` gives leave-one-out residuals, and a second kernel student smooths their logarithms.

    Weights can hurt. Residuals hold the teacher's bias as well as its noise, and modes are not orthogonal under
    weights, so bias that the student had filtered out leaks back in: with the paper's biased teacher even the
    true weights raise the risk (docs/theory.md). Pass `gold`, as `KernelStudent.fit` takes it, and the weights are all
    1 unless they lower the error on it.
    """
    plain = clone(student).fit(X, y, gold=gold)
    targets, _ = check_targets(y, np.shape(y)[0], plain)
    squares = np.mean((plain.leave_one_out(X, y).reshape(targets.shape) - targets) ** 2, axis=1)
    if not np.isfinite(squares).all():
        raise OutgrowError("The student cannot predict a row from the others here. Give it more rows, or a ridge.")
    if not squares.any():
        return np.ones(len(squares))

    logarithms = np.log(squares / squares.mean() + NOISE_FLOOR)
    smoother = KernelStudent("laplace", "median", landmarks=512, random_state=0, device=student.device)
    # Leaving each row out keeps its own luck out of its weight.
    smoothed = smoother.fit(X, logarithms).leave_one_out(X, logarithms)
    weights = np.exp(-np.clip(smoothed, logarithms.min(), logarithms.max()))
    weights /= weights.mean()
    if gold is None:
        return weights
    weighted = clone(student).fit(X, y, gold=gold, sample_weight=weights)
    return weights if _gold_error(weighted) < _gold_error(plain) else np.ones(len(weights))


def _by_name(kernels: Sequence[Any] | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(kernels, str) or not isinstance(kernels, Sequence | Mapping) or not kernels:
        raise OutgrowError('kernels is a list or a dict of one or more kernels, such as ["rbf", "laplace"].')
    if isinstance(kernels, Mapping):
        return kernels
    named = {getattr(kernel, "__name__", None) or str(kernel): kernel for kernel in kernels}
    if len(named) < len(kernels):
        raise OutgrowError("Two of the kernels have the same name. Pass a dict that names each.")
    return named


def _ridge_student(kernel: Any, random_state: Any) -> KernelStudent:
    if isinstance(kernel, KernelStudent):
        seed = random_state if kernel.random_state is None else kernel.random_state
        return clone(kernel).set_params(filter="ridge", modes=None, random_state=seed)
    return KernelStudent(kernel, "median", random_state=random_state)


def _gold_error(student: KernelStudent) -> float:
    if student.curve_.gold_error is None:
        raise OutgrowError("gold is NaN on every row. Give some true values, or leave it out.")
    return float(student.curve_.gold_error.min())
