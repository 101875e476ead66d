"""The estimator's arguments, and whether an earlier fit's work still holds for them."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import outgrow
from outgrow.cli.job.features import Features, image_stamps
from outgrow.cli.job.roles import Roles, plain_answers
from outgrow.cli.job.survey import Survey
from outgrow.errors import OutgrowError
from outgrow.features.answers import Confident
from outgrow.features.classes import ClassCodec
from outgrow.features.featurizer import KINDS
from outgrow.features.numbers import NumberCodec
from outgrow.features.table.frames import read_frame
from outgrow.features.table.selection import select
from outgrow.features.task import choose_task
from outgrow.io.fingerprint import fingerprint
from outgrow.io.tables import Table
from outgrow.spectral.chunks import Parts
from outgrow.student.model import METRICS, Model


@dataclass(frozen=True)
class Settings:
    """The options that go to the estimator."""

    task: str | None = None
    classes: tuple[str, ...] | None = None
    metric: str | None = None
    confidence: float = 0.95
    encoder: str | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Problem:
    """All that one fit is given. Of a large table that is the sample at `rows`, and what the `survey` saw of all."""

    task: str
    settings: Settings
    features: Features
    teachers: dict[str, Any]
    gold: Any
    picked_gold: Any
    groups: np.ndarray | None
    rows: np.ndarray | None
    survey: Survey

    @cached_property
    def codec(self) -> ClassCodec | NumberCodec:
        """Its notes count all rows where the answers are tallied labels, and otherwise say that they do not."""
        codec: ClassCodec | NumberCodec
        total, tallied = self.survey.table.total, False
        if self.task == "regression":
            codec = NumberCodec.fit(self.teachers, self.gold, self.picked_gold)
        else:
            tallies = {name: tally.cells(name) for name, tally in self.survey.tallies.items()}
            codec = ClassCodec.fit(self.teachers, self.gold, self.picked_gold, self.settings.classes, tallies=tallies)
            whole = {name for name, tally in self.survey.tallies.items() if tally.counts.sum() == total}
            tallied = all(name in whole and not isinstance(y, pa.Table) for name, y in self.teachers.items())
        if tallied or self.rows is None or len(self.rows) == total:
            return codec
        return replace(codec, notes=tuple(f"{note} (Counted in part of the rows.)" for note in codec.notes))

    @cached_property
    def fingerprint(self) -> str:
        """Of all that the weak stage depends on. Gold is not part of it, except through the classes that it names."""
        X, kinds = self.features.X, self.features.kinds
        teachers = {name: vars(y) if isinstance(y, Confident) else y for name, y in self.teachers.items()}
        settings = asdict(self.settings) | {"task": self.task, "version": outgrow.__version__}
        classes = self.codec.state().get("classes")
        held = X, kinds, image_stamps(X, kinds), teachers, classes, self.groups
        return fingerprint(settings, *held, self.rows, self.survey.digest)

    def fit(self, rest: Parts | None, device: str | None, earlier_looks: int) -> Model:
        settings = self.settings
        model = Model(
            self.task,
            classes=settings.classes,
            confidence=settings.confidence,
            metric=settings.metric,
            encoder=settings.encoder,
            columns=self.features.kinds or None,
            device=device,
            random_state=settings.seed,
        )
        model.earlier_looks = earlier_looks
        truths = {"gold": self.gold, "picked_gold": self.picked_gold}
        return model.fit_sample(self.features.X, self.teachers, rest, **truths, groups=self.groups, codec=self.codec)

    def refit(self, work: Path, device: str | None) -> Model | None:
        """The saved work with today's gold in place of its own; None if it cannot serve, and a fit must."""
        try:
            model = Model.load(work)
            if self._leaks(model):
                return None
            model.device, model.codec_ = device, self.codec  # the same codec, with its notes
            return model.with_gold(self.gold, self.picked_gold, forget=True, X=self.features.X)
        except OutgrowError:  # damaged, or gold lies outside its sample of rows; a fit names any mistake again
            return None

    def _leaks(self, model: Model) -> bool:
        """Whether new gold shows one of the model's features to be a copy of it."""
        used = model.featurizer_.used if model.featurizer_ else {}
        columns = [self.codec.gold(column) for column in (self.gold, self.picked_gold) if column is not None]
        if used.keys() <= self.features.kinds.keys() or not columns:
            return False
        frame, truth = read_frame(self.features.X.select(list(used))), self.codec.decode(np.fmax.reduce(columns))
        return bool(select(frame, self.features.kinds, tuple(KINDS), truth, ()).left_out)


def decide_task(table: Table, roles: Roles, settings: Settings) -> tuple[str, list[str]]:
    """The task; and why, unless the options say or the answers are plainly words."""
    implied = [task for task, metrics in METRICS.items() if settings.metric in metrics]
    if settings.metric and not implied:
        names = ", ".join(name for metrics in METRICS.values() for name in metrics)
        raise OutgrowError(f"There is no metric {settings.metric!r}. Choose from {names}.")
    implied += filter(None, [settings.task, "classification" if settings.classes else None])
    if len(set(implied)) > 1:
        raise OutgrowError("--task, --metric and --classes disagree on whether answers are classes. Leave one out.")
    if implied or roles.probabilities or roles.confidence:
        return implied[0] if implied else "classification", []
    gold = next(iter(plain_answers(table, roles.truths[:1]).values()), None)
    task, why = choose_task(plain_answers(table, roles.teachers), gold)
    return task, [] if "are words" in why else [why]
