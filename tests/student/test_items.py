import numpy as np
import pandas as pd
import pytest

from outgrow import StudentClassifier, StudentRegressor


def test_copies_of_a_gold_row_take_its_gold(classes):
    data = classes(rows=150, gold=0)
    source = data.rng.integers(150, size=600)
    has_gold = np.arange(600) % 8 == 0
    gold = np.where(has_gold, data.truth[source], np.nan)
    labels = StudentClassifier(random_state=0).fit(data.X[source], data.teacher[source], gold).labels_
    twins = np.isin(source, source[has_gold])
    np.testing.assert_array_equal(labels[twins], data.truth[source][twins])
    assert pd.Series(labels).groupby(source).nunique().max() == 1


def crowd(rng, *, one_truth):
    """Three rows for each of 150 items, which differ in a category. The features say little of the truth."""
    item = np.arange(450) // 3
    truth = rng.integers(2, size=150)[item] if one_truth else rng.integers(2, size=450)
    X = pd.DataFrame(rng.normal(size=(150, 3))[item], columns=["a", "b", "c"])
    X = X.assign(
        task=[f"t{i:03}" for i in item], worker=[f"w{i}" for _ in range(150) for i in rng.choice(9, 3, replace=False)]
    )
    return X, truth ^ (rng.random(450) < 0.2), truth, np.isin(item, rng.choice(150, 40, replace=False))


@pytest.mark.parametrize("columns", [[*"abc", "task", "worker"], [*"abc", "worker"], ["task", "worker"]])
def test_workers_answers_to_one_item_are_pooled_and_earn_the_student_nothing(columns):
    X, said, truth, has_gold = crowd(np.random.default_rng(0), one_truth=True)
    model = StudentClassifier(random_state=0).fit(X[columns], said, np.where(has_gold, truth, np.nan))
    majority = said.reshape(150, 3).sum(axis=1).repeat(3) >= 2
    assert np.ptp(model.labels_.reshape(150, 3), axis=1).max() == 0
    assert np.mean((model.labels_ != truth)[~has_gold]) <= np.mean((majority != truth)[~has_gold]) + 0.02
    assert model.verdict_["student"].error > 0.35  # a coin flip on new items
    assert "task" not in model.featurizer_.used


def test_rows_of_one_group_with_their_own_truths_are_not_pooled():
    X, said, truth, has_gold = crowd(np.random.default_rng(0), one_truth=False)
    model = StudentClassifier(random_state=0).fit(X, said, np.where(has_gold, truth, np.nan))
    assert np.mean((model.labels_ == said)[~has_gold]) > 0.97


def test_a_category_that_new_rows_share_stays_a_feature():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": [f"s{i}" for i in rng.integers(40, size=400)], "price": rng.normal(size=400)})
    assert "shop" in StudentClassifier(random_state=0).fit(X, X.price > 0).featurizer_.used


def test_one_gold_row_an_item_is_enough_and_new_rows_are_not_taken_for_pooled():
    rng, item = np.random.default_rng(0), np.arange(1500) // 5
    X, truth = rng.normal(size=(300, 3))[item], rng.integers(2, size=300)[item]
    said, gold = truth ^ (rng.random(1500) < 0.25), np.where(np.arange(1500) % 10 == 0, truth, np.nan)
    model = StudentClassifier(random_state=0).fit(X, said, gold)
    assert np.mean(model.labels_ != truth) < 0.1
    assert model.annotate(rng.normal(size=(1500, 3)), said).confidence.mean() == pytest.approx(0.75, abs=0.08)


def test_groups_that_are_mostly_one_class_are_not_pooled_under_a_good_teacher():
    rng, group = np.random.default_rng(0), np.arange(600) // 20
    truth = group % 2 ^ (rng.random(600) < 0.05)
    said, gold = truth ^ (rng.random(600) < 0.02), np.where(np.arange(600) % 12 == 0, truth, np.nan)
    model = StudentClassifier(random_state=0).fit(rng.normal(size=(600, 3)), said, gold, groups=group)
    assert np.sum(model.labels_ != truth) <= np.sum(said != truth)


def test_a_column_for_each_answer_does_not_hide_the_items_id():
    X, said, truth, has_gold = crowd(rng := np.random.default_rng(0), one_truth=True)
    model = StudentClassifier(random_state=0).fit(
        X.assign(seconds=rng.random(450)), said, np.where(has_gold, truth, np.nan)
    )
    assert model.verdict_["student"].error > 0.35  # a coin flip on new items
    assert any("long format" in note for note in model.notes_)


def test_a_district_whose_rows_repeat_another_category_stays_a_feature():
    rng = np.random.default_rng(0)
    district = rng.integers(60, size=500)
    X = pd.DataFrame({"district": [f"N{i}" for i in district], "channel": rng.choice(["web", "shop"], 500)})
    assert "district" in StudentClassifier(random_state=0).fit(X, district % 2).featurizer_.used


def test_a_days_noisy_readings_are_not_one_item():
    rng, day = np.random.default_rng(0), np.arange(600) // 10
    X = rng.normal(size=(600, 3))
    truth = X[:, 0] + rng.normal(size=60)[day]
    gold = np.where(rng.random(600) < 0.2, truth, np.nan)
    model = StudentRegressor(random_state=0).fit(X, truth + 3 * rng.normal(size=600), gold, groups=day)
    assert len(np.unique(model.labels_)) > 550
