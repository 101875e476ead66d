import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import LabelEncoder

from outgrow import OutgrowError, limits
from outgrow.schema.answers.classes import UnknownClassError

from stages import fit_classes, read_gold, stored

NAN = float("nan")
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def read(y, gold=None, classes=None):
    codec = fit_classes(y, gold, None, classes)
    return codec.decode(codec.teachers(y)[0]).tolist()


WORDS, INTEGERS = ["b", None, "a", "b"], [26, None, 5, 26]
CONTAINERS = {
    "list": list,
    "tuple with NaN": lambda v: tuple(NAN if x is None else x for x in v),
    "object": lambda v: np.array(v, object),
    "column vector": lambda v: np.array(v, object)[:, None],
    "nested list": lambda v: [[x] for x in v],
    "masked": lambda v: np.ma.array([x or v[0] for x in v], mask=[x is None for x in v]),
    "pandas nullable": lambda v: pd.Series(pd.array(v)),
    "pandas array": pd.array,
    "pandas NA in objects": lambda v: pd.Series([pd.NA if x is None else x for x in v], dtype=object),
    "pandas category": lambda v: pd.Series(pd.Categorical(v, categories=[v[0], v[0] * 2, v[2]])),
    "pandas frame": lambda v: pd.DataFrame({"t": pd.array(v)}),
    "polars": pl.Series,
    "polars frame": lambda v: pl.DataFrame({"t": v}),
    "polars lazy": lambda v: pl.LazyFrame({"t": v}),
    "arrow": pa.array,
    "arrow chunks": lambda v: pa.chunked_array([v[:2], v[2:]]),
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
    "arrow table": lambda v: pa.table({"t": v}),
    "dask": lambda v: da.from_array(np.array(v, object), chunks=3),
}


@pytest.mark.parametrize("values", [WORDS, INTEGERS])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_reads_alike(container, values):
    y = CONTAINERS[container](values)
    codec = fit_classes(y, y)
    assert codec.classes.tolist() == [values[2], values[0]]
    assert type(codec.classes.tolist()[0]) is type(values[0])
    assert codec.teachers(y)[0].tolist() == read_gold(codec, y).tolist() == [1, -1, 0, 1]
    assert codec.teachers(y)[0].dtype == np.int32


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["z", "b", "a"])])
def test_polars_categories(dtype):
    assert read(pl.Series(WORDS, dtype=dtype)) == WORDS


def test_tensors():
    torch = pytest.importorskip("torch")
    assert read(torch.tensor([3, 1, 3])) == [3, 1, 3]
    y = torch.tensor([[0.25, 0.75], [1, 0]], requires_grad=True).bfloat16()
    assert fit_classes(y).teachers(y)[0].tolist() == [[0.25, 0.75], [1, 0]]


@pytest.mark.parametrize(
    ("y", "gold", "expected"),
    [
        (np.array([1, 5, 26], np.int32), [1.0, NAN, NAN], np.array([1, 5, 26], np.int32)),
        (np.array([1, 5, 5], np.uint8), [None, -300, None], np.array([-300, 1, 5])),
        (np.array([1.0, 5.0, NAN]), [1, None, None], np.array([1, 5])),
        (np.array([1, 5, 5], np.float32), None, np.array([1, 5], np.float32)),
        (np.array([True, False, True]), [1.0, NAN, 0.0], np.array([False, True])),
        ([True, None, False], [None, None, None], np.array([False, True])),
        (["TRUE", "false", "True"], [True, None, None], np.array([False, True])),
        (["1", "5", " 5."], [1, None, None], np.array([1, 5])),
        (["1", "5", "5"], ["1.0", None, "5.0"], np.array(["1", "5"], object)),
        (np.array([1, 5, 5]), [None, "other", None], np.array(["1", "5", "other"], object)),
        (np.array([1, 5, 5]), ["", "NA", ""], np.array([1, 5])),
        (np.array(["two", "one", "two"]), None, np.array(["one", "two"])),
        ([2**62 + 1, 2**62, None], None, np.array([2**62, 2**62 + 1])),
        (np.repeat(np.float32([0.1, 2]), 5), [0.1] + [None] * 9, np.float32([0.1, 2])),
    ],
)
def test_classes_keep_the_users_type(y, gold, expected):
    np.testing.assert_array_equal(fit_classes(y, gold).classes, expected, strict=True)


def test_classes_are_the_union_and_the_unchecked_one_is_named():
    codec = fit_classes(list("abc"), ["a", "b", None])
    assert codec.classes.tolist() == list("abc")
    assert "never checked these classes: 'c'" in codec.notes[0]
    reverse = fit_classes(list("abb"), ["a", "b", None], [None, None, "c"])
    assert reverse.classes.tolist() == list("abc")
    assert "'c'" in reverse.notes[0]


def test_spellings_and_refusals_are_counted_and_shown():
    y = ["Yes", "Yes", " yes.", "cannot say", "no", None]
    codec = fit_classes(y, ["yes", None, None, None, "no", None])
    assert codec.decode(codec.teachers(y)[0]).tolist() == ["yes", "yes", "yes", None, "no", None]
    for shown in ("'Yes' as 'yes' (2)", "' yes.' as 'yes' (1)", "'cannot say' (1)", "abstentions: 1"):
        assert shown in " ".join(codec.notes)
    assert "cannot say" not in str(vars(stored(codec)))


def test_listed_classes_rule():
    assert read(["a", "A", " A ", "b", "B."], classes=["a", "A", "b"]) == ["a", "A", "A", "b", "b"]
    assert read(["yes", "no", "maybe"], classes=["Yes", "No"]) == ["Yes", "No", None]
    assert read(["1", "2"], classes=range(3)) == [1, 2]
    with pytest.raises(UnknownClassError, match="Row 2 of picked_gold is 'c'"):
        fit_classes(list("aba"), None, [None, "a", "c"], ["a", "b"])


def test_new_answers_abstain_and_new_gold_is_reported():
    codec = fit_classes(["cat", "dog"])
    assert codec.teachers(["bird", "Dog!", 7])[0].tolist() == [-1, 1, -1]
    for blank in ([None, None], np.full(2, NAN), pa.nulls(2), pl.Series([None, None]), ["", " "]):
        assert codec.teachers(blank)[0].tolist() == read_gold(codec, blank).tolist() == [-1, -1]
    assert codec.teachers([])[0].shape == (0,)
    with pytest.raises(UnknownClassError, match="Row 1 of gold is 'bird'"):
        read_gold(codec, [None, "bird"])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, None, 1], {"gold": [1, 0, None]}, "Does blank mean the other class"),
        ([None, NAN, ""], {"gold": ["a", "b", None]}, "Every answer of the teacher is blank"),
        (np.full(3, NAN), {}, "is blank"),
        (["x", "y"], {"classes": ["a", "b"]}, "is not a class"),
        (np.linspace(0, 1, 50), {"classes": [0, 1]}, "continuous"),
        (["a"] + [f"a note about row {row}" for row in range(50)], {"classes": ["a", "b"]}, "free text"),
        (np.ones(5), {}, "one class"),
        (None, {}, "requires y to be passed"),
        ("label", {}, "is a str"),
        ([0, 1, np.inf], {}, "Row 2 .* infinity"),
        (np.array([1j, 2]), {}, "Complex data not supported"),
        ([["a"], ["a", "b"]], {}, "Unknown label type"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        (["a", "b"], {"classes": ["a", "a", "b"]}, "each once"),
        (["yes", "no"] * 10, {"gold": [1, 0] * 10}, "share no class"),
        (np.repeat(np.arange(limits.CLASSES.most + 1), 2), {}, "5,001 classes"),
        (np.zeros((2, limits.TEACHERS.most + 1)), {}, "2,001 teachers"),
    ],
)
def test_mistakes_are_named(y, options, message):
    with pytest.raises(OutgrowError, match=message):
        fit_classes(y, **options)


def test_a_rule_that_only_fires_is_ordinary_among_several():
    y = {"rule": [1, None, 1], "model": [1, 0, 0], "silent": [None] * 3}
    assert [t.tolist() for t in fit_classes(y).teachers(y)] == [[1, -1, 1], [1, 0, 0], [-1, -1, -1]]


def test_no_frame_library_is_imported():
    code = (
        "import sys; from outgrow.schema.answers import choice, classes, numbers;"
        "classes.ClassCodec.fit([1, 2, 2]); numbers.NumberCodec.fit([3.5]);"
        "sys.exit(bool({'pandas', 'polars', 'sklearn', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


NAMES = ["cat", "dog", "C++", "C#", "C", "A-", "None", "007", "7", "très bien", "not spam", "spam", "猫", "=1+1"]
DRESSES = ["{}", " {} ", "{}.", '"{}"', "**{}**", "`{}`", "Label: {}", "The answer is {}.", '{{"label": "{}"}}']


@seeded
@given(st.lists(st.integers(-(2**53), 2**53), min_size=2, max_size=19).filter(lambda v: len(set(v)) > 1))
def test_clean_labels_encode_as_scikit_learn_does(values):
    for y in (np.array(values), np.array(values).astype(str)):
        codec, oracle = fit_classes(y), LabelEncoder().fit(y)
        np.testing.assert_array_equal(codec.classes, oracle.classes_)
        np.testing.assert_array_equal(codec.teachers(y)[0], oracle.transform(y))


@seeded
@given(st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(DRESSES), st.sampled_from([str, str.upper]))))
def test_dressed_labels_come_back_as_gold_spells_them(rows):
    y = NAMES + [dress.format(case(name)) for name, dress, case in rows]
    assert read(y, NAMES + [None] * len(rows)) == NAMES + [name for name, _, _ in rows]


ANY_CELL = st.one_of(st.none(), st.booleans(), st.integers(), st.text(max_size=12), st.sampled_from(NAMES))


@seeded
@given(st.lists(ANY_CELL, max_size=15), st.lists(ANY_CELL, max_size=15), st.sampled_from([["left", "right"], [3, 4]]))
def test_a_restored_codec_reads_each_row_alike_in_any_batch(cells, later, start):
    codec = fit_classes(start + cells)
    restored = stored(codec)
    np.testing.assert_array_equal(restored.classes, codec.classes, strict=True)
    batch = cells + later
    assert codec.teachers(batch)[0].tolist() == [restored.teachers([cell])[0][0] for cell in batch]
    assert read_gold(codec, codec.classes).tolist() == list(range(len(codec.classes)))
