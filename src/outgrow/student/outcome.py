"""From the work and the gold to the finished model: check the gold, cross-fit, calibrate, judge, label the sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow import evidence
from outgrow.evidence import Assessment, Output, Sample
from outgrow.spectral.backend import Backend
from outgrow.student.crossfit import Finished, cross_fit, make_folds
from outgrow.student.gold import GoldStage
from outgrow.student.panel import rows_of
from outgrow.student.predictor import Predictor
from outgrow.student.task import Annotation, Rule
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
    stage = GoldStage(weak, work.panel, work.teachers, work.consensus, rows, task.targets(gold.truth[rows]), weights)

    units, rng = sample.units[: len(verified)], np.random.default_rng([work.seed, 2])
    folds = make_folds(units, task.outputs + len(names) // 4, rng)
    final, held_out = cross_fit(stage, work.groups[rows], folds, metric)
    alternatives = {"gold alone": task.predictions(stage.alone(folds[0])[None])}

    def judge(rule: Rule, labels_held_out: np.ndarray) -> tuple[Rule, np.ndarray, Assessment]:
        out_of_fold = {"labels": labels_held_out, "student": held_out["student"]}
        rule = rule.calibrated(stage, final.terms, out_of_fold, confidence)
        everywhere = {"labels": rule.labels(final.terms), "student": rule.student(final.terms.score)}
        at_gold = rows_of(work.teachers, verified)
        outputs = {
            name: Output(
                task.predictions(everywhere[name], work.teachers), task.predictions(out_of_fold[name], at_gold)
            )
            for name in everywhere
        }
        assessment = evidence.assess(
            sample,
            check,
            outputs,
            alternatives,
            metric=metric,
            confidence=confidence,
            look=max(gold.looks, 1),
            folds=folds,
            categories=work.categories,
        )
        return rule, everywhere["labels"], assessment

    rule, labels, assessment = judge(final.rule, held_out["labels"])
    if assessment.verdicts["labels"].outcome == "worse":
        rule, labels, assessment = judge(final.rule.unchanged(), held_out["unchanged"])

    predictor = Predictor.collapse(work.space, stage, replace(final, rule=rule))
    annotation = rule.annotate(task, labels, work.teachers, ~np.isnan(work.consensus[:, 0]))
    doubt = task.doubt(task.predictions(labels), evidence.vote(sample), task.predictions(weak.blend))
    annotation = _with_gold(annotation, work, gold.truth, picked)
    return Outcome(predictor, _renumbered(assessment, work.rows), annotation, doubt, verified, stage, final)


def _renumbered(assessment: Assessment, rows: np.ndarray) -> Assessment:
    """With the data's row numbers in place of positions in the sample."""
    slices = tuple(replace(part, examples=tuple(rows[list(part.examples)].tolist())) for part in assessment.slices)
    return replace(assessment, slices=slices, suspect_rows=tuple(rows[list(assessment.suspect_rows)].tolist()))


def _with_gold(annotation: Annotation, work: Work, truth: np.ndarray, picked: np.ndarray) -> Annotation:
    """Gold rows take their gold. So do near-copies of a `picked` row that got its answer from the teacher."""
    gold = work.panel.task.scale.known(truth)
    labels = np.where(gold, truth, annotation.labels)
    source = np.full(len(truth), -1)
    source[work.copies[picked]] = picked
    disputed = work.copies[gold][truth[gold] != truth[source[work.copies[gold]]]]
    source[disputed] = -1
    source = source[work.copies]
    rows = np.flatnonzero((source >= 0) & ~gold)
    said = np.nan_to_num(work.consensus, nan=np.inf)
    rows = rows[np.isclose(said[rows], said[source[rows]], atol=0.02).all(axis=1)]
    labels[rows] = truth[source[rows]]
    sure, low, high = annotation.confidence, annotation.low, annotation.high
    return Annotation(
        labels,
        None if sure is None else np.where(gold, 1.0, sure),
        None if low is None else np.where(gold, labels, np.minimum(low, labels)),
        None if high is None else np.where(gold, labels, np.maximum(high, labels)),
        annotation.unfamiliar,
    )
