import math
from itertools import combinations

import numpy as np
import pytest

from outgrow import theory
from outgrow.theory import Setting, Student


@pytest.mark.parametrize("rows", [9, 30, math.inf])
@pytest.mark.parametrize("seed", range(5))
def test_the_rule_and_the_best_subset_agree_with_trying_all(seed, rows, random_setting):
    setting = random_setting(np.random.default_rng(seed))
    risk = {
        frozenset(modes): theory.ridgeless_risk(setting, Student(modes), rows).total
        for size in range(7)
        for modes in combinations(range(6), size)
    }
    assert frozenset(theory.best_student(setting, rows).modes) == min(risk, key=risk.get)
    for modes in risk:
        expected = [risk[modes | {k}] < risk[modes - {k}] for k in range(6)]
        assert theory.keep(setting, Student(list(modes)), rows).tolist() == expected


def test_no_mode_is_added_past_the_last_spare_row():
    assert theory.keep(Setting([1, 1]), Student(1), 3).tolist() == [False, False]


def test_worked_shrinkage():
    best = theory.best_shrinkage(Setting([1], [0.5], spectral_noise=0.25), Student(1))
    assert (best.multipliers[0], best.costs[0]) == pytest.approx((0.6, 0.1))


def test_shrinking_is_never_worse_than_keeping_or_dropping(random_setting):
    for seed in range(20):
        setting = random_setting(np.random.default_rng(seed))
        costs = theory.mode_costs(setting, Student(6), 20)
        assert (theory.best_shrinkage(setting, Student(6), 20).costs <= np.minimum(costs.kept, costs.dropped)).all()


def test_prior_shrinkage_is_the_regression_of_truth_on_fit():
    truth, bias, error = np.random.default_rng(0).normal(size=(3, 100_000)) * np.sqrt([[2], [1], [0.5]])
    assert theory.prior_shrinkage(2, 1, 0.5) == pytest.approx(np.polyfit(truth + bias + error, truth, 1)[0], abs=0.01)
    assert theory.prior_shrinkage([0, 1], 0).tolist() == [0, 1]
