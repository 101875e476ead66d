"""Will this student beat this teacher? One call that picks the most accurate formula for the case."""

from __future__ import annotations

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from outgrow.theory.eigenlearning import estimate_risk
from outgrow.theory.limit import limit_risk
from outgrow.theory.results import Condition, Risk
from outgrow.theory.ridgeless import condition, ridgeless_risk
from outgrow.theory.setting import Setting, Student, row_count


@dataclass(frozen=True)
class Forecast(Condition):
    """The expected outcome of training, the formula that gave it, and any reasons to doubt it."""

    risk: Risk
    teacher_risk: float
    method: str
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        if self.beats_teacher_mean:
            outcome = "beats the teacher"
        else:
            outcome = "beats the teacher by denoising only" if self.beats_teacher else "does not beat the teacher"
        sentence = (
            f"The student {outcome}: risk {self.risk.total:.3g} against {self.teacher_risk:.3g} "
            f"(bias route {self.bias_route:+.3g}, variance route {self.variance_route:+.3g}; {self.method})."
        )
        return " ".join((sentence, *self.warnings))


def forecast(setting: Setting, student: Student, rows: float = math.inf, *, basis: ArrayLike | None = None) -> Forecast:
    """The student's expected risk after training on `rows` labels, against the teacher's.

    The modes are independent Gaussian features unless `basis` (points, modes) gives their values at points that stand
    for the input distribution, such as `cosine_grid(modes)`.
    """
    least_squares = student.ridge == 0 and row_count(rows) > len(student.modes) + 1
    if least_squares and (basis is None or math.isinf(rows)):
        routes = condition(setting, student, rows)
        risk = ridgeless_risk(setting, student, rows)
        method = "exact in the limit" if math.isinf(rows) else "exact for Gaussian features"
        return Forecast(routes.bias_route, routes.variance_route, setting.noise, risk, setting.teacher_risk, method, ())

    estimate = estimate_risk(setting, student, rows, low_dimensional=basis is not None)
    if math.isinf(rows):
        risk, method = limit_risk(setting, student), "exact in the limit"
    elif least_squares:
        risk, method = ridgeless_risk(setting, student, rows, basis=basis), "first order in 1 / rows"
    else:
        risk, method = Risk(estimate.squared_bias, estimate.variance), "eigenlearning estimate"
    bias_route = _saving(setting.teacher_bias, risk.squared_bias)
    variance_route = _saving(setting.noise, risk.variance)
    return Forecast(bias_route, variance_route, setting.noise, risk, setting.teacher_risk, method, estimate.warnings)


def _saving(teacher: float, student: float) -> float:
    """teacher - student, and exactly 0 for a tie up to rounding."""
    return 0.0 if math.isclose(teacher, student, rel_tol=1e-12) else teacher - student
