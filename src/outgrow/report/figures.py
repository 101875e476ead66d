"""The report's figures. Each is None where the model gives nothing honest to draw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from outgrow.evidence.verdict import FEWEST_GOLD
from outgrow.report.charts import Axis, Key, Track, bin_chart, row_chart
from outgrow.report.facts import Facts, slice_name
from outgrow.report.svg import Figure
from outgrow.report.text import clip, count, number, percent, points

# Rows to a figure: more would not be read. The model's `assessment_` has them all.
_MOST_ROWS, _MOST_TEACHERS, _MOST_CONFUSIONS = 10, 16, 6
# In a bin with less than this part of the largest one's signal, the share kept is noise.
_FAINT = 0.01
_TEACHER = Key("teacher", "teacher", "diamond")
_PLAIN_NAMES = {"recalibrated teacher": "Teacher, recalibrated", "gold alone": "Gold alone"}


def draw_figures(model: Any, *, rows: bool = True) -> dict[str, Figure]:
    """The report's figures by name, in its order. With `rows=False` none names a value from the data."""
    return figures_of(Facts.of(model, quoting=rows))


def figures_of(facts: Facts) -> dict[str, Figure]:
    return {name: figure for name, draw in _FIGURES.items() if (figure := draw(facts))}


def _verdicts(facts: Facts) -> Figure | None:
    rows, extent = [], [0.0]

    def signed(gain: float) -> str:
        return "+" * (gain > 0) + facts.amount(gain)

    for subject, verdict in facts.assessment.verdicts.items():
        if verdict.gain is None or verdict.low is None or verdict.high is None:
            return None
        key = Key(subject, verdict.outcome if verdict.outcome in ("better", "worse") else "muted")
        span = verdict.low, verdict.high
        value = f"{signed(verdict.gain)}  ({signed(verdict.low)} to {signed(verdict.high)})"
        if verdict.unchanged and subject == "labels":
            value = "same as the teacher"
        rows.append(Track(subject.capitalize(), value, [(key, verdict.gain)], span, strong=True))
        extent += span
    width = max(extent) - min(extent) or facts.verdict.teacher_error or 1.0
    extent += [-width / 8, width / 8]
    for name, gain in facts.verdict.alternatives.items() if facts.enough_gold else ():
        rows.append(Track(_PLAIN_NAMES.get(name, name), signed(gain), [(Key(name, "muted", "ring"), gain)]))
        if min(extent) - width / 2 <= gain <= max(extent) + width / 2:  # one far off would squeeze the intervals
            extent.append(gain)
    caption = f"Each bar is a {facts.confidence} interval. Only one that is clear of the upright line decides anything."
    if len(rows) > 2:
        caption += (
            " The rings are two plainer methods on the same gold, with no interval: correcting the teacher's answers "
            "without looking at the rows, and learning from the gold with no teacher."
        )
    chart = row_chart(rows, Axis.over(extent, " pts" * facts.rates), reference=0, sides=("worse", "better"))
    return Figure(f"Gain in {facts.metric} over {facts.teacher}", caption, *chart)


def _corpus(facts: Facts) -> Figure:
    are_shares = facts.classes is not None
    estimates, rows, extent = facts.assessment.corpus, [], [0.0] * are_shares
    if not facts.enough_gold:
        estimates = tuple(replace(estimate, value=None, low=None, high=None) for estimate in estimates)
    keys = [Key("estimate", "labels"), Key("counted from the teacher", "teacher", "diamond")]
    # Of many classes, those with the largest estimates would be the ones that chance flattered most.
    floors = [max(estimate.counted, estimate.low or 0.0) for estimate in estimates]
    largest = np.argsort(np.negative(floors), kind="stable")[:_MOST_ROWS].tolist()
    shown = sorted(largest, key=lambda code: -(estimates[code].value or estimates[code].counted))
    for code in shown:
        estimate, name = estimates[code], "Mean" if facts.classes is None else facts.class_name(code)
        extent.append(estimate.counted)
        if estimate.value is None or estimate.low is None or estimate.high is None:
            value = percent(estimate.counted) if are_shares else number(estimate.counted, estimate.counted / 1000)
            rows.append(Track(name, value, [(keys[1], estimate.counted)]))
            continue
        centre, low, high = estimate.value, estimate.low, estimate.high
        value = f"{percent(centre)}  ({points(low)} to {points(high)})"
        if not are_shares:
            value = f"{number(centre, high - low)}  ({number(low, high - low)} to {number(high, high - low)})"
        rows.append(Track(name, value, [(keys[0], centre), (keys[1], estimate.counted)], (low, high)))
        extent += [low, high]
    caption = (
        f"The random gold corrects the count over all rows. Each bar is a {facts.confidence} interval. Quote these "
        "figures, since a count of any model's labels repeats its bias."
        if facts.enough_gold
        else "This is only what the teacher's answers add up to, with whatever bias they have. "
        f"Correcting it takes at least {FEWEST_GOLD} random gold rows."
    )
    if len(rows) <= 2 and (span := rows[shown.index(0)].span) and not span[0] <= estimates[0].counted <= span[1]:
        caption += " The teacher's own figure lies outside the interval."
    title = "The mean of all rows" if facts.classes is None else "Each class's share of all rows"
    chart = row_chart(rows, Axis.over(extent, "%" * are_shares), keys=keys[not facts.enough_gold :])
    return Figure(title, caption + _truncation_note(rows, len(estimates), "commonest", "classes"), *chart)


def _signal(facts: Facts) -> Figure | None:
    signal = facts.spectrum.signal
    if not signal.any():
        return None
    bars = [(Key("share of the teacher's variation", "teacher", "square"), signal.tolist())]
    caption = (
        f"These modes hold {min(signal.sum(), 1):.0%} of the variation in the teacher's answers. "
        "Fine modes hold some even when the answers are noise."
    )
    chart = bin_chart(_modes(facts), "modes, broad to fine", Axis.over([0, signal.max()], "%"), bars=bars)
    return Figure("The teacher's signal by mode", caption, *chart)


def _kept(facts: Facts) -> Figure | None:
    spectrum = facts.spectrum
    if not spectrum.signal.any():
        return None
    solid = spectrum.signal >= _FAINT * spectrum.signal.max()
    curves = [(Key("before gold", "muted", "ring"), np.where(solid, spectrum.weak_kept, np.nan).tolist())]
    caption = "How much of that signal the fit keeps. Without gold, only the teacher's own consistency decides."
    if facts.enough_gold:
        curves.append((Key("after gold", "labels"), np.where(solid, spectrum.kept, np.nan).tolist()))
        caption = (
            "How much of that signal the fit keeps. Where the dots fall below the rings it was turned down; "
            "above them, it was strengthened."
        )
    top = min(max(1.0, np.nanmax([values for _, values in curves])), 3.0)
    chart = bin_chart(_modes(facts), "modes, broad to fine", Axis.over([0, top], "%"), curves=curves)
    return Figure("What was kept and dropped", caption, *chart)


def _curve(facts: Facts) -> Figure | None:
    spectrum = facts.spectrum
    if not spectrum.signal.any():
        return None
    curves = [(Key("against the teacher", "muted", "ring"), spectrum.teacher_curve.tolist())]
    metric = "error rate" if facts.rates else "mean squared error"
    caption = f"The {metric} of a plain student that copies the teacher with its first modes only, on rows held out."
    if facts.enough_gold and spectrum.gold_curve is not None and spectrum.teacher_error is not None:
        curves.append((Key("against gold", "labels"), spectrum.gold_curve.tolist()))
        level = Key("consensus on gold" if facts.several_teachers else "teacher on gold", "teacher", "dash")
        curves.append((level, [spectrum.teacher_error]))
        caption += " Chance flatters the lowest dot: it is no verdict."
    # With nearly as many modes as rows the error can explode, which would flatten all the rest.
    top = min(max(max(values) for _, values in curves), 2 * max(values[0] for _, values in curves))
    axis = Axis.over([0, top], "%" * facts.rates)
    return Figure("Error by number of modes", caption, *bin_chart(_modes(facts), "modes used", axis, curves=curves))


def _confusion(facts: Facts) -> Figure | None:
    confusions = facts.assessment.confusion[:_MOST_CONFUSIONS]
    if not confusions or not facts.enough_gold:
        return None
    rows = []
    for confusion in confusions:
        label = f"Says {facts.class_name(confusion.teacher)},\ntruth is {facts.class_name(confusion.truth)}"
        rows.append(
            Track(label, count(confusion.gold_rows, "gold row"), [(_TEACHER, confusion.share)], (0, confusion.share))
        )
    caption = (
        f"As a share of all rows, judged from {count(facts.verdict.gold_rows, 'gold row')}. "
        "A mistake seen once or twice may be chance."
    )
    chart = row_chart(rows, Axis.over([0, confusions[0].share], "%"))
    return Figure("The teacher's commonest mistakes", caption, *chart)


def _recall(facts: Facts) -> Figure | None:
    checked = sorted(
        (recall for recall in facts.assessment.recall if recall.gold_rows), key=lambda recall: -recall.gold_rows
    )
    if not checked or not facts.enough_gold:
        return None
    keys, rows = [Key("labels", "labels"), Key("student", "student", "square"), _TEACHER], []
    for recall in checked[:_MOST_ROWS]:
        marks = [(key, share) for key in keys if (share := getattr(recall, key.name)) is not None]
        rows.append(Track(facts.class_name(recall.code), count(recall.gold_rows, "gold row"), marks))
    caption = (
        "The share of each true class that was labelled right, with each gold row held out of the fit. "
        "A class with few gold rows can be far off."
    )
    chart = row_chart(rows, Axis.over([0, 1], "%"), keys=keys)
    return Figure(
        "Recall by class", caption + _truncation_note(rows, len(checked), "most checked", "classes with gold"), *chart
    )


def _teachers(facts: Facts) -> Figure | None:
    teachers, rows, extent = facts.assessment.teachers, [], [0.0]
    if not facts.verified:
        return _agreement(facts)
    for teacher in sorted(teachers, key=lambda teacher: np.inf if teacher.error is None else teacher.error)[
        :_MOST_TEACHERS
    ]:
        name = clip(teacher.name) + (f"\n(answers {percent(teacher.answered)})" if teacher.answered < 0.9995 else "")
        if teacher.error is None:
            rows.append(Track(name, "no gold among them"))
            continue
        span = None if teacher.low is None or teacher.high is None else (teacher.low, teacher.high)
        value = f"{facts.error(teacher.error)} on {count(teacher.gold_rows, 'row')}"
        rows.append(Track(name, value, [(_TEACHER, teacher.error)], span))
        extent += [teacher.error, *(span or ())]
    title = f"{'Each' if facts.several_teachers else 'The'} teacher's {facts.row_metric}"
    caption = f"On the gold rows that it answered. Each bar is a {facts.confidence} interval."
    chart = row_chart(rows, Axis.over(extent, "%" * facts.rates))
    return Figure(title, caption + _truncation_note(rows, len(teachers), "best", "teachers"), *chart)


def _agreement(facts: Facts) -> Figure | None:
    teachers = facts.assessment.teachers
    ranked = sorted(
        (teacher.agreement, teacher.name, teacher.answered) for teacher in teachers if teacher.agreement is not None
    )
    if not ranked:
        return None
    are_shares = facts.classes is not None
    shown = percent if are_shares else number
    rows = [
        Track(clip(name), f"{shown(agreement)}, answers {percent(answered)}", [(_TEACHER, agreement)])
        for agreement, name, answered in ranked[::-1][:_MOST_TEACHERS]
    ]
    title = f"Each teacher's {'agreement' if are_shares else 'correlation'} with the vote"
    caption = "Agreement is not accuracy: teachers can be wrong together, and only random gold can tell."
    chart = row_chart(rows, Axis.over([0, ranked[0][0], 1], "%" * are_shares))
    return Figure(title, caption + _truncation_note(rows, len(teachers), "closest", "teachers"), *chart)


def _slices(facts: Facts) -> Figure | None:
    if not facts.slices:
        return None
    rows = [
        Track(
            f"{slice_name(part)}\n({part.share:.0%} of rows)",
            facts.error(part.error) + ", stands out" * part.stands_out,
            [(_TEACHER, part.error)],
            (part.low, part.high),
            strong=part.stands_out,
        )
        for part in facts.slices
    ]
    overall = None if facts.verdict.metric == "balanced_error" else facts.verdict.teacher_error
    caption = (
        "A cluster is a group of similar rows. The worst of many groups looks worse than it is, so each is pulled "
        f"towards the overall error{' (the upright line)' * (overall is not None)}."
    )
    if not any(part.stands_out for part in facts.slices):
        caption += " None of these stands out beyond chance."
    axis = Axis.over([0, overall or 0, *(part.high for part in facts.slices)], "%" * facts.rates)
    chart = row_chart(rows, axis, reference=overall)
    return Figure(f"The teacher's {facts.row_metric} by kind of row", caption, *chart)


def _modes(facts: Facts) -> list[str]:
    return [f"{edge:,}" for edge in facts.spectrum.edges[1:].tolist()]


def _truncation_note(rows: list[Track], total: int, which: str, things: str) -> str:
    return f" These are the {len(rows)} {which} of {total:,} {things}." if total > len(rows) else ""


_FIGURES: dict[str, Callable[[Facts], Figure | None]] = {
    "verdicts": _verdicts,
    "corpus": _corpus,
    "signal": _signal,
    "kept": _kept,
    "curve": _curve,
    "confusion": _confusion,
    "recall": _recall,
    "teachers": _teachers,
    "slices": _slices,
}
