import numpy as np
import pytest

from outgrow.schema.answers.choice import choose_task
from outgrow.schema.answers.column import read_cells


def choose(y, gold=None):
    return choose_task([read_cells(y, "the teacher")], None if gold is None else read_cells(gold, "gold"))


@pytest.mark.parametrize("y", [["cat", "dog", None], ["007", "012", "300"], ["inf", "sup"]])
def test_words_and_codes_are_plainly_classes(y):
    assert choose(y) == ("classification", None)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["0", "1", "cannot say"], "classification"),
        ([True, False], "classification"),
        (np.arange(2_000) % 100, "classification"),
        (["3,5", "n/a", "4", "I cannot say"], "regression"),
        (["4/5", "2/5", "5/5"], "regression"),
        (np.arange(50) * 37, "regression"),
    ],
)
def test_the_choice_is_stated_with_the_way_to_change_it(y, task):
    chosen, sentence = choose(y)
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
        ratings.append(choose(near, gold)[0])
        numbered.append(choose(anywhere, gold)[0])
    assert ratings.count("ordinal" if top <= 20 else "regression") >= 38
    assert numbered.count("classification") >= 38
