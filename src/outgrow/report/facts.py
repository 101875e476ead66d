"""What the report reads from a fitted model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.evidence import Assessment, Verdict
from outgrow.evidence.metrics import METRICS
from outgrow.evidence.slices import CLUSTER, Slice
from outgrow.evidence.teachers import VOTE
from outgrow.evidence.verdict import FEWEST_GOLD
from outgrow.features.classes import ClassCodec
from outgrow.report.text import clip, number, percent, points
from outgrow.student.model import Model
from outgrow.student.spectrum import BandFinding, Spectrum
from outgrow.student.truth import known

_MOST_SLICES = 6
# A band that moved rows by less than this, in probability or as a part of the teacher's typical error, is no finding.
_FAINT_CLASSES, _FAINT_NUMBERS = 0.005, 0.03


@dataclass(frozen=True)
class Excerpt:
    """Where the rows of `Model.fit_sample` lie among all `total`, and which of them were `drawn` at random."""

    rows: np.ndarray
    drawn: np.ndarray
    total: int


@dataclass(frozen=True)
class Facts:
    """`classes` are their names, or None for numbers. `columns` are the features' kinds, by name.

    `gold` marks the rows with any gold, and `offered` counts those given as random, even if they failed the check.
    `slices` are the few with the largest error. Unless the report is `quoting` the data, none is a category's value.
    """

    rows: int
    classes: tuple[str, ...] | None
    columns: dict[str, str]
    gold: np.ndarray
    offered: int
    assessment: Assessment
    spectrum: Spectrum
    slices: tuple[Slice, ...]
    quoting: bool
    excerpt: Excerpt | None = None

    @classmethod
    def of(cls, model: Model, *, quoting: bool, excerpt: Excerpt | None = None) -> Facts:
        if not isinstance(model, Model) or not hasattr(model, "verdict_"):
            raise OutgrowError(
                "A report needs a fitted StudentClassifier or StudentRegressor. Call fit first; "
                "of a pipeline, pass its last step."
            )
        codec, gold, assessment = model.codec_, model.gold_, model.assessment_
        classes = tuple(map(clip, codec.classes.tolist())) if isinstance(codec, ClassCodec) else None
        random, picked = known(gold.random), known(gold.picked)
        columns = model.featurizer_.used if model.featurizer_ else {}
        slices = [each for each in assessment.slices if quoting or (each.column == CLUSTER and CLUSTER not in columns)]
        slices.sort(key=lambda each: not each.stands_out)
        shown = tuple(slices[:_MOST_SLICES]) if assessment.verdicts["labels"].gold_rows >= FEWEST_GOLD else ()
        rows, offered, spectrum = len(random), int(random.sum()), model.spectrum_
        return cls(rows, classes, columns, random | picked, offered, assessment, spectrum, shown, quoting, excerpt)

    @property
    def total(self) -> int:
        """All the data's rows, of which the model may hold only some."""
        return self.excerpt.total if self.excerpt else self.rows

    def row_number(self, row: int) -> int:
        """The number that one of the model's rows has in the data."""
        return int(self.excerpt.rows[row]) if self.excerpt else row

    @property
    def verdict(self) -> Verdict:
        """The labels' verdict. The student's has the same metric, gold and teacher."""
        return self.assessment.verdicts["labels"]

    @property
    def verified(self) -> bool:
        return self.verdict.outcome != "unverified"

    @property
    def enough_gold(self) -> bool:
        """Whether there is enough random gold to show figures that have no interval."""
        return self.verdict.gold_rows >= FEWEST_GOLD

    @property
    def several_teachers(self) -> bool:
        return len(self.assessment.teachers) > 1

    @property
    def teacher(self) -> str:
        """What the outputs are compared with."""
        if not self.several_teachers:
            return "the teacher"
        name = self.verdict.baseline
        return "the teachers' vote" if name in (None, VOTE) else f"the best teacher ({clip(name)})"

    @property
    def metric(self) -> str:
        return METRICS[self.verdict.metric].title

    @property
    def row_metric(self) -> str:
        """The error of a teacher or a slice, which is never balanced over classes."""
        return self.metric if self.classes is None else METRICS["error"].title

    @property
    def rates(self) -> bool:
        return METRICS[self.verdict.metric].rate

    @property
    def confidence(self) -> str:
        return f"{100 * self.verdict.confidence:g}%"

    @property
    def unchecked(self) -> list[str]:
        return [self.class_name(code) for code in self.assessment.unchecked]

    @property
    def distrusted(self) -> list[BandFinding]:
        """The bands that gold turned down by enough to matter, most first."""
        if not self.enough_gold:
            return []
        faint = _FAINT_CLASSES if self.rates else _FAINT_NUMBERS * (self.spectrum.teacher_error or 0) ** 0.5
        return [band for band in self.spectrum.bands if band.weight < 0 and band.effect >= faint]

    def class_name(self, code: int) -> str:
        assert self.classes is not None
        return self.classes[code]

    def error(self, value: float) -> str:
        return percent(value) if self.rates else number(value)

    def amount(self, gain: float) -> str:
        """A difference between two errors, without its unit."""
        return points(gain) if self.rates else number(gain)


def slice_name(part: Slice) -> str:
    if part.column == CLUSTER and part.value.isdigit():
        return f"Cluster {part.value}"
    return f"{clip(part.column)} = {clip(part.value) or '(blank)'}"
