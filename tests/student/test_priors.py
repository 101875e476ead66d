import numpy as np
import pytest

from outgrow.student import priors
from outgrow.student.tasks.regression import Regression


def test_the_prior_is_scaled_by_the_error_left_after_recalibration():
    rng = np.random.default_rng(0)
    bands = rng.standard_normal((4000, 1, 3))
    targets = 7 + bands @ [2.0, -1.0, 0.0] + 0.5 * rng.standard_normal((4000, 1))
    prior = priors.first_guess(Regression(), targets, bands, np.ones(4000), size=1.0, kernels=2, votes=0)
    assert prior.noise[0] == pytest.approx(priors.BROAD * 0.25, rel=0.06)
    assert prior.spans[-2] == pytest.approx(49, rel=0.02)
    np.testing.assert_allclose(
        prior.bands, np.array([priors.BROAD, priors.BROAD, priors.FINE]) / 4 + [4, 1, 0], rtol=0.06
    )


def test_only_a_number_far_beyond_both_teacher_and_blend_is_clipped():
    truth, ends = np.random.default_rng(0).standard_normal((100, 1)), np.zeros((2, 100, 1))
    truth[:2], ends[1, 1] = 50, 49
    found = Regression().winsorised(truth, ends, np.arange(100), 0.0)
    assert 5 < found[0] < 8
    np.testing.assert_array_equal(found[1:], truth[1:])
