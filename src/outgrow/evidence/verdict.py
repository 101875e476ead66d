"""Better, worse or inconclusive, and the same in plain words."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from outgrow.evidence.metrics import METRICS
from outgrow.evidence.record import Record

Finding = Literal["better", "worse", "inconclusive", "unverified"]

# Under this many random gold rows no label is changed and nothing is claimed: one error in ten would too often have
# gone unseen.
FEWEST_GOLD = 20
# What to aim for when there is too little gold to extrapolate from.
USUAL_GOLD = 100
# What to ask for first. From then on the fit chooses the rows, and each is worth several uniform ones.
FIRST_BATCH = 30
# A gain under this part of the teacher's error is not worth the labels that it would take to prove.
SMALLEST_GAIN = 0.1
# A student that is at worst this part of the teacher's error behind may stand in for it. More would flatter poor ones.
CLOSE_BEHIND = 0.25


@dataclass(frozen=True)
class Verdict(Record):
    """How an output compares with the teacher. `str` gives one sentence, and `notes` the rest.

    gain           `teacher_error` minus the output's `error`, so positive is good; `low` and `high` bound it
    subject        "labels" or "student"
    gold_groups    the number of groups, if the gold touches nearly all of them, so that more labels would add little
    look           1 for the first verdict on these rows, and one more each time that random gold was added
    baseline       which of several teachers, or "vote", the output was judged against; None if there is only one
    answered_gain  the gain on the rows that the teacher answered; None if it answered all the gold rows, or none
    alternatives   the gains of plainer methods on the same folds
    more_labels    about how many more labels would settle an inconclusive verdict; None if they are not worth it
    reason         why it is unverified
    unchanged      whether the output is the teacher's answer on every row
    kappas         for grades, the teacher's and the output's Cohen's kappa with quadratic weights
    skipped        how many rows were drawn and left without a label, or with two that differ
    focused        whether the draws favoured some rows, so that the gold was weighted by its chances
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
    kappas: tuple[float, float] | None = None
    skipped: int = 0
    focused: bool = False

    @property
    def error(self) -> float | None:
        """The output's own error on the gold, out of fold."""
        return None if self.teacher_error is None or self.gain is None else max(self.teacher_error - self.gain, 0.0)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"error": self.error}

    @property
    def within(self) -> float | None:
        """The most by which a student that is not shown to be better falls short of the teacher."""
        if self.subject != "student" or self.low is None or self.outcome == "better":
            return None
        return max(-self.low, 0.0)

    def __str__(self) -> str:
        return f"{self.outcome.capitalize()}: {self._sentence}."

    @property
    def _sentence(self) -> str:
        """The sentence without its outcome and its full stop."""
        teacher, subject = self._teacher, f"the {self.subject}"
        if self.gain is None or self.low is None or self.high is None:
            if self.unchanged:
                return f"outgrow kept the teacher's answers, because {self.reason}"
            verb = "are" if self.subject == "labels" else "is"
            return f"whether {subject} {verb} better than {teacher} is unknown, because {self.reason}"
        more = f"; {self.advice}" if self.advice else ""
        if self.unchanged:
            why = (
                "showed no safe gain"
                if self.gold_rows >= FEWEST_GOLD
                else f"cannot show a gain (it takes {FEWEST_GOLD})"
            )
            return f"{self.errors}, and outgrow kept its answers, as {self._gold} {why}{more}"
        skips = f" and {self.skipped:,} skipped, which widen the interval" * (self.skipped > 0)
        interval = f"{self.span} ({100 * self.confidence:g}% confidence, after {self._gold}{skips})"
        if self.outcome == "inconclusive" and self.low > 0:
            return f"{self.errors}, but no gain is shown on the rows that {teacher} answered{more}"
        rows = "the rows without gold" if self.focused and self.subject == "labels" else "rows like these"
        return f"{self.errors}; on {rows}, {interval}{more}"

    @property
    def advice(self) -> str | None:
        """For an inconclusive verdict: how many more labels would settle it or, for the labels, why to stop."""
        if self.more_labels:
            return f"about {self.more_labels:,} more label{'s' * (self.more_labels > 1)} may settle it"
        if self.outcome != "inconclusive" or self.gold_groups or self.high is None or self.subject != "labels":
            return None
        if self.unchanged:
            why = "more labels are unlikely" if self.gold_rows >= 2 * USUAL_GOLD else "too few rows are left"
            return f"stop: {why} to show a gain"
        is_small = self.high < SMALLEST_GAIN * (self.teacher_error or 0)
        why = "" if is_small else "too few rows are left to settle it, and "
        return f"stop: {why}any gain is under {self._amount(self.high)}"

    @property
    def errors(self) -> str:
        """Both errors, as in "the teacher is 31.0% wrong and the labels 24.0%"."""
        theirs, ours = self._error(self.teacher_error or 0.0), self._error(self.error or 0.0)
        teacher = self._teacher + " (with its usual answer in its blanks)" * (self.answered_gain is not None)
        # After focused draws the labels' gain is about other rows than the teacher's error, and cannot be subtracted.
        has_own = not self.unchanged and not (self.focused and self.subject == "labels")
        if self.metric == "error":
            return f"{teacher} is {theirs} wrong" + f" and the {self.subject} {ours}" * has_own
        title = METRICS[self.metric].title
        return f"the {title} is {theirs} for {teacher}" + f" and {ours} for the {self.subject}" * has_own

    @property
    def span(self) -> str:
        """The interval for the gain, in the words "better" and "worse" and with no sign."""
        low, high = self.low or 0.0, self.high or 0.0
        subject = f"the {self.subject} {'are' if self.subject == 'labels' else 'is'}"
        if low > 0:
            return f"{subject} better by {self._number(low)} to {self._amount(high)}"
        if high < 0:
            return f"{subject} worse by {self._number(-high)} to {self._amount(-low)}"
        return f"{subject} anywhere from {self._amount(-low)} worse to {self._number(high)} better"

    @property
    def close_behind(self) -> str | None:
        """The note that a student is at worst a little behind the teacher, if that is so."""
        if self.outcome != "inconclusive" or self.gold_rows < FEWEST_GOLD or self.teacher_error is None:
            return None
        if not self.within or self.within > CLOSE_BEHIND * self.teacher_error:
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
        if self.kappas:
            theirs, ours = self.kappas
            notes["kappas"] = f"Weighted kappa is {theirs:z.2f} for the teacher and {ours:z.2f} for the {self.subject}."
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
        if self.skipped:
            notes["skipped"] = (
                f"The interval is wider because of {self.skipped:,} skipped row{'s' * (self.skipped > 1)}, whose "
                "labels could have gone either way."
            )
        if self.focused:
            notes["focused"] = (
                "The draws favoured changed and doubtful rows, so each gold row is weighted by its chance. The "
                "labels' verdict is about this table's rows that have no gold, and the student's about new rows."
            )
        if self.look > 1:
            notes["look"] = (
                f"The interval allows for {self._earlier_looks}, so it is safe to stop at the first clear verdict."
            )
        if self.focused:
            notes["gold_rows"] = f"Errors that are rare and that outgrow is sure of can go unseen by {self._gold}."
        elif self.gold_rows >= FEWEST_GOLD:
            notes["gold_rows"] = f"Errors rarer than 1 row in {self.gold_rows // 3:,} can go unseen by {self._gold}."
        else:
            notes["gold_rows"] = f"Under {FEWEST_GOLD} gold rows, even common errors can go unseen."
        return notes

    @property
    def _teacher(self) -> str:
        return {None: "the teacher", "vote": "the teachers' vote"}.get(
            self.baseline, f"the best teacher ({self.baseline})"
        )

    @property
    def _gold(self) -> str:
        return f"{self.gold_rows:,} gold row{'' if self.gold_rows == 1 else 's'}"

    @property
    def _earlier_looks(self) -> str:
        return f"{self.look - 1:,} earlier look{'s' * (self.look > 2)}"

    def _error(self, value: float) -> str:
        return self._number(value) + "%" * (METRICS[self.metric].rate)

    def _number(self, value: float) -> str:
        if METRICS[self.metric].rate:
            return f"{100 * value:z.{2 if 5e-5 <= abs(value) < 5e-4 else 1}f}"
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:z.3g}"

    def _amount(self, value: float) -> str:
        return self._number(value) + (" points" if METRICS[self.metric].rate else "")
