"""The exact bias and variance given the training inputs, for any rows, modes and ridge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.results import Risk
from outgrow.theory.setting import Floats, Setting, Student, align, basis_values


@dataclass(frozen=True, eq=False)
class ConditionalRisk(Risk):
    """A risk over the teacher's noise alone, with the mean (m,) and covariance (m, m) of the student's coefficients."""

    mean: Floats
    covariance: Floats


def fit_operator(student: Student, design: ArrayLike) -> Floats:
    """A = Lam Phi' (Kn + n rho Id)^+, shape (m, rows), which takes labels to the student's coefficients.

    From the SVD Phi Lam^(1/2) = U diag(d) V' it is Lam^(1/2) V diag(d / (d^2 + n rho)) U', which never forms
    Kn = Phi Lam Phi' and so does not square its condition number.
    """
    phi = basis_values(design, student.modes.max(initial=-1) + 1)[:, student.modes]
    root = np.sqrt(student.eigenvalues)
    left, singular, right = np.linalg.svd(phi * root, full_matrices=False)
    resolved = singular > singular.max(initial=0) * max(phi.shape) * np.finfo(float).eps
    gain = np.divide(singular, singular**2 + len(phi) * student.ridge, out=np.zeros_like(singular), where=resolved)
    return (root[:, None] * right.T * gain) @ left.T


def conditional_risk(
    setting: Setting, student: Student, design: ArrayLike, *, noise_covariance: ArrayLike | None = None
) -> ConditionalRisk:
    """The risk of a student trained at given inputs. `design` (rows, modes) holds phi_k at those inputs.

        c = A t(X);   bias^2 = sum_S (c_k - f_k)^2 + sum_{not S} f_k^2;   variance = tr(A Sigma A')

    Sigma is the setting's s2 Id + Phi diag(q) Phi', unless `noise_covariance` (rows, rows) replaces it.
    """
    setting, kept, _ = align(setting, student)
    phi = basis_values(design, len(kept))
    operator = fit_operator(student, phi)
    response = operator @ phi
    if noise_covariance is None:
        covariance = setting.iid_noise * operator @ operator.T + (response * setting.spectral_noise) @ response.T
    else:
        sigma = np.asarray(noise_covariance, dtype=float)
        if sigma.shape != (len(phi), len(phi)):
            raise OutgrowError(f"noise_covariance has shape {sigma.shape}; it needs a row and a column for each input.")
        covariance = operator @ sigma @ operator.T
    mean = response @ setting.teacher
    squared_bias = np.sum((mean - setting.truth[student.modes]) ** 2) + np.sum(setting.truth[~kept] ** 2)
    return ConditionalRisk(float(squared_bias), float(np.trace(covariance)), mean, covariance)
