import warnings

import numpy as np
import pytest

from outgrow.evidence import Output, corpus

ROWS = 5000


def estimate(sample, predicted):
    output = Output(predicted, predicted[None, sample.gold_rows])
    return corpus.corpus(sample, sample.answers[0], output, sample.gold_weights(None), confidence=0.95)


@pytest.mark.parametrize("kind", ["mean", "share"])
def test_agrees_with_ppi_python(kind, sample_of, corrupt, rng):
    with warnings.catch_warnings():  # its import would silence every warning
        ppi = pytest.importorskip("ppi_py")
    if kind == "mean":
        truth = rng.normal(size=ROWS)
        predicted = 1.5 * truth + 1 + rng.normal(size=ROWS)
    else:
        truth = (rng.random(ROWS) < 0.4).astype(int)
        predicted = corrupt(truth, 0.15)
    found = estimate(sample_of(truth, predicted, range(1000)), predicted)[-1]
    arguments = truth[:1000] * 1.0, predicted[:1000] * 1.0, predicted[1000:] * 1.0
    low, high = np.ravel(ppi.ppi_mean_ci(*arguments, alpha=0.05))
    assert found.value == pytest.approx(ppi.ppi_mean_pointestimate(*arguments)[0], abs=0.05 * (high - low))
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.05 * (high - low))


def test_shares_are_covered_and_add_up(sample_of, corrupt, rng):
    truth = rng.choice(3, ROWS, p=[0.7, 0.27, 0.03])
    teacher = np.where(rng.random(ROWS) < 0.2, 1, corrupt(truth, 0.03, 3))
    true_shares, covered = np.bincount(truth) / ROWS, []
    for _ in range(200):
        found = estimate(sample_of(truth, teacher, rng.choice(ROWS, 30, replace=False)), teacher)
        assert sum(each.value for each in found) == pytest.approx(1)
        covered.append([each.low <= share <= each.high for each, share in zip(found, true_shares, strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.92
    assert [each.counted for each in found] == pytest.approx(np.bincount(teacher) / ROWS)


def test_equal_counts_that_may_be_by_design_widen_the_shares(sample_of, corrupt, rng):
    truth = (rng.random(ROWS) < 0.3).astype(int)
    teacher = corrupt(truth, 0.2)
    gold = np.concatenate([np.flatnonzero(truth == code)[:150] for code in (0, 1)])
    found = estimate(sample_of(truth, teacher, gold), teacher)[1]
    assert found.low < 0.3 < 0.4 < found.value


def test_a_weighted_skewed_mean_is_covered(sample_of, rng):
    truth = rng.lognormal(size=ROWS)
    teacher, weights = truth * rng.lognormal(0.2, 0.5, ROWS), rng.uniform(0, 2, ROWS) * (1 + (truth > 1))
    draws = (rng.choice(ROWS, 60, replace=False) for _ in range(200))
    found = [estimate(sample_of(truth, teacher, gold, sample_weight=weights), teacher)[0] for gold in draws]
    assert np.mean([each.low <= np.average(truth, weights=weights) <= each.high for each in found]) >= 0.92


def test_chunks_do_not_change_the_answer(sample_of, corrupt, rng, monkeypatch):
    truth = rng.integers(3, size=400)
    teacher = corrupt(truth, 0.2, 3)
    sample = sample_of(truth, teacher, range(50), groups=rng.integers(60, size=400))
    whole = estimate(sample, teacher)
    monkeypatch.setattr(corpus, "_CELLS", 21)
    assert [each.to_dict() for each in estimate(sample, teacher)] == [pytest.approx(each.to_dict()) for each in whole]


def test_the_interval_is_as_wide_as_the_estimate_varies_with_gold_on_half_the_rows(sample_of, rng):
    """Predictions that are shrunk towards the mean leave errors that covary with the corpus's own mean."""
    values, widths = [], []
    for _ in range(300):
        truth = rng.normal(size=400)
        found = estimate(sample_of(truth, truth / 2, range(200)), truth / 2)[0]
        values.append(found.value)
        widths.append(found.high - found.low)
    assert np.mean(widths) / (2 * 1.96) == pytest.approx(np.std(values), rel=0.1)
