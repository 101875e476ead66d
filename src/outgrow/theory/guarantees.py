"""Finite-sample guarantees for Gaussian noise: bounds on one fitted student's risk, not on its expectation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri

from outgrow.errors import OutgrowError
from outgrow.theory.conditional import conditional_risk
from outgrow.theory.limit import limit_risk
from outgrow.theory.ridgeless import effective_noise
from outgrow.theory.setting import Setting, Student, require_ridgeless


@dataclass(frozen=True)
class Guarantee:
    """With probability at least `confidence`, ||fhat - f||^2 <= risk."""

    risk: float
    confidence: float
    teacher_risk: float

    @property
    def beats_teacher(self) -> bool:
        """True certifies weak-to-strong generalisation; False does not rule it out."""
        return self.risk < self.teacher_risk


def conditional_guarantee(
    setting: Setting, student: Student, design: ArrayLike, *, confidence: float = 0.95
) -> Guarantee:
    """Given the inputs, for any student and either noise model. Conservative, by Gaussian concentration:

        ||fhat - f|| <= sqrt(bias^2) + sqrt(tr C) + sqrt(2 maxeig(C) ln(1 / delta))

    C is the covariance of the fitted coefficients and delta = 1 - confidence.
    """
    _check(confidence)
    risk = conditional_risk(setting, student, design)
    top_eigenvalue = np.linalg.eigvalsh(risk.covariance).max(initial=0)
    distance = (
        math.sqrt(risk.squared_bias)
        + math.sqrt(risk.variance)
        + math.sqrt(-2 * top_eigenvalue * math.log1p(-confidence))
    )
    return Guarantee(distance**2, confidence, setting.teacher_risk)


def gaussian_guarantee(setting: Setting, student: Student, rows: int, *, confidence: float = 0.95) -> Guarantee:
    """Over inputs and noise, for Gaussian features, iid noise and least squares on m < n modes:

        ||fhat - f|| <= sqrt(R_inf) + sqrt(e),   e = (s2 + U) m / (n - m + 1) F^-1(confidence; m, n - m + 1)

    e is the exact quantile of sum_S (fhat_k - t_k)^2, which is Hotelling's T^2 up to scale.
    """
    _check(confidence)
    require_ridgeless(student, "The guarantee for Gaussian features")
    modes = len(student.modes)
    if setting.spectral_noise.any() or not modes < rows < math.inf:
        raise OutgrowError(
            "The guarantee for Gaussian features needs iid noise and a finite number of rows above the number of "
            "modes. Use conditional_guarantee(), which needs neither."
        )
    freedom = rows - modes + 1
    quantile = fdtri(modes, freedom, confidence) if modes else 0.0
    excess = effective_noise(setting, student) * modes / freedom * quantile
    distance = math.sqrt(limit_risk(setting, student).total) + math.sqrt(excess)
    return Guarantee(distance**2, confidence, setting.teacher_risk)


def _check(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise OutgrowError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}.")
