"""The paper's formulas as printed, and the counter-example to each."""

import numpy as np
import pytest

from outgrow import OutgrowError, theory
from outgrow.theory import Setting, Student


@pytest.mark.parametrize(
    ("setting", "modes", "printed", "true"), [(Setting([1, 0], [0, 1]), 1, 1, 0), (Setting([1, 1], [0, -1]), 2, 0, 1)]
)
def test_a_dropped_mode_costs_the_truth_not_the_teacher(setting, modes, printed, true, simulate):
    assert theory.printed_risk(setting, Student(modes)).total == printed
    assert theory.printed_risk(setting, Student(modes), repair_bias=True).total == true
    assert theory.limit_risk(setting, Student(modes)).total == true
    assert simulate(setting, Student(modes), 2000, 5).mean() == pytest.approx(true, abs=0.005)


@pytest.mark.parametrize(("scale", "printed"), [(1, 0.2), (100, 0.002)])
def test_the_printed_variance_follows_a_scale_that_the_fit_ignores(scale, printed, cosines):
    setting, student = Setting([1, 1], iid_noise=0.04), Student(2, [scale, scale / 4])
    design = cosines(np.random.default_rng(0).uniform(size=2000), 2)
    assert theory.printed_risk(setting, student).variance == pytest.approx(printed)
    assert theory.conditional_risk(setting, student, design).variance == pytest.approx(4e-5, rel=0.05)


def test_three_readings_rescue_the_printed_variance(cosines):
    eigenvalues = np.array([1, 0.25])
    student = Student(2, eigenvalues)
    design = cosines(np.random.default_rng(0).uniform(size=2000), 2)
    covariance = theory.conditional_risk(Setting([1, 1], iid_noise=0.04), student, design).covariance
    assert 2000 * np.sum(np.diag(covariance) / eigenvalues) == pytest.approx(0.2, rel=0.05)
    assert theory.limit_risk(Setting([1, 1], spectral_noise=0.04 / eigenvalues), student).variance == pytest.approx(0.2)
    shared = Setting([1] * 5, spectral_noise=0.04)
    assert theory.printed_risk(shared, Student(2, 5)).variance == pytest.approx(
        theory.limit_risk(shared, Student(2)).variance
    )


@pytest.mark.parametrize(("bias", "printed", "cost_if_kept"), [(2, True, 4), (-0.9, False, 0.81)])
def test_the_printed_rule_errs_both_ways(bias, printed, cost_if_kept, simulate):
    setting = Setting([1], [bias], iid_noise=0.04)
    assert theory.printed_keep(setting, Student(1)).tolist() == [printed]
    assert theory.keep(setting, rows=2000).tolist() == [not printed]
    assert simulate(setting, Student(1), 2000, 20).mean() == pytest.approx(cost_if_kept, rel=0.01)


def test_a_mode_outside_the_teachers_is_free_only_as_printed():
    setting = Setting([1], iid_noise=0.04)
    assert theory.printed_risk(setting, Student(2)) == theory.printed_risk(setting, Student(1))
    one, two = (theory.ridgeless_risk(setting, Student(m), 2000).total for m in (1, 2))
    assert two - one == pytest.approx(0.04 / 2000, rel=0.01)


def test_the_printed_variance_route_is_closed_to_a_kernel_of_trace_one():
    rng = np.random.default_rng(0)
    setting = Setting([1, 1, 1], iid_noise=0.04)
    for _ in range(20):
        student = Student(3, rng.dirichlet(np.ones(3)))
        assert theory.printed_condition(setting, student).variance_route < 0
        assert theory.condition(setting, student, 8).variance_route > 0
    assert theory.printed_condition(setting, Student(3, 4)).beats_teacher


@pytest.mark.parametrize("rows", [4, 30])
def test_the_printed_conditional_risk_is_right(rows, grid):
    design, student = np.random.default_rng(0).normal(size=(rows, 10)), Student(6, 1 / np.arange(1, 7))
    printed = theory.printed_conditional_risk(grid, student, design)
    exact = theory.conditional_risk(grid, student, design)
    assert (printed.squared_bias, printed.variance) == pytest.approx((exact.squared_bias, exact.variance))


def test_the_printed_formulas_refuse_what_the_paper_does_not_cover():
    with pytest.raises(OutgrowError, match="ridgeless"):
        theory.printed_risk(Setting([1]), Student(1, ridge=0.1))
    with pytest.raises(OutgrowError, match="iid noise"):
        theory.printed_conditional_risk(Setting([1], spectral_noise=1), Student(1), [[1.0]])
