"""Run the gold stage to its end, once on all the gold and once without each fold, by one recipe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outgrow.spectral.backend import one_thread_if
from outgrow.student.gold import Correction, GoldStage
from outgrow.student.retrain import MANY_CLASSES
from outgrow.student.task import Rule, Terms

SMALL_ROWS = 800
"""Up to this many rows, a fit's matrices are too small to share between threads."""
BATCH_OUTPUTS = 160
"""Fits are finished together up to this many outputs in all: wider products are faster, and hold more memory."""

Job = tuple[np.ndarray, np.ndarray]
"""The positions of the random and of the picked gold that one fit may see."""


@dataclass(frozen=True)
class Finished:
    """A correction with its terms on all rows, the rule that its task gives it, and what new rows need for the same.

    The score is `share` times the correction's, plus the smoother's fit at the coordinates `retrained`.
    `smoothed_votes` are the smoother's coordinates for the weighted votes, which are part of the correction's score.
    """

    correction: Correction
    terms: Terms
    smoothed_votes: np.ndarray | None
    rule: Rule = None  # type: ignore[assignment]
    share: float = 1.0
    retrained: np.ndarray | None = None


def make_folds(units: np.ndarray, cost: int, rng: np.random.Generator) -> np.ndarray:
    """Fold numbers (repeats, g) that never split a unit. Fits that `cost` more, counted in outputs, get fewer."""
    folds, repeats = 10, 3
    if len(units) > 150 or cost > 12:
        folds = 5 if cost <= MANY_CLASSES or len(units) < 1000 else 3
        repeats = 3 if len(units) <= 400 and cost <= 100 else 1
    return np.array([rng.permutation(int(units.max(initial=-1)) + 1)[units] % folds for _ in range(repeats)])


def cross_fit(
    stage: GoldStage, groups: np.ndarray, folds: np.ndarray, metric: str
) -> tuple[Finished, dict[str, np.ndarray]]:
    """The fit on all the stage's gold, and out-of-fold outputs (repeats, g, outputs) at its first g rows, the random.

    The outputs are the "student", the "labels", and the labels as they would be if left "unchanged". Picked gold is
    held out with any random row that shares its entry in `groups`.
    """
    random, picked = np.split(np.arange(len(groups)), [folds.shape[1]])
    tests = [(repeat, np.flatnonzero(fold == k)) for repeat, fold in enumerate(folds) for k in np.unique(fold)]
    jobs = [(np.setdiff1d(random, test), picked[~np.isin(groups[picked], groups[test])]) for _, test in tests]
    held_out = {name: np.empty((*folds.shape, stage.task.outputs)) for name in ("labels", "student", "unchanged")}
    fits = _finish(stage, [*jobs, (random, picked)], metric)
    for (repeat, test), fit in zip(tests, fits, strict=False):
        terms = fit.terms.at(stage.known[test])
        held_out["labels"][repeat, test] = fit.rule.labels(terms)
        held_out["student"][repeat, test] = fit.rule.student(terms.score)
        held_out["unchanged"][repeat, test] = fit.rule.unchanged().labels(terms)
    return next(fits), held_out


def _finish(stage: GoldStage, jobs: list[Job], metric: str) -> Iterator[Finished]:
    size = max(1, BATCH_OUTPUTS // stage.task.outputs)
    for batch in (jobs[start : start + size] for start in range(0, len(jobs), size)):
        yield from stage.task.finish(stage, _correct(stage, batch), [np.r_[job] for job in batch], metric)


def _correct(stage: GoldStage, jobs: list[Job]) -> list[Finished]:
    """Each job's correction and terms, as yet without a rule."""
    panel = stage.panel
    with one_thread_if(len(stage.known) <= SMALL_ROWS and stage.task.outputs <= 100):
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
    fallback = {best: panel.answer(stage.teachers, stage.consensus, best) for best in {fit.chosen for fit in fits}}
    return [
        Finished(fit, Terms(score.T, stage.own, vote.T, fallback[fit.chosen]), smooth)
        for fit, score, vote, smooth in zip(fits, scores, votes, smoothed_votes, strict=True)
    ]
