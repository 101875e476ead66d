import numpy as np
import pytest

from outgrow.evidence import Margin


def test_the_width_is_the_conformal_order_statistic(rng):
    truth = rng.permutation(np.arange(1.0, 100))
    assert Margin.fit(truth, np.zeros((2, 99)), confidence=0.9).width == 90


@pytest.mark.parametrize("gold", [1, 5, 19, 100])
def test_coverage(gold, rng):
    covered = []
    for _ in range(300):
        truth = rng.uniform(0.1, 5) * rng.normal(size=gold + 50)
        margin = Margin.fit(truth[:gold], np.zeros((1, gold)))
        covered.append(np.abs(truth[gold:]) <= margin.width)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_rows_without_weight_do_not_count(rng):
    truth = np.append(rng.normal(size=60), np.full(20, 99.0))
    weighted = Margin.fit(truth, np.zeros((1, 80)), weights=3.0 * (truth < 99))
    assert weighted == Margin.fit(truth[:60], np.zeros((1, 60)))
