"""From the work and the gold to the finished model: check the gold, cross-fit, calibrate, judge, label the sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow import evidence
from outgrow.evidence import Assessment, Output, Sample
from outgrow.spectral.backend import Backend
from outgrow.student.crossfit import Finished, cross_fit, make_folds
from outgrow.student.gold import GoldStage
from outgrow.student.items import Items
from outgrow.student.panel import rows_of
from outgrow.student.predictor import Predictor
from outgrow.student.task import Annotation
from outgrow.student.work import Work


@dataclass(frozen=True)
class Gold:
    """The `truth` (n,) at the work's rows, blank where unknown; which of it is `random`; and the `looks` it has had."""

    truth: np.ndarray
    random: np.ndarray
    looks: int


@dataclass(frozen=True)
class Outcome:
    """`annotation` and `doubt` cover the work's rows. `verified` are the positions of the gold behind the verdict."""

    predictor: Predictor
    assessment: Assessment
    annotation: Annotation
    doubt: np.ndarray
    verified: np.ndarray
    stage: GoldStage
    final: Finished


def conclude(
    work: Work, gold: Gold, names: tuple[str, ...], *, metric: str, confidence: float, backend: Backend
) -> Outcome:
    """`names` are the teachers'. Gold that fails the check for randomness is used as picked gold."""
    task, weak = work.panel.task, work.weak(backend)
    random = np.flatnonzero(gold.random & (work.weights > 0))
    sample = Sample(
        task.scale,
        work.teachers,
        names,
        random,
        gold.truth[random],
        groups=work.groups if work.groups.max() + 1 < len(work.groups) else None,
        coordinates=weak.coordinates,
        sample_weight=None if np.ptp(work.weights) == 0 else work.weights,
        weak=task.predictions(weak.blend),
    )
    check = evidence.check_gold(sample)
    verified = random if check.random else random[:0]
    picked = np.setdiff1d(np.flatnonzero(task.scale.known(gold.truth) & (work.weights > 0)), verified)
    rows = np.r_[verified, picked]
    weights = work.weights[rows]
    if check.random and check.weights is not None:
        weights[: len(verified)] *= check.weights
    items, truth = Items.find(work, rows, gold.truth[rows]), task.targets(gold.truth[rows])
    stage = GoldStage(weak, work.panel, work.teachers, work.consensus, rows, truth, weights, len(verified), items)

    units, rng = sample.units[: len(verified)], np.random.default_rng([work.seed, 2])
    folds = make_folds(units, task.outputs + len(names) // 4, rng)
    final, held_out = cross_fit(stage, work.groups[rows], folds, metric)
    rule, terms = final.rule.calibrated(stage, final.terms, held_out, confidence), items.pooled_terms(final.terms)
    everywhere = {"labels": rule.labels(terms), "student": rule.student(final.terms.score)}
    at_gold = rows_of(work.teachers, verified)
    outputs = {
        name: Output(task.predictions(everywhere[name], work.teachers), task.predictions(held_out[name], at_gold))
        for name in everywhere
    }
    assessment = evidence.assess(
        sample,
        check,
        outputs,
        {"gold alone": task.predictions(stage.alone(folds[0])[None])},
        metric=metric,
        confidence=confidence,
        look=max(gold.looks, 1),
        folds=folds,
        categories=work.categories,
    )
    predictor = Predictor.collapse(work.space, stage, replace(final, rule=rule))
    annotation = rule.annotate(task, everywhere["labels"], work.teachers, terms.answer)
    doubt = task.doubt(outputs["labels"].everywhere, evidence.vote(sample), task.predictions(weak.blend))
    annotation = _with_gold(annotation, work, items, gold.truth)
    return Outcome(predictor, _renumbered(assessment, work.rows), annotation, doubt, verified, stage, final)


def _renumbered(assessment: Assessment, rows: np.ndarray) -> Assessment:
    """With the data's row numbers in place of positions in the sample."""
    slices = tuple(replace(part, examples=tuple(rows[list(part.examples)].tolist())) for part in assessment.slices)
    return replace(assessment, slices=slices, suspect_rows=tuple(rows[list(assessment.suspect_rows)].tolist()))


def _with_gold(annotation: Annotation, work: Work, items: Items, truth: np.ndarray) -> Annotation:
    """Gold rows take their gold, and so do their twins."""
    scale = work.panel.task.scale
    truth = truth[items.sources(scale.known(truth), truth, work.consensus)]
    gold, sure, low, high = scale.known(truth), annotation.confidence, annotation.low, annotation.high
    expected = annotation.expected
    return Annotation(
        np.where(gold, truth, annotation.labels),
        None if sure is None else np.where(gold, 1.0, sure),
        None if low is None else np.where(gold, truth, low),
        None if high is None else np.where(gold, truth, high),
        annotation.unfamiliar,
        None if expected is None else np.where(gold, np.take(scale.values, truth), expected),  # type: ignore[attr-defined]
    )
