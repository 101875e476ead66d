"""The whole job as one object. It imports nothing of scikit-learn, so that the command line starts quickly."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np

from outgrow import evidence
from outgrow.errors import OutgrowError
from outgrow.evidence import Assessment, Suggestion, Verdict
from outgrow.features.answers import align, indexed
from outgrow.features.classes import ClassCodec, UnknownClassError
from outgrow.features.featurizer import Featurizer
from outgrow.features.numbers import NumberCodec
from outgrow.io.atomic import PathLike
from outgrow.spectral.backend import Backend, one_thread_if
from outgrow.spectral.chunks import Parts
from outgrow.student import storage
from outgrow.student.arguments import seed_from
from outgrow.student.crossfit import SMALL_ROWS
from outgrow.student.evaluation import LEARNT, Evaluation, evaluate
from outgrow.student.intake import Inputs, has_own_index, read_teachers, take_in
from outgrow.student.notes import fit_notes
from outgrow.student.outcome import Outcome, conclude
from outgrow.student.predictor import Annotation, Predictor
from outgrow.student.reader import Reader, count_rows, settle
from outgrow.student.seen import Seen, row_marks
from outgrow.student.spectrum import Spectrum, spectrum
from outgrow.student.truth import Codec, Gold, known
from outgrow.student.work import Work

T = TypeVar("T")

METRICS = {"classification": ("error", "balanced_error"), "regression": ("squared_error", "absolute_error")}


class NoWorkError(OutgrowError, AttributeError):
    """The training rows are needed, and the model does not hold them."""


class Model:
    """Better labels, a student and their verdicts, for the `task` "classification" or "regression".

    `StudentClassifier` and `StudentRegressor` are this class as scikit-learn estimators, and document it.
    """

    task: str
    classes: Any = None
    codec_: Codec
    reader_: Reader
    predictor_: Predictor
    verdict_: dict[str, Verdict]
    notes_: tuple[str, ...]
    earlier_looks = 0
    """Looks that this gold had in earlier fits, which share the error budget with those to come."""
    _inputs = Inputs()
    _work: Work | None = None
    _gold: Gold | None = None
    _outcome: Outcome | None = None
    _annotation: Annotation | None = None
    _picks: frozenset[int] = frozenset()
    _marks: np.ndarray | None = None  # of the work's rows
    _seen: Seen | None = None

    def __init__(
        self,
        task: str,
        *,
        classes: Any = None,
        confidence: float = 0.95,
        metric: str | None = None,
        encoder: Any = None,
        columns: Mapping[str, str] | None = None,
        device: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.task, self.classes, self.confidence, self.metric = task, classes, confidence, metric or METRICS[task][0]
        self.encoder, self.columns, self.device, self.random_state = encoder, columns, device, random_state

    def fit(
        self, X: Any, y: Any, gold: Any = None, picked_gold: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from the teacher `y`, and from `gold`, which is blank except on a random sample of the rows."""
        return self._fit(Inputs.of(indexed(X, y, gold), X, y, groups, sample_weight, None), gold, picked_gold)

    def fit_sample(
        self,
        X: Any,
        y: Any,
        rest: Parts | None,
        *,
        gold: Any = None,
        picked_gold: Any = None,
        groups: Any = None,
        codec: Codec | None = None,
    ) -> Self:
        """Fit rows that do not fit in memory, or that lie on a cluster.

        The arguments of `fit` describe a uniform sample of the rows and all that have gold, in their order. `rest`
        loads the other rows as pairs (X, y): they add their moments, and `annotate` labels them afterwards. A
        third item may hold their numbers, for messages. A `codec` that has seen all rows knows the rare classes too.
        """
        return self._fit(Inputs.of(indexed(X, y, gold), X, y, groups, None, rest), gold, picked_gold, codec)

    def with_gold(self, gold: Any = None, picked_gold: Any = None, *, forget: bool = False, X: Any = None) -> Self:
        """A new fitted model with this gold as well (or, with `forget`, instead), which reuses the weak stage.

        Gold on rows that `suggest` picked counts as picked. More random gold is another look at the verdict, and all
        looks share one error budget. A model loaded from `save_work` needs its rows `X` again only if they were many.
        """
        self._check_settings()
        work, codec, before, model = self._require_work(), self.codec_, self.gold_, copy.copy(self)
        inputs = self._inputs if X is None else replace(self._inputs, X=settle(X), lead=indexed(X, self._inputs.lead))
        gold, picked_gold = inputs.aligned(gold, "gold"), inputs.aligned(picked_gold, "picked_gold")
        try:
            found = before.updated(codec, gold, picked_gold, picks=self._picks, forget=forget)
        except UnknownClassError:
            if self.classes is not None or inputs.y is None or not isinstance(codec, ClassCodec):
                raise
            more = np.union1d(codec.classes, ClassCodec.fit(inputs.y, gold, picked_gold).classes)
            old, codec = codec, ClassCodec.fit(inputs.y, classes=more)
            found = before.recoded(old, codec).updated(codec, gold, picked_gold, picks=self._picks, forget=forget)
        if codec is self.codec_ and np.isin(np.flatnonzero(known(found.truth)), work.rows).all():
            return model._conclude(inputs, codec, found, self.reader_, work, self._marks)
        if inputs.y is None:
            raise NoWorkError("Some gold lies outside the sample of rows that this model kept. Fit it again.")
        return model._conclude(inputs, codec, found, *self._take_in(inputs, codec, found, work.seed))

    def annotate(self, X: Any, teacher: Any = None) -> Annotation:
        """The student's labels for new rows or, given the `teacher`'s answers, labels as in `labels_`; and how sure."""
        return self._decoded(Annotation.join(self._map(self._predictor.annotate, X, teacher)))

    def predict(self, X: Any, teacher: Any = None) -> np.ndarray:
        """The student's labels for new rows or, given the `teacher`'s answers, labels as in `labels_`."""
        return self.annotate(X, teacher).labels

    def evaluate(self, X: Any, y: Any, gold: Any, groups: Any = None) -> dict[str, Verdict]:
        """Both verdicts on fresh `gold`: any that the model learnt from is set aside. `y` is the teacher."""
        return self.evaluation(X, y, gold, groups).verdicts

    def evaluation(self, X: Any, y: Any, gold: Any, groups: Any = None) -> Evaluation:
        """As `evaluate`, with the count of fresh gold rows."""
        self._check_settings()
        predictor, codec, inputs = (
            self._predictor,
            self.codec_,
            Inputs.of(indexed(X, y, gold), X, y, groups, None, None),
        )
        truth = Gold.none(codec, count_rows(inputs.X)).updated(codec, align(inputs.lead, gold, "gold")).random
        if self._work is not None and self._work.is_of(read_teachers(codec, inputs.y, len(truth))):
            truth = np.where(known(self.gold_.truth), Gold.none(codec, len(truth)).random, truth)
            if not known(truth).any():
                raise OutgrowError(LEARNT)
        reader = self.reader_.on(self.device)
        return evaluate(predictor, reader, codec, inputs, truth, self._seen, **self._options(inputs.X))

    def suggest(self, count: int) -> Suggestion:
        """Positions of rows to label next: random ones until the labels' verdict is settled, then doubtful ones too."""
        work, outcome = self._require_work(), self._require_outcome()
        pool = work.rows[work.drawn]
        found = evidence.suggest(
            count,
            rows=len(pool),
            labelled=np.flatnonzero(known(self.gold_.truth[pool])),
            random_gold=len(outcome.verified),
            seed=work.seed,
            doubt=None if self.verdict_["labels"].more_labels else outcome.doubt[work.drawn],
            coordinates=outcome.stage.weak.coordinates[work.drawn],
        )
        found = replace(found, rows=pool[found.rows])
        self._picks = (self._picks - set(found.tolist())) | set(found.rows[found.picked].tolist())
        return found

    def save(self, path: PathLike) -> None:
        """Write what prediction needs, and the verdicts. `outgrow.load` reads it."""
        storage.write(path, self._stored())

    def save_work(self, path: PathLike) -> None:
        """Write the model with its sample of rows, teachers and gold, for `suggest`, `with_gold` and the report."""
        own_index = self._inputs.lost_index or has_own_index(self._inputs.lead)
        loop = storage.Loop(self._require_work(), self.gold_, np.array(sorted(self._picks), np.int64), own_index)
        storage.write(path, replace(self._stored(), loop=loop, marks=self._marks))

    @classmethod
    def load(cls, path: PathLike) -> Model:
        stored = storage.read(path)
        return Model(stored.task)._restore(stored)

    @property
    def annotation_(self) -> Annotation:
        """`labels_`, and how sure each is."""
        if self._annotation is None:
            self._annotation = self._annotate_all()
        return self._annotation

    @property
    def labels_(self) -> np.ndarray:
        return self.annotation_.labels

    @property
    def assessment_(self) -> Assessment:
        """Corpus figures, each teacher's reliability, recall by class, confusions and slices."""
        return self._require_outcome().assessment

    @property
    def spectrum_(self) -> Spectrum:
        """The teacher's signal by mode, and what the gold kept of it."""
        return spectrum(self._require_work(), self._require_outcome())

    @property
    def teachers_(self) -> dict[str, np.ndarray]:
        """Each teacher's answers as the codec read them."""
        return dict(zip(self.codec_.names, self._require_work().teachers, strict=True))

    @property
    def gold_(self) -> Gold:
        """The gold columns as the codec read them."""
        self._require_work()
        assert self._gold is not None
        return self._gold

    @property
    def featurizer_(self) -> Featurizer | None:
        return self.reader_.featurizer

    def _fit(self, inputs: Inputs, gold: Any, picked_gold: Any, codec: Codec | None = None) -> Self:
        self._check_settings()
        gold, picked_gold = align(inputs.lead, gold, "gold"), align(inputs.lead, picked_gold, "picked_gold")
        codec = codec or (
            NumberCodec.fit(inputs.y, gold, picked_gold)
            if self.task == "regression"
            else ClassCodec.fit(inputs.y, gold, picked_gold, self.classes)
        )
        found = replace(Gold.none(codec, count_rows(inputs.X)), looks=self.earlier_looks).updated(
            codec, gold, picked_gold
        )
        seed, self._picks = seed_from(self.random_state), frozenset()
        return self._conclude(inputs, codec, found, *self._take_in(inputs, codec, found, seed))

    def _take_in(self, inputs: Inputs, codec: Codec, gold: Gold, seed: int) -> tuple[Reader, Work]:
        with one_thread_if(len(gold.random) <= SMALL_ROWS):
            return take_in(
                inputs, codec, gold, seed=seed, columns=self.columns, encoder=self.encoder, device=self.device
            )

    def _conclude(
        self, inputs: Inputs, codec: Codec, gold: Gold, reader: Reader, work: Work, marks: np.ndarray | None = None
    ) -> Self:
        with one_thread_if(work.total <= SMALL_ROWS):
            outcome = conclude(work, gold, codec.names, **self._options(inputs.X))
        if marks is None and inputs.X is not None:
            marks = row_marks(reader, inputs.X, work.rows)
        self._marks = marks
        self._seen = None if marks is None else Seen.of(marks, known(gold.truth)[work.rows], work.drawn)
        self._inputs, self.reader_, self.codec_, self._work, self._gold = inputs, reader, codec, work, gold
        self._outcome, self.predictor_, self.verdict_ = outcome, outcome.predictor, outcome.assessment.verdicts
        self.notes_ = fit_notes(codec, reader, work, outcome)
        self._annotation = None if inputs.X is None else self._annotate_all()
        return self

    def _annotate_all(self) -> Annotation:
        work, sampled, X = self._require_work(), self._require_outcome().annotation, self._inputs.X
        if len(work.rows) == work.total:
            return self._decoded(sampled)
        if X is None:
            raise NoWorkError("This model kept only a sample of its rows. Call with_gold(X=X) to label them all.")
        parts = self.reader_.on(self.device).map(self.predictor_.annotate, X, work.teachers, self.device)
        return self._decoded(Annotation.join(parts).patched(work.rows, sampled))

    def _decoded(self, annotation: Annotation) -> Annotation:
        return replace(annotation, labels=self.codec_.decode(annotation.labels))

    def _map(self, method: Callable[..., T], X: Any, teacher: Any) -> list[T]:
        teacher, X = align(indexed(X, teacher), teacher, "teacher"), settle(X)
        teachers = None if teacher is None else read_teachers(self.codec_, teacher, count_rows(X))
        return self.reader_.on(self.device).map(method, X, teachers, self.device)

    def _check_settings(self) -> None:
        if self.metric not in METRICS[self.task]:
            raise OutgrowError(f"The metric for {self.task} is {' or '.join(METRICS[self.task])}, not {self.metric!r}.")
        if not isinstance(self.confidence, float | np.floating) or not 0.5 <= self.confidence < 1:
            raise OutgrowError(f"confidence is a share from 0.5 up to 1, such as 0.95, not {self.confidence!r}.")

    def _options(self, X: Any) -> dict[str, Any]:
        return {"metric": self.metric, "confidence": self.confidence, "backend": Backend.choose(X, self.device)}

    @property
    def _predictor(self) -> Predictor:
        self._require_fitted()
        return self.predictor_

    def _require_fitted(self) -> None:
        if not hasattr(self, "predictor_"):
            raise AttributeError("This model is not fitted yet. Call fit first.")

    def _require_work(self) -> Work:
        self._require_fitted()
        if self._work is None:
            raise NoWorkError("This model was saved for prediction only. Use the fitted one, or one from save_work.")
        return self._work

    def _require_outcome(self) -> Outcome:
        work = self._require_work()
        if self._outcome is None:
            verdict = self.verdict_["labels"]
            options = self._options(None)
            options.update(metric=verdict.metric, confidence=verdict.confidence)
            self._outcome = conclude(work, self.gold_, self.codec_.names, **options)
        return self._outcome

    def _stored(self) -> storage.Stored:
        predictor = self._predictor
        return storage.Stored(self.task, self.codec_, self.reader_, predictor, self.verdict_, seen=self._seen)

    def _restore(self, stored: storage.Stored) -> Self:
        self.codec_, self.reader_, self.predictor_ = stored.codec, stored.reader, stored.predictor
        self.verdict_, self.notes_ = stored.verdicts, ()
        self._seen, self._marks = stored.seen, stored.marks
        if loop := stored.loop:
            self._work, self._gold, self._picks = loop.work, loop.gold, frozenset(loop.picks.tolist())
            self._inputs = Inputs(lost_index=loop.own_index)
        self.metric, self.confidence = self.verdict_["labels"].metric, self.verdict_["labels"].confidence
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_outcome": None}  # it is large, and is worked out again when it is needed
