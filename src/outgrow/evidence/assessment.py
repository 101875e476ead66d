"""Everything that the gold says about a fitted model, in one result."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow.evidence.corpus import CorpusEstimate, corpus, counted
from outgrow.evidence.diagnosis import Confusion, Recall, Reliability, confusions, recalls, reliabilities
from outgrow.evidence.gain import Contest
from outgrow.evidence.judging import judge
from outgrow.evidence.randomness import GoldCheck, check_gold
from outgrow.evidence.record import Record
from outgrow.evidence.sample import Output, Sample
from outgrow.evidence.slices import Slice, slices
from outgrow.evidence.teachers import Baseline, contenders, recalibrated, vote
from outgrow.evidence.verdict import Verdict

SUBJECTS = ("labels", "student")
FOLDS = 10


@dataclass(frozen=True)
class Assessment(Record):
    """The verdicts, and the figures that explain them. Classes appear as codes, rows as positions.

    check_reason  why the gold is not random, or how it was reweighted; empty if it passed as it is
    corpus        each class's share of all rows, or their mean
    unchecked     classes with no random gold
    suspect_rows  gold so far from both teacher and labels that it may be mistyped
    """

    verdicts: dict[str, Verdict]
    check_reason: str
    corpus: tuple[CorpusEstimate, ...]
    teachers: tuple[Reliability, ...]
    recall: tuple[Recall, ...] = ()
    unchecked: tuple[int, ...] = ()
    confusion: tuple[Confusion, ...] = ()
    slices: tuple[Slice, ...] = ()
    suspect_rows: tuple[int, ...] = ()


def assess(
    sample: Sample,
    check: GoldCheck,
    outputs: dict[str, Output],
    alternatives: dict[str, np.ndarray] | None = None,
    *,
    metric: str,
    confidence: float = 0.95,
    folds: np.ndarray | None = None,
    categories: dict[str, np.ndarray] | None = None,
) -> Assessment:
    """Judge the "labels" and the "student" among `outputs`, unless the gold failed its `check`.

    `alternatives` are other methods' out-of-fold predictions, `folds` (repeats, g) the folds that all of them used, and
    `categories` columns to slice the teacher's error by.
    """
    decided = {name: output.decided(sample.scale) for name, output in outputs.items()}
    if not check.random:
        verdicts, teacher = _unverified(SUBJECTS, check, metric, confidence), vote(sample)
        kept = np.array_equal(decided["labels"].everywhere[teacher.answered], teacher.answers[teacher.answered])
        return Assessment(
            verdicts | {"labels": replace(verdicts["labels"], unchanged=kept)},
            check.reason,
            counted(sample, teacher.answers),
            tuple(reliabilities(sample, np.zeros(len(sample.gold_rows)), metric=metric, confidence=confidence)),
            unchecked=tuple(range(sample.scale.classes)),
        )
    weights = sample.gold_weights(check.weights) * sample.factors[sample.gold_rows]
    folds = sample.units[None] % FOLDS if folds is None else folds
    teachers, choices = contenders(sample, weights, metric)
    teacher, labels = teachers[0], decided["labels"].everywhere
    count = len(np.unique(folds[0]))
    contests = {
        name: Contest(sample, teacher.answers, output, weights, metric, count, sample.factors)
        for name, output in decided.items()
    }
    if not sample.draws.is_uniform:
        contests["labels"] = _focused(contests["labels"], sample.gold_weights(check.weights))
    contest = contests["labels"]
    plain = {"recalibrated teacher": recalibrated(sample, teacher, weights, folds), **(alternatives or {})}
    gains = {
        name: replace(contest, output=Output(labels, held_out).decided(sample.scale)).gain
        for name, held_out in plain.items()
    }
    verdicts = _verdicts(contests, teachers, choices, confidence)
    assessment = Assessment(
        {name: replace(verdict, alternatives=gains) for name, verdict in verdicts.items()},
        check.reason,
        corpus(sample, teacher.answers, outputs["labels"], weights, confidence=confidence),
        tuple(reliabilities(sample, weights, metric=metric, confidence=confidence)),
        slices=slices(sample, teacher, labels, weights, categories or {}, metric=metric, confidence=confidence),
        suspect_rows=tuple(sample.gold_rows[contest.suspect].tolist()),
    )
    if not sample.scale.classes:
        return assessment
    recall = recalls(sample, teacher, decided, weights)
    unchecked = tuple(entry.code for entry in recall if not entry.gold_rows)
    return replace(
        assessment, recall=recall, unchecked=unchecked, confusion=confusions(sample, teacher, labels, weights)
    )


def compare(
    sample: Sample, outputs: dict[str, np.ndarray], *, metric: str, confidence: float = 0.95
) -> dict[str, Verdict]:
    """Verdicts on predictions for all the sample's rows, by a model that never saw its gold."""
    check = check_gold(sample)
    if not check.random:
        return _unverified(tuple(outputs), check, metric, confidence)
    weights = sample.gold_weights(check.weights)
    decided = {name: Output(said, said[None, sample.gold_rows]).decided(sample.scale) for name, said in outputs.items()}
    teachers, choices = contenders(sample, weights, metric)
    contests = {name: Contest(sample, teachers[0].answers, output, weights, metric) for name, output in decided.items()}
    return _verdicts(contests, teachers, choices, confidence)


def _focused(contest: Contest, weights: np.ndarray) -> Contest:
    """The labels' contest on gold that favoured their changes. Those rows have gold now, and are no longer at stake.

    It is about the other rows of this table. Each was drawn on its own, so groups add nothing to the variance.
    The draws follow one teacher, so against several the weights are not truncated.
    """
    sample, everywhere = contest.sample, contest.output.everywhere.copy()
    everywhere[sample.gold_rows] = contest.at_gold
    factors = sample.draws.focused_weights(sample.rows)
    return replace(
        contest,
        sample=replace(sample, groups=None),
        output=replace(contest.output, everywhere=everywhere),
        weights=weights * factors[sample.gold_rows],
        factors=factors,
        helped=None if sample.groups is None else np.isin(sample.groups, sample.groups[sample.gold_rows]),
        kept=sample.draws.truncation(sample.rows) if len(sample.teachers) == 1 else np.ones(sample.rows),
    )


def _verdicts(
    contests: dict[str, Contest], teachers: list[Baseline], choices: int, confidence: float
) -> dict[str, Verdict]:
    verdicts, best = {}, teachers[0]
    for name, contest in contests.items():
        others = [replace(contest, answers=teacher.answers) for teacher in teachers[1:]]
        verdict = judge(contest, others, best.answered, choices=choices, confidence=confidence)
        verdicts[name] = replace(verdict, subject=name, baseline=best.name if others else None)
    return verdicts


def _unverified(subjects: tuple[str, ...], check: GoldCheck, metric: str, confidence: float) -> dict[str, Verdict]:
    return {
        subject: Verdict("unverified", subject=subject, metric=metric, confidence=confidence, reason=check.reason)
        for subject in subjects
    }
