"""What a fit gives: a `Model`, which is all that prediction needs, inside a `Fit`, which further labelling needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from outgrow.errors import OutgrowError, quote_some
from outgrow.evidence import Verdict
from outgrow.features.encoders.builtin import EFFORTS
from outgrow.features.featurizer import Featurizer
from outgrow.schema.leaks.byproducts import Known
from outgrow.spectral.backend import HOST, Backend, one_thread_if
from outgrow.student.crossfit import SMALL_ROWS
from outgrow.student.outcome import Gold, Outcome, conclude
from outgrow.student.predictor import Predictor
from outgrow.student.task import Annotation, Task
from outgrow.student.tasks import TASKS
from outgrow.student.work import Work
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.ledger import Ledger
from outgrow.workflow.roles import Roles
from outgrow.workflow.seen import Seen

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters, and the `seed` that `random_state` gave. The `task` is a name in `TASKS`."""

    task: str
    metric: str
    confidence: float = 0.95
    classes: Any = None
    encoder: str | None = None
    columns: Mapping[str, str] | None = None
    random_state: int | None = None
    seed: int = 0
    effort: str = "default"

    def __post_init__(self) -> None:
        if self.metric not in (metrics := TASKS[self.task].metrics):
            raise OutgrowError(f"The metric for {self.task} is {' or '.join(metrics)}, not {self.metric!r}.")
        if self.effort not in EFFORTS:
            raise OutgrowError(f"The effort is one of {quote_some(EFFORTS)}, not {self.effort!r}.")
        if not isinstance(self.confidence, float | np.floating) or not 0.5 <= self.confidence < 1:
            raise OutgrowError(f"confidence is a share from 0.5 up to 1, such as 0.95, not {self.confidence!r}.")


@dataclass(frozen=True, eq=False)
class Model:
    """The `codec` reads answers, the `featurizer` reads rows, and the `predictor` does the rest. It holds no row.

    `seen` knows its gold rows again. `roles` are the columns that a fit on a file was given.
    """

    settings: Settings
    codec: Any
    featurizer: Featurizer
    predictor: Predictor
    verdicts: dict[str, Verdict]
    seen: Seen | None
    roles: Roles = field(default_factory=Roles)

    @property
    def task(self) -> Task:
        return self.predictor.panel.task

    def map(self, method: Callable[..., T], data: Dataset, device: str | None) -> list[T]:
        """method(features, teachers, backend) for each chunk of rows, in order."""
        backend, teachers = Backend.choose(data.X, device), data.read(self.codec).teachers
        return self.featurizer.chunks(data.X, backend, device).map(partial(method, backend=backend), teachers)

    def annotate(
        self, data: Dataset, device: str | None, fitted: tuple[np.ndarray, Annotation] | None = None
    ) -> Annotation:
        """Labels, as codes or numbers, for consecutive rows: the student's, or improved answers if `data` has any.

        `fitted` has the rows of a fit's sample and their labels, which know their gold and so take precedence.
        """
        if fitted is None:
            return Annotation.join(self.map(self.predictor.annotate, data, device))
        first = 0 if data.rows is None else data.rows[0]
        within = slice(*np.searchsorted(fitted[0], [first, first + len(data)]))
        if within.stop - within.start == len(data):
            return fitted[1][within]
        annotation = self.annotate(data, device)
        annotation[fitted[0][within] - first] = fitted[1][within]
        return annotation

    def decode(self, annotation: Annotation) -> Annotation:
        """With the user's own labels in place of codes."""
        return replace(annotation, labels=self.codec.decode(annotation.labels))


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with the sample that it was fitted on. It is as private as the data.

    ids          each sampled row's identity
    fingerprint  of all that the `work` depends on, which tells a later fit whether it may reuse that
    notes        sentences on what was done with the input. They may quote cells, and are not saved
    """

    model: Model
    work: Work
    gold: Gold
    ledger: Ledger
    ids: np.ndarray
    fingerprint: str
    notes: tuple[str, ...] = ()

    @cached_property
    def outcome(self) -> Outcome:
        """The gold stage's result. It is large, so a fit that was saved works it out again when it is needed."""
        return run_gold_stage(self.work, self.gold, self.model.codec, self.model.settings, HOST)

    @property
    def known(self) -> Known:
        """The teachers' answers and the gold at the sampled rows, which no feature may repeat."""
        return Known.of(self.model.codec, self.work.teachers, self.gold.truth)

    @property
    def sample_labels(self) -> tuple[np.ndarray, Annotation]:
        return self.work.rows, self.outcome.annotation

    @property
    def random_gold(self) -> int:
        """How many rows have gold that was given as random."""
        return int(self.model.task.scale.known(self.gold.truth[self.gold.design.rows]).sum())

    def with_ledger(self, ledger: Ledger) -> Fit:
        """The same fit, which keeps any `outcome` that it has worked out."""
        fit = copy(self)
        vars(fit).update(vars(self), ledger=ledger)
        return fit

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "outcome"}


def run_gold_stage(work: Work, gold: Gold, codec: Any, settings: Settings, backend: Backend) -> Outcome:
    with one_thread_if(work.total <= SMALL_ROWS):
        return conclude(
            work, gold, codec.names, metric=settings.metric, confidence=settings.confidence, backend=backend
        )
