import numpy as np
import pytest

from outgrow.evidence import check_gold

ROWS = 1500


@pytest.fixture
def world(rng, sample_of):
    """Features, a truth with a 20% class, a teacher, the weak fit's chance of that class, and a check of any gold."""
    features = rng.normal(size=(ROWS, 6))
    features[:, 5] = rng.random(ROWS) < 0.01
    truth, teacher = (features[:, 0] + rng.normal(0, 0.4, (2, ROWS)) > 0.9).astype(int)
    chance = 1 / (1 + np.exp(4 * (0.9 - features[:, 0])))

    def check(gold, order=slice(None), **more):
        weak = np.column_stack([1 - chance, chance])[order]
        return check_gold(sample_of(truth[order], teacher[order], gold, coordinates=features[order], weak=weak, **more))

    return features, truth, teacher, chance, check


def test_random_gold_passes_at_any_size(world, rng):
    check, sizes = world[-1], [1, 2, 5, 12, 30, 100, 300, 1200, ROWS - 1, ROWS] * 20
    drawn = [check(rng.choice(ROWS, size, replace=False)) for size in sizes]
    tops = [check(range(size), rng.permutation(ROWS)) for size in sizes]
    assert sum(not each.random for each in drawn + tops) <= 4


def test_every_tenth_row_of_a_sorted_file_passes(world):
    _, truth, *_, check = world
    assert check(range(0, ROWS, 10), np.argsort(truth, kind="stable")).random


@pytest.mark.parametrize("gold", [range(12), range(100), [*range(40), *range(ROWS - 10, ROWS)]])
def test_the_ends_of_a_sorted_file(gold, world):
    _, truth, *_, check = world
    found = check(gold, np.argsort(truth, kind="stable"))
    assert not found.random
    assert "sorted" in found.reason


def test_one_corner_of_the_feature_space(world):
    features, *_, check = world
    assert "feature space" in check(np.flatnonzero(features[:, 1:5].sum(1) > 0.5)[::6]).reason


def test_picked_by_uncertainty_or_disagreement(world):
    _, _, teacher, chance, check = world
    for score in (np.abs(chance - 0.5), -np.abs(chance - teacher)):
        assert not check(np.argsort(score)[:30]).random


def test_numbers_from_both_extremes(sample_of, rng):
    truth = rng.normal(size=ROWS)
    found = check_gold(sample_of(truth, truth + rng.normal(0, 0.5, ROWS), np.argsort(-np.abs(truth))[:40]))
    assert "teacher's answers" in found.reason


def equal_counts(codes, count, rng):
    return np.concatenate([rng.choice(np.flatnonzero(codes == code), count, replace=False) for code in set(codes)])


def test_equal_counts_per_true_class(world, sample_of, corrupt, rng):
    _, truth, *_, check = world
    assert "equal counts" in check(equal_counts(truth, 50, rng)).reason
    even = np.arange(ROWS) % 5
    assert check_gold(sample_of(even, corrupt(even, 0.2, 5), equal_counts(even, 20, rng))).random


def test_equal_counts_per_answer_of_the_teacher_are_reweighted(world, rng):
    _, _, teacher, _, check = world
    gold = equal_counts(teacher, 50, rng)
    found = check(gold)
    assert found.random
    assert np.average(teacher[gold], weights=found.weights) == pytest.approx(teacher.mean())


def test_groups(world, rng):
    check, groups = world[-1], rng.permutation(ROWS) // 5
    assert check(rng.choice(ROWS, 100, replace=False), groups=groups).random
    assert check(rng.choice(ROWS, 100, replace=False), groups=groups % 3).random
    assert check(np.flatnonzero(groups < 40), groups=groups).random
    assert check(np.flatnonzero(groups < 8), groups=groups).reason == "the 40 gold rows come from only 8 of the groups"


def test_no_gold_and_nothing_to_compare(sample_of):
    same = np.zeros(50, dtype=int)
    assert not check_gold(sample_of(same, same, [])).random
    for modes in (0, 3):
        assert check_gold(sample_of(same, same, range(20), coordinates=np.ones((50, modes)))).random
