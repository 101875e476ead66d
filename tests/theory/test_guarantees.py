import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.theory import Setting, Student, conditional_guarantee, gaussian_guarantee


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_without_limiting_risk_the_gaussian_bound_is_the_exact_quantile(confidence, simulate):
    setting = Setting([1] * 5, [0] * 5 + [0.7], iid_noise=1)
    bound = gaussian_guarantee(setting, Student(5), 20, confidence=confidence)
    assert np.mean(simulate(setting, Student(5), 20, 10_000) <= bound.risk) == pytest.approx(confidence, abs=0.012)


def test_the_gaussian_bound_covers_a_biased_student_and_certifies_with_enough_rows(grid, simulate):
    few, many = (gaussian_guarantee(grid, Student(5), rows) for rows in (15, 200))
    assert np.mean(simulate(grid, Student(5), 15, 3000) <= few.risk) >= 0.95
    assert many.beats_teacher
    assert not few.beats_teacher


@pytest.mark.parametrize("rows", [3, 40])
def test_the_conditional_bound_covers(rows, random_setting, simulate):
    rng = np.random.default_rng(rows)
    setting, student, design = random_setting(rng), Student(5, ridge=0.01), rng.normal(size=(rows, 6))
    risks = simulate(setting, student, rows, 3000, lambda _, shape, size: np.broadcast_to(design, (*shape, size)))
    assert np.quantile(risks, 0.95) < conditional_guarantee(setting, student, design).risk < 3 * risks.max()


def test_mistakes_are_named(grid):
    with pytest.raises(OutgrowError, match="between 0 and 1"):
        gaussian_guarantee(grid, Student(2), 50, confidence=95)
    with pytest.raises(OutgrowError, match="iid noise"):
        gaussian_guarantee(Setting([1], spectral_noise=1), Student(1), 50)
