"""The risk with unlimited rows. Iid noise averages away; spectral noise is copied like bias."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.results import Risk
from outgrow.theory.setting import Setting, Student, align, non_negative, require_ridgeless, vector


def filtered_risk(setting: Setting, multipliers: ArrayLike) -> Risk:
    """The risk of multiplying the teacher's mode k by s_k: sum_k (s_k t_k - f_k)^2 + s_k^2 q_k."""
    s = vector(multipliers, "multipliers")
    if len(s) != len(setting.truth):
        raise OutgrowError(f"{len(s)} multipliers for a setting of {len(setting.truth)} modes. Give one a mode.")
    return Risk(float(np.sum((s * setting.teacher - setting.truth) ** 2)), float(s**2 @ setting.spectral_noise))


def limit_risk(setting: Setting, student: Student) -> Risk:
    """The corrected equation 1: the filter s_k = lam_k / (lam_k + rho), which without ridge gives

    R_inf = sum_{not S} f_k^2 + sum_S (b_k^2 + q_k)
    """
    setting, kept, eigenvalues = align(setting, student)
    return filtered_risk(setting, eigenvalues / np.where(kept, eigenvalues + student.ridge, 1))


def flow_risk(setting: Setting, student: Student, time: float) -> Risk:
    """Gradient flow on half the mean squared error, from 0 until `time`: the filter s_k = 1 - exp(-lam_k time)."""
    require_ridgeless(student, "The gradient flow filter")
    setting, _, eigenvalues = align(setting, student)
    return filtered_risk(setting, -np.expm1(-eigenvalues * non_negative(time, "time")))
