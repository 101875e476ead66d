from dataclasses import replace

import numpy as np
import pytest

from outgrow.evidence import Candidates, Design
from outgrow.evidence.suggestion import FLOOR, followed, spread_order


@pytest.fixture
def candidates(rng):
    """300 rows, of which the first 40 are at stake."""
    return Candidates(np.arange(300), 1.0 * (np.arange(300) < 40), rng.random(300) ** 4, np.ones(300))


def designed(*batches):
    rows, rates, focus = (
        np.concatenate([getattr(one, name) for one in batches]) for name in ("rows", "rates", "focus")
    )
    return replace(Design.uniform(rows), rates=rates, focus=focus, suggested=np.ones(len(rows), bool), is_planned=True)


def test_a_first_batch_is_spread_and_gives_every_row_the_same_chance(rng):
    kind, answers = np.arange(200) % 4, (np.arange(200) < 30).astype(int)
    coordinates = 20 * np.eye(4)[kind] + rng.normal(size=(200, 4))
    orders = np.array([spread_order(coordinates, answers, rng) for _ in range(1000)])
    assert (np.sort(orders, axis=1) == np.arange(200)).all()
    counts = np.bincount(orders[:, :20].ravel())
    assert counts.var() < 1.3 * 1000 * 0.1 * 0.9  # the binomial variance
    for size in (20, 45):
        assert np.var(np.sum(kind[orders[:, :size]] == 0, axis=1)) < 0.6 * size * 0.25 * 0.75


def test_the_stated_chances_are_the_real_ones(candidates, rng):
    batches = [candidates.draw(50, rng) for _ in range(2000)]
    rows, chances = (np.concatenate([getattr(batch, name) for batch in batches]) for name in ("rows", "chance"))
    counts = np.bincount(rows)
    assert counts / 2000 == pytest.approx(np.bincount(rows, chances) / counts, abs=0.045)
    assert counts[:40].mean() > 2 * counts[40:].mean()
    assert min(batch.rates.min() for batch in batches) > 0.9 * FLOOR


def test_weights_undo_draws_that_follow_the_earlier_labels(candidates, rng):
    values, means = candidates.stakes + 2 * candidates.doubts, []
    for _ in range(1500):
        first = replace(candidates, stakes=np.ones(300), doubts=np.ones(300)).draw(20, rng)
        later = replace(candidates, stakes=np.maximum(values - values[first].mean(), 0) ** 2)
        second = later.only(~np.isin(candidates.rows, first)).draw(80, rng)
        design = designed(first, second)
        means.append([np.average(values, weights=design.weights(300, 300)), values[design.rows].mean()])
    weighted, plain = np.mean(means, axis=0) / values.mean()
    assert (weighted, plain > 1.1) == (pytest.approx(1, abs=0.02), True)


def test_when_every_row_is_drawn_all_weigh_the_same(candidates, rng):
    batch = candidates.draw(999, rng)
    assert sorted(batch) == list(range(300))
    assert batch.chance == pytest.approx(1)
    assert designed(batch).weights(300, 300) == pytest.approx(1, abs=1e-4)


def test_a_shorter_batch_is_the_start_of_a_longer_one(candidates):
    short, long = (candidates.draw(count, np.random.default_rng(1)) for count in (10, 60))
    assert (short.tolist(), short.rates.tolist()) == (long.tolist()[:10], long.rates[:10].tolist())
    assert np.arange(300)[short].tolist() == short.tolist()


def test_a_row_that_stands_for_many_is_drawn_as_often_as_they_would_be(rng):
    pool = Candidates(np.arange(200), np.zeros(200), np.zeros(200), np.repeat([1.0, 9.0], 100))
    firsts = [pool.draw(1, rng) for _ in range(1000)]
    assert np.mean([first[0] >= 100 for first in firsts]) == pytest.approx(0.9, abs=0.03)
    assert [first.rates[0] for first in firsts] == pytest.approx([1] * 1000)


@pytest.mark.parametrize(("rows", "count"), [(200, 3), (200, 60), (4000, 2), (4000, 25), (4000, 600)])
def test_a_batch_is_recognised_and_a_random_sample_is_left_alone(rng, rows, count):
    order = rng.permutation(rows)[: 2 * count]
    assert followed(order[:count], order, rows) == count
    assert np.mean([followed(rng.choice(rows, count, replace=False), order, rows) > 0 for _ in range(300)]) <= 0.02


@pytest.mark.parametrize(("right", "least", "most"), [(0.5, 0, 0.04), (0.8, 0.9, 1)])
def test_focused_gold_shows_a_real_gain_and_no_other(right, least, most, sample_of, assessed, rng):
    changed, said = np.arange(2000) < 200, np.zeros(2000, int)
    truth = np.where(changed, np.arange(2000) % 10 < 10 * right, rng.random(2000) < 0.2).astype(int)
    pool, outcomes = Candidates(np.arange(2000), changed * rng.random(2000), rng.random(2000), np.ones(2000)), []
    for _ in range(100):
        design = designed(pool.draw(100, rng))
        verdict = assessed(sample_of(truth, said, np.sort(design.rows), design=design), 1 * changed).verdicts["labels"]
        outcomes.append(verdict.outcome == "better")
    assert least <= np.mean(outcomes) <= most


def test_a_skipped_row_counts_as_a_loss_for_the_lower_bound_and_a_win_for_the_upper(sample_of, assessed, rng):
    said, output = np.zeros(1000, int), np.arange(1000) % 2
    truth, design = (rng.random(1000) < 0.7).astype(int), Design.uniform(np.arange(100))
    skipping = assessed(sample_of(truth, said, range(90), design=design), output).verdicts["labels"]
    lost, won = (
        assessed(sample_of(np.where(np.arange(1000) >= 90, value, truth), said, range(100)), output).verdicts["labels"]
        for value in (0, 1)
    )
    assert (skipping.low, skipping.high, skipping.skipped) == (pytest.approx(lost.low), pytest.approx(won.high), 10)
