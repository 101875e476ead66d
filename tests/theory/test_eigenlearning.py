import math

import numpy as np
import pytest

from outgrow import theory
from outgrow.theory import Setting, Student
from outgrow.theory.eigenlearning import sample_overfitting


def power_law(modes, decay, ridge=0.0):
    return Student(modes, np.arange(1, modes + 1) ** -float(decay), ridge=ridge)


def exponential(modes, ridge=0.0):
    return Student(modes, np.exp(-np.arange(1, modes + 1) / 2), ridge=ridge)


@pytest.mark.parametrize(
    ("features", "student", "rows", "gamma", "predicted"),
    [
        ("gaussian", Student(5), 100, 0.05, 0.0689),
        ("gaussian", Student(20), 60, 0.33, 0.5400),
        ("gaussian", Student(200), 50, 0.25, 1.2535),
        ("gaussian", power_law(200, 2), 50, 0.56, 0.5767),
        ("gaussian", power_law(200, 2, 0.01), 50, 0.13, 0.2169),
        ("signs", power_law(200, 1.2), 50, 0.42, 0.4277),
        ("gaussian", exponential(50, 0.001), 40, 0.26, 0.4537),
        ("spectral noise", power_law(100, 1.5, 0.01), 40, 0.24, 0.3405),
        ("gaussian", Student(40, ridge=0.05), 40, 0.64, 0.7244),
        ("cosines", power_law(100, 2, 0.01), 100, 0.07, 0.2174),
    ],
)
def test_within_three_percent_of_simulation(features, student, rows, gamma, predicted, grid, simulate, cosines):
    setting = Setting(grid.truth, grid.bias, spectral_noise=0.1) if features == "spectral noise" else grid
    draw = {
        "signs": lambda rng, shape, size: rng.choice([-1.0, 1.0], (*shape, size)),
        "cosines": lambda rng, shape, size: cosines(rng.uniform(size=shape), size),
    }.get(features)
    estimate = theory.estimate_risk(setting, student, rows, low_dimensional=features == "cosines")
    assert estimate.holds
    assert estimate.overfitting == pytest.approx(gamma, abs=0.005)
    assert estimate.total == pytest.approx(predicted, abs=5e-5)
    runs = 6_000_000 // (rows * max(len(student.modes), 50))
    assert estimate.total == pytest.approx(simulate(setting, student, rows, runs, draw).mean(), rel=0.03)


@pytest.mark.parametrize(
    ("student", "rows", "low_dimensional", "predicted", "warning"),
    [
        (power_law(100, 2, 0.01), 10, False, 0.3194, "fewer than the 30"),
        (Student(20), 60, True, 0.5400, "low-dimensional"),
        (Student(36), 40, False, 1.390, "interpolation peak"),
        (Student(40, ridge=1e-4), 40, False, 5.442, "interpolation peak"),
        (exponential(80), 30, False, 1.890, "interpolation peak"),
        (power_law(100, 2, 1e-4), 50, True, 0.5687, "low-dimensional"),
        (power_law(200, 2), 50, True, 0.5767, "low-dimensional"),
        (Student(40), 40, False, math.inf, "interpolation peak"),
    ],
)
def test_says_when_it_is_out_of_range(student, rows, low_dimensional, predicted, warning, grid):
    estimate = theory.estimate_risk(grid, student, rows, low_dimensional=low_dimensional)
    assert estimate.total == pytest.approx(predicted, rel=4e-4)
    assert warning in " ".join(estimate.warnings)


def test_worked_kappa_and_bias(grid):
    estimate = theory.estimate_risk(grid, power_law(200, 2, 0.01), 50)
    assert (estimate.kappa, estimate.squared_bias) == pytest.approx((0.0134034, 0.187682), rel=5e-6)


def test_kappa_solves_its_equation_at_any_scale():
    rng = np.random.default_rng(0)
    for _ in range(100):
        eigenvalues = 10 ** rng.uniform(-30, 10, rng.integers(21, 60))
        rows, ridge = rng.integers(1, 21), rng.choice([0, 10 ** rng.uniform(-20, 5)])
        kappa = theory.effective_ridge(Student(len(eigenvalues), eigenvalues, ridge=ridge), rows)
        assert np.sum(eigenvalues / (eigenvalues + kappa)) + rows * ridge / kappa == pytest.approx(rows)


@pytest.mark.parametrize(("ridge", "measured"), [(0, [0.68, 1.08, 3.08]), (0.01, [0.178, 0.138, 0.054])])
def test_fast_decay_cuts_variance_only_with_ridge(ridge, measured):
    spectra = [np.arange(1, 401) ** -decay for decay in (1.5, 2.0, 4.0)]
    students = [Student(400, spectrum / spectrum.sum(), ridge=ridge) for spectrum in spectra]
    variances = [theory.estimate_risk(Setting([0], iid_noise=1), student, 40).variance for student in students]
    assert variances == pytest.approx(measured, rel=0.05)


@pytest.mark.parametrize(("decay", "variance"), [(2, 0.998), (3, 1.997)])
def test_endless_modes_overfit_in_a_tempered_way(decay, variance):
    estimate = theory.estimate_risk(Setting([0], iid_noise=1), power_law(10**6, decay), 500)
    assert estimate.variance == pytest.approx(variance, abs=1e-3)


def test_worked_adapted_kernel(grid, simulate):
    setting = Setting(grid.truth, [-0.2, 0.3, 0.5, 0, 0] + [0.3] * 5, iid_noise=0.1)
    student = theory.adapted_student(setting, 40)
    estimate = theory.estimate_risk(setting, student, 40)
    assert estimate.learnability == pytest.approx([0.999, 0.627, 0.425, 0.737, 0.642] + [0.051] * 5, abs=6e-4)
    assert (estimate.kappa, estimate.total) == pytest.approx((1, 0.1079), abs=5e-5)
    assert simulate(setting, student, 40, 3000).mean() == pytest.approx(0.112, rel=0.03)
    assert theory.ridgeless_risk(setting, theory.best_student(setting, 40), 40).total == pytest.approx(0.383, abs=5e-4)


@pytest.mark.parametrize("rows", [2, 5, 12, 200, math.inf])
def test_no_other_kernel_beats_the_adapted_one(rows, random_setting):
    rng = np.random.default_rng(0)
    for setting in [random_setting(rng, 12), random_setting(rng, 12), Setting(np.ones(12))]:
        best = theory.adapted_student(setting, rows)
        least = theory.estimate_risk(setting, best, rows).total
        for _ in range(20):
            nudged = best.eigenvalues * np.exp(rng.normal(0, 0.2, len(best.modes)))
            for other in [Student(best.modes, nudged, ridge=best.ridge), Student(12, rng.uniform(size=12), ridge=0.1)]:
                assert least <= theory.estimate_risk(setting, other, rows).total + 0.01


@pytest.mark.parametrize("ridge", [0.1, 0.01, 0.0001])
def test_a_samples_spectrum_gives_the_populations_gamma(ridge, grid):
    student = power_law(1000, 1.2, ridge)
    z = np.random.default_rng(0).normal(size=(200, 1000)) * np.sqrt(student.eigenvalues)
    sample = np.linalg.eigvalsh(z @ z.T / 200)
    expected = theory.estimate_risk(grid, student, 200).overfitting
    assert sample_overfitting(sample / (sample + ridge), 200) == pytest.approx(expected, rel=0.05)
