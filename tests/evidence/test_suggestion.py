import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.evidence.suggestion import pick_order, random_order, recognise_picks, suggest

ROWS = 4000


def rows_to_label(count, doubt, labelled=(), random_gold=0, coordinates=None):
    order = random_order(len(doubt), 3)
    queue = pick_order(order, doubt, np.zeros((len(doubt), 0)) if coordinates is None else coordinates)
    return suggest(count, order[~np.isin(order, labelled)], queue, random_gold)


def test_random_rows_come_first_in_one_order(rng):
    doubt = rng.random(ROWS)
    first = rows_to_label(101, doubt)
    assert not first.picked.any()
    assert rows_to_label(40, doubt, first[:50], 50).tolist() == list(first)[50:90]
    assert np.asarray(first).shape == (len(first),) == (101,)
    assert np.arange(ROWS)[first].tolist() == first.tolist()


def test_then_half_are_doubtful_and_varied(rng):
    kind = np.arange(ROWS) % 2
    doubts, coordinates = rng.random(ROWS) + 0.06 * kind, rng.normal(size=(ROWS, 2)) + 50 * kind[:, None]
    found = rows_to_label(60, doubts, range(100), 100, coordinates)
    picks = found.rows[found.picked]
    assert (len(picks), len(set(found))) == (30, 60)
    assert found.rows.min() >= 100
    assert np.quantile(doubts[picks], 0.1) > 0.9
    assert set(kind[picks]) == {0, 1}


def test_picking_does_not_bend_later_random_rows(rng):
    doubt, labelled, drawn = rng.random(ROWS), [], []
    for _ in range(8):
        found = rows_to_label(100, doubt, labelled, len(drawn))
        labelled, drawn = labelled + found.tolist(), drawn + found.rows[~found.picked].tolist()
    assert len(drawn) < len(labelled) == len(set(labelled))
    assert drawn == rows_to_label(len(drawn), doubt).tolist()


def test_no_more_rows_than_are_left():
    assert sorted(rows_to_label(9, np.ones(5), [0, 3], 200)) == [1, 2, 4]
    assert not len(rows_to_label(9, np.ones(2), [0, 1], 200))


@pytest.mark.parametrize("count", [0, -1, 2.5, "3", True])
def test_a_bad_count_is_refused(count):
    with pytest.raises(OutgrowError, match="whole number"):
        rows_to_label(count, np.ones(5))


@pytest.mark.parametrize(("rows", "count"), [(200, 2), (200, 60), (ROWS, 2), (ROWS, 25), (ROWS, 600)])
def test_picks_are_recognised_and_a_random_sample_is_left_alone(rng, rows, count):
    order = random_order(rows, 0)
    queue = pick_order(order, rng.random(rows), rng.normal(size=(rows, 3)))
    found = suggest(count, order, queue, 100)
    picks = set(found.rows[found.picked])
    assert set(recognise_picks(found.rows, order, queue)) == picks
    if count > 2:
        for batch in (found.rows[rng.random(count) > 0.2], found.rows[found.picked]):
            assert set(recognise_picks(batch, order, queue)) == picks & set(batch)
    mistaken = [len(recognise_picks(rng.choice(rows, count, replace=False), order, queue)) > 0 for _ in range(300)]
    assert np.mean(mistaken) <= 0.02
