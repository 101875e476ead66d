import numpy as np
import pandas as pd
import pytest

from outgrow import OutgrowError, StudentClassifier


def fit(data, **changes):
    return StudentClassifier(random_state=0).fit(**({"X": data.X, "y": data.teacher, "gold": data.gold} | changes))


def test_both_outputs_come_near_the_best_possible(classes):
    data = classes()
    model = fit(data)
    best = np.mean(data.new[:, :3].argmax(axis=1) != data.new_truth)  # the Bayes rule on the features
    student = np.mean(model.predict(data.new) != data.new_truth)
    assert student < best + 0.025
    assert np.mean(model.predict(data.new, teacher=data.new_teacher) != data.new_truth) < student
    assert np.mean(model.labels_ != data.truth) < best
    assert model.verdict_["labels"].outcome == "better"


def test_probabilities_are_calibrated_and_agree_with_the_labels(classes):
    data = classes(gold=250, apart=1.5)
    model = fit(data)
    for teacher in (None, data.new_teacher):
        probabilities, predicted = model.predict_proba(data.new, teacher), model.predict(data.new, teacher)
        np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], predicted)
        sure, right = probabilities.max(axis=1), predicted == data.new_truth
        for half in (sure > np.median(sure), sure <= np.median(sure)):
            assert sure[half].mean() == pytest.approx(right[half].mean(), abs=0.06)


@pytest.mark.parametrize("count", [1, 12, 100])
def test_useless_features_leave_a_good_teacher_as_good(classes, count):
    data = classes(apart=0, wrong=0.15, gold=count)
    model = fit(data)
    assert np.mean(model.labels_ != data.truth) <= np.mean(data.teacher != data.truth)
    assert model.verdict_["labels"].outcome == "inconclusive"
    assert model.verdict_["student"].outcome != "better"


def test_the_top_of_a_sorted_file_is_unverified_and_harmless(classes):
    data = classes()
    order = np.argsort(data.truth, kind="stable")
    truth, teacher = data.truth[order], data.teacher[order]
    model = fit(data, X=data.X[order], y=teacher, gold=np.where(np.arange(600) < 100, truth, np.nan))
    assert {verdict.outcome for verdict in model.verdict_.values()} == {"unverified"}
    np.testing.assert_array_equal(model.labels_, np.r_[truth[:100], teacher[100:]])


def test_a_rare_class_that_gold_lacks_keeps_its_recall(classes):
    data = classes(rows=700, shares=(0.485, 0.485, 0.03), wrong=0.1, apart=3.5)
    model = fit(data, gold=np.where(data.gold == 2, np.nan, data.gold))
    assert model.classes_.tolist() == [0, 1, 2]
    assert (model.labels_[(data.teacher == 2) & np.isnan(data.gold)] == 2).all()
    assert np.mean(model.predict(data.new)[data.new_truth == 2] == 2) > 0.5
    assert model.assessment_.unchecked == (2,)


def test_balanced_error_trades_the_common_class_for_the_rare(classes):
    data = classes(shares=(0.8, 0.2), apart=1.0, wrong=0.2)
    recall = [
        np.mean(model.fit(data.X, data.teacher, gold=data.gold).predict(data.new)[data.new_truth == 1])
        for model in (StudentClassifier(metric=metric, random_state=0) for metric in ("error", "balanced_error"))
    ]
    assert recall[1] > recall[0] + 0.1


def test_several_teachers_are_weighted_in_any_order(classes):
    data = classes(apart=0, wrong=0.1)
    teachers = {
        f"poor {i}": np.where(data.rng.random(600) < 0.8, data.rng.integers(3, size=600), data.truth) for i in range(5)
    }
    teachers["good"] = data.teacher
    model = fit(data, y=teachers)
    assert np.mean(model.labels_ != data.truth) <= np.mean(data.teacher != data.truth)
    assert model.verdict_["labels"].baseline == "good"
    np.testing.assert_array_equal(fit(data, y=dict(reversed(teachers.items()))).labels_, model.labels_)


def test_five_hundred_agreeing_teachers_and_certain_probabilities_stay_finite(classes):
    data = classes(rows=150, gold=10)
    for teacher in (dict.fromkeys(map(str, range(500)), data.teacher), np.eye(3)[data.teacher]):
        probabilities = fit(data, y=teacher).predict_proba(data.X, teacher)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_frames_keep_their_order_and_match_columns_by_name(classes):
    data = classes(rows=300, gold=60)
    names = np.array(["007", "None", "b"], dtype=object)
    index = data.rng.permutation(300) + 5
    frame = pd.DataFrame({"a": data.X[:, 0], "b": data.X[:, 1], "c": np.where(data.X[:, 2] > 1, "high", "low")}, index)
    teacher = pd.Series(names[data.teacher], index).mask(np.arange(300) % 10 == 0)
    gold = pd.Series(names[data.truth], index)[~np.isnan(data.gold)].sort_index()
    model = fit(data, X=frame, y=teacher, gold=gold)
    assert (pd.Series(model.labels_, index)[gold.index] == gold).all()
    assert set(model.labels_) == set(names)
    np.testing.assert_array_equal(model.predict(frame[["c", "b", "a"]]), model.predict(frame))
    assert model.predict(frame.assign(c="unseen")).shape == (300,)
    with pytest.raises(OutgrowError, match="'b'"):
        model.predict(frame[["a", "c"]])


def test_intervals_are_nested(classes):
    data = classes(rows=300, gold=60)
    verdicts = [
        StudentClassifier(confidence=level, random_state=0).fit(data.X, data.teacher, gold=data.gold).verdict_["labels"]
        for level in (0.8, 0.95, 0.99)
    ]
    assert verdicts[2].low < verdicts[1].low < verdicts[0].low < verdicts[0].high < verdicts[1].high < verdicts[2].high


def test_many_classes(classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(40, size=900)
    X = rng.standard_normal((40, 30))[truth] + 0.7 * rng.standard_normal((900, 30))
    teacher = np.where(rng.random(900) < 0.3, rng.integers(40, size=900), truth)
    model = StudentClassifier(random_state=0).fit(X, teacher, gold=np.where(rng.random(900) < 0.1, truth, np.nan))
    assert np.mean(model.labels_ != truth) < 0.05


@pytest.mark.parametrize("X", [np.ones((60, 3)), np.arange(60.0)[:, None] % 2])
def test_constant_and_coarse_features_fit(X):
    teacher = np.arange(60) % 3
    model = StudentClassifier(random_state=0).fit(
        X, teacher, gold=np.where(np.arange(60) % 2 == (np.arange(60) // 7) % 2, teacher, np.nan)
    )
    np.testing.assert_array_equal(model.labels_, teacher)


def test_a_teacher_that_is_missing_later_does_no_harm(classes):
    data = classes(wrong=0.2)
    other = np.where(data.rng.random(600) < 0.1, data.rng.integers(3, size=600), data.truth)
    model, blank = fit(data, y={"a": data.teacher, "b": other}), np.full(1500, np.nan)
    student = np.mean(model.predict(data.new) != data.new_truth)
    for first in (data.new_teacher, blank):
        assert np.mean(model.predict(data.new, {"a": first, "b": blank}) != data.new_truth) < student + 0.03
