import numpy as np
import pytest

from outgrow import Confident
from outgrow.features.task import choose_task


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["cat", "dog", None], "classification"),
        (["0", "1", "cannot say"], "classification"),
        (["007", "012", "300"], "classification"),
        ([True, False], "classification"),
        (np.arange(2_000) % 100, "classification"),
        (np.array([[0.2, 0.8], [0.5, 0.5]]), "classification"),
        (Confident([1, 2, 3], [1, 1, 1]), "classification"),
        (np.array([[0.2, 0.3], [2.5, 2.1]]), "regression"),
        (["3,5", "n/a", "4", "I cannot say"], "regression"),
        (["inf", "sup"], "classification"),
        (["4/5", "2/5", "5/5"], "regression"),
        (np.arange(50) * 37, "regression"),
    ],
)
def test_the_choice_is_stated_with_the_way_to_change_it(y, task):
    chosen, sentence = choose_task(y, None)
    assert chosen == task
    assert f"Chose {task}" in sentence
    assert f"--task {({'classification', 'regression'} - {task}).pop()}" in sentence


@pytest.mark.parametrize("top", [5, 10, 100])
def test_gold_tells_ratings_from_class_numbers(top):
    rng = np.random.default_rng(top)
    ratings, numbered = [], []
    for _ in range(40):
        truth = rng.integers(1, top + 1, 1_000)
        gold = np.where(np.arange(1_000) < 100, truth, np.nan)
        near = np.clip(truth + rng.normal(0, top / 6, 1_000).round(), 1, top)
        anywhere = np.where(rng.random(1_000) < 0.3, rng.integers(1, top + 1, 1_000), truth)
        ratings.append(choose_task({"t": near}, gold)[0])
        numbered.append(choose_task({"t": anywhere}, gold)[0])
    assert ratings.count("regression") >= 38
    assert numbered.count("classification") >= 38
