import re

import numpy as np
import pytest

from outgrow.evidence import Verdict

ROWS = 3000


@pytest.fixture
def pairs(rng, corrupt):
    """For each metric: the truth, a poor answer and a good one."""
    codes, number = rng.integers(3, size=ROWS), rng.normal(size=ROWS)
    classes = codes, corrupt(codes, 0.6, 3), corrupt(codes, 0.05, 3)
    numbers = number, number + 2 + rng.normal(size=ROWS), number + 0.3 * rng.normal(size=ROWS)
    return {"error": classes, "balanced_error": classes, "squared_error": numbers, "absolute_error": numbers}


@pytest.fixture(params=["error", "balanced_error", "squared_error", "absolute_error"])
def metric(request):
    return request.param


def test_better_and_worse(metric, pairs, sample_of, assessed):
    truth, poor, good = pairs[metric]
    better = assessed(sample_of(truth, poor, range(100)), good, metric).verdicts["labels"]
    worse = assessed(sample_of(truth, good, range(100)), poor, metric).verdicts["labels"]
    assert (better.outcome, worse.outcome) == ("better", "worse")
    assert (worse.gain, worse.low, worse.high) == pytest.approx((-better.gain, -better.high, -better.low), rel=0.05)
    assert better.more_labels is None


@pytest.mark.parametrize("gold", [1, 2, 12])
def test_little_gold_is_inconclusive_and_asks_for_more(gold, metric, pairs, sample_of, assessed):
    truth, poor, good = pairs[metric]
    verdict = assessed(sample_of(truth, poor, range(gold)), good, metric).verdicts["student"]
    assert verdict.outcome == "inconclusive"
    assert -np.inf < verdict.low <= 0 <= verdict.high < np.inf
    assert verdict.low <= verdict.gain <= verdict.high
    assert f"about {verdict.more_labels} more" in str(verdict)


@pytest.mark.parametrize("gold", [30, 300])
def test_intervals_are_nested_in_confidence_and_looks(gold, metric, pairs, sample_of, assessed):
    truth, poor, good = pairs[metric]
    sample = sample_of(truth, poor, range(gold))
    settings = {"confidence": 0.8}, {}, {"confidence": 0.99}, {"look": 2}
    verdicts = [assessed(sample, good, metric, **each).verdicts["labels"] for each in settings]
    assert np.all(np.diff([each.low for each in verdicts]) < 0)
    assert np.all(np.diff([each.high for each in verdicts]) >= 0)


def test_the_teachers_own_answers_gain_nothing(metric, pairs, sample_of, assessed):
    truth, poor, _ = pairs[metric]
    verdict = assessed(sample_of(truth, poor, range(50)), poor, metric).verdicts["labels"]
    assert (verdict.outcome, verdict.gain, verdict.unchanged) == ("inconclusive", 0, True)
    assert -0.01 < verdict.low < 0 < verdict.high < 0.01
    assert "about 50 more" in str(verdict)


@pytest.mark.parametrize("metric", ["squared_error", "absolute_error"])
def test_a_mistyped_gold_value_earns_nothing(metric, sample_of, assessed, rng):
    truth = rng.normal(10, 1, ROWS)
    teacher, output = truth - 0.5 + rng.normal(size=ROWS), truth + 0.5 + rng.normal(size=ROWS)
    for gold in np.arange(ROWS).reshape(-1, 100):
        typed = np.where(np.arange(ROWS) == gold[0], 100 * truth, truth)
        found = assessed(sample_of(typed, teacher, gold), output, metric)
        without = assessed(sample_of(truth, teacher, gold[1:]), output, metric)
        assert found.suspect_rows == (gold[0],)
        assert found.verdicts["labels"].outcome != "better" or without.verdicts["labels"].outcome == "better"


def test_the_labels_asked_for_are_about_enough(sample_of, assessed, corrupt, rng):
    truth = rng.integers(2, size=200)
    teacher, output = corrupt(truth, 0.25), corrupt(truth, 0.2)
    truth, teacher, output = (np.tile(each, 200) for each in (truth, teacher, output))
    more = assessed(sample_of(truth, teacher, range(200)), output).verdicts["labels"].more_labels
    enough, half = (sample_of(truth, teacher, range(200 * int(1 + more * part / 200))) for part in (1.2, 0.5))
    assert assessed(enough, output, look=2).verdicts["labels"].outcome != "inconclusive"
    assert assessed(half, output, look=2).verdicts["labels"].outcome == "inconclusive"


def test_more_labels_are_no_remedy_for_few_groups(pairs, sample_of, assessed):
    truth, poor, good = pairs["error"]
    verdict = assessed(sample_of(truth, poor, range(200), groups=np.arange(ROWS) % 3), good).verdicts["labels"]
    assert (verdict.outcome, verdict.more_labels, verdict.gold_groups) == ("inconclusive", None, 3)
    assert any("more groups" in note for note in verdict.notes)


def test_sentences():
    verdict = Verdict("better", 0.062, 0.01, 0.114, gold_rows=150, teacher_error=0.2)
    assert str(verdict) == (
        "Better: the teacher is 20.0% wrong and the labels 13.8%; on rows like these, the labels are better by 1.0 to "
        "11.4 points (95% confidence, after 150 gold rows)."
    )
    assert "Errors rarer than 1 row in 50 can go unseen by 150 gold rows." in verdict.notes
    close = Verdict("inconclusive", -0.01, -0.035, 0.02, "student", gold_rows=300, teacher_error=0.2, baseline="gpt")
    assert "the best teacher (gpt)" in str(close)
    assert "The student is at worst 3.5 points behind the teacher, at no teacher cost." in close.notes
    assert close.close_behind in close.notes
    assert str(Verdict("unverified", reason="the file is sorted")).endswith("because the file is sorted.")


@pytest.mark.parametrize(
    ("outcome", "figures", "words"),
    [
        ("worse", (-0.366, -0.642, -0.0967), "is 2 for the teacher and 2.37 for the labels"),
        ("inconclusive", (-0.1, -0.5, 0.3), "anywhere from 0.5 worse to 0.3 better"),
    ],
)
def test_a_sentence_keeps_one_direction(outcome, figures, words):
    assert words in str(Verdict(outcome, *figures, metric="squared_error", gold_rows=99, teacher_error=2.0))


@pytest.mark.parametrize("tiny", [-0.0, -1e-300, -4e-5, -4e-4])
def test_zero_has_no_sign(tiny, metric):
    fields = {"gold_rows": 99, "teacher_error": 0.2, "answered_gain": tiny, "alternatives": {"gold alone": tiny}}
    verdict = Verdict("inconclusive", tiny, tiny, 0.1, "student", metric, **fields)
    assert not re.search(r"-0(\.0+)?(?![.\d]*[1-9])", " ".join([str(verdict), *verdict.notes]))


@pytest.mark.parametrize(
    ("outcome", "low", "gold"), [("worse", -0.02, 900), ("inconclusive", -0.3, 99), ("inconclusive", -0.01, 5)]
)
def test_only_a_student_that_may_stand_in_is_called_close(outcome, low, gold):
    verdict = Verdict(outcome, -0.01, low, 0.0, "student", gold_rows=gold, teacher_error=0.2)
    assert not any("behind" in note for note in verdict.notes)
    assert verdict.close_behind is None


def test_the_advice_is_to_stop_when_no_gain_is_worth_the_rows_that_are_left(sample_of, assessed, corrupt, rng):
    truth = rng.integers(2, size=600)
    teacher = corrupt(truth, 0.3)

    def advice(output, gold):
        return assessed(sample_of(truth, teacher, range(gold)), output).verdicts["labels"]

    nearly = np.where(np.arange(600) % 60 == 0, 1 - teacher, teacher)
    assert advice(nearly, 150).advice == f"stop: any gain is under {100 * advice(nearly, 150).high:.1f} points"
    assert [advice(teacher, gold).more_labels for gold in (30, 100, 200)] == [70, 100, None]
    for gold in (10, 50, 300, 590, 600):
        verdict = advice(corrupt(truth, 0.3), gold)
        assert (verdict.more_labels or 0) <= 600 - gold
        assert verdict.outcome != "inconclusive" or str(verdict).endswith(f"; {verdict.advice}.")
