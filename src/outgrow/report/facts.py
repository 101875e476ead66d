"""What the report reads from a fitted model, each thing once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.evidence import Assessment, Verdict
from outgrow.evidence.diagnosis import Confusion
from outgrow.evidence.metrics import NAMES, RATES
from outgrow.evidence.slices import CLUSTER, Slice
from outgrow.evidence.verdict import FEWEST_GOLD
from outgrow.features.classes import ClassCodec
from outgrow.report.text import clip, number, percent, points
from outgrow.student.model import Model
from outgrow.student.spectrum import Spectrum

_MOST_SLICES = 6


@dataclass(frozen=True)
class Facts:
    """`classes` are their names, or None for numbers. `gold` marks the rows with any gold, random or picked.

    `slices` are the few with the largest error. Unless the report is `quoting` the data, none is a category's value.
    """

    rows: int
    classes: tuple[str, ...] | None
    gold: np.ndarray
    assessment: Assessment
    spectrum: Spectrum
    slices: tuple[Slice, ...]
    quoting: bool

    @classmethod
    def of(cls, model: Model, *, quoting: bool) -> Facts:
        if not isinstance(model, Model) or not hasattr(model, "verdict_"):
            raise OutgrowError(
                "A report needs a fitted StudentClassifier or StudentRegressor. Call fit first; "
                "of a pipeline, pass its last step."
            )
        codec, columns, assessment = model.codec_, (model.gold_.random, model.gold_.picked), model.assessment_
        classes = tuple(map(clip, codec.classes.tolist())) if isinstance(codec, ClassCodec) else None
        gold = np.any([~np.isnan(column) if classes is None else column >= 0 for column in columns], axis=0)
        named = model.featurizer_.used if model.featurizer_ else {}
        slices = [each for each in assessment.slices if quoting or each.column not in named]
        slices.sort(key=lambda each: not each.stands_out)
        return cls(len(gold), classes, gold, assessment, model.spectrum_, tuple(slices[:_MOST_SLICES]), quoting)

    @property
    def verdict(self) -> Verdict:
        """The labels' verdict. The student's has the same metric, gold and teacher."""
        return self.assessment.verdicts["labels"]

    @property
    def verified(self) -> bool:
        return self.verdict.outcome != "unverified"

    @property
    def ample(self) -> bool:
        """Whether there is enough random gold for a picture with no interval to be more than noise."""
        return self.verdict.gold_rows >= FEWEST_GOLD

    @property
    def several(self) -> bool:
        return len(self.assessment.teachers) > 1

    @property
    def teacher(self) -> str:
        """What the outputs are compared with."""
        if not self.several:
            return "the teacher"
        name = self.verdict.baseline
        return "the teachers' vote" if name in (None, "vote") else f"the best teacher ({clip(name)})"

    @property
    def metric(self) -> str:
        return NAMES[self.verdict.metric]

    @property
    def row_metric(self) -> str:
        """The error of a teacher or a slice, which is never balanced over classes."""
        return self.metric if self.classes is None else NAMES["error"]

    @property
    def rates(self) -> bool:
        return self.verdict.metric in RATES

    @property
    def confidence(self) -> str:
        return f"{100 * self.verdict.confidence:g}%"

    @property
    def unchecked(self) -> list[str]:
        return [self.name(code) for code in self.assessment.unchecked]

    def name(self, code: int) -> str:
        assert self.classes is not None
        return self.classes[code]

    def error(self, value: float) -> str:
        return percent(value) if self.rates else number(value)

    def amount(self, gain: float) -> str:
        """A difference between two errors, without its unit."""
        return points(gain) if self.rates else number(gain)

    def mistake(self, confusion: Confusion) -> tuple[str, str]:
        return self.name(confusion.teacher), self.name(confusion.truth)


def slice_name(found: Slice) -> str:
    if found.column == CLUSTER and found.value.isdigit():
        return f"Cluster {found.value}"
    return f"{clip(found.column)} = {clip(found.value) or '(blank)'}"
