import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.evidence import doubt, suggest

ROWS = 4000


def test_random_rows_come_first_in_one_order(rng):
    options = {"rows": ROWS, "seed": 0, "doubt": rng.random(ROWS)}
    first = suggest(120, labelled=[], random_gold=0, **options)
    later = suggest(40, labelled=first[:50], random_gold=50, **options)
    assert not first.picked.any()
    assert later.tolist() == list(first)[50:90]
    assert np.asarray(first).shape == (len(first),) == (120,)
    assert np.arange(ROWS)[first].tolist() == first.tolist()


def test_then_half_are_doubtful_and_varied(rng):
    kind = np.arange(ROWS) % 2
    doubts, coordinates = rng.random(ROWS) + 0.06 * kind, rng.normal(size=(ROWS, 2)) + 50 * kind[:, None]
    found = suggest(60, rows=ROWS, labelled=range(100), random_gold=100, seed=0, doubt=doubts, coordinates=coordinates)
    picks = found.rows[found.picked]
    assert (len(picks), len(set(found))) == (30, 60)
    assert found.rows.min() >= 100
    assert doubts[picks].min() > 0.9
    assert set(kind[picks]) == {0, 1}


def test_picking_does_not_bend_later_random_rows(rng):
    options = {"rows": ROWS, "seed": 3, "doubt": rng.random(ROWS)}
    labelled, drawn = [], []
    for _ in range(8):
        found = suggest(100, labelled=labelled, random_gold=len(drawn), **options)
        labelled, drawn = labelled + found.tolist(), drawn + found.rows[~found.picked].tolist()
    assert len(drawn) < len(labelled) == len(set(labelled))
    assert drawn == suggest(len(drawn), rows=ROWS, labelled=[], random_gold=0, seed=3).tolist()


def test_doubt_known_for_some_rows_only(rng):
    candidates = np.arange(0, ROWS, 10)
    found = suggest(20, rows=ROWS, labelled=[], random_gold=100, seed=0, doubt=rng.random(400), candidates=candidates)
    assert np.isin(found.rows[found.picked], candidates).tolist() == [True] * 10


def test_no_more_rows_than_are_left():
    assert sorted(suggest(9, rows=5, labelled=[0, 3], random_gold=200, seed=0, doubt=np.ones(5))) == [1, 2, 4]
    assert not len(suggest(9, rows=2, labelled=[0, 1], random_gold=200, seed=0, doubt=np.ones(2)))


@pytest.mark.parametrize("count", [0, -1, 2.5, "3", True])
def test_a_bad_count_is_refused(count):
    with pytest.raises(OutgrowError, match="whole number"):
        suggest(count, rows=5, labelled=[], random_gold=0, seed=0)


def test_doubt_is_the_chance_that_the_teacher_is_wrong(sample_of):
    sample = sample_of(np.array([0, 1]), np.array([0, 1]), [])
    assert doubt(sample, np.array([[0.9, 0.1], [0.7, 0.3]])) == pytest.approx([0.1, 0.7])
