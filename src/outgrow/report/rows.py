"""The rows that the page shows: a sample of the changed labels, the ends of bands, and typical rows of slices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow import evidence
from outgrow.evidence.slices import CLUSTER
from outgrow.evidence.teachers import VOTE
from outgrow.report.facts import Facts, slice_name
from outgrow.report.text import clip, count, number, percent
from outgrow.student.panel import rows_of

# These bound the page's size and time, whatever the data's. An image costs far more of both than a text.
MOST_CHANGES, MOST_IMAGES = 300, 48
_MOST_BANDS, _MOST_SLICES, _END_ROWS = 2, 3, 3


@dataclass(frozen=True)
class Change:
    """A row whose label is not the `teacher`'s answer, and how `sure` the label is."""

    row: int
    teacher: str
    label: str
    sure: str


@dataclass(frozen=True)
class Changes:
    """How many labels changed, in a `sentence`; and a `sample` of them, whose `caption` says how it was drawn."""

    sentence: str
    caption: str
    sample: tuple[Change, ...]


@dataclass(frozen=True)
class Exhibit:
    """Named lists of rows that show a finding."""

    title: str
    about: str
    lists: dict[str, tuple[int, ...]]


def find_changes(facts: Facts) -> Changes:
    """The labels against the teacher that the verdict is about, on the fit's uniform sample."""
    work, codec, scale, classes = facts.fit.work, facts.fit.model.codec, facts.fit.model.task.scale, facts.classes
    rng, rows, none = np.random.default_rng(0), work.rows[work.drawn], np.zeros(0, int)
    annotation, has_gold = facts.fit.outcome.annotation[work.drawn], scale.known(facts.fit.gold.truth[work.drawn])
    teachers, name = dict(zip(codec.names, rows_of(work.teachers, work.drawn), strict=True)), facts.verdict.baseline
    chosen = {name: teachers[name]} if name and name in teachers and name != VOTE else teachers
    teacher = evidence.vote(evidence.Sample(scale, tuple(chosen.values()), tuple(chosen), none, none))
    said, labels = codec.decode(teacher.answers), codec.decode(annotation.labels)
    # The mean of several teachers, taken in another order, differs in its last digits.
    differs = ~np.isclose(said, labels, rtol=1e-13, atol=0) if classes is None else said != labels
    changed = np.flatnonzero(differs & teacher.answered)
    shown = rng.permutation(changed)[
        : (MOST_IMAGES if "image" in facts.columns.values() else MOST_CHANGES) * facts.quoting
    ]
    weight = np.abs(labels - said) if annotation.confidence is None else annotation.confidence

    def describe(at: int) -> Change:
        row, gold = int(rows[at]), "gold" * bool(has_gold[at])
        if annotation.high is None:
            return Change(row, clip(said[at]), clip(labels[at]), gold or f"{min(weight[at], 0.99):.0%}")
        half = annotation.high[at] - labels[at]
        margin = gold or ("" if np.isnan(half) else f"± {number(half)}")
        return Change(row, number(said[at], weight[at]), number(labels[at], weight[at]), margin)

    within = f"In a random sample of {len(rows):,} rows, the" if len(rows) < facts.total else "The"
    amount = f"{count(len(changed), 'row')} ({percent(len(changed) / len(rows))})" if len(changed) else "no row"
    sentence = f"{within} labels differ from the answers of {facts.teacher} on {amount}"
    sentence += f", typically by {number(np.median(weight[changed]))}." if classes is None and len(changed) else "."
    if by_gold := int(has_gold[changed].sum()):
        sentence += f" On {by_gold:,} of them the new label is simply the true label that you gave."
    if len(changed) > by_gold:
        sentence += " A changed label is not always a corrected one."
    if filled := int((~teacher.answered).sum()):
        sentence += f" There was no answer on {count(filled, 'row')}, which got a label too."
    caption = "All of them" if len(shown) == len(changed) else f"A random {len(shown):,} of them"
    caption += f", the {'largest' if classes is None else 'most confident'} first and rows with gold last."
    order = np.lexsort((-weight[shown], has_gold[shown]))
    return Changes(sentence, caption, tuple(map(describe, shown[order].tolist())))


def find_exhibits(facts: Facts) -> list[Exhibit]:
    """The two ends of the bands that gold distrusted most, then typical rows of the worst clusters."""
    exhibits = []
    for place, band in enumerate(facts.distrusted[:_MOST_BANDS]):
        ends, effect = ("Rows that it pushes up", "Rows that it pushes down"), number(band.effect)
        if band.code is not None:
            ends = f"Rows that it leans to call “{facts.class_name(band.code)}”", "Rows that it leans not to"
            effect = f"{percent(band.effect)} in probability"
        modes = f"mode {band.first:,}" if band.first == band.last else f"modes {band.first:,} to {band.last:,}"
        about = (
            "The teacher sets these two kinds of row further apart than the true labels do, so outgrow narrowed the "
            f"gap, by {effect} on a typical row. What tells them apart may be what misleads it: a lead, not a proof. "
            f"(The pattern is {modes} of the {band.kernel} kernel.)"
        )
        lists = dict(zip(ends, (band.high_rows[:_END_ROWS], band.low_rows[:_END_ROWS]), strict=True))
        exhibits.append(
            Exhibit(f"{'Another' if place else 'A'} difference that the teacher seems to exaggerate", about, lists)
        )
    clusters = [part for part in facts.slices if part.column == CLUSTER][:_MOST_SLICES]
    if clusters:
        lists = {slice_name(part): part.examples for part in clusters}
        exhibits.append(Exhibit("Typical rows of the clusters with the most error", "", lists))
    return exhibits
