"""The paper's claims about networks: that a wide one is a kernel student, and that learning features helps further.

The teacher is section 6.1's, with [0, 1] wrapped into the unit circle. Stopping time takes the place of the mode count.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from outgrow import theory
from outgrow.experiments import synthetic
from outgrow.experiments.network import Circle, Perceptron, descend
from outgrow.experiments.trial import Trial, draw_labels, generators, mean_and_error
from outgrow.student.kernel import KernelStudent
from outgrow.theory.bases import midpoints
from outgrow.theory.setting import Floats

WIDTHS = (64, 1_024, 16_384, 131_072)
TIMES = (1, 2, 5, 10, 20, 50, 100, 200, 500)
FEATURE_WIDTH, TRAINING_ROWS, TEST_ROWS = 1_024, 400, 1_024


@dataclass(frozen=True)
class Risks:
    """`predicted` is the tangent-kernel student on the same labels; `limit` is its risk with unlimited rows."""

    width: int
    time: float
    measured: float
    standard_error: float
    predicted: float
    limit: float


@dataclass(frozen=True)
class Networks(Trial):
    """`rows` are networks in the lazy regime. `feature_learning` is one in the mean-field regime.

    `feature_gain` is the tangent kernel's risk minus that network's, each at its best time, with its standard error.
    """

    rows: tuple[Risks, ...]
    feature_learning: tuple[Risks, ...]
    feature_gain: float
    feature_gain_error: float

    @property
    def findings(self) -> tuple[str, ...]:
        gaps = {row.width: 0.0 for row in self.rows}
        for row in self.rows:
            gaps[row.width] = max(gaps[row.width], abs(row.measured / row.predicted - 1))
        kernel = min(row.predicted for row in self.feature_learning)
        learned = min(row.measured for row in self.feature_learning)
        return (
            f"The teacher's risk is {self.teacher_risk:.3g}. Greatest gap between network and tangent kernel: "
            + ", ".join(f"{gap:.1%} at width {width:,}" for width, gap in gaps.items())
            + ".",
            f"Each stopped at its best time, the tangent kernel has risk {kernel:.2g} and the network that learns "
            f"features {learned:.2g}: a gain of {self.feature_gain:.2g}, standard error {self.feature_gain_error:.1g}.",
        )


def run(
    *,
    noise: str = "iid",
    runs: int = 5,
    seed: int = 0,
    widths: Sequence[int] = WIDTHS,
    times: Sequence[float] = TIMES,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Networks:
    """Within a run, every network and the kernel student see the same labels. Each ends with `progress(done, runs)`."""
    world, times = synthetic.setting(noise), sorted(times)
    arms = [*((width, 1.0) for width in widths), (FEATURE_WIDTH, FEATURE_WIDTH**-0.5)]
    test = Circle(2 * np.pi * midpoints(TEST_ROWS))
    truth = theory.cosine_grid(synthetic.MODES, points=TEST_ROWS) @ world.truth

    errors = []
    for rng in generators(seed, runs):
        x = np.sort(rng.uniform(size=TRAINING_ROWS))
        inputs, labels = Circle(2 * np.pi * x), draw_labels(world, theory.cosine_basis(x, synthetic.MODES), rng)
        outputs = [
            list(descend(Perceptron.draw(p, rng, scale=scale), inputs, labels, test, times)) for p, scale in arms
        ]
        outputs.append([_tangent_student(inputs, labels, test, time) for time in times])
        errors.append(np.mean((np.array(outputs) - truth) ** 2, axis=2))
        progress(len(errors), runs)

    measured = np.array(errors)  # (runs, arms and then the kernel, times)
    mean, error = mean_and_error(measured)
    student = _tangent_spectrum()
    limits = [theory.flow_risk(world, student, time).total for time in times]
    tables = [
        [
            Risks(width, *row)
            for row in zip(times, *np.array([mean[i], error[i], mean[-1], limits]).tolist(), strict=True)
        ]
        for i, (width, _) in enumerate(arms)
    ]
    gain = mean_and_error(measured[:, -1, mean[-1].argmin()] - measured[:, -2, mean[-2].argmin()])
    lazy = tuple(row for table in tables[:-1] for row in table)
    sizes = (runs, seed, TRAINING_ROWS, TEST_ROWS)
    return Networks("neural", noise, *sizes, world.teacher_risk, lazy, tuple(tables[-1]), *map(float, gain))


def _tangent_student(inputs: Circle, labels: Floats, test: Circle, time: float) -> Floats:
    x, new = (np.column_stack([circle.points.real, circle.points.imag]) for circle in (inputs, test))
    student = KernelStudent("ntk", filter="flow", level=time, fit_intercept=False, random_state=0)
    return student.fit(x, labels).predict(new)


def _tangent_spectrum() -> theory.Student:
    eigenvalues = theory.ntk_eigenvalues(np.arange(1, synthetic.MODES + 1))
    return theory.Student(np.flatnonzero(eigenvalues), eigenvalues[eigenvalues > 0])
