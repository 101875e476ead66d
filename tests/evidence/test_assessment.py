import json

import numpy as np
import pytest

from outgrow.evidence import GoldCheck, Output, Verdict, assess, compare

ROWS = 2000


def through_json(assessment):
    stored = json.loads(json.dumps(assessment.to_dict(), allow_nan=False))
    assert stored == assessment.to_dict()
    return {name: Verdict(**verdict) for name, verdict in stored["verdicts"].items()}


@pytest.mark.parametrize("seed", range(40))
def test_odd_little_inputs_give_finite_ordered_figures(seed, sample_of, assessed):
    rng = np.random.default_rng(seed)
    rows, classes = int(rng.choice([1, 2, 5, 60])), [None, 1, 2, 7][seed % 4]
    truth, output, *given = rng.integers(classes or rng.choice([1, 3]), size=(2 + rng.integers(1, 4), rows))
    if classes is None:
        truth, output, given = truth * 1.0, output * 1.0, [each * 1.0 for each in given]
    for each in given:
        each[1:][rng.random(rows - 1) < 0.3] = np.nan if classes is None else -1
    gold = rng.permutation(rows)[: rng.integers(1, rows + 1)]
    weights = rng.integers(3, size=rows) + (np.arange(rows) == gold[0])
    extras = {"groups": rng.integers(3, size=rows), "sample_weight": weights, "coordinates": np.ones((rows, 2))}
    extras = {name: value for name, value in extras.items() if rng.random() < 0.5}
    sample = sample_of(truth, dict(zip("abc", given, strict=False)), gold, classes=classes, **extras)
    for metric in ("squared_error", "absolute_error") if classes is None else ("error", "balanced_error"):
        with np.errstate(divide="raise", invalid="raise"):
            found = assessed(sample, output, metric, categories={"kind": np.arange(rows) % 2})
            assert compare(sample, {"student": output}, metric=metric)["student"].subject == "student"
        assert through_json(found) == found.verdicts
        verdict = found.verdicts["student"]
        assert verdict.low <= verdict.gain <= verdict.high
        assert verdict.low < verdict.high
        assert all(each.low <= each.value <= each.high for each in found.corpus)


def test_gold_that_failed_its_check_gives_no_figure(sample_of):
    truth = np.arange(ROWS) % 2
    outputs = {"labels": Output(truth, truth[None, :0])}
    found = assess(sample_of(truth, truth, range(50)), GoldCheck(False, "it is sorted"), outputs, metric="error")
    assert str(found.verdicts["labels"]) == "Unverified: outgrow kept the teacher's answers, because it is sorted."
    for verdict in found.verdicts.values():
        assert (verdict.outcome, verdict.gain, verdict.low, verdict.high) == ("unverified", None, None, None)
        assert verdict.reason == "it is sorted"
    assert (found.corpus[0].value, found.teachers[0].error) == (None, None)
    assert found.corpus[0].counted == pytest.approx(0.5)
    assert through_json(found) == found.verdicts


def test_a_win_over_answers_that_were_never_given_is_not_better(sample_of, assessed, rng):
    truth = rng.integers(2, size=ROWS)
    teacher = np.where(rng.random(ROWS) < 0.5, truth, -1)
    verdict = assessed(sample_of(truth, teacher, range(200)), truth).verdicts["labels"]
    usual = np.bincount(teacher[teacher >= 0]).argmax()
    assert verdict.gain == pytest.approx(np.mean(((teacher < 0) & (truth != usual))[:200]))
    assert (verdict.answered_gain, verdict.outcome, verdict.low > 0) == (0, "inconclusive", True)
    assert "no gain is shown on the rows that the teacher answered" in str(verdict)
    often_wrong = np.where(rng.random(ROWS) < 0.3, 1 - truth, truth)
    sample = sample_of(truth, np.where(teacher < 0, -1, often_wrong), range(200))
    assert assessed(sample, truth).verdicts["labels"].outcome == "better"


def test_weights_from_the_check_restore_the_whole(sample_of, assessed, corrupt, rng):
    teacher = (np.arange(ROWS) < 200).astype(int)
    truth = corrupt(teacher, np.where(teacher, 0.6, 0.05))
    sample = sample_of(truth, teacher, range(400))
    found = assessed(sample, truth, weights=np.where(teacher[:400], 0.2, 1.8))
    assert found.verdicts["labels"].teacher_error == pytest.approx(np.mean(truth != teacher), abs=0.03)
    assert found.corpus[1].low < truth.mean() < found.corpus[1].high


def test_compare_checks_fresh_gold_and_takes_probabilities(sample_of, corrupt, rng):
    truth = np.sort(rng.integers(2, size=ROWS))
    teacher, outputs = corrupt(truth, 0.3), {"student": np.eye(2)[truth]}
    drawn, top = (sample_of(truth, teacher, gold) for gold in (rng.choice(ROWS, 100, replace=False), range(100)))
    assert compare(drawn, outputs, metric="error")["student"].outcome == "better"
    assert compare(top, outputs, metric="error")["student"].outcome == "unverified"
