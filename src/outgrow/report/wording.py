"""The verdicts and the advice, for a reader who is no statistician. No sentence claims more than its interval."""

from __future__ import annotations

from dataclasses import dataclass

from outgrow.evidence import Verdict
from outgrow.evidence.slices import CLUSTER
from outgrow.evidence.verdict import FEWEST_GOLD, FIRST_BATCH
from outgrow.report.facts import Facts, slice_name
from outgrow.report.text import count, some

# A mistake seen on fewer gold rows than this is not worth changing a teacher for.
_RECURRING = 3


@dataclass(frozen=True)
class Card:
    """One verdict: its `claim` in a line, the `detail` with the interval, and `notes` that hold for it alone."""

    subject: str
    outcome: str
    claim: str
    detail: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    """Something to do, why, and the command for it."""

    action: str
    reason: str
    command: str = ""


@dataclass(frozen=True)
class Commands:
    """How the reader takes each step; by default, in Python. `suggest` has {rows} where the count goes."""

    labels: str = "They are model.labels_."
    predict: str = "model.predict(new_rows)"
    improve: str = "model.predict(new_rows, teacher=their_answers)"
    suggest: str = "model.suggest({rows})"
    picked: str = "picked_gold"


def cards(facts: Facts) -> list[Card]:
    elsewhere = ["alternatives", *_shared_notes(facts)]  # in the figure, and in the caveats
    return [
        Card(
            subject,
            verdict.outcome,
            _claim(verdict, facts),
            _detail(verdict, facts),
            tuple(note for kind, note in verdict.notes_by_kind.items() if kind not in elsewhere and facts.enough_gold),
        )
        for subject, verdict in facts.assessment.verdicts.items()
    ]


def caveats(facts: Facts) -> list[str]:
    """What holds for both verdicts."""
    if not facts.verified:
        return []
    lines = [facts.verdict.notes_by_kind[kind] for kind in _shared_notes(facts)]
    if reason := facts.assessment.check_reason:
        lines.append(f"{reason[0].upper()}{reason[1:]}.")
    if facts.rates:
        within = " of each class, averaged over the classes" * (facts.verdict.metric == "balanced_error")
        lines.insert(1, f"A point is one mistake in a hundred rows{within}.")
    gain = facts.verdict.gain or 0.0
    if facts.enough_gold and (
        ahead := [name for name, rival in facts.verdict.alternatives.items() if rival > max(gain, 0)]
    ):
        lines.append(f"A plainer method scored above the labels on this gold, perhaps by chance: {some(ahead)}.")
    return lines


def headline(facts: Facts) -> str:
    if not facts.verified:
        return "Nothing here is verified yet"
    labels, student = (verdict.outcome for verdict in facts.assessment.verdicts.values())
    teacher = "the teachers" if facts.several_teachers else "the teacher"
    if labels == student == "better":
        return f"The labels and the student both beat {teacher}"
    if labels == "better":
        return f"The labels beat {teacher}; the student is {student}"
    if student == "better":
        return f"The student beats {teacher}; the labels are {labels}"
    if labels == student == "inconclusive":
        return "Inconclusive: the gold shows no clear gain or loss"
    return f"No gain is shown, and the {'student is' if student == 'worse' else 'labels are'} worse than {teacher}"


def steps(facts: Facts, commands: Commands | None = None) -> list[Step]:
    """What to do next, the most useful first."""
    assessment, advice = facts.assessment, _steps_from_verdicts(facts, commands or Commands())
    if rows := list(assessment.suspect_rows):
        reason = "It is far from both the teacher and the labels, and may be mistyped."
        advice.insert(0, Step(f"Check the gold in row{'s' * (len(rows) > 1)} {some(rows)}.", reason))
    if facts.enough_gold and assessment.confusion and (worst := assessment.confusion[0]).gold_rows >= _RECURRING:
        said, truth = facts.class_name(worst.teacher), facts.class_name(worst.truth)
        reason = f"It said “{said}” for “{truth}” on {worst.gold_rows:,} gold rows."
        advice.append(Step("Mend the teacher's commonest mistake at its source.", reason))
    named_first = sorted(facts.slices, key=lambda part: part.column == CLUSTER)
    if standing := [slice_name(part) for part in named_first if part.stands_out]:
        advice.append(Step(f"Look into {some(standing, 3)}.", "The teacher errs more there than chance explains."))
    if facts.verified and facts.unchecked:
        reason = (
            f"No random gold row has these classes, so nothing is known of their recall: {some(facts.unchecked, 6)}."
        )
        advice.append(Step("Check the classes that gold missed.", reason))
    return advice


def _steps_from_verdicts(facts: Facts, commands: Commands) -> list[Step]:
    labels, student = facts.assessment.verdicts.values()
    unlabelled, advice = facts.total - facts.gold, []
    if not facts.verified:
        reason = "Only rows drawn at random can show whether anything improved. Until then, claim no gain."
        if facts.fit.gold.design.suggested.any():
            advice.append(Step("Label the rows that were skipped.", "The others alone are not a random sample."))
        elif facts.offered:
            how = f"Give it as {commands.picked}: it still helps, and stays out of the verdict."
            advice.append(Step("Set the present gold apart, since it is not a random sample.", how))
        return advice + ([_label_more(min(FIRST_BATCH, unlabelled), reason, commands)] if unlabelled else [])
    if labels.outcome == "better":
        advice.append(Step("Use the new labels.", commands.labels))
    if student.outcome == "better":
        advice.append(Step("Label new rows with the student.", "It does not need the teacher.", commands.predict))
    elif student.outcome == "worse":
        advice.append(Step("Keep the teacher for new rows.", "The student alone is worse.", commands.improve))
    if labels.advice and not labels.more_labels:
        return [*advice, Step("Stop labelling.", f"For the labels, {labels.advice.removeprefix('stop: ')}.")]
    for verdict in (labels, student):
        if verdict.outcome == "inconclusive" and verdict.more_labels:
            why = f"That may settle the verdict on the {verdict.subject}; if the true gain is near zero, it will not."
            return [*advice, _label_more(verdict.more_labels, why, commands)]
    return advice


def _label_more(rows: int, reason: str, commands: Commands) -> Step:
    command = commands.suggest.replace("{rows}", str(rows))
    return Step(f"Give true labels to about {count(rows, 'more row')}, drawn by outgrow.", reason, command)


def _shared_notes(facts: Facts) -> list[str]:
    """The kinds of note that both verdicts have, with the same value."""
    labels, student = facts.assessment.verdicts.values()
    both = [kind for kind in labels.notes_by_kind if kind in student.notes_by_kind and kind != "alternatives"]
    return [kind for kind in both if getattr(labels, kind) == getattr(student, kind)]


def _claim(verdict: Verdict, facts: Facts) -> str:
    if verdict.unchanged and verdict.subject == "labels":
        return f"The same as the answers of {facts.teacher}"
    if verdict.outcome == "unverified":
        return f"May be better or worse than {facts.teacher}"
    if verdict.gain is None or verdict.outcome == "inconclusive":
        return f"Not shown to be better or worse than {facts.teacher}"
    size, better = facts.amount(float(f"{abs(verdict.gain):.2g}")).removesuffix(".0"), verdict.outcome == "better"
    if verdict.metric == "error":
        return f"About {size} {'fewer' if better else 'more'} mistakes in 100 rows than {facts.teacher}"
    size += " points" * facts.rates
    return f"{facts.metric.capitalize()} about {size} {'below' if better else 'above'} that of {facts.teacher}"


def _detail(verdict: Verdict, facts: Facts) -> str:
    if verdict.low is None or verdict.high is None:
        return f"There is no verdict, because {verdict.reason}."
    gold = count(verdict.gold_rows, "gold row")
    if verdict.unchanged and verdict.subject == "labels":
        return f"The {gold} showed no safe gain, so only the rows with gold and their copies were corrected."
    if verdict.gold_rows < FEWEST_GOLD:
        return f"Too little to judge by: {gold}, where a verdict needs at least {FEWEST_GOLD}."
    rows = "on the rows without gold " * (verdict.focused and verdict.subject == "labels")
    errors, filled = verdict.errors, verdict.outcome == "inconclusive" and verdict.low > 0
    caveat = " But no gain is shown on the rows that the teacher answered." * filled
    return f"{errors[0].upper()}{errors[1:]}. With {facts.confidence} confidence, {rows}{verdict.span}.{caveat}"
