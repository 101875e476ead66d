"""The risk at a finite row count for any spectrum and ridge, and the spectrum that minimises it.

This is the eigenlearning estimate (Canatar et al. 2021; Simon et al. 2021) with a teacher that differs from the
truth. The student behaves as if it had unlimited rows and a larger ridge, kappa.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize

from outgrow.errors import OutgrowError
from outgrow.theory.limit import filtered_risk
from outgrow.theory.results import Risk
from outgrow.theory.setting import Floats, Setting, Student, align, row_count

# The range in which simulation puts the estimate within 3%. Outside it, errors of 4 to 17% were measured, and no
# bound at all for cosines that interpolate.
MOST_OVERFITTING = 0.7
FEWEST_ROWS = 30
MOST_MODES_PER_ROW = 0.25

# A learnability of 1 needs an infinite eigenvalue. Nearer 1 gains nothing visible and worsens the conditioning.
MOST_LEARNABILITY = 0.999


@dataclass(frozen=True, eq=False)
class Estimate(Risk):
    """An eigenlearning estimate. Its variance is over noise and inputs.

    kappa: the effective ridge.
    learnability: L_k = lam_k / (lam_k + kappa), the share of each mode of the teacher that the student copies.
    overfitting: gamma = sum_k L_k^2 / n; the risk diverges at 1.
    mode_variance: roughly each mode's share of the variance.
    warnings: why the estimate may not hold here; empty when it does.
    """

    kappa: float
    learnability: Floats
    overfitting: float
    mode_variance: Floats
    warnings: tuple[str, ...]

    @property
    def holds(self) -> bool:
        return not self.warnings


def effective_ridge(student: Student, rows: float) -> float:
    """The kappa that solves sum_S lam_k / (lam_k + kappa) + n rho / kappa = n; 0 for least squares on m <= n modes."""
    eigenvalues, ridge = student.eigenvalues, student.ridge
    if math.isinf(row_count(rows)) or (ridge == 0 and len(eigenvalues) <= rows):
        return ridge

    def surplus(log_kappa: float) -> float:
        kappa = math.exp(log_kappa)
        return float(np.sum(eigenvalues / (eigenvalues + kappa))) / rows + ridge / kappa - 1

    # Each term lies between its value at the least eigenvalue and lam_k / kappa, which brackets the root.
    low = max(ridge, eigenvalues.min(initial=np.inf) * (len(eigenvalues) / rows - 1))
    high = ridge + eigenvalues.sum() / rows
    return math.exp(brentq(surplus, math.log(low) - 1, math.log(high) + 1, xtol=1e-14))


def estimate_risk(setting: Setting, student: Student, rows: float, *, low_dimensional: bool = False) -> Estimate:
    """R = sum_k (L_k t_k - f_k)^2 + sum_k L_k^2 q_k + Q gamma / (1 - gamma), Q = s2 + sum_k (1 - L_k)^2 (t_k^2 + q_k).

    It treats the modes' values as independent. Say `low_dimensional` when they are functions of a few variables, as
    cosines are: the estimate then fails as the student nears interpolation, and the result warns of it.
    """
    kappa = effective_ridge(student, rows)
    setting, kept, eigenvalues = align(setting, student)
    learnability = eigenvalues / np.where(kept, eigenvalues + kappa, 1)
    overfitting, unlearned = _overfitting_and_unlearned(setting, learnability, rows)
    per_mode = unlearned / (rows * (1 - overfitting)) if overfitting < 1 else math.inf
    mode_variance = np.zeros_like(learnability)
    mode_variance[kept] = learnability[kept] ** 2 * (setting.spectral_noise[kept] + per_mode)

    warnings = list(range_warnings(overfitting, rows))
    if low_dimensional and learnability.sum() > MOST_MODES_PER_ROW * rows:
        warnings.append(
            f"The student learns {learnability.sum():.0f} modes of a low-dimensional basis from {rows:g} rows, where "
            "the risk can be many times the estimate. Add ridge or rows, or use conditional_risk() on the inputs."
        )
    squared_bias = filtered_risk(setting, learnability).squared_bias
    return Estimate(
        squared_bias, float(mode_variance.sum()), kappa, learnability, overfitting, mode_variance, tuple(warnings)
    )


def range_warnings(overfitting: float, rows: float) -> tuple[str, ...]:
    """The reasons to doubt an estimate that apply to any features."""
    warnings = []
    if overfitting > MOST_OVERFITTING:
        warnings.append(
            f"The student is near the interpolation peak (gamma = {overfitting:.2f}), where the estimate is too low. "
            "Add ridge or rows."
        )
    if rows < FEWEST_ROWS:
        warnings.append(f"The estimate is asymptotic, and {rows:g} rows are fewer than the {FEWEST_ROWS} it needs.")
    return tuple(warnings)


def sample_overfitting(shrinkage: Floats, rows: int) -> float:
    """gamma from a fitted ridge student's s_k = lam_k / (lam_k + rho), where lam_k are the sample's eigenvalues.

    Those are not the population's: they already hold the effect of finite rows, which `estimate_risk` would count
    again. But sum_k s_k = sum_k L_k gives kappa as a function of rho, and d kappa / d rho = 1 / (1 - gamma), so

        gamma = var(s) / mean((1 - s)^2),   over n values of s, the missing ones 0
    """
    unfitted = 1 - shrinkage
    absent = rows - len(shrinkage)
    mean, mean_square = (unfitted.sum() + absent) / rows, (unfitted @ unfitted + absent) / rows
    return float(1 - mean**2 / mean_square) if mean_square > 0 else 1.0


def adapted_student(setting: Setting, rows: float) -> Student:
    """The kernel adapted to the teacher's errors: the eigenvalues and ridge that minimise `estimate_risk`.

    It is found over the learnabilities, then lam_k = L_k / (1 - L_k) and rho = 1 - sum_k L_k / n, so that kappa = 1.
    Where no bound is met, with g = gamma / (1 - gamma) and p_k = t_k^2 + q_k,

        L_k = (f_k t_k + g p_k) / ((1 + g) p_k + Q / (n (1 - gamma)^2))

    An optimiser finds them, because with few rows, iterating that equation may not settle, or may end at
    sum_k L_k > n, which no ridge gives.
    """
    power, product = setting.teacher_power, setting.truth * setting.teacher
    size = len(power)
    if not size:
        raise OutgrowError("The setting has no modes to adapt a kernel to. Give it a truth.")
    scale = float(setting.truth @ setting.truth) or 1.0

    def risk_and_gradient(learnability: Floats) -> tuple[float, Floats]:
        overfitting, unlearned = _overfitting_and_unlearned(setting, learnability, rows)
        room = max(1 - overfitting, 1e-9)  # the optimiser may step past the peak on its way
        g = overfitting / room
        risk = filtered_risk(setting, learnability).total + unlearned * g
        gradient = 2 * (learnability * ((1 + g) * power + unlearned / (rows * room**2)) - product - g * power)
        return risk / scale, gradient / scale

    # No kernel learns more modes than it has rows: the ridge above must not be negative.
    budget = MOST_LEARNABILITY * min(row_count(rows), size)
    start = np.full(size, 0.5 * budget / size)
    common = {"jac": True, "bounds": [(0, MOST_LEARNABILITY)] * size}
    best = minimize(risk_and_gradient, start, method="L-BFGS-B", options={"ftol": 1e-15, "gtol": 1e-10}, **common).x
    if best.sum() > budget or risk_and_gradient(best)[0] >= risk_and_gradient(start)[0]:
        within = {"type": "ineq", "fun": lambda x: budget - x.sum(), "jac": lambda x: -np.ones(size)}
        options = {"ftol": 1e-13, "maxiter": 1000}
        best = minimize(risk_and_gradient, start, method="SLSQP", constraints=within, options=options, **common).x
    modes = np.flatnonzero(best > 1e-7)
    return Student(modes, best[modes] / (1 - best[modes]), ridge=1 - best[modes].sum() / rows)


def _overfitting_and_unlearned(setting: Setting, learnability: Floats, rows: float) -> tuple[float, float]:
    """gamma = sum_k L_k^2 / n, and Q = s2 + sum_k (1 - L_k)^2 (t_k^2 + q_k)."""
    unlearned = setting.iid_noise + (1 - learnability) ** 2 @ setting.teacher_power
    return float(learnability @ learnability / rows), float(unlearned)
