import numpy as np
import pytest
from scipy import stats

from outgrow.evidence.bounds import critical
from outgrow.evidence.looks import boundaries, nominal_alpha


@pytest.mark.parametrize(
    ("spent", "published"),
    [
        (lambda t: 2 * stats.norm.sf(2.2414 / np.sqrt(t)), [4.877, 3.357, 2.680, 2.290, 2.031]),
        (lambda t: 0.025 * np.log(1 + (np.e - 1) * t), [2.438, 2.427, 2.410, 2.397, 2.386]),
    ],
    ids=["O'Brien and Fleming", "Pocock"],
)
def test_boundaries_match_those_published_for_five_equal_looks(spent, published):
    times = np.arange(1, 6) / 5
    found = boundaries(np.diff(spent(times), prepend=0), np.sqrt((times - 0.2) / times))
    assert found == pytest.approx(published, abs=0.005)


@pytest.mark.parametrize("is_planned", [False, True])
@pytest.mark.parametrize("batches", [[10] * 30, [100, 1, 1, 1, 50, 500], [1000, 1000]])
def test_a_random_walk_crosses_at_any_look_as_rarely_as_promised(batches, is_planned, rng):
    alphas = [nominal_alpha(0.95, batches[:k], batches[:k], is_planned=is_planned) for k in range(1, len(batches) + 1)]
    walks = np.cumsum(rng.normal(size=(200_000, len(batches))) * np.sqrt(batches), axis=1) / np.sqrt(np.cumsum(batches))
    assert 0.022 < np.mean(np.any(walks > list(map(critical, alphas)), axis=1)) < 0.026


def test_looking_after_every_batch_costs_little():
    once, often = (nominal_alpha(0.95, each, each, is_planned=True) for each in ([100], [25] * 4))
    assert 1 < critical(often) / critical(once) < 1.07


def test_a_sample_that_is_drawn_anew_shares_no_error_with_the_first():
    assert nominal_alpha(0.95, [100, 100], [0, 100], is_planned=False) < 0.025 - 0.0225
    assert nominal_alpha(0.95, [100, 100], [100, 100], is_planned=False) > 0.025 - 0.0225
