"""Seeded simulations of whole fits: labels and students that do no harm, and verdicts that hold.

benchmarks/coverage.py has the same kinds of world at the size that measures them.
"""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from outgrow import StudentClassifier, StudentRegressor
from outgrow.student import averaging, crossfit, outcome
from outgrow.student.tasks.classification import ClassRule


@pytest.fixture
def few_folds(monkeypatch):
    """The folds serve only the verdict and the calibration, and take most of the time."""
    monkeypatch.setattr(outcome, "make_folds", lambda units, *_: crossfit.make_folds(units, *_)[:1] % 2)


def fits(kind, X, teacher, truth, draws, gold=100, **more):
    """A model for each draw of gold, and which rows have none."""
    weak = kind(random_state=0).fit(X, teacher, **more)
    for draw in range(draws):
        rest = np.random.default_rng(draw).permutation(len(truth)) >= gold
        yield weak.with_gold(np.where(rest, np.nan, truth)), rest


def test_verdicts_cover_the_true_gain_and_are_not_falsely_better():
    """Where the teacher is noisy the truth is a coin flip, so no output can gain."""
    missed = better = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 3))
        teacher, truth = rng.random((2, 300)) < np.where(np.abs(X[:, 0]) < 0.8, 0.5, X[:, 0] > 0)
        for model, _ in fits(StudentClassifier, X, teacher * 1, truth, 15, gold=40):
            verdict = model.verdict_["labels"]
            missed, better = missed + (not verdict.low <= 0 <= verdict.high), better + (verdict.outcome == "better")
    assert missed <= stats.binom.ppf(0.99, 60, 0.05)
    assert better <= stats.binom.ppf(0.99, 60, 0.025)


def test_verdicts_on_numbers_cover_a_real_gain_and_add_up(numbers):
    data, missed = numbers(rows=300, bias=0.4, hidden=0.4), 0
    for model, _ in fits(StudentRegressor, data.X, data.teacher, data.truth, 40, gold=40):
        errors = [
            np.mean((x - data.new_truth) ** 2) for x in (data.new_teacher, model.predict(data.new, data.new_teacher))
        ]
        verdict = model.verdict_["labels"]
        missed += not verdict.low <= errors[0] - errors[1] <= verdict.high
        assert verdict.teacher_error - verdict.error == pytest.approx(verdict.gain)
    assert missed <= stats.binom.ppf(0.99, 40, 0.05)


@pytest.mark.parametrize("gold", [30, 100])
def test_a_strong_teacher_is_not_overruled_on_true_exceptions(few_folds, gold):
    rng = np.random.default_rng(0)
    cluster = rng.integers(6, size=600)
    X, truth = 3 * rng.normal(size=(6, 5))[cluster] + rng.normal(size=(600, 5)), cluster % 2 ^ (rng.random(600) < 0.06)
    teacher = truth ^ (rng.random(600) < 0.02)
    runs = fits(StudentClassifier, X, teacher, truth, 25, gold)
    assert np.mean([np.sum((m.labels_ != truth)[rest]) / np.sum((teacher != truth)[rest]) for m, rest in runs]) < 1.1


def test_a_rare_class_keeps_its_f1(few_folds):
    rng = np.random.default_rng(0)
    truth = rng.random(800) < 0.04
    X, teacher = rng.normal(size=(800, 4)) + 0.4 * truth[:, None], rng.random(800) < np.where(truth, 0.9, 0.08)
    runs = fits(StudentClassifier, X, teacher * 1, truth, 8, gold=200)
    ratios = [f1_score(truth[rest], m.labels_[rest] == 1) / f1_score(truth[rest], teacher[rest]) for m, rest in runs]
    assert np.mean(ratios) > 0.9


def test_gold_does_not_spoil_the_student_of_an_unbiased_teacher(few_folds):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3)).astype(np.float32)
    truth = (X[:, 0] + X[:, 1] > 0) * 1
    teacher = truth ^ (rng.random(6000) < 0.2)
    plain = np.mean(StudentClassifier(random_state=0).fit(X[:2000], teacher[:2000]).predict(X) != truth)
    runs = fits(StudentClassifier, X[:2000], teacher[:2000], truth[:2000], 6)
    assert np.mean([model.predict(X) != truth for model, _ in runs]) < plain + 0.01


def test_exact_amounts_stay_exact_and_slipped_digits_are_mended(few_folds):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    truth = np.exp(4 + 0.5 * X[:, 0] + 0.3 * rng.normal(size=600)).round(2)
    teacher = np.where(rng.random(600) < 0.05, 10 * truth, truth)
    found = [
        (np.mean((m.labels_ == truth)[teacher == truth]), np.mean((m.labels_ - truth) ** 2))
        for m, _ in fits(StudentRegressor, X, teacher, truth, 8)
    ]
    kept, error = np.mean(found, axis=0)
    assert kept > 0.97
    assert error < 0.6 * np.mean((teacher - truth) ** 2)


def test_small_prices_are_not_shifted_and_large_ones_get_wide_intervals(few_folds):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    truth = np.exp(4 + 1.2 * X[:, 0] + 0.8 * rng.normal(size=600))
    teacher, held = truth * np.exp(0.1 * rng.normal(size=600)), []
    for model, _ in fits(StudentRegressor, X, teacher, truth, 10):
        assert np.abs(model.labels_ / truth - 1).max() < 0.6
        held.append((model.annotation_.low <= truth) & (truth <= model.annotation_.high))
    assert np.mean(held, axis=0)[np.argsort(teacher)].reshape(10, -1).mean(axis=1).min() > 0.85


def test_gold_on_whole_groups_does_not_teach_their_quirks_to_the_rest(few_folds):
    rng, day = np.random.default_rng(0), np.arange(600) // 10
    X = np.c_[rng.normal(size=(600, 2)), rng.normal(size=(60, 3))[day]]
    teacher = X[:, 0] + 0.2 * rng.normal(size=600)
    truth, rest = X[:, 0] + rng.normal(size=60)[day], day % 5 > 1
    labels = StudentRegressor(random_state=0).fit(X, teacher, np.where(rest, np.nan, truth), groups=day).labels_
    assert np.mean((labels - truth)[rest] ** 2) < 1.1 * np.mean((teacher - truth)[rest] ** 2)


def test_gold_from_before_the_teacher_was_mended_is_unverified():
    rng = np.random.default_rng(0)
    X, early = rng.normal(size=(1000, 4)), np.arange(1000) < 300
    truth = X[:, 0] + 0.5 * rng.normal(size=1000)
    teacher = truth + 0.6 * early * X[:, 1] + 0.2 * rng.normal(size=1000)
    model = StudentRegressor(random_state=0).fit(X, teacher, np.where(early & (rng.random(1000) < 0.33), truth, np.nan))
    assert model.verdict_["labels"].outcome == "unverified"
    np.testing.assert_array_equal(model.labels_[~early], teacher[~early])


@pytest.mark.parametrize("kind", [StudentClassifier, StudentRegressor])
def test_too_little_gold_changes_no_label_and_says_so(classes, kind):
    data = classes(rows=200, gold=19)
    model = kind(random_state=0).fit(data.X, data.teacher, data.gold)
    np.testing.assert_array_equal(model.labels_, np.where(np.isnan(data.gold), data.teacher, data.gold))
    assert "outgrow kept its answers" in str(model.verdict_["labels"])


def test_without_gold_there_are_no_bounds(numbers):
    data = numbers(rows=100)
    assert np.isnan(StudentRegressor().fit(data.X, data.teacher).predict_interval(data.new[:5])).all()


@pytest.mark.parametrize(("ordered", "least"), [(False, 0.9), (True, 0.75)])
def test_a_rare_class_that_only_the_teacher_sees_is_mostly_kept(few_folds, ordered, least):
    rng = np.random.default_rng(0)
    X, rare = rng.normal(size=(800, 4)), rng.random(800) < 0.04
    truth = np.where(rare, 2, X[:, 0] > 0)
    teacher = np.where(rare | (rng.random(800) > 0.25), truth, 1 - truth)
    runs = fits(partial(StudentClassifier, ordered=ordered), X, teacher, truth, 6)
    assert np.mean([model.labels_[rare] == 2 for model, _ in runs]) > least


def test_useless_features_leave_a_middling_teacher_alone(few_folds):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=400)
    teacher = truth ^ (rng.random(400) < 0.3)
    runs = fits(StudentClassifier, rng.normal(size=(400, 20)), teacher, truth, 20)
    assert np.mean([np.sum((m.labels_ != truth)[rest]) / np.sum((teacher != truth)[rest]) for m, rest in runs]) < 1.03


def test_absolute_error_leaves_mostly_exact_answers_alone(few_folds):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    truth = np.exp(4 + 0.5 * X[:, 0] + 0.5 * rng.normal(size=500)).round(2)
    teacher = truth * np.where(rng.random(500) < 0.3, rng.uniform(1, 2, 500), 1)
    runs = fits(partial(StudentRegressor, metric="absolute_error"), X, teacher, truth, 8)
    assert (
        np.mean([np.abs(m.labels_ - truth)[rest].sum() / np.abs(teacher - truth)[rest].sum() for m, rest in runs])
        < 1.02
    )


def test_labels_judged_worse_go_back_to_the_teachers(classes, monkeypatch):
    monkeypatch.setattr(ClassRule, "logits", lambda rule, terms: -terms.score if rule.floors.any() else terms.score)
    monkeypatch.setattr(averaging, "floors", lambda probabilities, *_: np.ones(probabilities.shape[1]))
    data = classes(rows=300, gold=60, wrong=0.1)
    model = StudentClassifier(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    np.testing.assert_array_equal(model.labels_, np.where(np.isnan(data.gold), data.teacher, data.gold))
    np.testing.assert_array_equal(model.predict(data.new, data.new_teacher), data.new_teacher)
    assert model.verdict_["labels"].unchanged
