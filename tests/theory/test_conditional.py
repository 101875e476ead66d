import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.theory import Setting, Student, conditional_risk, fit_operator


@pytest.mark.parametrize(
    ("modes", "ridge", "squared_bias", "iid", "spectral"),
    [
        (3, 0, 0.113344, 0.029751, 0.031459),
        (3, 0.1, 0.085386, 0.015638, 0.017642),
        (6, 0, 0.087679, 0.076511, 0.027299),
        (6, 0.1, 0.081946, 0.015363, 0.017136),
    ],
)
def test_worked_example(modes, ridge, squared_bias, iid, spectral, cosines):
    design = cosines([0.05, 0.2, 0.3, 0.45], 6)
    student = Student(modes, np.arange(1, modes + 1) ** -2.0, ridge=ridge)
    for noise, variance in [({"iid_noise": 0.04}, iid), ({"spectral_noise": 0.04}, spectral)]:
        risk = conditional_risk(Setting([1, 0.5], [0, 0, 0.3, 0, 0, 0.4], **noise), student, design)
        assert (risk.squared_bias, risk.variance) == pytest.approx((squared_bias, variance), abs=1e-6)


@pytest.mark.parametrize(("rows", "ridge"), [(3, 0), (3, 0.1), (20, 0), (20, 0.1)])
def test_matches_refitting_on_fresh_noise(rows, ridge, random_setting, simulate):
    rng = np.random.default_rng(rows)
    setting, student = random_setting(rng), Student([4, 0, 2, 5], rng.uniform(0.1, 1, 4), ridge=ridge)
    design = rng.normal(size=(rows, 6))
    risks = simulate(setting, student, rows, 4000, lambda _, shape, size: np.broadcast_to(design, (*shape, size)))
    assert conditional_risk(setting, student, design).total == pytest.approx(risks.mean(), abs=4 * risks.std() / 63)


def test_any_noise_covariance():
    design, covariance = np.ones((2, 1)), [[1, 0.5], [0.5, 2]]
    assert conditional_risk(Setting([1]), Student(1), design, noise_covariance=covariance).variance == pytest.approx(1)
    with pytest.raises(OutgrowError, match="noise_covariance has shape"):
        conditional_risk(Setting([1]), Student(1), design, noise_covariance=[1, 2])


def test_tiny_eigenvalues_lose_no_mode(cosines):
    design = cosines(np.random.default_rng(0).uniform(size=200), 10)
    operator = fit_operator(Student(10, np.exp(-(np.arange(1, 11) ** 2) / 2)), design)
    np.testing.assert_allclose(operator @ design, np.eye(10), atol=1e-6)


def test_a_design_must_cover_the_teachers_modes(grid):
    with pytest.raises(OutgrowError, match="each of the 10 modes"):
        conditional_risk(grid, Student(2), np.ones((5, 2)))
