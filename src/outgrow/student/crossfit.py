"""Run the gold stage to its end, once on all the gold and once without each fold, by one recipe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from outgrow.spectral.backend import one_thread_if
from outgrow.student.averaging import student_share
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

    seen            the positions of all the gold that it may see
    held_out        the terms at the correction's gold rows, each without its group's gold
    smoothed_votes  the smoother's coordinates for the weighted votes, which are part of the correction's score

    The score is `share` times the correction's, plus `blended` times the blend, plus the smoother's fit at the
    coordinates `retrained`.
    """

    correction: Correction
    seen: np.ndarray
    terms: Terms
    held_out: Terms
    smoothed_votes: np.ndarray | None
    rule: Rule = None  # type: ignore[assignment]
    share: float = 1.0
    blended: float = 0.0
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

    The outputs are the "student" and the "labels". Picked gold is held out with any random row that shares its entry
    in `groups`.
    """
    random, picked = np.split(np.arange(len(groups)), [stage.random])
    tests = [(repeat, np.flatnonzero(fold == k)) for repeat, fold in enumerate(folds) for k in np.unique(fold)]
    jobs = [(np.setdiff1d(random, test), picked[~np.isin(groups[picked], groups[test])]) for _, test in tests]
    fits, held_out = finish(stage, [(random, picked), *jobs], metric), {}
    final = next(fits)
    for name, output in _outputs(stage, final, stage.known[random]).items():
        held_out[name] = np.empty((len(folds), *output.shape))
    for (repeat, test), fit in zip(tests, fits, strict=True):
        for name, output in _outputs(stage, fit, stage.known[test]).items():
            held_out[name][repeat, test] = output
    return final, held_out


def _outputs(stage: GoldStage, fit: Finished, rows: np.ndarray) -> dict[str, np.ndarray]:
    labels = fit.rule.labels(stage.items.pooled_terms(fit.terms).at(rows))
    return {"labels": labels, "student": fit.rule.student(fit.terms.score[rows])}


def finish(stage: GoldStage, jobs: list[Job], metric: str) -> Iterator[Finished]:
    """Each job's fit: corrected by its gold, refined, averaged with the fit that saw no gold, and given a rule."""
    task, size, no_gold = stage.task, max(1, BATCH_OUTPUTS // stage.task.outputs), np.zeros(0, int)
    plain = None
    for batch in (jobs[start : start + size] for start in range(0, len(jobs), size)):
        for fit in task.refined(stage, _correct(stage, batch)):
            if len(fit.correction.rows):
                plain = plain or task.refined(stage, _correct(stage, [(no_gold, no_gold)]))[0]
                fit = _averaged(stage, fit, plain)
            yield replace(fit, rule=task.rule(stage, fit, metric))


def _averaged(stage: GoldStage, fit: Finished, plain: Finished) -> Finished:
    """The student that the gold corrected and the `plain` one that saw none, each by how well it predicts that gold."""
    rows = fit.correction.rows
    truth, weights, theirs = fit.correction.truth, fit.correction.weights, plain.terms.score[stage.known[rows]]
    fitted, unfitted = (stage.task.log_likelihood(score, truth, weights) for score in (fit.held_out.score, theirs))
    ours = student_share(fitted, unfitted, stage.random)
    return replace(
        fit,
        terms=replace(fit.terms, score=ours * fit.terms.score + (1 - ours) * plain.terms.score),
        held_out=replace(fit.held_out, score=ours * fit.held_out.score + (1 - ours) * theirs),
        share=ours * fit.share,
        blended=(1 - ours) * plain.share,
        retrained=None if plain.retrained is None else ours * fit.retrained + (1 - ours) * plain.retrained,  # type: ignore[operator]
    )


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
    finished = []
    for job, fit, score, vote, smooth in zip(jobs, fits, scores, votes, smoothed_votes, strict=True):
        terms = Terms(score.T, stage.own, vote.T, fallback[fit.chosen])
        at = stage.items.pooled_terms(terms).at(stage.known[fit.rows])
        held_out = replace(at, score=fit.held_out - fit.own * at.own - at.votes)
        finished.append(Finished(fit, np.r_[job], terms, held_out, smooth))
    return finished
