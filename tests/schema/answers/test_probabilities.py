import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from outgrow import Confident, OutgrowError

from stages import fit_classes, stored

P = np.array([[0.7, 0.2, 0.1], [0, 1, 0], [0.1, 0.3, 0.6]])


def check(y, expected, classes_, **options):
    codec = stored(fit_classes(y, **options))
    (matrix,) = codec.teachers(y)
    assert codec.classes.tolist() == classes_
    assert matrix.dtype == np.float32
    np.testing.assert_allclose(matrix, expected, atol=1e-6)


def test_where_a_matrix_gets_its_classes():
    check(P, P, [0, 1, 2])
    check(P.tolist(), P, ["a", "b", "c"], gold=["c", "a", "b"])
    check(sparse.csr_array(P), P, [0, 1, 2], gold=[2.0, np.nan, np.nan])
    check(P, P[:, [1, 2, 0]], ["a", "b", "c"], classes=["c", "a", "b"])
    check(pd.DataFrame(P), P, [1, 2, 3], gold=[1, 2, 3])
    check(pl.DataFrame(P), P, ["a", "b", "c"], gold=["c", "a", "b"])
    for options in ({"gold": ["a", "b", None]}, {"classes": ["a", "b"]}):
        with pytest.raises(OutgrowError, match="3 columns of probabilities in the teacher, but 2 known classes"):
            fit_classes(P, **options)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_headers_are_classes(frame):
    check(frame(dict(zip("cab", P.T, strict=True))), P[:, [1, 2, 0]], ["a", "b", "c"])
    check(frame(dict(zip(["p_a", "p_b", "p_c"], P.T, strict=True))), P, ["a", "b", "c"], gold=["a", None, None])
    typed = frame({"Dog": ["25%", "", "0,5"], "Cat": ["75%", None, "0,5"]})
    check(typed, [[0.75, 0.25, 0], [np.nan] * 3, [0.5, 0.5, 0]], ["cat", "dog", "eel"], gold=["cat", "dog", "eel"])


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, pa.array])
def test_a_list_or_record_in_each_cell(column):
    expected = [[0.25, 0.75], [np.nan] * 2, [1, 0]]
    check(column([[0.25, 0.75], None, [1.0, 0.0]]), expected, [0, 1])
    check(column([{"dog": 0.75, "cat": 0.25}, None, {"cat": 1.0}]), expected, ["cat", "dog"])


def test_rows_are_normalised():
    for scaled in (100 * P, (100 * P).round().astype(int), 0.97 * P):
        check(scaled, P, [0, 1, 2])
    assert "scaled to sum to 1 in 3 rows" in fit_classes(0.97 * P).notes[0]
    check(np.array([[0.6, np.nan], [0, 0], [0.2, 0.6]]), [[1, 0], [np.nan] * 2, [0.25, 0.75]], [0, 1])
    check(pd.DataFrame({"a": [3, 0], "b": [1, 5]}), [[0.75, 0.25], [0, 1]], ["a", "b"], gold=["a", "b"])


@pytest.mark.parametrize("row", [[-1.2, 0.4], [2.5, 0.3], [np.inf, 0.5]])
def test_logits_are_refused(row):
    with pytest.raises(OutgrowError, match=r"Row 1 .* softmax"):
        fit_classes([[0.5, 0.5], row])


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame({"label": [1, 0], "confidence": [0.9, 0.8]}),
        np.array([[0.9, 0.8], [0.1, 0.3]]),
        {"crowd": np.array([[1, 1], [0, 1]])},
    ],
)
def test_scores_of_several_teachers_are_not_scaled_into_probabilities(y):
    with pytest.raises(OutgrowError, match=r"Row 0 .* not class probabilities"):
        fit_classes(y, [1, 0])


def test_one_hot_rows_are_told_from_votes():
    hot = np.eye(3, dtype=int)[[0, 1, 2, 1]]
    check(hot, hot, [0, 1, 2])
    check(hot.astype(bool), hot, [0, 1, 2], gold=[0, 1, None, None])
    check(pd.get_dummies(list("abcb")), hot, ["a", "b", "c"])
    votes = np.array([[1, 1, 0], [0, 0, 0], [0, 1, 0], [1, 0, 0]])
    assert len(fit_classes(votes).names) == 3
    assert len(fit_classes(votes[1:], [0, 1, 1]).names) == 3
    assert len(fit_classes(hot, classes=[0, 1]).names) == 3
    rules = pd.DataFrame(votes[:, :2], columns=["rule_0", "rule_1"])
    assert fit_classes(rules, [0, 1, None, None]).names == ("rule_0", "rule_1")


def test_five_hundred_agreeing_teachers():
    labels = np.arange(40) % 2
    codec = fit_classes(votes := np.tile(labels[:, None], 500))
    np.testing.assert_array_equal(np.transpose(codec.teachers(votes)), votes)


def test_a_teacher_keeps_the_form_it_was_fitted_in():
    codec = fit_classes({"soft": P, "hard": list("abc")})
    soft, hard = codec.teachers({"soft": ["b", None, "a"], "hard": P})
    np.testing.assert_array_equal(soft, [[0, 1, 0], [np.nan] * 3, [1, 0, 0]])
    assert hard.tolist() == [0, 1, 2]


@pytest.mark.parametrize("sure", [[0.8, 0.6, None, 0.9], [80, 60, None, 90], ["80%", "0,6", "", "9/10"]])
def test_a_confidence_beside_a_label(sure):
    expected = [[0.8, 0.1, 0.1], [0.2, 0.6, 0.2], [0.1, 0.1, 0.8], [np.nan] * 3]
    check(Confident(["a", "b", "c", None], sure), expected, ["a", "b", "c"])


def test_a_low_confidence_does_not_flip_the_label():
    y = Confident(["a", "b"], [0.1, 0])
    assert fit_classes(y).teachers(y)[0].argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("sure", "message"), [([-0.1, -2], "Row 0"), ([3, 5], "scale"), ([0.5, "high"], "Row 1"), ([0.5], "1 rows")]
)
def test_a_confidence_that_is_not_one(sure, message):
    with pytest.raises(OutgrowError, match=message):
        fit_classes(Confident(["a", "b"], sure))
