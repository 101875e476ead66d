import math

import numpy as np
import pytest

from outgrow.theory import Setting, Student, cosine_grid, forecast


@pytest.mark.parametrize(
    ("student", "rows", "method", "outcome"),
    [
        (Student(5), 100, "exact for Gaussian features", "beats the teacher:"),
        (Student(10), 100, "exact for Gaussian features", "by denoising only"),
        (Student(200), 50, "eigenlearning estimate", "does not beat"),
        (Student(5, ridge=0.1), 100, "eigenlearning estimate", "beats the teacher:"),
    ],
)
def test_agrees_with_training(student, rows, method, outcome, grid, simulate):
    result = forecast(grid, student, rows)
    measured = simulate(grid, student, rows, 400 if len(student.modes) > 10 else 3000).mean()
    assert result.method == method
    assert outcome in str(result)
    assert result.risk.total == pytest.approx(measured, rel=0.05)
    assert result.gain == pytest.approx(grid.teacher_risk - result.risk.total)


def test_a_basis_is_used_and_warned_about(grid):
    assert forecast(grid, Student(5), 2000, basis=cosine_grid(10)).method == "first order in 1 / rows"
    assert "low-dimensional" in str(forecast(grid, Student(10), 20, basis=cosine_grid(10)))


def test_the_limit_is_the_default(grid):
    assert forecast(grid, Student(5)).risk.total == pytest.approx(0.04)
    assert forecast(grid, Student(5, ridge=1e-9), math.inf).risk.total == pytest.approx(0.04)


def test_as_many_rows_as_modes_is_a_warning_not_an_error(grid):
    result = forecast(grid, Student(40), 40)
    assert not result.beats_teacher
    assert result.warnings


@pytest.mark.parametrize("basis", [None, cosine_grid(12)])
def test_copying_the_teacher_is_a_tie(basis):
    for truth, bias in np.random.default_rng(0).normal(size=(20, 2, 12)):
        assert forecast(Setting(truth, bias, spectral_noise=0.3), Student(12), 100, basis=basis).gain == 0
