"""The paper's formulas exactly as it prints them, for checking against measurement.

All but the conditional risk are wrong (docs/theory.md gives the counter-examples), and nothing in outgrow decides
by them. With W the teacher's modes and S the student's, I is their intersection.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.results import Condition, ModeCosts, Risk
from outgrow.theory.setting import Mask, Setting, Student, align, basis_values, require_ridgeless


def printed_mode_costs(setting: Setting, student: Student) -> ModeCosts:
    """Section 5.4 as printed: dropped, (f_k + b_k)^2; kept, b_k^2 + sigma^2 / lam_k.

    A mode outside I costs the same either way.
    """
    require_ridgeless(student, "The paper's analysis")
    setting, shared, eigenvalues = _shared_modes(setting, student)
    dropped = setting.teacher**2
    variance = np.divide(setting.noise, eigenvalues, out=np.zeros_like(dropped), where=shared)
    return ModeCosts(dropped, np.where(shared, setting.bias**2, dropped), variance)


def printed_risk(setting: Setting, student: Student, *, repair_bias: bool = False) -> Risk:
    """Equation 1 as printed: sum_{k not in I} (f_k + b_k)^2 + sum_I b_k^2 + sigma^2 sum_I 1 / lam_k.

    `repair_bias` charges a dropped mode f_k^2 and leaves the variance as printed. Of the two, only that version can
    lie below the teacher's risk where the paper's experiments say that it does.
    """
    costs = printed_mode_costs(setting, student)
    setting, shared, _ = _shared_modes(setting, student)
    return (replace(costs, dropped=setting.truth**2) if repair_bias else costs).risk(shared)


def printed_condition(setting: Setting, student: Student) -> Condition:
    """Section 5.3 as printed: equation 1 < R_T. Its variance route is positive when sum_I 1 / lam_k < 1."""
    risk = printed_risk(setting, student)
    return Condition(setting.teacher_bias - risk.squared_bias, setting.noise - risk.variance, setting.noise)


def printed_keep(setting: Setting, student: Student) -> Mask:
    """For each mode, the rule of section 5.4 as printed: b_k^2 + sigma^2 / lam_k < (f_k + b_k)^2. False outside I."""
    costs = printed_mode_costs(setting, student)
    return costs.kept < costs.dropped


def printed_conditional_risk(setting: Setting, student: Student, design: ArrayLike) -> Risk:
    """Section 5.1 as printed, which is right. `design` (rows, modes) holds phi_k at the training inputs.

        mean coefficient lam_k Phi_k' Kn^+ t(X);   variance sigma^2 tr(M (Kn^+)^2),  M = sum_S lam_k^2 Phi_k Phi_k'

    The pseudo-inverse of the Gram matrix Kn squares the condition number and loses modes with small eigenvalues;
    `conditional_risk` gives the same answer without that loss.
    """
    require_ridgeless(student, "The paper's analysis")
    if setting.spectral_noise.any():
        raise OutgrowError("The printed conditional variance assumes iid noise. Use conditional_risk() for spectral.")
    setting, _, eigenvalues = align(setting, student)
    phi = basis_values(design, len(eigenvalues))
    scaled = phi * eigenvalues
    inverse = np.linalg.pinv(scaled @ phi.T, hermitian=True, rtol=len(phi) * np.finfo(float).eps)
    mean = scaled.T @ inverse @ (phi @ setting.teacher)
    variance = setting.noise * np.trace(scaled @ scaled.T @ inverse @ inverse)
    return Risk(float(np.sum((mean - setting.truth) ** 2)), float(variance))


def _shared_modes(setting: Setting, student: Student) -> tuple[Setting, Mask, np.ndarray]:
    setting, kept, eigenvalues = align(setting, student)
    return setting, kept & np.isin(np.arange(len(kept)), setting.teacher_modes), eigenvalues
