"""The whole job as one object. It imports nothing of scikit-learn, so that the command line starts quickly."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from outgrow import evidence, limits
from outgrow.errors import OutgrowError
from outgrow.evidence import Assessment, Suggestion, Verdict
from outgrow.features.answers import align, indexed
from outgrow.features.classes import ClassCodec, UnknownClassError
from outgrow.features.featurizer import Featurizer
from outgrow.features.numbers import NumberCodec
from outgrow.files.atomic import PathLike
from outgrow.spectral.backend import Array, Backend
from outgrow.student import storage
from outgrow.student.arguments import check_groups, check_weights, generator
from outgrow.student.notes import fit_notes
from outgrow.student.outcome import Gold, Outcome, conclude
from outgrow.student.panel import Panel, Teachers, rows_of
from outgrow.student.predictor import Annotation, Predictor
from outgrow.student.reader import Reader, count_rows, is_matrix, settle
from outgrow.student.spectrum import Spectrum, spectrum
from outgrow.student.work import Rest, Work, draw_sample

METRICS = {"classification": ("error", "balanced_error"), "regression": ("squared_error", "absolute_error")}
FEWEST_ROWS = 3


class Model:
    """Better labels, a student and their verdicts, for the `task` "classification" or "regression".

    `StudentClassifier` and `StudentRegressor` are this class as scikit-learn estimators, and document it.
    """

    task: str
    classes: Any = None
    codec_: ClassCodec | NumberCodec
    reader_: Reader
    predictor_: Predictor
    verdict_: dict[str, Verdict]
    notes_: tuple[str, ...]
    _work: Work | None = None
    _gold: Gold
    _inputs: dict[str, Any] | None = None
    _outcome: Outcome | None = None
    _annotation: Annotation | None = None
    _picks: frozenset[int] = frozenset()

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
        self._check_settings()
        inputs = {"y": y, "gold": gold, "picked_gold": picked_gold, "groups": groups, "sample_weight": sample_weight}
        lead = indexed(X, y, gold)
        inputs = {name: align(lead, value, name) for name, value in inputs.items()} | {"X": settle(X), "lead": lead}
        codec = self._fit_codec(inputs["y"], inputs["gold"], inputs["picked_gold"], self.classes)
        teachers = _teachers(codec, inputs["y"], count_rows(inputs["X"]))
        found = _merged(codec, len(teachers[0]), None, inputs["gold"], inputs["picked_gold"])
        self._fit(inputs, codec, teachers, found, int(generator(self.random_state).integers(2**31)))
        self._picks = frozenset()
        return self

    def fit_sample(self, X: Any, y: Any, rest: Any, **known: Any) -> Self:
        """Fit rows that do not fit in memory, or that lie on a cluster.

        `X`, `y` and the `known` arguments of `fit` are a uniform sample of the rows, plus all with gold, in their order.
        `rest` is `Parts` that load the other rows as pairs (X, y). They add their moments, and `annotate` labels them.
        """
        self._more = rest
        try:
            return self.fit(X, y, **known)
        finally:
            del self._more

    def with_gold(self, gold: Any = None, picked_gold: Any = None, *, forget: bool = False, X: Any = None) -> Self:
        """A new fitted model with this gold as well (or, with `forget`, instead), which reuses the weak stage.

        Gold on rows that `suggest` picked counts as picked. More random gold is another look at the verdict, and all
        looks share one error budget. A model loaded from `save_work` needs its rows `X` again only if they were many.
        """
        work, codec = self._require_work(), self.codec_
        inputs = dict(self._inputs or {}) | ({} if X is None else {"X": settle(X)})
        gold, picked_gold = (
            align(inputs.get("lead"), gold, "gold"),
            align(inputs.get("lead"), picked_gold, "picked_gold"),
        )
        before = replace(self._gold)
        try:
            found = _merged(codec, work.total, before, gold, picked_gold, self._picks, forget)
        except UnknownClassError:
            if self.classes is not None or "y" not in inputs or not isinstance(codec, ClassCodec):
                raise
            classes = np.union1d(codec.classes, ClassCodec.fit(inputs["y"], gold, picked_gold).classes)
            codec, old = ClassCodec.fit(inputs["y"], classes=classes), codec
            before = Gold(codec.gold(old.decode(before.random)), codec.gold(old.decode(before.picked)), before.looks)
            found = _merged(codec, work.total, before, gold, picked_gold, self._picks, forget)
        model = copy.copy(self)
        needed = np.flatnonzero(work.panel.known(found.random) | work.panel.known(found.picked))
        if codec is self.codec_ and np.isin(needed, work.rows).all():
            model._conclude(inputs, self.reader_, codec, work, found)
        elif "y" in inputs:
            model._fit(inputs, codec, _teachers(codec, inputs["y"], work.total), found, work.seed)
        else:
            raise OutgrowError("Some gold lies outside the sample of rows that this model kept. Fit it again.")
        return model

    def annotate(self, X: Any, teacher: Any = None) -> Annotation:
        """The student's labels for new rows or, given the `teacher`'s answers, labels as in `labels_`; and how sure."""
        found = Annotation.join(self._map(self._predictor.annotate, X, teacher))
        return replace(found, labels=self.codec_.decode(found.labels))

    def predict(self, X: Any, teacher: Any = None) -> np.ndarray:
        """The student's labels for new rows or, given the `teacher`'s answers, labels as in `labels_`."""
        return self.annotate(X, teacher).labels

    def evaluate(self, X: Any, y: Any, gold: Any, groups: Any = None) -> dict[str, Verdict]:
        """Both verdicts on rows whose `gold` this model has not seen. `y` is the teacher."""
        self._check_settings()
        panel, lead = self._predictor.panel, indexed(X, y, gold)
        X, y = settle(X), align(lead, y, "y")
        teachers, total = _teachers(self.codec_, y, count_rows(X)), count_rows(X)
        truth = _merged(self.codec_, total, None, align(lead, gold, "gold"), None).random
        rows, _ = draw_sample(total, np.flatnonzero(panel.known(truth)), 0)
        backend, teachers, truth = self._backend(X), rows_of(teachers, rows), truth[rows]
        features = self._reader.sample(X, rows, backend)
        outputs = {
            name: self._predictor.annotate(features, own, backend).labels
            for name, own in (("labels", teachers), ("student", None))
        }
        groups = check_groups(align(lead, groups, "groups"), total)
        z = self._predictor.space(features)[:, : self._predictor.space.main]
        sample = evidence.Sample(
            panel.classes,
            teachers,
            self.codec_.names,
            np.flatnonzero(panel.known(truth)),
            truth[panel.known(truth)],
            groups=None if groups is None else groups[rows],
            coordinates=(z - z.mean(axis=0))
            @ np.linalg.eigh(np.atleast_2d(np.cov(z[:2000, :512].T)))[1][:, ::-1][:, :32]
            if z.shape[1] <= 512
            else z[:, :32],
        )
        return evidence.compare(sample, outputs, metric=self.metric, confidence=self.confidence)

    def suggest(self, count: int) -> Suggestion:
        """Positions of rows to label next: random ones until there are about a hundred, then doubtful ones too."""
        work, outcome = self._require_work(), self._require_outcome()
        pool = work.rows[work.drawn]
        labelled = (work.panel.known(self._gold.random) | work.panel.known(self._gold.picked))[pool]
        found = evidence.suggest(
            count,
            rows=len(pool),
            labelled=np.flatnonzero(labelled),
            random_gold=len(outcome.verified),
            seed=work.seed,
            doubt=outcome.doubt[work.drawn],
            coordinates=work.coordinates(self._backend())[work.drawn],
        )
        found = replace(found, rows=pool[found.rows])
        self._picks = (self._picks - set(found.rows.tolist())) | set(found.rows[found.picked].tolist())
        return found

    def save(self, path: PathLike) -> None:
        """Write what prediction needs, and the verdicts. `outgrow.load` reads it."""
        storage.write(path, self._stored())

    def save_work(self, path: PathLike) -> None:
        """Write the model with its sample of rows, teachers and gold, for `suggest`, `with_gold` and the report."""
        storage.write(path, replace(self._stored(), work=self._require_work(), gold=self._gold))

    @classmethod
    def load(cls, path: PathLike) -> Model:
        stored = storage.read(path)
        return cls(stored.task)._restore(stored)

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
        return self._gold

    @property
    def featurizer_(self) -> Featurizer | None:
        return self.reader_.featurizer

    def _fit(self, inputs: dict[str, Any], codec: Any, teachers: Teachers, gold: Gold, seed: int) -> None:
        X, total = inputs["X"], len(teachers[0])
        if total < FEWEST_ROWS:
            raise OutgrowError(
                f"X has {total} sample(s). A fit needs at least {FEWEST_ROWS} rows, and hundreds to help."
            )
        weights, groups = check_weights(inputs["sample_weight"], total), check_groups(inputs["groups"], total)
        weights = np.ones(total) if weights is None else weights / weights.mean()
        backend, blank = self._backend(X), _panel(codec)
        truth = np.where(blank.known(gold.random), gold.random, gold.picked)
        rows, drawn = draw_sample(total, np.flatnonzero(blank.known(truth)), seed)
        if hasattr(self, "_more"):
            rows, drawn = np.arange(total), np.ones(total, bool)
        said = {} if is_matrix(X) else dict(zip(codec.names, teachers, strict=True))
        reader = Reader.fit(
            X,
            columns=self.columns,
            encoder=self.encoder,
            device=self.device,
            gold=truth if is_matrix(X) else codec.decode(truth),
            teachers={name: codec.decode(each) if each.ndim == 1 else each for name, each in said.items()},
        )
        rest = None
        if hasattr(self, "_more"):
            rest = Rest(self._more, partial(_read_pair, reader, codec))
        elif len(rows) < total:
            outside = weights.copy()
            outside[rows] = 0
            rest = Rest(reader.parts(X, backend), partial(_read_part, reader), (range(total), teachers, outside))
        work = Work.fit(
            reader.sample(X, rows, backend),
            reader.blocks,
            teachers,
            classes=blank.classes,
            rows=rows,
            drawn=drawn,
            weights=weights[rows],
            groups=None if groups is None else groups[rows],
            categories=reader.categories(X, rows),
            rest=rest,
            seed=seed,
            backend=backend,
        )
        self._conclude(inputs, reader, codec, work, gold)

    def _conclude(self, inputs: dict[str, Any], reader: Reader, codec: Any, work: Work, gold: Gold) -> None:
        outcome = conclude(
            work, gold, codec.names, metric=self.metric, confidence=self.confidence, backend=self._backend()
        )
        self._inputs, self.reader_, self.codec_, self._work, self._gold = inputs, reader, codec, work, gold
        self._outcome, self.predictor_, self.verdict_ = outcome, outcome.predictor, outcome.assessment.verdicts
        self.notes_ = fit_notes(codec, reader, work, outcome)
        self._annotation = self._annotate_all() if "X" in inputs else None

    def _annotate_all(self) -> Annotation:
        work, sampled = self._require_work(), self._require_outcome().annotation
        found = sampled
        if len(work.rows) < work.total:
            if "X" not in (self._inputs or {}):
                raise AttributeError(
                    "This model kept only a sample of its rows. Call with_gold(X=X) to label them all."
                )
            found = Annotation.join(
                self._map_encoded(self.predictor_.annotate, (self._inputs or {})["X"], work.teachers)
            )
            for name, column in vars(found).items():
                if column is not None:
                    column[work.rows] = getattr(sampled, name)
        return replace(found, labels=self.codec_.decode(found.labels))

    def _map(self, method: Any, X: Any, teacher: Any) -> list[Any]:
        teacher, X = align(indexed(X, teacher), teacher, "teacher"), settle(X)
        return self._map_encoded(method, X, None if teacher is None else _teachers(self.codec_, teacher, count_rows(X)))

    def _map_encoded(self, method: Any, X: Any, teachers: Teachers | None) -> list[Any]:
        if not count_rows(X):
            raise OutgrowError("X has no rows.")
        backend, reader = self._backend(X), self._reader
        return reader.parts(X, backend).map(partial(_apply, method, reader, backend), range(count_rows(X)), teachers)

    def _fit_codec(self, y: Any, gold: Any, picked_gold: Any, classes: Any) -> ClassCodec | NumberCodec:
        if self.task == "regression":
            return NumberCodec.fit(y, gold, picked_gold)
        return ClassCodec.fit(y, gold, picked_gold, classes)

    def _check_settings(self) -> None:
        if self.metric not in METRICS[self.task]:
            raise OutgrowError(f"The metric for {self.task} is {' or '.join(METRICS[self.task])}, not {self.metric!r}.")
        if not isinstance(self.confidence, float | np.floating) or not 0.5 <= self.confidence < 1:
            raise OutgrowError(f"confidence is a share from 0.5 up to 1, such as 0.95, not {self.confidence!r}.")

    def _backend(self, X: Any = None) -> Backend:
        return Backend.choose(X, self.device)

    @property
    def _reader(self) -> Reader:
        featurizer = self.reader_.featurizer
        if featurizer is None or featurizer.device == self.device:
            return self.reader_
        return replace(self.reader_, featurizer=replace(featurizer, device=self.device and str(self.device)))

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
            options: dict[str, Any] = {"metric": verdict.metric, "confidence": verdict.confidence}
            self._outcome = conclude(work, self._gold, self.codec_.names, backend=self._backend(), **options)
        return self._outcome

    def _stored(self) -> storage.Stored:
        return storage.Stored(self.task, self.codec_, self.reader_, self._predictor, self.verdict_)

    def _restore(self, stored: storage.Stored) -> Self:
        self.codec_, self.reader_, self.predictor_ = stored.codec, stored.reader, stored.predictor
        self.verdict_, self.notes_, self._work = stored.verdicts, (), stored.work
        self.metric, self.confidence = self.verdict_["labels"].metric, self.verdict_["labels"].confidence
        if stored.gold is not None:
            self._gold = stored.gold
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_outcome": None}  # it is large, and is worked out again when it is needed


class NoWorkError(OutgrowError, AttributeError):
    """The training rows are needed, and a saved model does not hold them."""


def _panel(codec: ClassCodec | NumberCodec) -> Panel:
    return Panel(len(codec.classes) if isinstance(codec, ClassCodec) else None, np.ones(1))


def _teachers(codec: ClassCodec | NumberCodec, y: Any, rows: int) -> Teachers:
    teachers = codec.teachers(y)
    if len(teachers[0]) != rows:
        raise OutgrowError(
            f"X has {rows:,} rows and the teacher {len(teachers[0]):,}: inconsistent numbers of samples."
        )
    return teachers


def _merged(
    codec: ClassCodec | NumberCodec,
    rows: int,
    before: Gold | None,
    random: Any,
    picked: Any,
    picks: frozenset[int] = frozenset(),
    forget: bool = False,
) -> Gold:
    """New gold laid over the old. A row once picked stays picked, and a row has only one true label."""
    panel = _panel(codec)
    blank = np.full(rows, np.nan) if panel.classes is None else np.full(rows, -1, np.int32)
    random, picked = (
        blank if column is None else codec.gold(column, where=where)
        for column, where in ((random, "gold"), (picked, "picked_gold"))
    )
    if len(random) != rows or len(picked) != rows:
        raise OutgrowError(f"Gold is as long as X, {rows:,} rows, and blank on the rows that have no true label.")
    if len(clash := np.flatnonzero(panel.known(random) & panel.known(picked) & (random != picked))):
        raise OutgrowError(f"Row {clash[0]} has one label in gold and another in picked_gold. Keep the right one.")
    old = Gold(blank, blank, 0) if before is None or forget else before
    truth = blank
    for column in (old.picked, old.random, picked, random):
        truth = np.where(panel.known(column), column, truth)
    is_random = panel.known(old.random) | (panel.known(random) & ~panel.known(old.picked) & ~panel.known(picked))
    is_random[list(picks)] &= panel.known(old.random)[list(picks)]
    limits.GOLD_ROWS.check(int(panel.known(truth).sum()))
    seen = Gold(blank, blank, 0) if before is None else before
    looks = seen.looks + bool((is_random & ~panel.known(seen.random)).any())
    return Gold(np.where(is_random, truth, blank), np.where(is_random, blank, truth), looks)


def _apply(method: Any, reader: Reader, backend: Backend, part: Any, at: range, teachers: Teachers | None) -> Any:
    return method(reader.features(part, at.start), teachers, backend)


def _read_part(
    reader: Reader, part: Any, at: range, teachers: Teachers, weights: np.ndarray
) -> tuple[Array, Teachers, np.ndarray]:
    return reader.features(part, at.start), teachers, weights


def _read_pair(reader: Reader, codec: Any, pair: tuple[Any, Any]) -> tuple[Array, Teachers, np.ndarray]:
    teachers = codec.teachers(pair[1])
    return reader.features(pair[0]), teachers, np.ones(len(teachers[0]))
