import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

import outgrow
from outgrow import Confident, OutgrowError, StudentClassifier
from outgrow.evidence import Ordinal

WORDS = ["poor", "fair", "good", "great", "superb"]


@pytest.fixture
def grades(numbers):
    data = numbers(hidden=0.3, noise=0.3)
    for name in ("teacher", "truth", "gold", "new_teacher", "new_truth"):
        setattr(data, name, np.clip(np.rint(3 + getattr(data, name)), 1, 5))
    return data


def fit(data, **changes):
    model = StudentClassifier(ordered=True, classes=changes.pop("classes", None), random_state=0)
    return model.fit(**({"X": data.X, "y": data.teacher, "gold": data.gold} | changes))


def test_labels_stay_on_the_scale_and_beat_a_biased_teacher(grades):
    model, rest = fit(grades), np.isnan(grades.gold)
    verdict, found = model.verdict_["labels"], model.annotate(grades.new, grades.new_teacher)
    assert set(model.labels_) == set(found.labels) == {1, 2, 3, 4, 5}
    errors = [mean_absolute_error(grades.new_truth, each) for each in (grades.new_teacher, found.labels)]
    assert errors[1] < 0.6 * errors[0]
    assert (verdict.outcome, verdict.metric) == ("better", "absolute_error")
    assert verdict.low < errors[0] - errors[1] < verdict.high
    assert verdict.teacher_error == pytest.approx(mean_absolute_error(grades.gold[~rest], grades.teacher[~rest]))
    kappa = cohen_kappa_score(grades.gold[~rest], grades.teacher[~rest], weights="quadratic")
    assert verdict.kappas[0] == pytest.approx(kappa)
    assert verdict.kappas[1] > kappa
    np.testing.assert_allclose(found.expected, model.predict_proba(grades.new, grades.new_teacher) @ [1, 2, 3, 4, 5])
    assert np.mean((found.expected - grades.new_truth) ** 2) < np.mean((found.labels - grades.new_truth) ** 2)
    np.testing.assert_array_equal(model.annotation_.expected[~rest], grades.gold[~rest])


def test_words_follow_their_listed_order_also_after_saving(grades, tmp_path):
    def spelt(numbers):
        return [None if np.isnan(number) else WORDS[int(number) - 1] for number in numbers]

    model = fit(grades, y=spelt(grades.teacher), gold=spelt(grades.gold), classes=WORDS)
    assert model.labels_.tolist() == spelt(fit(grades).labels_)
    model.save_work(tmp_path / "work.outgrow")
    loaded = outgrow.load(tmp_path / "work.outgrow")
    assert loaded.ordered
    np.testing.assert_array_equal(loaded.with_gold().predict(grades.new), model.predict(grades.new))
    with pytest.raises(OutgrowError, match="from the lowest to the highest"):
        fit(grades, y=spelt(grades.teacher), gold=spelt(grades.gold))


def test_with_no_gold_an_unsure_teachers_grades_stay(grades):
    model = fit(grades, y=Confident(grades.teacher, np.full(500, 0.4)), gold=None)
    np.testing.assert_array_equal(model.labels_, grades.teacher)


def test_a_teacher_that_only_needs_recalibrating_is_mended_with_honest_confidence():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=600)
    said = np.clip(truth + (rng.random(600) < 0.7), 0, 4)
    gold = np.where(np.arange(600) % 4 == 0, truth, np.nan)
    found = StudentClassifier(ordered=True, random_state=0).fit(rng.normal(size=(600, 3)), said, gold).annotation_
    assert np.abs(found.labels - truth).mean() < 0.5 * np.abs(said - truth).mean()
    assert found.confidence.mean() == pytest.approx(np.mean(found.labels == truth), abs=0.08)


def test_several_teachers_with_blanks(grades):
    other = np.where(np.arange(500) % 4, np.clip(grades.truth + grades.rng.integers(-1, 2, 500), 1, 5), np.nan)
    model = fit(grades, y={"a": grades.teacher, "b": other})
    assert np.abs(model.labels_ - grades.truth).mean() < 0.6 * np.abs(grades.teacher - grades.truth).mean()


def test_the_median_has_the_least_expected_distance():
    scale, shares = Ordinal(4, (10.0, 0.0, 3.0, 2.0)), np.random.default_rng(0).dirichlet(np.ones(4), 200)
    codes = np.arange(4)
    np.testing.assert_array_equal(scale.median(shares), (shares @ scale.distance(codes[:, None], codes)).argmin(axis=1))


def test_later_gold_may_bring_a_new_grade(grades):
    model = fit(grades, y=np.minimum(grades.teacher, 4), gold=None).with_gold(grades.gold)
    assert model.classes_.tolist() == [1, 2, 3, 4, 5]
    assert np.sum(model.labels_ == 5) > np.sum(grades.gold == 5)
