import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outgrow import Confident, OutgrowError

from stages import fit_numbers, read_gold, stored

NAN = float("nan")


def read(y, gold=None):
    return stored(fit_numbers(y, gold)).teachers(y)[0]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("3,5", 3.5),
        ("0,125", 0.125),
        (" 4 ", 4),
        ("\u22124", -4),
        ("4/5", 4),
        ("4.5 out of 5 stars", 4.5),
        ("Rating: 4", 4),
        ("**Score:** -2,5", -2.5),
        ("I would say 4.", 4),
        ("4, because 2 parts were missing", 4),
        ('{"rating": 4, "reason": "2 faults"}', 4),
        ("$1,234.50", 1234.5),
        ("1.234,5 €", 1234.5),
        ("1 234", 1234),
        ("1,234,567", 1234567),
        ("45%", 45),
        *[(cell, NAN) for cell in ("n/a", "", "None", "cannot say", "3 or 4", "3-4", "It is not 4", "4k", "<5")],
        *[(cell, NAN) for cell in ("1,2,3", "2024-01-05", "(5)", "(10)", "1_5", "4/0", "It is less than 4.")],
    ],
)
def test_written_numbers(cell, number):
    np.testing.assert_array_equal(read(["2", cell]), [2, number])


def test_the_column_settles_a_comma():
    assert read(["1,234", "3,5"]).tolist() == [1.234, 3.5]
    assert read(["1,234", "3.5"]).tolist() == [1234, 3.5]
    assert read(["1.234", "3,5"]).tolist() == [1234, 3.5]
    assert read(["1.234", "2.345,5"]).tolist() == [1234, 2345.5]
    assert fit_numbers(["3,5"]).teachers(["1,234"])[0].tolist() == [1.234]


def test_shares_and_scales():
    assert read(["4/5", "50%"], [0.7, None]).tolist() == [0.8, 0.5]
    np.testing.assert_array_equal(read(["4/5"] * 9 + ["8/10"]), [4] * 9 + [NAN])


def test_what_was_read_is_shown():
    notes = " ".join(fit_numbers(["3,5", "3,5", "no idea", None, 2]).notes)
    for shown in ("'3,5' as 3.5 (2)", "'no idea' (1)", "Blank answers, counted as abstentions: 1"):
        assert shown in notes


def test_gold():
    np.testing.assert_array_equal(read_gold(fit_numbers([1, 2]), ["n/a", "3,5", None, 4]), [NAN, 3.5, NAN, 4])


@pytest.mark.parametrize(
    ("y", "gold", "message"),
    [
        ([1, 2], [None, "inf"], "Row 1 of gold is .*inf.?: infinity"),
        ([1, -np.inf], None, "Row 1 of the teacher is .*inf.?: infinity"),
        ([1, 2], [None, "cannot say"], "Row 1 of gold is 'cannot say'"),
        (["7", "1,234"], None, r"row 1: .* could be 1234 or 1\.234"),
        (["1/2", "3/4"], None, "one scale"),
        ([None, NAN], [1, 2], "is blank"),
        (["cat", "dog"], None, "not a number"),
        (["cat"] * 9 + ["1"], None, "StudentClassifier"),
        (Confident([1, 2], [1, 1]), None, "one column"),
    ],
)
def test_mistakes_are_named(y, gold, message):
    with pytest.raises(OutgrowError, match=message):
        fit_numbers(y, gold)


def test_several_teachers_and_the_input_is_left_alone():
    y = pd.DataFrame({"a": pd.array([1, None]), "b": np.float32([0.5, 2])})
    np.testing.assert_array_equal(fit_numbers(y).teachers(y[["b", "a"]]), [[1, NAN], [0.5, 2]])
    masked = np.ma.array([1.0, np.inf], mask=[False, True])
    np.testing.assert_array_equal(read(masked), [1, NAN])
    assert masked.data[1] == np.inf


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=8), st.sampled_from(".,"))
def test_any_float_survives_being_written(numbers, mark):
    numbers = [0.5, *numbers]
    assert read([f"Answer: {number!r}".replace(".", mark) for number in numbers]).tolist() == numbers
