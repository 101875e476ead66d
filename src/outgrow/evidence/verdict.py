"""Better, worse or inconclusive, and the same in plain words."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from outgrow.evidence.bounds import critical, spent_alpha
from outgrow.evidence.gain import Contest, gain_interval
from outgrow.evidence.metrics import METRICS
from outgrow.evidence.record import Record
from outgrow.evidence.sample import Sample

Finding = Literal["better", "worse", "inconclusive", "unverified"]

# Below this many gold rows the interval always reaches 0: one error in ten would too often have gone unseen.
FEWEST_GOLD = 20
# What to aim for when there is too little gold to extrapolate from.
USUAL_GOLD = 100
# A gain under this part of the teacher's error is not worth the labels that it would take to prove.
SMALLEST_GAIN = 0.1
# A student that is at worst this part of the teacher's error behind may stand in for it. More would flatter poor ones.
CLOSE_BEHIND = 0.25


@dataclass(frozen=True)
class Verdict(Record):
    """How an output compares with the teacher. `str` gives one sentence, and `notes` the rest.

    gain           the teacher's error minus the output's, so positive is good; `low` and `high` bound it
    subject        "labels" or "student"
    gold_groups    the number of groups, if the gold touches nearly all of them, so that more labels would add little
    look           1 for the first verdict on these rows, and one more each time that random gold was added
    baseline       which of several teachers, or "vote", the output was judged against; None if there is only one
    answered_gain  the gain on the rows that the teacher answered; None if it answered all the gold rows, or none
    alternatives   the gains of plainer methods on the same folds
    more_labels    about how many more random labels would settle an inconclusive verdict
    reason         why it is unverified
    unchanged      whether the output is the teacher's answer on every row
    """

    outcome: Finding
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    subject: str = "labels"
    metric: str = "error"
    confidence: float = 0.95
    gold_rows: int = 0
    gold_groups: int | None = None
    look: int = 1
    baseline: str | None = None
    teacher_error: float | None = None
    answered_gain: float | None = None
    alternatives: dict[str, float] = field(default_factory=dict)
    more_labels: int | None = None
    reason: str | None = None
    unchanged: bool = False

    @property
    def within(self) -> float | None:
        """The most by which a student that is not shown to be better falls short of the teacher."""
        if self.subject != "student" or self.low is None or self.outcome == "better":
            return None
        return abs(self.low)

    def __str__(self) -> str:
        subject = f"the {self.subject} {'are' if self.subject == 'labels' else 'is'}"
        teacher = {None: "the teacher", "vote": "the teachers' vote"}.get(
            self.baseline, f"the best teacher ({self.baseline})"
        )
        if self.gain is None or self.low is None or self.high is None:
            return f"Unverified: whether {subject} better than {teacher} is unknown, because {self.reason}."
        more = f"; about {self.more_labels:,} more random labels should settle it" if self.more_labels else ""
        if self.unchanged:
            return f"Inconclusive: {subject} the answers of {teacher}, as {self._gold} showed no safe gain{more}."
        wider = f", wider because of {self._earlier_looks}" if self.look > 1 else ""
        scale = "from" if self.teacher_error is None else f"the teacher's is {self._error(self.teacher_error)} on"
        figures = (
            f"{METRICS[self.metric].title} {self._amount(abs(self.gain))} {'lower' if self.gain >= 0 else 'higher'} "
            f"({100 * self.confidence:g}% interval: {self._span(self.low, self.high)}{wider}; {scale} {self._gold})"
        )
        if self.outcome != "inconclusive":
            return f"{self.outcome.capitalize()}: {subject} {self.outcome} than {teacher}, with {figures}."
        return f"Inconclusive: {subject} not shown to be better or worse than {teacher}, with {figures}{more}."

    @property
    def close_behind(self) -> str | None:
        """The note that a student is at worst a little behind the teacher, if that is so."""
        if self.outcome != "inconclusive" or self.gold_rows < FEWEST_GOLD or self.teacher_error is None:
            return None
        if self.within is None or self.within > CLOSE_BEHIND * self.teacher_error:
            return None
        return f"The student is at worst {self._amount(self.within)} behind the teacher, at no teacher cost."

    @property
    def notes(self) -> tuple[str, ...]:
        """What else a reader should know, a sentence each."""
        return tuple(self.notes_by_kind.values())

    @property
    def notes_by_kind(self) -> dict[str, str]:
        """The notes, each under the name of the field or property that it puts into words."""
        if self.teacher_error is None:
            return {"reason": "Label a fresh random sample of rows to get a verdict."}
        title, error = METRICS[self.metric].title, self._error(self.teacher_error)
        notes = {"teacher_error": f"The teacher's {title} on the gold is {error}."}
        if self.close_behind:
            notes["close_behind"] = self.close_behind
        if self.answered_gain is not None:
            amount = self._amount(self.answered_gain)
            notes["answered_gain"] = f"On the rows that the teacher answered, the gain is {amount}."
        if self.alternatives:
            gains = ", ".join(f"{name} {self._amount(gain)}" for name, gain in self.alternatives.items())
            notes["alternatives"] = f"Gains of plainer methods on the same gold: {gains}."
        if self.gold_groups and self.outcome == "inconclusive":
            notes["gold_groups"] = (
                f"The rows form only {self.gold_groups:,} group(s): more groups would help more than more labels."
            )
        if self.look > 1:
            notes["look"] = (
                f"The interval is wider because of {self._earlier_looks}: each round of labels is another chance of "
                "a false verdict."
            )
        if self.gold_rows >= FEWEST_GOLD:
            notes["gold_rows"] = f"Errors rarer than 1 row in {self.gold_rows // 3:,} can go unseen by {self._gold}."
        else:
            notes["gold_rows"] = f"Under {FEWEST_GOLD} gold rows, even common errors can go unseen."
        return notes

    @property
    def _gold(self) -> str:
        return f"{self.gold_rows:,} gold row{'' if self.gold_rows == 1 else 's'}"

    @property
    def _earlier_looks(self) -> str:
        return f"{self.look - 1:,} earlier look{'s' * (self.look > 2)}"

    def _span(self, low: float, high: float) -> str:
        """An interval for the gain, in the words "lower" and "higher" and with no sign."""
        worst, best = self._number(abs(low)), self._number(abs(high))
        if low > 0:
            return f"{worst} to {best} lower"
        return f"{best} to {worst} higher" if high < 0 else f"{worst} higher to {best} lower"

    def _error(self, value: float) -> str:
        return self._number(value) + "%" * (METRICS[self.metric].rate)

    def _number(self, value: float) -> str:
        if METRICS[self.metric].rate:
            return f"{100 * value:z.{2 if 5e-5 <= abs(value) < 5e-4 else 1}f}"
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:z.3g}"

    def _amount(self, value: float) -> str:
        return self._number(value) + (" points" if METRICS[self.metric].rate else "")


def judge(contest: Contest, others: list[Contest], *, choices: int, confidence: float, look: int) -> Verdict:
    """The verdict on a contest whose teacher was chosen by gold among `choices`, with the close `others`.

    To be better is to beat each of the others too. The chosen teacher's error on the gold flatters it, so the upper
    bound has a Bonferroni correction for the choices.
    """
    alpha, rows = spent_alpha(confidence, look), int(np.count_nonzero(contest.weights))
    gain, low, high = gain_interval(contest, alpha, alpha / choices)
    low = min([low, *(gain_interval(other, alpha, alpha)[1] for other in others)])
    if rows < FEWEST_GOLD:
        low, high = min(low, 0.0), max(high, 0.0)
    outcome: Finding = "better" if low > 0 else "worse" if high < 0 else "inconclusive"
    more, groups = None, _exhausted_groups(contest.sample)
    if outcome == "inconclusive" and (groups is None or rows < FEWEST_GOLD):
        margin = (
            (gain - low if gain >= 0 else high - gain) * critical(spent_alpha(confidence, look + 1)) / critical(alpha)
        )
        more = _more_labels(rows, margin, max(abs(gain), SMALLEST_GAIN * contest.teacher_error), contest.unchanged)
    return Verdict(
        outcome,
        gain,
        low,
        high,
        metric=contest.metric,
        confidence=confidence,
        gold_rows=rows,
        gold_groups=groups,
        look=look,
        teacher_error=contest.teacher_error,
        more_labels=more,
        unchanged=contest.unchanged,
    )


def _exhausted_groups(sample: Sample) -> int | None:
    """The number of groups, if the gold has several rows from each of nearly all of them."""
    if sample.groups is None:
        return None
    groups, touched = int(np.count_nonzero(np.bincount(sample.groups))), int(sample.units.max()) + 1
    return groups if touched >= 0.9 * groups and len(sample.units) >= 3 * touched else None


def _more_labels(rows: int, margin: float, gain: float, unchanged: bool) -> int:
    """Labels to add until an interval's `margin`, which shrinks as the root of their number, is under the `gain`."""
    if rows < FEWEST_GOLD or unchanged or gain == 0:
        needed = float(max(USUAL_GOLD, 2 * rows))
    else:
        needed = rows * max((margin / gain) ** 2, 1.25)
    step = 10 ** max(1, int(math.log10(needed - rows)) - 1)
    return step * math.ceil((needed - rows) / step)
