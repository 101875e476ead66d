from bisect import bisect_left

import numpy as np
import pytest
from scipy import optimize, stats

from outgrow.evidence.bounds import critical, likelihood_margin, mean_margins, wilson


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (3, 10), (10, 10), (40, 300)])
def test_wilson_matches_scipy(hits, rows):
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson(hits / rows, rows, critical(0.025)) == pytest.approx(tuple(expected))


def test_exact_chance_of_a_false_win_among_coin_flips():
    def false_wins(flips):
        def is_win(wins):  # only the rows that differ count towards the sign of the bound
            gains = np.where(np.arange(flips) < wins, 1.0, -1.0)
            return gains.mean() > likelihood_margin(gains.mean() - gains, gains.mean() + 1, critical(0.0225))

        return stats.binom.sf(bisect_left(range(flips + 1), True, key=is_win) - 1, flips, 0.5)

    flips = np.arange(1, 101)
    chances = [false_wins(each) for each in flips]
    for gold in (20, 30, 50, 100):
        for disagreement in np.arange(0.05, 0.7, 0.05):
            assert stats.binom.pmf(flips, gold, disagreement) @ chances <= 0.025


def test_a_large_sample_gives_the_t_interval(rng):
    values = rng.normal(0.2, 1, 20_000)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    margins = [side * likelihood_margin(side * (values - values.mean()), 1.0, critical(0.025)) for side in (-1, 1)]
    assert values.mean() + np.array(margins) == pytest.approx(expected, abs=2e-4)
    below, above = mean_margins((values - values.mean()) / len(values), 0.025)
    assert (values.mean() - below, values.mean() + above) == pytest.approx(expected, abs=1e-4)


def test_the_margin_is_the_largest_mean_that_the_likelihood_allows(rng):
    values = np.append(rng.lognormal(size=11) - 1.5, 4.0)
    limits = [{"type": "eq", "fun": lambda w: w.mean() - 1}, {"type": "ineq", "fun": lambda w: np.log(w).sum() + 2}]
    best = optimize.minimize(lambda w: -w @ values / 12, np.ones(12), bounds=[(1e-6, 12)] * 12, constraints=limits)
    assert likelihood_margin(values[:-1], 4.0, 2.0) == pytest.approx(-best.fun, abs=1e-4)
