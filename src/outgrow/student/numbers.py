"""The gold stage's last step for numbers: how far a label may leave the teacher, and the range of the outputs."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from outgrow.student.gold import Correction, GoldStage
from outgrow.student.rule import NumberRule, Terms

DOUBT, CAUTION = 0.0, 15.0
"""Labels move half way when their gain on g held-out rows is DOUBT + (CAUTION / g)^2 standard errors. More protects a
good teacher from a little unlucky gold, and wastes a little good gold."""
EDGE = 0.25
"""Gold whose outer tenth lies within this many deviations is taken to have met the edge of its range."""


def number_rule(stage: GoldStage, fit: Correction, terms: Terms) -> NumberRule:
    """`terms` are the fit's on all rows."""
    reach = stage.panel.reach
    answers = terms.answer[np.abs(terms.answer) <= reach]
    if not len(fit.rows):
        return NumberRule(1.0, 0.0, float(answers.min()), float(answers.max()), 0.0, reach, keep_wild=True)
    truth, teacher = stage.truth[fit.rows, 0], terms.answer[stage.known[fit.rows], 0]
    answered, wild = np.abs(teacher) <= reach, np.abs(teacher) > reach
    refuted = np.sum(np.abs(teacher - truth)[wild]) > np.sum(np.abs(truth[wild]))
    errors = (teacher - truth)[answered]
    ours, change = (fit.held_out[:, 0] - truth)[answered], 0.0
    # Squared errors show a gain on a few bad rows, and absolute errors one that a wild gold value would drown.
    for gains in (errors**2 - ours**2, np.abs(errors) - np.abs(ours)) if len(errors) > 3 else ():
        score = gains.mean() / (gains.std() + 1e-300) * len(gains) ** 0.5
        change = max(change, float(ndtr(2 * (score - DOUBT - (CAUTION / len(gains)) ** 2))))
    slack = 4 * float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0
    return NumberRule(
        fit.own, change, _floor(truth, answers), -_floor(-truth, -answers), slack, reach, keep_wild=not refuted
    )


def _floor(truth: np.ndarray, answers: np.ndarray) -> float:
    """The least value that an output should take."""
    truth = np.sort(truth)
    least, gap, teacher = truth[0], truth[max(3, len(truth) // 10)] - truth[0], answers.min()
    if len(truth) >= 20 and gap < EDGE * np.subtract(*np.quantile(truth, [0.95, 0.05])) / 3.3:
        return float(teacher if least - gap <= teacher <= least else least)
    return float(teacher if teacher <= least else least - 2 * gap)
