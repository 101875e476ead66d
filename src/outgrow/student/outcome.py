"""From the work and the gold to the finished model: check the gold, cross-fit, calibrate, judge, label the sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow import evidence
from outgrow.evidence import FEWEST_GOLD, Assessment, Candidates, Design, GoldCheck, Output, Sample
from outgrow.evidence.suggestion import staked_share
from outgrow.evidence.teachers import contenders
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
    """The `truth` (n,) at the work's rows, blank where unknown, and the `design` that drew some of them at random."""

    truth: np.ndarray
    design: Design


@dataclass(frozen=True)
class Outcome:
    """`annotation` covers the work's rows. `verified` are the positions of the gold behind the verdict.

    `candidates` has what a label may bring at each of those rows; it is None until there is enough gold to say.
    """

    predictor: Predictor
    assessment: Assessment
    annotation: Annotation
    candidates: Candidates | None
    verified: np.ndarray
    stage: GoldStage
    final: Finished


def conclude(
    work: Work, gold: Gold, names: tuple[str, ...], *, metric: str, confidence: float, backend: Backend
) -> Outcome:
    """`names` are the teachers'. Gold that may not enter a verdict is used as picked gold."""
    task, weak, has_gold = work.panel.task, work.weak(backend), work.panel.task.scale.known(gold.truth)
    design = gold.design.only(work.weights[gold.design.rows] > 0)
    random = np.sort(design.rows[has_gold[design.rows]])
    sample, check = evidence.usable_gold(
        Sample(
            task.scale,
            work.teachers,
            names,
            random,
            gold.truth[random],
            groups=work.groups if work.groups.max() + 1 < len(work.groups) else None,
            coordinates=weak.coordinates,
            sample_weight=None if np.ptp(work.weights) == 0 else work.weights,
            weak=task.predictions(weak.blend),
            design=design,
            unlabelled=work.total - int(np.sum(has_gold | (work.weights == 0))),
        )
    )
    verified = sample.gold_rows if check.random else random[:0]
    rows = np.r_[verified, np.setdiff1d(np.flatnonzero(has_gold & (work.weights > 0)), verified)]
    weights = work.weights[rows]
    if check.random and check.weights is not None:
        weights[: len(verified)] *= check.weights
    known = rows, task.targets(gold.truth[rows]), weights, len(verified), Items.find(work, rows, gold.truth[rows])
    factors = sample.factors[verified]
    stage = GoldStage(weak, work.panel, work.teachers, work.consensus, *known, factors)
    rng = np.random.default_rng([work.seed, 2])
    folds = make_folds(sample.units[: len(verified)], task.outputs + len(names) // 4, rng)
    alternatives = {"gold alone": task.predictions(stage.alone(folds[0])[None])}
    trial = _Trial(work, gold.truth, sample, check, folds, alternatives, metric, confidence)
    first = trial.outcome(stage)
    is_refuted = first.assessment.verdicts["labels"].outcome == "worse"
    return trial.outcome(replace(stage, is_refuted=True)) if is_refuted else first


@dataclass(frozen=True, eq=False)
class _Trial:
    """All that a gold stage is fitted and judged with."""

    work: Work
    truth: np.ndarray
    sample: Sample
    check: GoldCheck
    folds: np.ndarray
    alternatives: dict[str, np.ndarray]
    metric: str
    confidence: float

    def outcome(self, stage: GoldStage) -> Outcome:
        """New rows come one at a time, so their rule is never pooled. The labels' is, if that is the better."""
        work, task, verified = self.work, stage.task, stage.known[: stage.random]
        single = replace(stage, items=Items(work.copies)) if stage.items.pools else stage
        final, held_out = for_new_rows, held_out_singly = self._fitted(single)
        if stage.items.pools:
            final, held_out = min((final, held_out), self._fitted(stage), key=lambda fit: self._error(fit[1]["labels"]))
        stage = single if final is for_new_rows else stage
        terms, at_gold = stage.items.pooled_terms(final.terms), rows_of(work.teachers, verified)
        labels, student = final.rule.labels(terms), for_new_rows.rule.student(for_new_rows.terms.score)
        outputs = {
            "labels": Output(task.predictions(labels, work.teachers), task.predictions(held_out["labels"], at_gold)),
            "student": Output(task.predictions(student), task.predictions(held_out_singly["student"])),
        }
        candidates = self._candidates(stage, final, outputs["labels"]) if stage.random >= FEWEST_GOLD else None
        assessment = evidence.assess(
            self.sample,
            self.check,
            outputs,
            self.alternatives,
            metric=self.metric,
            confidence=self.confidence,
            folds=self.folds,
            categories=work.categories,
        )
        annotation = final.rule.annotate(task, labels, work.teachers, terms.answer)
        annotation = _with_gold(annotation, work, stage.items, self.truth)
        predictor = Predictor.collapse(work.space, single, for_new_rows)
        return Outcome(predictor, _renumbered(assessment, work.rows), annotation, candidates, verified, stage, final)

    def _fitted(self, stage: GoldStage) -> tuple[Finished, dict[str, np.ndarray]]:
        """The calibrated fit on all the gold, and the out-of-fold "student" and "labels"."""
        final, held_out = cross_fit(stage, self.work.groups[stage.known], self.folds, self.metric)
        rule = final.rule.calibrated(stage, stage.items.pooled_terms(final.terms), held_out, self.confidence)
        return replace(final, rule=rule), {name: rule.tempered(name, outputs) for name, outputs in held_out.items()}

    def _error(self, held_out: np.ndarray) -> float:
        task = self.work.panel.task
        answers = task.scale.decide(task.predictions(held_out))
        return float(np.sum(task.scale.loss(answers, self.sample.truth[: answers.shape[1]], self.metric)))

    def _candidates(self, stage: GoldStage, final: Finished, labels: Output) -> Candidates:
        """With several teachers, a row is also at stake where the labels differ from another that they must beat."""
        work, scale = self.work, self.sample.scale
        best, *others = contenders(self.sample, stage.representative, self.metric)[0]
        stakes, doubts = final.rule.prospects(stage.task, stage.items.pooled_terms(final.terms), best.answers)
        for other in others:
            stakes = np.maximum(stakes, scale.distance(scale.decide(labels.everywhere), other.answers))
        sizes = np.full(len(stakes), work.total / work.drawn.sum())
        theirs, ours = (
            scale.loss(said, self.sample.truth, self.metric)
            for said in (best.answers[self.sample.gold_rows], scale.decide(labels.held_out))
        )
        staked = staked_share(theirs - ours.mean(axis=0))
        return Candidates(work.rows, stakes * work.weights, doubts * work.weights, sizes, staked)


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
