"""What the report reads from a fitted model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from outgrow.errors import OutgrowError
from outgrow.evidence import Assessment, Verdict
from outgrow.evidence.metrics import METRICS
from outgrow.evidence.slices import CLUSTER, Slice
from outgrow.evidence.teachers import VOTE
from outgrow.evidence.verdict import FEWEST_GOLD
from outgrow.report.text import clip, number, percent, points
from outgrow.student.spectrum import BandFinding, Spectrum, spectrum
from outgrow.workflow.model import Fit

_MOST_SLICES = 6
# A band that moved rows by less than this, in probability or as a part of the teacher's typical error, is no finding.
_FAINT_CLASSES, _FAINT_NUMBERS = 0.005, 0.03


@dataclass(frozen=True)
class Facts:
    """`classes` are their names, or None for numbers. `columns` are the features' kinds, by name.

    `gold` counts the rows with any gold, and `offered` those given as random, even if they failed the check.
    `slices` are the few with the largest error. Unless the report is `quoting` the data, none is a category's value.
    """

    fit: Fit
    total: int
    classes: tuple[str, ...] | None
    columns: dict[str, str]
    gold: int
    offered: int
    assessment: Assessment
    spectrum: Spectrum
    slices: tuple[Slice, ...]
    quoting: bool

    @classmethod
    def of(cls, model: Any, *, quoting: bool) -> Facts:
        """From a fitted estimator, or its `fit_`."""
        if not isinstance(fit := model.fit_ if hasattr(model, "model_") else model, Fit):
            raise OutgrowError(
                "A report needs a fitted StudentClassifier or StudentRegressor. Call fit first; "
                "of a pipeline, pass its last step."
            )
        assessment, columns, classes = fit.outcome.assessment, fit.model.featurizer.used, fit.model.codec.labels
        slices = [part for part in assessment.slices if quoting or (part.column == CLUSTER and CLUSTER not in columns)]
        slices.sort(key=lambda part: not part.stands_out)
        shown = tuple(slices[:_MOST_SLICES]) if assessment.verdicts["labels"].gold_rows >= FEWEST_GOLD else ()
        counts = int(fit.model.task.scale.known(fit.gold.truth).sum()), fit.random_gold
        names, picture = tuple(map(clip, classes)) or None, spectrum(fit.work, fit.outcome)
        return cls(fit, fit.work.total, names, columns, *counts, assessment, picture, shown, quoting)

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
        return METRICS["error"].title if self.rates else self.metric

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
