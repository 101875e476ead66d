import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outgrow.errors import OutgrowError
from outgrow.io.readers import read_table
from outgrow.io.source import Hints
from outgrow.schema.fields import Field
from outgrow.schema.kinds import guess_kind
from outgrow.workflow.layout import read_teachers
from outgrow.workflow.roles import Roles

from stages import fit_numbers

DAY = dt.datetime(2024, 1, 31)


def table_of(folder, cells, *, beside="x", separator=";", name="a", **hints):
    lines = [f'"{cell}"{separator}{beside}' for cell in cells]
    (folder / "t.csv").write_text("\n".join([f"{name}{separator}b", *lines]), encoding="utf-8")
    return read_table(folder / "t.csv", Hints(("b",), **hints))


def typed(table, known=None):
    """The first column as Python's values: dates, numbers, lists or text, and None for a blank."""
    name = table.names[0]
    field = known or Field.fit(table, name, guess_kind(table, name).kind, [])
    column = field.read(table, name)
    if field.kind not in ("number", "date", "embedding"):
        return table.column(name).to_pylist()
    plain = (lambda x: dt.datetime(1970, 1, 1) + dt.timedelta(seconds=x)) if field.kind == "date" else np.ndarray.tolist
    return [None if np.isnan(x).all() else plain(x if field.kind == "date" else np.asarray(x)) for x in column]


def values(folder, cells, known=None, **options):
    return typed(table_of(folder, cells, **options), known)


def answers(table):
    y = read_teachers(table, Roles(("a",)))
    return fit_numbers(y).teachers(y)[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " 2 ", "NA", "", "#DIV/0!", "1e3"], [1.5, 2, None, None, None, 1000]),
        (["1,5", "1.234", "1.234,5"], [1.5, 1234, 1234.5]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1\u00a0234,5", "1'234,5"], [1234.5, 1234.5]),
        (["2.5", "3,5", "1.125"], [2.5, 3.5, 1.125]),
        (["\u22121.5", "(2.5)", "3.5-", "\uff14"], [-1.5, -2.5, -3.5, 4]),
        (["$1,200.50", "-$3.25"], [1200.5, -3.25]),
        (["12 kg", "0,5 kg"], [12, 0.5]),
        (["12%", "50 %"], [0.12, 0.5]),
        (["[1, 2.5]", "[ 3.  4e0 ]"], [[1, 2.5], [3, 4]]),
        (["2024-01-31", "2024-01-31T00:00:00.0000001+01:00", "2024-01-31 00:00 UTC", "NaT"], [DAY, DAY, DAY, None]),
        (["31/01/2024", "1/2/24"], [DAY, dt.datetime(2024, 2, 1)]),
        (["1/31/2024 1:05 PM", "1/2/2024"], [DAY.replace(hour=13, minute=5), dt.datetime(2024, 1, 2)]),
        (["31 Jan 2024", "January 31, 2024", "31-Jan-24", "2024/01/31", "31.01.2024"], [DAY] * 5),
        *[(same, same) for same in (["007", "12"], ["1" * 20], ["NA", "None", "EU"], ["1.2.10"], ["1 g", "2 kg"])],
    ],
)
def test_spellings(tmp_path, cells, expected):
    assert values(tmp_path, cells) == expected
    pq.write_table(pa.table({"a": pa.array(cells, pa.string_view())}), tmp_path / "t.parquet")
    assert typed(read_table(tmp_path / "t.parquet")) == expected


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'.", "_.", "_,"]))
def test_amounts_survive_any_convention(tmp_path_factory, cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)).replace("_", "") for amount in cents]
    assert values(tmp_path_factory.getbasetemp(), cells) == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [
        ("1.234", {"separator": ","}, 1.234),
        ("1.234", {"beside": "0,5"}, 1234),
        ("1,234", {"beside": "0.5"}, 1234),
        ("1,234", {"decimal": ","}, 1.234),
        ("1,234", {"known": Field("a", "number", ",")}, 1.234),
        ("5.200", {"known": Field("a", "number", ","), "separator": ","}, 5200),
        ("5.200", {"known": Field("a", "number", ","), "separator": ",", "beside": "0.5"}, 5.2),
        ("01/02/2024", {"beside": "31/01/2024"}, dt.datetime(2024, 2, 1)),
        ("01/02/2024", {"dates": "month-first"}, dt.datetime(2024, 1, 2)),
        ("01/02/2024", {"known": Field("a", "date", "day-first")}, dt.datetime(2024, 2, 1)),
        ("45322", {"known": Field("a", "date")}, DAY),
        ("45322", {"name": "order_date"}, DAY),
        ("12", {"known": Field("a", "text")}, "12"),
        ("012", {"known": Field("a", "number")}, 12),
        ("NA", {"known": Field("a", "number")}, None),
        ("NA", {"known": Field("a", "date")}, None),
        ("NA", {"known": Field("a", "embedding", width=2)}, None),
    ],
)
def test_the_file_an_option_or_the_fit_settles_one_cell(tmp_path, cell, options, expected):
    assert values(tmp_path, [cell], **options) == [expected]


@pytest.mark.parametrize(
    ("cells", "known", "message"),
    [
        (["5", "1,234"], None, r"line 3: '1,234' in column 'a' could be 1234 or 1.234.*--decimal"),
        (["1.234"], None, "could be 1.234 or 1234"),
        (["01/02/2024"], None, r"line 2: .*01 February 2024 or 02 January 2024.*--dates"),
        ([*map(str, range(30)), "about 2"], None, r"line 32: 'about 2' .* not a number.*--category"),
        (["2024-01-31"] * 20 + ["2024-02-31"], None, "line 22: '2024-02-31' .* not a date"),
        (["31/01/2024"] * 20 + ["31/02/2024"], None, "line 22: '31/02/2024' .* not a date"),
        (["31/01/2024", "01/31/2024"], None, "not a date"),
        (["high"], Field("a", "number"), "not a number, which that column is read as"),
        (["5 lb"], Field("a", "number", unit="kg"), "not a number in kg"),
        (["50"], Field("a", "number", unit="%"), "no % sign"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, cells, known, message):
    with pytest.raises(OutgrowError, match=message):
        values(tmp_path, cells, known)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2.5", "n/a", "3,5"], [2.5, np.nan, 3.5]),
        (["2", "Rating: 4"], [2, 4]),
        (["0,5 kg", "No idea", "No idea", "5.200 kg"], [0.5, np.nan, np.nan, 5200]),
        (["(12.5)", "3", "(4)"], [-12.5, 3, np.nan]),
    ],
)
def test_numeric_answers(tmp_path, cells, expected):
    np.testing.assert_array_equal(answers(table_of(tmp_path, cells)), expected)


def test_a_typed_column_is_read_as_the_kind_that_the_fit_saw(tmp_path):
    pq.write_table(pa.table({"a": [7]}), tmp_path / "t.parquet")
    assert Field("a", "text").read(read_table(tmp_path / "t.parquet"), "a").to_pylist() == ["7"]


@pytest.mark.parametrize(("mark", "point", "comma"), [(",", 5200, 1.234), (".", 5.2, 1234)])
def test_the_decimal_mark_holds_beside_refusals_and_within_words(tmp_path, mark, point, comma):
    cells = ["5.200", "1,234", "I don't know", "about 5.200", "Answer: 1,234."]
    np.testing.assert_array_equal(
        answers(table_of(tmp_path, cells, decimal=mark)), [point, comma, np.nan, point, comma]
    )


@pytest.mark.parametrize(
    ("cell", "mark", "expected"),
    [
        *[("20%", ".", 0.2), ("12,5 %", ",", 0.125), ("-150%", ".", -1.5), ("1e3", ".", 1000), (".5", ".", 0.5)],
        *[("3,5", ",", 3.5), ("1,234.5", ".", 1234.5), ("1.234,5", ",", 1234.5), ("1,234", ".", 1234)],
        *[("1,234", ",", 1.234), ("1.234.567", ",", 1234567), ("-$3.25", ".", -3.25), ("4,5 €", ",", 4.5)],
    ],
)
def test_features_and_answers_are_read_alike(tmp_path, cell, mark, expected):
    answer = answers(table_of(tmp_path, [cell], decimal=mark)) / (100 if "%" in cell else 1)
    assert [*values(tmp_path, [cell], decimal=mark), *answer] == pytest.approx([expected] * 2)
