"""The pipeline as scikit-learn estimators."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from outgrow.errors import OutgrowError
from outgrow.evidence import Assessment, Suggestion, Verdict
from outgrow.features.featurizer import Featurizer, as_rows
from outgrow.io.atomic import PathLike
from outgrow.schema.answers.alignment import counts_from_zero, indexed
from outgrow.schema.answers.classes import UnknownClassError
from outgrow.schema.answers.column import read_cells
from outgrow.student.arguments import seed_from
from outgrow.student.spectrum import Spectrum, spectrum
from outgrow.student.task import Annotation
from outgrow.student.validation import require_teacher
from outgrow.workflow import pipeline
from outgrow.workflow.choosing import Changes, changes_of, next_rows, recognised
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.entries import USED
from outgrow.workflow.evaluation import evaluate
from outgrow.workflow.formats import Saved, read_model, write_model
from outgrow.workflow.model import Fit, Model, Settings


class NoWorkError(OutgrowError, AttributeError):
    """The training rows are needed, and the model does not hold them."""


class _Student(BaseEstimator):
    task: str
    # Gold is what these estimators are for, so searches and pipelines route it without being asked.
    __metadata_request__fit: ClassVar = {"gold": True, "picked_gold": True}
    __metadata_request__score: ClassVar = {"gold": True}

    _saved: Saved
    _data: Dataset  # with no X in work that was loaded
    _lead: Any = None  # the pandas object whose index later columns are aligned to
    _annotation: Annotation | None = None

    def fit(
        self, X: Any, y: Any, gold: Any = None, picked_gold: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from the teacher and the gold.

        Parameters
        ----------
        X : an array (NumPy, SciPy sparse, torch, Dask) or a data frame with numbers, categories, dates, text or images.
        y : the teacher: labels or numbers, blank where it abstained; class probabilities; or several teachers.
        gold : as long as `X`, and blank except for the true labels of a random sample of rows.
        picked_gold : the same for rows chosen in any other way. They never enter a verdict.
        groups : rows of one group, such as a day or an author, are held out together.
        sample_weight : each row's weight, in the fit and in every figure.
        """
        require_teacher(y, self)
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        if isinstance(X, np.ndarray) and (X.dtype.kind == "c" or 0 in X.shape):
            check_array(X)  # refuses both in scikit-learn's words
        settings, lead = self._settings(seed_from(self.random_state)), indexed(X, y, gold)
        data = Dataset.of(lead, as_rows(X), y, groups, sample_weight).with_gold(lead, gold, picked_gold)
        return self._run(pipeline.read_answers(data, settings), settings, lead)

    def with_gold(self, gold: Any = None, picked_gold: Any = None, *, forget: bool = False, X: Any = None) -> Self:
        """A new fitted model with this gold as well (or, with `forget`, instead), which reuses the weak stage.

        Gold on rows from `suggest` is weighted by their chances. More gold is another look at the verdict, and all
        looks share one error budget. A model loaded from `save_work` needs its rows `X` again only if they were many.
        """
        fit, data, lead = self.fit_, self._data, indexed(X, self._lead)
        for name, column in (("gold", gold), ("picked_gold", picked_gold)):
            unmatched = lead is None and data.answers is None and indexed(column) is not None
            if unmatched and (self._saved.own_index or not counts_from_zero(column.index)):
                raise OutgrowError(
                    f"{name} has a pandas index, and this model has none to match it with. Pass the rows as X=, or "
                    f"{name} as an array in their order."
                )
        data = data if X is None else replace(data, X=fit.model.featurizer.conform(X))
        if X is not None and data.X.shape[0] != data.total:
            raise OutgrowError(f"X has {data.X.shape[0]:,} rows, and the fit had {data.total:,}. Pass the same rows.")
        data, settings = data.with_gold(lead, gold, picked_gold), self._settings(fit.work.seed)
        earlier = [] if forget else fit.ledger.having(USED)
        options = {"earlier": earlier, "history": [recognised(fit, data)], "reusable": fit}
        try:
            return copy.copy(self)._run(data, settings, lead, **options)
        except UnknownClassError:
            if settings.classes is not None or data.answers is None:
                raise
        return copy.copy(self)._run(pipeline.read_answers(data, settings, earlier), settings, lead, **options)

    def suggest(self, count: int) -> Suggestion:
        """Positions of rows to label next, in order. Give their labels to `with_gold`, which knows their chances."""
        fit, suggestion = self.fit_, next_rows(self.fit_, count, changes=self._changes)
        self._saved = replace(self._saved, content=fit.with_ledger(fit.ledger.sending(suggestion, fit.work.total)))
        return suggestion

    def annotate(self, X: Any, teacher: Any = None) -> Annotation:
        """The student's labels for new rows or, given the `teacher`'s answers, labels as in `labels_`; and how sure."""
        return self.model_.decode(self.model_.annotate(self._new_rows(indexed(X, teacher), X, teacher), self.device))

    def predict(self, X: Any, teacher: Any = None) -> np.ndarray:
        """The student's labels for new rows or, given the `teacher`'s answers, labels as in `labels_`."""
        return self.annotate(X, teacher).labels

    def evaluate(self, X: Any, y: Any, gold: Any, groups: Any = None) -> dict[str, Verdict]:
        """Both verdicts on fresh `gold`: any that the model learnt from is set aside. `y` is the teacher."""
        require_teacher(y, self)
        lead, model = indexed(X, y, gold), replace(self.model_, settings=self._settings(self.model_.settings.seed))
        return evaluate(model, self._new_rows(lead, X, y, groups).with_gold(lead, gold), self.device)[0]

    def score(self, X: Any, y: Any, gold: Any = None, sample_weight: Any = None) -> float:
        """The student's accuracy, or R^2, on the rows with `gold`. Only without that argument is it scored on `y`."""
        model, lead = self.model_, indexed(X, y, gold)
        data = self._new_rows(lead, X, y if gold is None else None, None, sample_weight).with_gold(lead, gold)
        if data.gold is None:
            truth = model.task.predictions(model.predictor.panel.consensus(data.read(model.codec).teachers))
        else:
            truth = model.codec.gold(data.gold)
        if not (rows := model.task.scale.known(truth)).any():
            raise OutgrowError("Scoring needs at least one value that is not blank.")
        predicted = model.annotate(replace(data, answers=None), self.device).labels
        weights = None if data.weights is None else data.weights[rows]
        return float(self._scorer(model.task.scale.decide(truth)[rows], predicted[rows], sample_weight=weights))

    def save(self, path: PathLike) -> None:
        """Write what prediction needs, and the verdicts. `outgrow.load` reads it."""
        write_model(path, Saved(self.model_))

    def save_work(self, path: PathLike) -> None:
        """Write the model with its sample of rows, teachers and gold, for `suggest`, `with_gold` and the report."""
        is_sample = len(self.fit_.work.rows) < self.fit_.work.total
        write_model(path, replace(self._saved, teachers=self._data.teachers if is_sample else ()))

    @property
    def model_(self) -> Model:
        check_is_fitted(self)
        return self._saved.model

    @property
    def fit_(self) -> Fit:
        """The sample, the gold and its ledger."""
        if self.model_ is self._saved.content:
            raise NoWorkError("This model was saved for prediction only. Use the fitted one, or one from save_work.")
        return self._saved.content  # type: ignore[return-value]

    @property
    def annotation_(self) -> Annotation:
        """`labels_`, and how sure each is."""
        if self._annotation is None:
            if len(self.fit_.work.rows) < self._data.total and (self._data.X is None or not self._data.teachers):
                raise NoWorkError("This model kept only a sample of its rows. Call with_gold(X=X) to label them all.")
            self._annotation = self.model_.decode(
                self.model_.annotate(self._data, self.device, self.fit_.sample_labels)
            )
        return self._annotation

    @property
    def labels_(self) -> np.ndarray:
        return self.annotation_.labels

    @property
    def verdict_(self) -> dict[str, Verdict]:
        return self.model_.verdicts

    @property
    def assessment_(self) -> Assessment:
        """Corpus figures, each teacher's reliability, recall by class, confusions and slices."""
        return self.fit_.outcome.assessment

    @property
    def spectrum_(self) -> Spectrum:
        """The teacher's signal by mode, and what the gold kept of it."""
        return spectrum(self.fit_.work, self.fit_.outcome)

    @property
    def notes_(self) -> tuple[str, ...]:
        return () if self.model_ is self._saved.content else self.fit_.notes

    @property
    def featurizer_(self) -> Featurizer | None:
        return self.model_.featurizer if self.model_.featurizer.parts else None

    @property
    def n_features_in_(self) -> int:
        return self.model_.featurizer.columns

    @property
    def feature_names_in_(self) -> np.ndarray:
        schema = self.model_.featurizer.schema
        if schema is None or not schema.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(schema.names, dtype=object)

    def _settings(self, seed: int) -> Settings:
        encoder = None if self.encoder is None else str(self.encoder)
        state = int(self.random_state) if isinstance(self.random_state, Integral) else None
        classes = getattr(self, "classes", None)
        metric = "absolute_error" if (self.task, self.metric) == ("ordinal", "error") else self.metric
        return Settings(self.task, metric, self.confidence, classes, encoder, self.columns, state, seed, self.effort)

    def _run(self, data: Dataset, settings: Settings, lead: Any, **options: Any) -> Self:
        fit = pipeline.fit(data, settings, device=self.device, **options)[0]
        kept_index = data.answers is None and self._saved.own_index
        self._saved = Saved(fit, own_index=kept_index or (lead is not None and not counts_from_zero(lead.index)))
        self._data, self._lead, self._annotation = replace(data, gold=None, picked_gold=None), lead, None
        if data.X is not None:  # now, since the user's array may change later
            self._annotation = self.annotation_
        return self

    def _changes(self) -> Changes | None:
        if self._data.X is None or self._data.answers is None:
            return None
        return changes_of(self.model_, self._data, read_cells(self.labels_, "labels_"))

    def _new_rows(self, lead: Any, X: Any, *others: Any) -> Dataset:
        return Dataset.of(lead, self.model_.featurizer.conform(X), *others)

    def __sklearn_is_fitted__(self) -> bool:
        return "_saved" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


class StudentClassifier(ClassifierMixin, _Student):
    """Better class labels, a student for new rows and a verdict on each, from a weak teacher and a little gold.

    Parameters
    ----------
    classes : the classes, if not all that teacher or gold use. Any other answer is then an abstention.
    confidence : the level of every interval.
    ordered : whether the classes are grades: numbers, or words listed in `classes` from the lowest to the highest.
    metric : "error", or "balanced_error" to decide and judge as if all classes were equally common. For grades,
        "error" is the mean absolute error.
    effort : "fast", "default" or "high": how much time is spent on reading text, unless an `encoder` is named.
    encoder : a hub name or a folder, for text or image columns.
    columns : the kinds of columns that should not be guessed, such as {"note": "text", "zip": "category"}.
    device : a torch device such as "cuda". By default the work is done where `X` is.

    Attributes
    ----------
    labels_ : a label for each training row. `annotation_` adds how sure each is.
    verdict_ : the `Verdict` on "labels" and on "student".
    assessment_ : class shares, each teacher's reliability, recall by class, confusions and slices.
    notes_ : sentences on what the fit did with the input.
    """

    _scorer = staticmethod(accuracy_score)

    def __init__(
        self,
        *,
        classes: Any = None,
        ordered: bool = False,
        confidence: float = 0.95,
        metric: str = "error",
        effort: str = "default",
        encoder: Any = None,
        columns: Mapping[str, str] | None = None,
        device: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.classes, self.confidence, self.metric, self.effort = classes, confidence, metric, effort
        self.encoder, self.columns, self.device, self.random_state = encoder, columns, device, random_state
        self.ordered = ordered

    @property
    def task(self) -> str:  # type: ignore[override]
        return "ordinal" if self.ordered else "classification"

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.codec.classes

    def predict_proba(self, X: Any, teacher: Any = None) -> np.ndarray:
        """Probabilities in the order of `classes_`, calibrated on the gold: the student's, or with the `teacher`."""
        model, data = self.model_, self._new_rows(indexed(X, teacher), X, teacher)
        return np.concatenate([outputs for outputs, _ in model.map(model.predictor.outputs, data, self.device)])

    score = _Student.score


class StudentRegressor(RegressorMixin, _Student):
    """Better numeric labels, a student for new rows and a verdict on each, from a weak teacher and a little gold.

    It has the parameters and attributes of `StudentClassifier`, less the classes. `metric` is "squared_error" or
    "absolute_error".
    """

    task, _scorer = "regression", staticmethod(r2_score)

    def __init__(
        self,
        *,
        confidence: float = 0.95,
        metric: str = "squared_error",
        effort: str = "default",
        encoder: Any = None,
        columns: Mapping[str, str] | None = None,
        device: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.confidence, self.metric, self.effort = confidence, metric, effort
        self.encoder, self.columns, self.device, self.random_state = encoder, columns, device, random_state

    def predict_interval(self, X: Any, teacher: Any = None) -> np.ndarray:
        """Bounds (rows, 2) that hold the truth for a `confidence` share of rows. With no gold they are NaN."""
        annotation = self.annotate(X, teacher)
        return np.c_[annotation.low, annotation.high]

    score = _Student.score


def load(path: PathLike) -> StudentClassifier | StudentRegressor:
    """The model that `save` or `save_work` wrote, or that `outgrow fit` did. Nothing in the file is run."""
    saved = read_model(path)
    settings = vars(saved.model.settings)
    is_numbers = settings["task"] == StudentRegressor.task
    student = StudentRegressor() if is_numbers else StudentClassifier(ordered=settings["task"] == "ordinal")
    student.set_params(**{name: settings[name] for name in student.get_params() if name in settings})
    if settings["task"] == "ordinal":
        student.set_params(metric="error")
    if settings["classes"] is not None:
        student.set_params(classes=list(settings["classes"]))
    student._saved = saved
    if isinstance(fit := saved.content, Fit):
        teachers = fit.work.teachers if len(fit.work.rows) == fit.work.total else saved.teachers
        student._data = Dataset(None, fit.work.total, codec=fit.model.codec, teachers=teachers)
    return student
