import numpy as np
import pytest
from scipy import stats

from outgrow.evidence.bounds import Ratio, critical, mean_margins, spent_alpha, wilson


def test_all_looks_together_spend_one_budget():
    spent = np.cumsum([spent_alpha(0.95, look) for look in range(1, 2000)])
    assert 0.0249 < spent[-1] <= 0.025


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (3, 10), (10, 10), (40, 300)])
def test_wilson_matches_scipy(hits, rows):
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson(hits / rows, rows, critical(0.025)) == pytest.approx(tuple(expected))


def test_exact_chance_of_a_false_win_among_coin_flips():
    def false_wins(flips):
        wins = np.arange(flips + 1)
        gains = np.where(np.arange(flips) < wins[:, None], 1.0, -1.0).ravel()
        ratio = Ratio(gains, np.ones(len(gains)), np.repeat(wins, flips), len(wins), rate=True)
        return stats.binom.pmf(wins, flips, 0.5) @ (ratio.bound(-1.0, -1, critical(spent_alpha(0.95))) > 0)

    flips = np.arange(1, 101)
    chances = [false_wins(each) for each in flips]
    for gold in (20, 30, 50, 100):
        for disagreement in np.arange(0.05, 0.7, 0.05):
            assert stats.binom.pmf(flips, gold, disagreement) @ chances <= 0.025


def test_a_large_sample_gives_the_t_interval(rng):
    values = rng.normal(0.2, 1, 20_000)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    ratio = Ratio(values, np.ones(len(values)), np.zeros(len(values), dtype=int))
    assert [ratio.bound(side * 9.0, side, critical(0.025))[0] for side in (-1, 1)] == pytest.approx(expected, abs=1e-4)
    below, above = mean_margins((values - values.mean()) / len(values), 0.025)
    assert (values.mean() - below, values.mean() + above) == pytest.approx(expected, abs=1e-4)


def test_strata_are_bounded_as_if_alone(rng):
    gains, strata = rng.integers(-1, 2, 90).astype(float), np.repeat([0, 1, 2], 30)
    together = Ratio(gains, np.ones(90), strata, 3, rate=True).bound(1.0, 1, 2.0)
    alone = [Ratio(part, np.ones(30), strata[:30], rate=True).bound(1.0, 1, 2.0)[0] for part in gains.reshape(3, 30)]
    assert together == pytest.approx(alone)
