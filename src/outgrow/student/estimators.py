"""The model as scikit-learn estimators."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from outgrow.errors import OutgrowError
from outgrow.features.answers import align, indexed
from outgrow.features.classes import ClassCodec
from outgrow.io.atomic import PathLike
from outgrow.spectral.backend import is_sparse
from outgrow.student import storage
from outgrow.student.arguments import check_weights
from outgrow.student.model import Model
from outgrow.student.reader import is_matrix, settle
from outgrow.student.validation import require_teacher


class _Student(Model, BaseEstimator):
    # Gold is what these estimators are for, so searches and pipelines route it without being asked.
    __metadata_request__fit: ClassVar = {"gold": True, "picked_gold": True}
    __metadata_request__score: ClassVar = {"gold": True}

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
        return super().fit(X, y, gold, picked_gold, groups, sample_weight)

    def score(self, X: Any, y: Any, gold: Any = None, sample_weight: Any = None) -> float:
        """The student's accuracy, or R^2, on the rows with `gold`. Only without that argument is it scored on `y`."""
        panel, lead = self._predictor.panel, indexed(X, y, gold)
        predicted = self.codec_.gold(self.predict(X))
        if gold is None:
            truth = panel.consensus(self.codec_.teachers(align(lead, y, "y")))
        else:
            truth = panel.matrix(self.codec_.gold(align(lead, gold, "gold")))
        rows = ~np.isnan(truth[:, 0])
        if len(truth) != len(predicted) or not rows.any():
            raise OutgrowError("Scoring needs one value for each row of X, and at least one that is not blank.")
        weights = check_weights(align(lead, sample_weight, "sample_weight"), len(rows))
        weights = None if weights is None else weights[rows]
        if panel.classes is None:
            return float(r2_score(panel.numbers(truth[rows]), predicted[rows], sample_weight=weights))
        return float(np.average(truth[rows].argmax(axis=1) == predicted[rows], weights=weights))

    @property
    def n_features_in_(self) -> int:
        return self.reader_.width

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.featurizer_ is None or not self.featurizer_.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self.featurizer_.names, dtype=object)

    def _map(self, method: Any, X: Any, teacher: Any) -> list[Any]:
        if (is_matrix(rows := settle(X)) or is_sparse(rows)) and rows.shape[1] != self.n_features_in_:
            raise OutgrowError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input."
            )
        return super()._map(method, X, teacher)

    def _require_fitted(self) -> None:
        check_is_fitted(self)

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)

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
    metric : "error", or "balanced_error" to decide and judge as if all classes were equally common.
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

    task = "classification"

    def __init__(
        self,
        *,
        classes: Any = None,
        confidence: float = 0.95,
        metric: str = "error",
        encoder: Any = None,
        columns: Mapping[str, str] | None = None,
        device: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.classes, self.confidence, self.metric = classes, confidence, metric
        self.encoder, self.columns, self.device, self.random_state = encoder, columns, device, random_state

    @property
    def classes_(self) -> np.ndarray:
        assert isinstance(self.codec_, ClassCodec)
        return self.codec_.classes

    def predict_proba(self, X: Any, teacher: Any = None) -> np.ndarray:
        """Probabilities in the order of `classes_`, calibrated on the gold: the student's, or with the `teacher`."""
        return np.concatenate([outputs for outputs, _ in self._map(self._predictor.outputs, X, teacher)])

    score = _Student.score


class StudentRegressor(RegressorMixin, _Student):
    """Better numeric labels, a student for new rows and a verdict on each, from a weak teacher and a little gold.

    It has the parameters and attributes of `StudentClassifier`, less the classes. `metric` is "squared_error" or
    "absolute_error".
    """

    task = "regression"

    def __init__(
        self,
        *,
        confidence: float = 0.95,
        metric: str = "squared_error",
        encoder: Any = None,
        columns: Mapping[str, str] | None = None,
        device: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.confidence, self.metric = confidence, metric
        self.encoder, self.columns, self.device, self.random_state = encoder, columns, device, random_state

    def predict_interval(self, X: Any, teacher: Any = None) -> np.ndarray:
        """Bounds (rows, 2) that hold the truth for a `confidence` share of rows; with no gold, the teacher's answer."""
        found = self.annotate(X, teacher)
        return np.c_[found.low, found.high]

    score = _Student.score


def load(path: PathLike) -> StudentClassifier | StudentRegressor:
    """The model that `save` or `save_work` wrote, or that `outgrow fit` did. Nothing in the file is run."""
    stored = storage.read(path)
    kind = StudentClassifier if stored.task == "classification" else StudentRegressor
    return kind()._restore(stored)
