"""The paper's student at a finite row count: least squares on m modes, and when it beats the teacher.

The eigenvalues play no part, since a ridgeless fit of full column rank ignores them. The teacher's output outside
the student's modes, U = sum_{not S} (t_k^2 + q_k), acts as more noise.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.limit import limit_risk
from outgrow.theory.results import Condition, ModeCosts, Risk
from outgrow.theory.setting import Setting, Student, align, basis_values, require_ridgeless, row_count


def effective_noise(setting: Setting, student: Student) -> float:
    """s2 + U: the mean square of what the student cannot fit."""
    setting, kept, _ = align(setting, student)
    return setting.iid_noise + float(setting.teacher_power[~kept].sum())


def mode_costs(setting: Setting, student: Student, rows: float = math.inf) -> ModeCosts:
    """Dropped, f_k^2; kept, b_k^2 + v_k with v_k = q_k + (s2 + U) / (n - m - 1), for Gaussian features."""
    require_ridgeless(student, "The least-squares risk")
    freedom = row_count(rows) - len(student.modes) - 1
    if freedom <= 0:
        raise OutgrowError(
            f"The least-squares risk of {len(student.modes)} modes needs more than {len(student.modes) + 1} rows, "
            f"not {rows}. Use forecast(), which also covers a student that interpolates."
        )
    setting, _, _ = align(setting, student)
    variance = setting.spectral_noise + effective_noise(setting, student) / freedom
    return ModeCosts(setting.truth**2, setting.bias**2, variance)


def ridgeless_risk(setting: Setting, student: Student, rows: float, *, basis: ArrayLike | None = None) -> Risk:
    """The risk over noise and inputs. For iid N(0, 1) features it is exactly R_inf + (s2 + U) m / (n - m - 1).

    For any other modes pass `basis` (points, modes), their values at points that stand for the input distribution.
    Then, to first order in 1 / n,

        R_inf + E_x[N (s2 + r^2 + w - 2 r b_S)] / n

    with N = sum_S phi_k^2, r = sum_{not S} t_k phi_k, w = sum_{not S} q_k phi_k^2 and b_S = sum_S b_k phi_k. The last
    term belongs to the bias: least squares on random inputs is biased at order 1 / n.
    """
    costs = mode_costs(setting, student, rows)
    setting, kept, _ = align(setting, student)
    if basis is None:
        return costs.risk(kept)
    phi = basis_values(basis, len(kept))
    inside, outside = phi[:, kept], phi[:, ~kept]
    leverage = np.sum(inside**2, axis=1) / rows
    missed = outside @ setting.teacher[~kept]
    residual_variance = setting.iid_noise + missed**2 + outside**2 @ setting.spectral_noise[~kept]
    shift = -2 * missed * (inside @ setting.bias[kept])
    limit = limit_risk(setting, student)
    return Risk(
        limit.squared_bias + float(np.mean(leverage * shift)),
        limit.variance + float(np.mean(leverage * residual_variance)),
    )


def condition(setting: Setting, student: Student, rows: float = math.inf) -> Condition:
    """The weak-to-strong condition for Gaussian features: the two routes sum to R_T - R_n.

    bias route      sum_{not S} (b_k^2 - f_k^2)                         bias filtered out minus signal lost
    variance route  s2 + sum_{not S} q_k - (s2 + U) m / (n - m - 1)     noise averaged or projected away
    """
    costs = mode_costs(setting, student, rows)
    setting, kept, _ = align(setting, student)
    # Summing over the dropped modes alone makes a tie exactly 0, where a difference of totals would leave rounding.
    bias_route = (costs.kept_bias - costs.dropped)[~kept].sum()
    averaged = setting.iid_noise + setting.spectral_noise[~kept].sum()
    estimation = (costs.kept_variance - setting.spectral_noise)[kept].sum()
    return Condition(float(bias_route), float(averaged - estimation), setting.noise)


def rows_needed(setting: Setting, student: Student, *, beat_mean: bool = False) -> int | None:
    """The least n > m + 1 + m (s2 + U) / G, where G is the gain in the limit; None if G <= 0 and no n will do.

    `beat_mean` asks for the stricter R < ||b||^2.
    """
    gain = condition(setting, student).gain - (setting.noise if beat_mean else 0)
    if gain <= 0:
        return None
    modes = len(student.modes)
    # Rounded, so that a threshold that is a whole number on paper is not put just under it.
    return math.floor(round(modes + 1 + modes * effective_noise(setting, student) / gain, 9)) + 1
