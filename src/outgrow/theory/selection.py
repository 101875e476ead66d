"""Which modes to keep, and how far to shrink each, when the truth and the bias are known."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.ridgeless import mode_costs, ridgeless_risk
from outgrow.theory.setting import Floats, Mask, Setting, Student, align, row_count


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """The best multiplier for each mode's fitted coefficient, and what the mode then adds to the risk."""

    multipliers: Floats
    costs: Floats


def keep(setting: Setting, student: Student | None = None, rows: float = math.inf) -> Mask:
    """For each mode, whether the student is better with it than without, its other modes staying as they are.

    In the limit the rule is b_k^2 + q_k < f_k^2, whatever the other modes. At finite n (Gaussian features) modes are
    coupled, and adding k to m others pays when

        b_k^2 + q_k + (s2 + U - t_k^2 - q_k) (m + 1) / (n - m - 2) - (s2 + U) m / (n - m - 1) < f_k^2
    """
    student = Student(0) if student is None else student
    costs = mode_costs(setting, student, rows)
    setting, kept, _ = align(setting, student)
    others = kept.sum() - kept
    power = setting.teacher_power
    unfitted = setting.iid_noise + power[~kept].sum() + power * kept
    estimable = rows - others - 2 > 0
    with_mode = (unfitted - power) * (others + 1) / np.where(estimable, rows - others - 2, 1)
    without = unfitted * others / (rows - others - 1)
    return estimable & (costs.kept_bias + setting.spectral_noise + with_mode - without < costs.dropped)


def best_student(setting: Setting, rows: float = math.inf) -> Student:
    """The ridgeless student of least risk among all subsets of the setting's modes, for Gaussian features.

    At a fixed m the risk is a sum over modes, so each m needs one sort and the search is exact.
    """
    row_count(rows)
    excess = setting.bias**2 + setting.spectral_noise - setting.truth**2
    candidates = [
        Student(np.sort(np.argsort(excess - setting.teacher_power * size / (rows - size - 1), kind="stable")[:size]))
        for size in range(len(excess) + 1)
        if size < rows - 1
    ]
    return min(candidates, key=lambda student: ridgeless_risk(setting, student, rows).total, default=Student(0))


def best_shrinkage(setting: Setting, student: Student, rows: float = math.inf) -> Shrinkage:
    """s_k = f_k t_k / (t_k^2 + v_k), at cost f_k^2 v_k / (t_k^2 + v_k): never worse than keeping or dropping.

    v_k is the variance of the student's fitted coefficient. A mode that the student lacks has s_k = 0. A ridge filter
    can realise s_k only within [0, 1).
    """
    variance = mode_costs(setting, student, rows).kept_variance
    setting, kept, _ = align(setting, student)
    product = setting.truth * setting.teacher
    power = setting.teacher**2 + variance
    multipliers = np.divide(product, power, out=np.zeros_like(power), where=kept & (power > 0))
    return Shrinkage(multipliers, (multipliers * setting.teacher - setting.truth) ** 2 + multipliers**2 * variance)


def prior_shrinkage(truth_variance: ArrayLike, bias_variance: ArrayLike, fit_variance: ArrayLike = 0.0) -> Floats:
    """s_k = F_k / (F_k + B_k + v_k), when f_k and b_k are known only as independent, centred, of variance F_k, B_k."""
    parts = np.array(np.broadcast_arrays(truth_variance, bias_variance, fit_variance), dtype=float)
    if not (np.isfinite(parts) & (parts >= 0)).all():
        raise OutgrowError("Variances must be finite, and 0 or more.")
    total = parts.sum(axis=0)
    return parts[0] / np.where(total > 0, total, 1)
