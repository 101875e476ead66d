import numpy as np
import pytest

from outgrow.evidence import Nominal, Numeric, Output, Sample, assess, check_gold
from outgrow.evidence.metrics import METRICS, Metric


@pytest.mark.parametrize(
    ("scale", "predictions", "answers"),
    [
        (Nominal(2), [1, -1, 0], [1, -1, 0]),
        (Nominal(2), [[0.2, 0.8], [np.nan, np.nan], [1, 0]], [1, -1, 0]),
        (Numeric(), [-1, np.nan, 0.5], [-1, np.nan, 0.5]),
    ],
)
def test_a_blank_stays_blank_with_or_without_repeats(scale, predictions, answers):
    predictions = np.array(predictions)
    assert scale.known(predictions).tolist() == [True, False, True]
    np.testing.assert_equal(scale.decide(predictions)[1], scale.blank)
    np.testing.assert_equal(scale.decide(np.stack([predictions] * 2)), [answers] * 2)


def test_a_new_kind_of_label_is_one_subclass(monkeypatch, corrupt, rng):
    class Ordinal(Nominal):
        metrics = ("grade_error",)

        def distance(self, first, second):
            return np.abs(first - second).astype(float)

    monkeypatch.setitem(METRICS, "grade_error", Metric("mean error in grades"))
    truth, gold = rng.integers(5, size=2000), rng.choice(2000, 150, replace=False)
    teacher, labels = corrupt(truth, 0.7, 5), corrupt(truth, 0.2, 5)
    sample = Sample(Ordinal(5), (teacher,), ("teacher",), gold, truth[gold])
    outputs = {"labels": Output(labels, labels[None, gold])}
    assessment = assess(sample, check_gold(sample), outputs, metric="grade_error")
    verdict = assessment.verdicts["labels"]
    assert 0 < verdict.low < np.mean(np.abs(teacher - truth) - np.abs(labels - truth)) < verdict.high
    assert "mean error in grades" in str(verdict)
    assert assessment.teachers[0].error == pytest.approx(np.abs(teacher - truth)[gold].mean())
    assert len(assessment.recall) == len(assessment.corpus) == 5
