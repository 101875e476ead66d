"""From the work and the gold to the finished model: check the gold, cross-fit, judge, calibrate, label the sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow import evidence
from outgrow.evidence import Assessment, GoldCheck, Margin, Output, Sample
from outgrow.spectral.backend import Backend
from outgrow.student.classes import FITTING_CELLS, best_scale
from outgrow.student.crossfit import Finished, finish, make_folds
from outgrow.student.gold import GoldStage
from outgrow.student.panel import rows_of
from outgrow.student.predictor import Annotation, Predictor
from outgrow.student.rule import ClassRule, Rule, Terms
from outgrow.student.truth import Gold, known
from outgrow.student.weak import WeakStage
from outgrow.student.work import Work


@dataclass(frozen=True)
class Outcome:
    """`annotation` and `doubt` cover the work's sample. `verified` are the gold rows among them behind the verdict."""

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
    panel, weak = work.panel, work.weak(backend)
    truth, sample = gold.truth[work.rows], _sample(work, weak, gold, names)
    check = evidence.check_gold(sample)
    verified = sample.gold_rows if check.random else sample.gold_rows[:0]
    picked = np.setdiff1d(np.flatnonzero(known(truth) & (work.weights > 0)), verified)
    rows = np.r_[verified, picked]
    weights = work.weights[rows]
    if check.random and check.weights is not None:
        weights[: len(verified)] *= check.weights
    stage = GoldStage(weak, panel, work.sampled, work.consensus, rows, panel.matrix(truth[rows]), weights)

    folds = None
    if check.random:
        folds = make_folds(sample.units, panel.outputs + len(names) // 4, np.random.default_rng([work.seed, 2]))
    final, held_out = _cross_fit(stage, work.groups[rows], len(verified), folds, metric == "balanced_error")
    rule = _calibrated(final, stage, held_out)
    outputs = {name: Output(each, held_out[name]) for name, each in _outputs(rule, final.terms).items()}
    assessment = _assess(work, sample, check, outputs, stage, folds, metric, confidence, gold.looks)
    if assessment.verdicts["labels"].outcome == "worse":
        rule = rule.unchanged()
        labels = rule.labels(final.terms)
        outputs["labels"] = Output(labels, labels[None, verified].repeat(len(held_out["labels"]), axis=0))
        assessment = _assess(work, sample, check, outputs, stage, folds, metric, confidence, gold.looks)

    predictor = replace(Predictor.collapse(work.space, stage, final), rule=rule)
    if panel.classes is None:
        predictor = replace(predictor, margins=_margins(work, stage, outputs, len(verified), confidence))
    labels = outputs["labels"].everywhere
    annotation = predictor.describe(labels, np.zeros(len(labels), bool), work.sampled)
    doubt = evidence.doubt(sample, annotation.labels if panel.classes is None else labels)
    return Outcome(predictor, assessment, _with_gold(annotation, work, truth, picked), doubt, verified, stage, final)


def _sample(work: Work, weak: WeakStage, gold: Gold, names: tuple[str, ...]) -> Sample:
    """The work's rows as evidence."""
    panel, random = work.panel, gold.random[work.rows]
    rows = np.flatnonzero(known(random) & (work.weights > 0))
    return Sample(
        evidence.Numeric() if panel.classes is None else evidence.Nominal(panel.classes),
        work.sampled,
        names,
        rows,
        random[rows],
        groups=work.groups if work.groups.max() + 1 < len(work.groups) else None,
        coordinates=weak.coordinates,
        sample_weight=None if np.ptp(work.weights) == 0 else work.weights,
        weak=panel.numbers(weak.blend) if panel.classes is None else weak.blend,
    )


def _cross_fit(
    stage: GoldStage, groups: np.ndarray, count: int, folds: np.ndarray | None, balanced: bool
) -> tuple[Finished, dict[str, np.ndarray]]:
    """The fit on all the gold, whose first `count` rows are random; and both outputs there, each without its fold."""
    random, picked = np.arange(count), np.arange(count, len(groups))
    tests = (
        []
        if folds is None
        else [(r, np.flatnonzero(fold == k)) for r, fold in enumerate(folds) for k in np.unique(fold)]
    )
    jobs = [(np.setdiff1d(random, test), picked[~np.isin(groups[picked], groups[test])]) for _, test in tests]
    shape = (0 if folds is None else len(folds), count, stage.panel.outputs)
    held_out = {"labels": np.empty(shape), "student": np.empty(shape)}
    fits = finish(stage, [*jobs, (random, picked)], balanced=balanced)
    for (repeat, test), fit in zip(tests, fits, strict=False):
        for name, output in _outputs(fit.rule, fit.terms.at(stage.known[test])).items():
            held_out[name][repeat, test] = output
    return next(fits), held_out


def _outputs(rule: Rule, terms: Terms) -> dict[str, np.ndarray]:
    return {"labels": rule.labels(terms), "student": rule.student(terms.score)}


def _calibrated(final: Finished, stage: GoldStage, held_out: dict[str, np.ndarray]) -> Rule:
    """The final rule with temperatures fitted to held-out gold or, if there is too little, to the teacher."""
    if not isinstance(final.rule, ClassRule):
        return final.rule
    if len(final.fit.rows):
        truth = stage.truth[final.fit.rows] * (stage.weights / stage.weights.mean())[final.fit.rows, None]
        scales = [_scale(held_out[name], truth / len(held_out[name])) for name in ("student", "labels")]
    else:
        answered = final.terms.at(np.flatnonzero(~np.isnan(final.terms.answer[:, 0])))
        said = stage.panel.matrix(answered.answer.argmax(axis=1))
        scales = [_scale(final.rule.student(answered.score)[None], said)] * 2
    return replace(final.rule, temperatures=(1 / scales[0], 1 / scales[1]))


def _scale(probabilities: np.ndarray, truth: np.ndarray) -> float:
    few = slice(0, None, -(-probabilities.size // FITTING_CELLS))
    logits = np.log(probabilities[:, few] + 1e-300)
    return best_scale(np.concatenate(logits), np.tile(truth[few], (len(logits), 1)))


def _assess(
    work: Work,
    sample: Sample,
    check: GoldCheck,
    outputs: dict[str, Output],
    stage: GoldStage,
    folds: np.ndarray | None,
    metric: str,
    confidence: float,
    looks: int,
) -> Assessment:
    panel, alternatives = work.panel, {}
    if folds is not None:
        alternatives["gold alone"] = stage.alone(folds[0])[None]
    if panel.classes is None:
        at_gold = rows_of(work.sampled, stage.known[: outputs["labels"].held_out.shape[1]])
        alternatives = {name: panel.numbers(each) for name, each in alternatives.items()}
        outputs = {
            name: Output(panel.numbers(each.everywhere, work.sampled), panel.numbers(each.held_out, at_gold))
            for name, each in outputs.items()
        }
    options = {"metric": metric, "confidence": confidence, "look": max(looks, 1)}
    found = evidence.assess(sample, check, outputs, alternatives, folds=folds, categories=work.categories, **options)  # type: ignore[arg-type]
    slices = tuple(replace(each, examples=tuple(work.rows[list(each.examples)].tolist())) for each in found.slices)
    return replace(found, slices=slices, suspect_rows=tuple(work.rows[list(found.suspect_rows)].tolist()))


def _margins(
    work: Work, stage: GoldStage, outputs: dict[str, Output], count: int, confidence: float
) -> tuple[float, float]:
    """Half the width of the student's and the labels' interval. With no random gold, the teacher stands in."""
    answered = ~np.isnan(work.consensus[:, 0])
    if not count:
        student = outputs["student"].everywhere[answered, 0]
        width = Margin.fit(work.consensus[answered, 0], student, confidence=confidence).width * work.panel.unit
        return width, width
    said = answered[stage.known[:count]]
    widths = [
        Margin.fit(
            stage.truth[:count][rows, 0],
            outputs[name].held_out[:, rows, 0],
            confidence=confidence,
            weights=stage.weights[:count][rows],
        ).width
        for name, rows in (("student", slice(None)), ("labels", said if said.any() else slice(None)))
    ]
    return widths[0] * work.panel.unit, widths[1] * work.panel.unit


def _with_gold(annotation: Annotation, work: Work, truth: np.ndarray, picked: np.ndarray) -> Annotation:
    """Gold rows take their gold. So do near-copies of a `picked` row that got its answer from the teacher."""
    gold = known(truth)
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
    if annotation.confidence is not None:
        return replace(annotation, labels=labels, confidence=np.where(gold, 1.0, annotation.confidence))
    assert annotation.low is not None
    assert annotation.high is not None
    low, high = np.minimum(annotation.low, labels), np.maximum(annotation.high, labels)
    return replace(annotation, labels=labels, low=np.where(gold, labels, low), high=np.where(gold, labels, high))
