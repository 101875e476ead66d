import numpy as np
import pytest

from outgrow.evidence import prediction_margin, typical_errors


def test_with_one_level_the_width_is_about_the_conformal_order_statistic(rng):
    truth = rng.permutation(np.arange(1.0, 100))
    margin = prediction_margin(truth, np.zeros((2, 99)), np.zeros(500), np.ones(99), 0.9)
    assert margin(np.zeros(1)) == pytest.approx(90, rel=0.02)


@pytest.mark.parametrize("gold", [1, 5, 19, 100])
def test_coverage(gold, rng):
    covered = []
    for _ in range(300):
        levels, errors = rng.normal(size=gold + 50), rng.uniform(0.1, 5) * rng.normal(size=gold + 50)
        margin = prediction_margin((levels + errors)[:gold], levels[None, :gold], levels, np.ones(gold), 0.95)
        covered.append(np.abs(errors[gold:]) <= margin(levels[gold:]))
    assert 0.93 <= np.mean(covered) <= 0.975


def test_errors_in_proportion_are_covered_in_every_tenth_of_the_range(rng):
    covered = []
    for _ in range(40):
        levels = rng.lognormal(4, 1.3, 1000)
        truth = levels * np.exp(0.05 * rng.normal(size=1000))
        margin = prediction_margin(truth[:100], levels[None, :100], levels, np.ones(100), 0.95)
        covered.append((np.abs(truth - levels) <= margin(levels))[np.argsort(levels)].reshape(10, -1).mean(axis=1))
    assert np.mean(covered, axis=0).min() > 0.88


def test_typical_errors_find_a_planted_trend(rng):
    levels = rng.normal(size=4000)
    sizes = typical_errors(levels, np.exp(0.7 * levels) * rng.laplace(size=4000), levels)[0](np.array([-1.0, 1.0]))
    assert np.log(sizes[1] / sizes[0]) == pytest.approx(1.4, abs=0.1)


def test_rows_without_weight_do_not_count(rng):
    truth, levels = np.append(rng.normal(size=60), np.full(20, 99.0)), rng.normal(size=80)
    weighted = prediction_margin(truth, levels[None], levels, 3.0 * (truth < 99), 0.95)
    plain = prediction_margin(truth[:60], levels[None, :60], levels, np.ones(60), 0.95)
    np.testing.assert_allclose(weighted.sizes, plain.sizes)
