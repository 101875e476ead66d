import numpy as np
import pytest

from outgrow.theory import Setting, Student, ridgeless_risk, weighted_risk

POINTS = (np.arange(400) + 0.5) / 400
NOISE = np.where(np.abs(POINTS - 0.5) < 0.25, 1, 0.01)


@pytest.mark.parametrize(("bias", "unweighted", "weighted"), [(0, 0.0020, 0.000096), (0.4, 0.0043, 0.0053)])
def test_true_weights_help_an_unbiased_teacher_and_hurt_a_biased_one(bias, unweighted, weighted, cosines):
    setting = Setting(np.array([1, 0.5]) / np.sqrt(2), np.array([0] * 5 + [bias] * 5) / np.sqrt(2))
    risks = [
        weighted_risk(setting, Student(2), 500, basis=cosines(POINTS, 10), weights=weights, noise=NOISE).total
        for weights in (np.ones(400), 1 / NOISE)
    ]
    assert risks == pytest.approx([unweighted, weighted], rel=0.06)


def test_equal_weights_give_the_unweighted_variance(grid, cosines):
    basis = cosines(POINTS, 10)
    weighted = weighted_risk(grid, Student(4), 500, basis=basis, weights=np.full(400, 7.0))
    assert weighted.variance == pytest.approx(ridgeless_risk(grid, Student(4), 500, basis=basis).variance)
