"""From the work and the gold to the finished model: check the gold, cross-fit, calibrate, judge, label the sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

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
    alternatives = {"gold alone": task.predictions(stage.alone(folds[0])[None])}

    def fitted(stage: GoldStage) -> tuple[Finished, dict[str, np.ndarray]]:
        final, held_out = cross_fit(stage, work.groups[rows], folds, metric)
        rule = final.rule.calibrated(stage, stage.items.pooled_terms(final.terms), held_out, confidence)
        return replace(final, rule=rule), {name: rule.tempered(name, outputs) for name, outputs in held_out.items()}

    def error(held_out: np.ndarray) -> float:
        return float(
            np.sum(task.scale.loss(task.scale.decide(task.predictions(held_out)), gold.truth[verified], metric))
        )

    def outcome(stage: GoldStage) -> Outcome:
        """New rows come one at a time, so their rule is never pooled. The labels' is, if that is the better."""
        single = replace(stage, items=Items(work.copies)) if stage.items.pools else stage
        final, held_out = for_new_rows, held_out_singly = fitted(single)
        if stage.items.pools:
            final, held_out = min((final, held_out), fitted(stage), key=lambda pair: error(pair[1]["labels"]))
        stage = single if final is for_new_rows else stage
        terms, at_gold = stage.items.pooled_terms(final.terms), rows_of(work.teachers, verified)
        labels, student = final.rule.labels(terms), for_new_rows.rule.student(for_new_rows.terms.score)
        outputs = {
            "labels": Output(task.predictions(labels, work.teachers), task.predictions(held_out["labels"], at_gold)),
            "student": Output(task.predictions(student), task.predictions(held_out_singly["student"])),
        }
        options: dict[str, Any] = {"metric": metric, "confidence": confidence, "look": max(gold.looks, 1)}
        found = evidence.assess(
            sample, check, outputs, alternatives, folds=folds, categories=work.categories, **options
        )
        annotation = _with_gold(
            final.rule.annotate(task, labels, work.teachers, terms.answer), work, stage.items, gold.truth
        )
        doubt = task.doubt(outputs["labels"].everywhere, evidence.vote(sample), task.predictions(weak.blend))
        predictor = Predictor.collapse(work.space, single, for_new_rows)
        return Outcome(predictor, _renumbered(found, work.rows), annotation, doubt, verified, stage, final)

    first = outcome(stage)
    return outcome(replace(stage, is_refuted=True)) if first.assessment.verdicts["labels"].outcome == "worse" else first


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
