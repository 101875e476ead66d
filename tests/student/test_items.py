import numpy as np
import pandas as pd
import pytest

from outgrow import StudentClassifier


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
    X = X.assign(task=[f"t{i:03}" for i in item], worker=[f"w{i}" for i in rng.integers(9, size=450)])
    return X, truth ^ (rng.random(450) < 0.2), truth, np.isin(item, rng.choice(150, 40, replace=False))


@pytest.mark.parametrize("columns", [[*"abc", "task", "worker"], [*"abc", "worker"], ["task", "worker"]])
def test_workers_answers_to_one_item_are_pooled_and_earn_the_student_nothing(columns):
    X, said, truth, has_gold = crowd(np.random.default_rng(0), one_truth=True)
    model = StudentClassifier(random_state=0).fit(X[columns], said, np.where(has_gold, truth, np.nan))
    majority = said.reshape(150, 3).sum(axis=1).repeat(3) >= 2
    assert np.ptp(model.labels_.reshape(150, 3), axis=1).max() == 0
    assert np.mean((model.labels_ != truth)[~has_gold]) <= np.mean((majority != truth)[~has_gold]) + 0.02
    assert model.verdict_["student"].outcome == "worse"
    assert "task" not in model.featurizer_.used


def test_rows_of_one_group_with_their_own_truths_are_not_pooled():
    X, said, truth, has_gold = crowd(np.random.default_rng(0), one_truth=False)
    model = StudentClassifier(random_state=0).fit(X, said, np.where(has_gold, truth, np.nan))
    assert np.mean((model.labels_ == said)[~has_gold]) > 0.97


def test_a_category_that_new_rows_share_stays_a_feature():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": [f"s{i}" for i in rng.integers(40, size=400)], "price": rng.normal(size=400)})
    assert "shop" in StudentClassifier(random_state=0).fit(X, X.price > 0).featurizer_.used
