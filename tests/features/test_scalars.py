import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outgrow.errors import OutgrowError
from outgrow.io.frames import to_arrow
from outgrow.schema.cells import plain
from outgrow.schema.dates import parse_dates

from stages import featurize

X = np.random.default_rng(0).normal(size=300)


def features(values, kind="auto"):
    return featurize({"a": values}, columns={"a": kind}).transform({"a": values})


@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 1e9), (1e-200, 0), (1e200, 0), (1e35, 0)])
def test_units_and_origin_do_not_matter(scale, shift):
    np.testing.assert_allclose(features(X * scale + shift), features(X), atol=1e-3)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=20))
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_finite_features(values):
    assert np.isfinite(features(values, "number") ** 2).all()


@pytest.mark.parametrize("code", [-999, 9999, np.float32(-999.9), -3.4e38])
def test_a_sentinel_is_a_blank(code):
    missing = np.arange(300) % 10 == 0
    np.testing.assert_array_equal(features(np.where(missing, code, X)), features(np.where(missing, np.nan, X)))


@pytest.mark.parametrize("values", [np.arange(300) % 100, np.where(X > 2, 999, (X * 99).round() + 500), X + 99])
def test_an_honest_nine_is_a_number(values):
    assert features(values).shape == (300, 1)


def test_a_blank_is_the_median_with_an_indicator():
    np.testing.assert_allclose(features([1, None, 2, 3]), [[-1, 0], [0, 1], [0, 0], [1, 0]])


@pytest.mark.parametrize("style", [{}, {ord(","): ".", ord("."): ","}])
def test_numbers_as_people_write_them(style):
    amounts = (1000 + 300 * X).round(2)
    typed = [f"${amount:,.2f}".translate(style) for amount in amounts]
    np.testing.assert_array_equal(features(typed), features(amounts))
    featurizer = featurize({"a": typed})
    assert featurizer.transform({"a": ["1,200".translate(style)]}) == featurizer.transform({"a": [1200]})


def test_words_among_numbers_are_noted_at_fit_and_refused_when_new():
    typed = [*map(str, X), "lost"]
    assert "'lost' in row 300" in featurize({"a": typed}).notes[0]
    with pytest.raises(OutgrowError, match=r"row 300: 'lost' .* is not a number"):
        featurize({"a": X}).transform({"a": typed})


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.datetimes(dt.datetime(1000, 1, 1)), st.sampled_from(["", "Z", "+05:30"]))
def test_iso_strings_are_read_on_the_local_clock(time, zone):
    expected = (time - dt.datetime(1970, 1, 1)).total_seconds()
    for cell in (time, time.isoformat() + zone):
        assert parse_dates(plain(to_arrow([cell]))).day_first[0] == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(
    ("step", "cycles"),
    [
        ("1min", []),
        ("1h", ["weekday", "hour"]),
        ("1D", ["season", "weekday"]),
        ("7D", ["season"]),
        ("25h", ["season", "weekday", "hour"]),
    ],
)
def test_only_cycles_that_vary_are_kept(step, cycles):
    assert featurize({"a": pd.date_range("2020-01-01", periods=300, freq=step)}).parts[0].cycles == tuple(cycles)


def test_the_hour_is_the_local_one():
    times = pd.date_range("2020-01-01", periods=300, freq="25h", tz="America/New_York")
    np.testing.assert_allclose(features(times)[:, -1], np.cos(2 * np.pi * times.hour / 24), atol=1e-6)


def test_a_far_future_date_is_a_blank():
    days = [dt.date(2020, 1, 1) + dt.timedelta(row) for row in range(50)]
    np.testing.assert_array_equal(features([*days, dt.date(9999, 12, 31)]), features([*days, None]))


def test_an_impossible_date_is_named():
    with pytest.raises(OutgrowError, match=r"row 1: '2023-02-29' .* is not a date"):
        featurize({"a": ["2023-01-01", "2023-01-02"]}).transform({"a": ["2024-02-29", "2023-02-29"]})


def test_a_percentage_is_a_fraction_and_needs_its_sign():
    typed = [f"{share}%" for share in (20, 35, 5, 80, 35, 61)]
    featurizer = featurize({"rate": typed}, columns={"rate": "number"})
    np.testing.assert_allclose(featurizer.transform({"rate": ["20%"]}), featurizer.transform({"rate": [0.2]}))
    with pytest.raises(OutgrowError, match="no % sign"):
        featurize({"rate": [*typed, "40"]}, columns={"rate": "number"})
