import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix, recall_score

ROWS = 2000


def test_recall_confusion_and_unchecked_classes(sample_of, assessed, corrupt, rng):
    truth = rng.integers(3, size=ROWS)
    teacher = np.where((truth == 2) & (rng.random(ROWS) < 0.5), 0, corrupt(truth, 0.1, 3))
    found = assessed(sample_of(truth, teacher, range(200), classes=4), truth)
    expected = recall_score(truth[:200], teacher[:200], average=None)
    assert [each.teacher for each in found.recall[:3]] == pytest.approx(expected)
    assert [each.labels for each in found.recall] == [1, 1, 1, None]
    assert found.unchecked == (3,)
    worst, count = found.confusion[0], confusion_matrix(truth[:200], teacher[:200])[2, 0]
    assert (worst.teacher, worst.truth, worst.gold_rows) == (0, 2, count)
    assert (worst.share, worst.changed) == pytest.approx((count / 200, np.sum((teacher == 0) & (truth == 2))))


def test_reliability_counts_answered_rows_only(sample_of, assessed, corrupt, rng):
    truth = rng.integers(2, size=ROWS)
    given = {"noisy": corrupt(truth, 0.3), "rule": np.where(truth == 1, 1, -1), "silent": np.full(ROWS, -1)}
    noisy, rule, silent = assessed(sample_of(truth, given, range(100)), truth).teachers
    mistakes = int(np.sum(given["noisy"][:100] != truth[:100]))
    assert (noisy.low, noisy.high) == pytest.approx(stats.binomtest(mistakes, 100).proportion_ci(method="wilson"))
    assert (rule.answered, rule.error, rule.gold_rows) == pytest.approx((truth.mean(), 0, truth[:100].sum()))
    assert rule.high > 0
    assert (silent.answered, silent.agreement, silent.error) == (0, None, None)


def test_reliability_of_numbers(sample_of, assessed, rng):
    truth = rng.normal(size=ROWS)
    given = {"near": truth + 0.5 * rng.normal(size=ROWS), "far": truth + 2 * rng.normal(size=ROWS)}
    near, far = assessed(sample_of(truth, given, range(200)), truth).teachers
    assert near.low < 0.25 < near.high < far.low < 4 < far.high
    assert near.agreement == pytest.approx(np.corrcoef(given["near"], given["near"] + given["far"])[0, 1])
