"""Run the gold stage to its end, once on all the gold and once without each fold, by one recipe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from outgrow.spectral.backend import one_thread_if
from outgrow.student.classes import class_rule
from outgrow.student.gold import Correction, GoldStage
from outgrow.student.numbers import number_rule
from outgrow.student.retrain import MANY_CLASSES, retrain, retrained_share
from outgrow.student.rule import Rule, Terms

SMALL_ROWS = 800
"""Up to this many rows, a fit's matrices are too small to share between threads."""
BATCH_OUTPUTS = 160
"""Fits are finished together up to this many outputs in all: wider products are faster, and hold more memory."""


@dataclass(frozen=True)
class Finished:
    """A correction with its rule, its terms on all rows, and what new rows need to get the same.

    The score is `share` times the correction's, plus the smoother's fit at `retrained`. `smoothed_votes` are the
    smoother's coordinates for the weighted votes, which are part of the correction's score.
    """

    fit: Correction
    rule: Rule
    terms: Terms
    share: float = 1.0
    retrained: np.ndarray | None = None
    smoothed_votes: np.ndarray | None = None


def make_folds(units: np.ndarray, cost: int, rng: np.random.Generator) -> np.ndarray:
    """Fold numbers (repeats, rows) that never split a unit. Costly fits get fewer.

    `cost` is that of one fit on a given number of rows, in outputs.
    """
    count = int(units.max(initial=-1)) + 1
    cheap = len(units) <= 150 and cost <= 12
    folds, repeats = (
        (10, 3)
        if cheap
        else (5 if cost <= MANY_CLASSES or len(units) < 1000 else 3, 3 if len(units) <= 400 and cost <= 100 else 1)
    )
    return np.array([rng.permutation(count)[units] % folds for _ in range(repeats)])


def finish(
    stage: GoldStage, jobs: list[tuple[np.ndarray, np.ndarray]], *, balanced: bool = False
) -> Iterator[Finished]:
    """One finished fit for each pair of random and picked gold positions. `balanced` weighs all classes alike."""
    size = max(1, BATCH_OUTPUTS // stage.panel.outputs)
    share = 0.0 if stage.panel.classes is None else retrained_share(stage.weak.blend)
    for start in range(0, len(jobs), size):
        yield from _batch(stage, jobs[start : start + size], share, balanced)


def _batch(stage: GoldStage, jobs: list[tuple[np.ndarray, np.ndarray]], share: float, balanced: bool) -> list[Finished]:
    panel = stage.panel
    with one_thread_if(len(stage.known) <= SMALL_ROWS and panel.outputs <= 100):
        fits = [stage.fit(random, picked) for random, picked in jobs]
    scores = stage.scores(fits)
    votes: np.ndarray = np.broadcast_to(np.zeros((), scores.dtype), scores.shape)
    smoothed_votes: list[np.ndarray | None] = [None] * len(fits)
    if panel.several:
        votes = panel.tally(stage.teachers, stage.weak.blend, np.array([fit.votes for fit in fits])).mT.copy()
        smoothed, coordinates = stage.weak.smoother(votes.reshape(-1, votes.shape[2]))
        scores += smoothed.reshape(votes.shape)
        votes -= smoothed.reshape(votes.shape)
        smoothed_votes = [*np.split(coordinates, len(fits))]
    terms = [
        Terms(score.T, stage.own, vote.T, panel.answer(stage.teachers, stage.consensus, fit.chosen))
        for score, vote, fit in zip(scores, votes, fits, strict=True)
    ]
    if panel.classes is None:
        return [
            Finished(fit, number_rule(stage, fit, each), each, smoothed_votes=smooth)
            for fit, each, smooth in zip(fits, terms, smoothed_votes, strict=True)
        ]

    pairs = [class_rule(stage, fit, each, np.r_[job]) for fit, each, job in zip(fits, terms, jobs, strict=True)]
    scores, retrained = retrain(stage.weak.smoother, [start for _, start in pairs], share)
    rules = [replace(rule, offsets=-np.log(start.shares)) if balanced else rule for rule, start in pairs]
    return [
        Finished(fit, rule, replace(each, score=score.T), 1 - share, *rest)
        for fit, rule, each, score, *rest in zip(fits, rules, terms, scores, retrained, smoothed_votes, strict=True)
    ]
