import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.theory import Setting, Student, filtered_risk, flow_risk, limit_risk


@pytest.mark.parametrize("ridge", [0, 0.2])
def test_many_rows_reach_the_limit(ridge, grid, simulate):
    student = Student(7, 1 / np.arange(1, 8), ridge=ridge)
    assert simulate(grid, student, 20_000, 5).mean() == pytest.approx(limit_risk(grid, student).total, rel=0.02)


def test_a_student_with_all_the_teachers_modes_is_never_worse(random_setting):
    for seed in range(20):
        setting = random_setting(np.random.default_rng(seed))
        assert limit_risk(setting, Student(8)).total == pytest.approx(setting.teacher_risk - setting.iid_noise)


def test_flow_is_gradient_descent_with_small_steps(grid):
    eigenvalues, fitted = 1 / np.arange(1, 11) ** 2, np.zeros(10)
    for _ in range(2000):
        fitted -= 0.005 * eigenvalues * (fitted - grid.teacher)
    expected = np.sum((fitted - grid.truth) ** 2)
    assert flow_risk(grid, Student(10, eigenvalues), 10).total == pytest.approx(expected, rel=1e-3)


def test_one_multiplier_a_mode():
    with pytest.raises(OutgrowError, match="one a mode"):
        filtered_risk(Setting([1, 1]), [1])
