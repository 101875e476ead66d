"""What the paper's two experiments share: the risk of least squares on the first m modes, as m grows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outgrow import theory
from outgrow.experiments.trial import Trial, mean_and_error
from outgrow.spectral.kernels import Mercer
from outgrow.student.kernel import KernelStudent
from outgrow.theory.setting import Floats, Setting, Student


@dataclass(frozen=True)
class Row:
    """`predicted` is the corrected risk, `printed` the paper's equation 1, `printed_repaired` that with true bias."""

    modes: int
    measured: float
    standard_error: float
    predicted: float
    printed: float
    printed_repaired: float


@dataclass(frozen=True)
class Sweep(Trial):
    rows: tuple[Row, ...]
    notes: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[str, ...]:
        best = min(self.rows, key=lambda row: row.measured)

        def wins(risk: Callable[[Row], float]) -> str:
            return _ranges([row.modes for row in self.rows if round(risk(row) - self.teacher_risk, 12) < 0])

        return (
            f"The teacher's risk is {self.teacher_risk:.3g}. The student's is least, {best.measured:.2g}, "
            f"with {best.modes} modes.",
            "Modes with which the student beats the teacher:",
            f"  measured, by two standard errors: {wins(lambda row: row.measured + 2 * row.standard_error)}",
            f"  corrected theory: {wins(lambda row: row.predicted)}",
            f"  equation 1 as printed: {wins(lambda row: row.printed)}",
            *self.notes,
        )


def measure(
    basis: Callable[[Floats, int], Floats], most: int, x: Floats, labels: Floats, test: Floats, truth: Floats
) -> list[float]:
    """The test error of the paper's student (unit eigenvalues, ridgeless, no intercept) with 1 to `most` modes."""
    errors = []
    for modes in range(1, most + 1):
        student = KernelStudent(Mercer(basis, np.ones(modes)), filter="none", fit_intercept=False, random_state=0)
        errors.append(float(np.mean((student.fit(x, labels).predict(test) - truth) ** 2)))
    return errors


def tabulate(setting: Setting, measured: list[list[float]], rows: int, basis: Floats | None = None) -> tuple[Row, ...]:
    """Each run's errors, averaged and set beside the formulas. `basis` is as in `theory.ridgeless_risk`."""
    return tuple(
        Row(
            modes,
            float(mean),
            float(error),
            theory.ridgeless_risk(setting, Student(modes), rows, basis=basis).total,
            theory.printed_risk(setting, Student(modes)).total,
            theory.printed_risk(setting, Student(modes), repair_bias=True).total,
        )
        for modes, (mean, error) in enumerate(zip(*mean_and_error(np.array(measured)), strict=True), start=1)
    )


def _ranges(numbers: list[int]) -> str:
    """[1, 2, 3, 7] as "1 to 3, 7"."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if numbers else []
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs) or "none"
