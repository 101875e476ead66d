"""Weighted least squares: what a noise model gains, and how it lets filtered bias back in."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.results import Risk
from outgrow.theory.setting import Setting, Student, align, basis_values, require_ridgeless, row_count, vector


def weighted_risk(
    setting: Setting,
    student: Student,
    rows: float,
    *,
    basis: ArrayLike,
    weights: ArrayLike,
    noise: ArrayLike | None = None,
) -> Risk:
    """The risk of least squares with row weights w(x), for large n and independent noise of variance s2(x).

    `basis` (points, modes), `weights` and `noise` (points,) are given at points that stand for the input distribution;
    `noise` defaults to the setting's iid noise. With H = E[w phi phi'] over the student's modes,

        c = H^-1 E[w phi t];   variance = tr(H^-1 J H^-1) / n,   J = E[w^2 (s2(x) + (t - c.phi)^2) phi phi']

    The modes are not orthogonal under w, so the teacher's bias in dropped modes reaches c.
    """
    require_ridgeless(student, "The weighted least-squares risk")
    if setting.spectral_noise.any():
        raise OutgrowError("The weighted risk is for independent noise. Give the setting no spectral_noise.")
    setting, kept, _ = align(setting, student)
    phi = basis_values(basis, len(kept))
    w = vector(weights, "weights")
    s2 = np.full(len(phi), setting.iid_noise) if noise is None else vector(noise, "noise")
    if not len(w) == len(s2) == len(phi) or (w <= 0).any() or (s2 < 0).any():
        raise OutgrowError(f"Give a positive weight, and a noise of 0 or more, for each of the {len(phi)} points.")
    inside, teacher = phi[:, kept], phi @ setting.teacher
    influence = np.linalg.solve(inside.T * w @ inside / len(phi), inside.T * w)
    limit = influence @ teacher / len(phi)
    squared_bias = np.sum((limit - setting.truth[kept]) ** 2) + np.sum(setting.truth[~kept] ** 2)
    residual_variance = s2 + (teacher - inside @ limit) ** 2
    return Risk(float(squared_bias), float(np.mean(np.sum(influence**2, axis=0) * residual_variance) / row_count(rows)))
