import datetime as dt
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from outgrow.errors import OutgrowError

from stages import featurize


@pytest.fixture
def data(sentences):
    rng = np.random.default_rng(0)
    return {
        "review": sentences,
        "price": [None if row % 17 == 0 else float(x) for row, x in enumerate(rng.normal(50, 10, 200))],
        "count": rng.integers(0, 9, 200).tolist(),
        "colour": rng.choice(["red", "green", "blue"], 200).tolist(),
        "member": (rng.random(200) < 0.3).tolist(),
        "when": [dt.datetime(2023, 1, 1) + dt.timedelta(hours=int(h)) for h in rng.integers(0, 20_000, 200)],
        "vector": rng.normal(size=(200, 3)).tolist(),
        "title": sentences[::-1],
    }


def features(X, **options):
    return featurize(X, **options).transform(X)


def test_blocks_tile_the_features(data, tiny):
    featurizer = featurize(data, encoder=tiny)
    Z = featurizer.transform(data)
    kinds = ["text", "number", "number", "category", "category", "date", "embedding", "text"]
    assert featurizer.used == dict(zip(data, kinds, strict=True))
    assert Z.dtype == np.float32
    assert np.isfinite(Z).all()
    sorts, starts, stops = zip(*featurizer.spans, strict=True)
    assert (*starts, Z.shape[1]) == (0, *stops)
    assert sorts[-7:] == ("embedding", *("inner", "last") * 2, "number", "ngram")
    np.testing.assert_allclose(np.linalg.norm(Z[:, starts[-1] :], axis=1), 1, rtol=1e-5)


def as_objects(data):
    return pd.DataFrame(data).astype(object).to_numpy()


def as_strings(data):
    return {name: ["NA" if cell is None else f" {cell}" for cell in column] for name, column in data.items()}


CONTAINERS = [
    pd.DataFrame,
    pl.DataFrame,
    pa.table,
    as_objects,
    as_strings,
    lambda data: pd.DataFrame(data, index=[9, 2, 2, 5] * 50).convert_dtypes().astype({"colour": "category"}),
    lambda data: pl.DataFrame(data).cast({"colour": pl.Categorical, "vector": pl.Array(pl.Float64, 3)}),
    lambda data: pa.concat_tables([pa.table(data)[:70], pa.table(data)[70:]]),
    lambda data: pa.table(data).to_pylist(),
]


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_features(data, tiny, container):
    np.testing.assert_allclose(features(container(data), encoder=tiny), features(data, encoder=tiny), atol=1e-6)


def test_chunks_state_and_pickle_change_nothing(data, tiny):
    table = pa.table(data)
    featurizer = featurize(table, encoder=tiny)
    whole = featurizer.transform(table)
    loaded = replace(featurizer, featurizer=pickle.loads(pickle.dumps(featurizer.featurizer)))
    chunks = [loaded.transform(table[start : start + 7]) for start in range(0, 210, 7)]
    np.testing.assert_allclose(np.concatenate(chunks), whole, atol=1e-5)
    assert (loaded.spans, loaded.used) == (featurizer.spans, featurizer.used)


def test_a_row_of_blanks_is_finite(data, tiny):
    Z = featurize(data, encoder=tiny).transform(pd.DataFrame({name: [np.nan] for name in data}))
    assert np.isfinite(Z).all()


def test_columns_are_matched_by_name(data, tiny):
    frame = pd.DataFrame(data)
    featurizer = featurize(frame, encoder=tiny)
    shuffled = frame[frame.columns[::-1]].assign(extra=1).rename(columns={"price": " Price"})
    np.testing.assert_array_equal(featurizer.transform(shuffled), featurizer.transform(frame))
    with pytest.raises(OutgrowError, match="no column 'colour'"):
        featurizer.transform(frame.drop(columns="colour"))
    with pytest.raises(OutgrowError, match="no column 'colour'"):
        featurizer.transform(frame.rename(columns={"colour": "hue"}))


def test_an_array_is_matched_by_position():
    frame = pd.DataFrame({"a": [1.0, 2, 4], "same": 0, "b": [3.0, 1, 2]})
    featurizer = featurize(frame)
    np.testing.assert_array_equal(featurizer.transform(frame.to_numpy()), featurizer.transform(frame))
    with pytest.raises(OutgrowError, match="X has 2 features"):
        featurizer.transform(frame.to_numpy()[:, :2])


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
def test_strings_on_their_own_are_text(tiny, container):
    texts = ["good", "bad"] * 10
    featurizer = featurize(container(texts), encoder=tiny, gold=texts, teachers={"a": texts})
    assert featurizer.used == {"text": "text"}
    np.testing.assert_array_equal(featurizer.transform(pd.DataFrame({"body": texts})), featurizer.transform(texts))


def test_many_rows_are_encoded_and_named():
    x = np.random.default_rng(0).normal(size=70_000)
    flag = np.arange(70_000) == 69_998
    featurizer = featurize({"x": x, "flag": flag * 1.0})
    Z = featurizer.transform({"x": x, "flag": flag * 1.0})
    assert np.corrcoef(Z[:, 0], x)[0, 1] > 1 - 1e-9
    np.testing.assert_array_equal(Z[:, 1], flag)
    with pytest.raises(OutgrowError, match="row 69998: 'inf' in column 'x'"):
        featurizer.transform({"x": np.where(flag, np.inf, x), "flag": flag})


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ({"a": [1, 2]}, {"columns": {"b": "number"}}, "no column 'b'"),
        ({"a": [1, 2]}, {"columns": {"a": "integer"}}, "Choose from 'auto'"),
        ({"a": [1, 2]}, {"columns": ["a"]}, "must map names"),
        ({"a": ["x", "y"]}, {"columns": {"a": "number"}}, "row 0: 'x' .* is not a number"),
        ({"a": [1, 2], "b": [1]}, {}, "equally long"),
        ({"a": [1, 1]}, {}, "the same on every row"),
        ({"a": [1j, 2j]}, {}, "Complex data not supported"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "More than one column is named 'a'"),
        (pl.LazyFrame({"a": [1, 2]}), {}, "Collect it"),
        ("reviews.csv", {}, "not a str"),
    ],
)
def test_mistakes_are_named(X, options, message):
    with pytest.raises(OutgrowError, match=message):
        featurize(X, **options)
