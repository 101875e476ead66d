from collections import Counter

import numpy as np
import pytest

from outgrow.evidence import nominal, teachers, vote

ROWS = 2000


def test_the_vote_is_a_majority_of_those_that_answered(sample_of, rng, monkeypatch):
    monkeypatch.setattr(nominal, "_TALLY_CELLS", 70)
    given = rng.integers(-1, 3, (3, 300))
    found = vote(sample_of(np.arange(300) % 3, dict(zip("abc", given, strict=True)), []))
    for row, answers in enumerate(given.T):
        counts = Counter(answers[answers >= 0])
        assert found.answered[row] == bool(counts)
        assert not counts or counts[found.answers[row]] == max(counts.values())


def test_an_abstention_is_the_usual_answer(sample_of):
    numbers = {"a": np.array([1.0, np.nan, np.nan]), "b": np.array([3.0, 6.0, np.nan])}
    assert vote(sample_of(np.zeros(3), numbers, [])).answers.tolist() == [2, 6, 4]
    soft = np.array([[0.2, 0.8], [np.nan, np.nan], [0.4, 0.6], [1, 0]])
    assert vote(sample_of(np.array([0, 0, 1, 1]), soft, [])).answers.tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(("errors", "expected"), [((0.02, 0.45, 0.45), "0"), ((0.25,) * 9, "vote")])
def test_the_baseline_is_the_better_of_the_best_and_the_vote(errors, expected, sample_of, corrupt, rng):
    truth = rng.integers(2, size=ROWS)
    given = {str(index): corrupt(truth, error) for index, error in enumerate(errors)}
    sample = sample_of(truth, given, range(100))
    assert teachers.contenders(sample, sample.gold_weights(None), "error")[0][0].name == expected


@pytest.mark.parametrize("gold", [3, 40])
def test_order_and_names_do_not_matter(gold, sample_of, assessed, corrupt, rng):
    truth = rng.integers(3, size=ROWS)
    given, output = [corrupt(truth, error, 3) for error in (0.1, 0.1, 0.1, 0.8, 0.8, 0.8)], corrupt(truth, 0.05, 3)
    found = set()
    for _ in range(5):
        shuffled = {str(name): given[index] for name, index in enumerate(rng.permutation(6))}
        verdict = assessed(sample_of(truth, shuffled, range(gold)), output).verdicts["labels"]
        found.add((verdict.gain, verdict.low, verdict.high))
    assert len(found) == 1


def test_the_luckiest_of_many_teachers_does_not_make_an_equal_output_worse(sample_of, assessed, corrupt, rng):
    truth = rng.integers(2, size=ROWS)
    shared = corrupt(truth, 0.2)
    given = {str(index): np.where(rng.random(ROWS) < 0.6, shared, corrupt(truth, 0.2)) for index in range(60)}
    samples = (sample_of(truth, given, rng.choice(ROWS, 100, replace=False)) for _ in range(25))
    outcomes = [assessed(sample, corrupt(truth, 0.2)).verdicts["labels"].outcome for sample in samples]
    assert outcomes.count("inconclusive") >= 23


def test_recalibration_mends_swapped_classes_and_a_wrong_scale(sample_of, assessed, rng):
    codes, numbers = rng.integers(3, size=ROWS), rng.normal(size=ROWS)
    for truth, teacher in ((codes, (codes + 1) % 3), (numbers, 3 * numbers + 5)):
        verdict = assessed(sample_of(truth, teacher, range(100)), truth).verdicts["labels"]
        assert verdict.alternatives["recalibrated teacher"] == pytest.approx(verdict.teacher_error, rel=0.01)


def test_recalibration_never_sees_its_own_row(sample_of):
    sample = sample_of(np.array([1, 1, 0, 0]), np.array([0, 0, 1, 1]), range(4))
    predicted = teachers.recalibrated(sample, vote(sample), np.ones(4), np.array([[0, 0, 1, 1], [0, 1, 0, 1]]))
    assert predicted.tolist() == [[0, 0, 1, 1]] * 2
