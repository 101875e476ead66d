"""The paper's picture on the user's own rows: the teacher's signal by mode, and what the gold kept of it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from outgrow.spectral.holdout import GroupHoldout
from outgrow.student.outcome import Outcome
from outgrow.student.work import Work

_BINS, _END_ROWS = 14, 5


@dataclass(frozen=True)
class BandFinding:
    """One band, which lies mostly on the modes `first` to `last` (from 1) of a kernel.

    The gold added `weight` times the band, so a negative one is distrust. `effect` is the root mean square of that
    change, in the target's units or in class probability. `low_rows` and `high_rows` lie at the band's two ends, for
    the class `code` on which it is strongest (None for numbers).
    """

    kernel: str
    first: int
    last: int
    weight: float
    effect: float
    code: int | None
    low_rows: tuple[int, ...]
    high_rows: tuple[int, ...]


@dataclass(frozen=True)
class Spectrum:
    """For the `kernel` that carries most of the fit. Bin i holds the modes after edges[i], up to edges[i + 1].

    `signal` is each bin's share of the teacher's variance. `weak_kept` and `kept` are the shares of that signal in the
    fit before and after gold. `teacher_curve` and `gold_curve` are the held-out errors (error rate or squared error) of
    the paper's student with edges[1:] modes, against the teacher and against the random gold, on which the teacher's
    own error is `teacher_error`. `bands` come most distrusted first.
    """

    kernel: str
    edges: np.ndarray
    signal: np.ndarray
    weak_kept: np.ndarray
    kept: np.ndarray
    teacher_curve: np.ndarray
    gold_curve: np.ndarray | None
    teacher_error: float | None
    bands: tuple[BandFinding, ...]


def spectrum(work: Work, outcome: Outcome) -> Spectrum:
    stage, weak, task = outcome.stage, outcome.stage.weak, work.panel.task
    members = weak.spectra.members
    power = np.concatenate([member.values * np.sum(member.signal**2, axis=1) for member in members])
    index = int(np.argmax([power[span] @ weak.filter[span] for span in weak.spans]))
    member, span = members[index], weak.spans[index]
    count = min(len(member.values), len(work.rows) // 2)  # more modes than this would leave no row to hold out
    edges = np.unique(np.r_[0, np.geomspace(1, count, _BINS).round()] if count else [0]).astype(int)
    phi = weak.design[:, span][:, :count] / np.sqrt(member.values[:count], dtype=np.float32)
    teacher = member.signal[:count] * np.sqrt(member.values[:count, None])
    used = work.weights * ~np.isnan(work.consensus[:, 0])
    centred = np.nan_to_num(work.consensus - weak.spectra.mean)

    def by_bin(coefficients: np.ndarray) -> np.ndarray:
        return np.diff(np.r_[0, np.cumsum(np.sum(coefficients * teacher, axis=1))][edges])

    def kept(scores: np.ndarray) -> np.ndarray:
        coefficients = phi.T @ (used[:, None] / used.sum() * (scores - weak.spectra.mean)).astype(np.float32)
        return by_bin(coefficients) / np.maximum(by_bin(teacher), 1e-300)

    def error(predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(task.loss(predicted, truth), weights=weights)) * task.unit**2

    gold, fit = outcome.verified, np.zeros(centred.shape)
    teacher_curve, gold_curve = [], []
    for start, stop in pairwise(edges):
        fit += phi[:, start:stop] @ teacher[start:stop]
        psi = np.c_[phi[:, :stop], np.ones(len(phi), np.float32)] * np.float32(1 - 1e-4)
        holdout = GroupHoldout.of(psi, used / weak.spectra.weight, weak.groups)
        held_out = centred - holdout((centred - fit).T).T + weak.spectra.mean
        teacher_curve.append(error(held_out, centred + weak.spectra.mean, used))
        if len(gold):
            gold_curve.append(error(held_out[gold], stage.truth[: len(gold)], stage.representative))
    variance = float(np.average(np.sum(centred**2, axis=1), weights=used))
    return Spectrum(
        member.name,
        edges,
        by_bin(teacher) / max(variance, 1e-300),
        kept(weak.blend),
        kept(outcome.final.terms.score),
        np.array(teacher_curve),
        np.array(gold_curve) if len(gold) else None,
        outcome.assessment.verdicts["labels"].teacher_error
        if not len(gold)
        else error(centred[gold] + weak.spectra.mean, stage.truth[: len(gold)], stage.representative),
        _findings(work, outcome),
    )


def _findings(work: Work, outcome: Outcome) -> tuple[BandFinding, ...]:
    weak, findings = outcome.stage.weak, []
    for band, weight in zip(weak.bands, outcome.final.correction.bands.tolist(), strict=True):
        member = weak.spectra.members[band.member]
        power = np.cumsum(band.filter**2 * member.values * np.sum(member.signal**2, axis=1))
        if weight and len(power) and power[-1] > 0:
            first, last = (np.searchsorted(power, [0.1 * power[-1], 0.9 * power[-1]]) + 1).tolist()
            sizes = np.sqrt(np.mean(band.values**2, axis=0))
            order = work.rows[np.argsort(band.values[:, sizes.argmax()], kind="stable")].tolist()
            code = int(sizes.argmax()) if len(sizes) > 1 else None
            effect = abs(weight) * float(sizes.max()) * work.panel.task.unit
            ends = tuple(order[:_END_ROWS]), tuple(order[::-1][:_END_ROWS])
            findings.append(BandFinding(member.name, first, last, weight, effect, code, *ends))
    return tuple(sorted(findings, key=lambda band: np.sign(band.weight) * band.effect))
