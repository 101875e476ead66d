import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from outgrow import Confident, OutgrowError
from outgrow.schema.answers.alignment import align, indexed

from stages import fit_classes


def frame(index):
    return pd.DataFrame({"x": range(len(index))}, index=index)


def test_an_equal_index_or_none_goes_by_position():
    X, gold = frame([9, 2, 2, 5]), pd.Series(list("abcd"), index=[9, 2, 2, 5])
    assert align(X, gold, "gold") is gold
    assert align(np.zeros((4, 1)), gold, "gold") is gold
    assert align(X, list("abcd"), "gold") == list("abcd")
    assert align(X, None, "gold") is None


def test_another_index_is_aligned():
    X, shuffled = frame([9, 2, 5]), pd.Series(list("bca"), index=[2, 5, 9])
    assert align(X, shuffled, "gold").tolist() == list("abc")
    assert align(X, {"t": Confident(shuffled, [1, 1, 1])}, "y")["t"].labels.tolist() == list("abc")
    assert align(X, pd.Series(range(10)), "groups").tolist() == [9, 2, 5]
    assert align(X, pd.Series([2**60 + 1], index=[5]), "gold").tolist() == [pd.NA, pd.NA, 2**60 + 1]
    assert indexed(np.zeros(3), {"a": [1], "b": shuffled}, X) is shuffled


@pytest.mark.parametrize(
    ("rows", "given", "what"),
    [
        ([9, 2, 2, 5], [0, 1, 2, 3], "gold"),
        ([2, 0, 1], [0, 1, 2], "gold"),
        ([0, 1, 2], [0, 1], "gold"),
        ([0, 1], [0, 1, 2], "gold"),
        ([9, 2, 5], [9, 2, 7], "gold"),
        ([9, 2, 5], [9, 2], "groups"),
    ],
)
def test_an_index_that_could_misplace_rows_is_refused(rows, given, what):
    with pytest.raises(OutgrowError, match=f"index of {what} differs"):
        align(frame(rows), pd.Series(1, index=given), what)


def test_dask_partitions_are_aligned_too():
    X = dd.from_pandas(frame([9, 2, 5]), npartitions=2, sort=False)
    gold = pd.Series(list("bca"), index=[2, 5, 9])
    assert align(indexed(X, gold), gold, "gold").tolist() == list("abc")
    assert align(frame([9, 2, 5]), dd.from_pandas(gold, npartitions=2), "gold").tolist() == list("abc")


def test_teachers_are_matched_by_name():
    codec = fit_classes(pd.DataFrame({"gpt": ["a", "b"], "rule": ["b", None]}))
    assert codec.names == ("gpt", "rule")
    later = {"rule": ["a"], "extra": [0.5], "gpt": ["b"]}
    for y in (later, pd.DataFrame({**later, "day": pd.Timestamp(0)}), [["b", "a"]]):
        assert [t.tolist() for t in codec.teachers(y)] == [[1], [0]]
    with pytest.raises(OutgrowError, match="teacher 'rule', but got only 'gpt'"):
        codec.teachers({"gpt": ["a"]})


def test_a_sole_teacher_goes_by_any_name():
    codec = fit_classes(pd.Series(["a", "b"], name="gpt"))
    assert codec.names == ("gpt",)
    for y in (["b"], {"other": ["b"]}, pd.DataFrame({"x": [1], "gpt": ["b"]})):
        assert codec.teachers(y)[0].tolist() == [1]


def test_teachers_in_a_dict_are_aligned_with_each_other():
    y = {"one": pd.Series(["a", "b"], index=[7, 8]), "two": pd.Series(["b", "a"], index=[8, 7])}
    assert [t.tolist() for t in fit_classes(y).teachers(y)] == [[0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ({}, "empty"),
        ({"a": [0, 1], "b": [0]}, "teacher 'b' has 1 rows"),
        (pd.DataFrame([["x", "y"]], columns=["t", "t"]), "Two teachers are named 't'"),
    ],
)
def test_malformed_teachers(y, message):
    with pytest.raises(OutgrowError, match=message):
        fit_classes(y)
