"""What surrounds a fit: more gold, saving, other array libraries, large data and scikit-learn's tools."""

import gc
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outgrow
from outgrow import OutgrowError, StudentClassifier, StudentRegressor
from outgrow.spectral import chunks
from outgrow.student import work
from outgrow.workflow import pipeline


def test_with_gold_equals_a_fit_and_skips_the_decomposition(numbers, monkeypatch):
    data = numbers(rows=300, gold=60)
    whole = StudentRegressor(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    first = StudentRegressor(random_state=0).fit(data.X, data.teacher)
    monkeypatch.delattr(work, "decompose_all")
    later = first.with_gold(data.gold)
    np.testing.assert_allclose(later.labels_, whole.labels_)
    assert later.verdict_ == whole.verdict_
    assert first.verdict_["labels"].outcome == "unverified"


def test_the_loop_counts_every_label_and_every_look(classes):
    data = classes(gold=0)
    model = StudentClassifier(random_state=0).fit(data.X, data.teacher)
    for look in (1, 2):
        rows = model.suggest(100)
        assert rows.picked.any() == (look == 2)
        gold = np.full(600, np.nan)
        gold[rows] = data.truth[rows]
        model = model.with_gold(gold)
        assert (model.verdict_["labels"].look, model.verdict_["labels"].gold_rows) == (look, 100 * look)
    np.testing.assert_array_equal(model.labels_[rows], data.truth[rows])


def test_more_gold_may_bring_a_new_class(classes):
    data = classes(rows=200, gold=30)
    more = np.where(np.arange(200) == np.argmax(np.isnan(data.gold)), 7, np.nan)
    model = StudentClassifier(random_state=0).fit(data.X, data.teacher, gold=data.gold).with_gold(more)
    assert model.classes_.tolist() == [0, 1, 2, 7]
    assert model.verdict_["labels"].gold_rows == 31


def test_evaluate_gives_the_plain_difference_on_fresh_gold(numbers):
    data = numbers(rows=300, gold=40)
    model = StudentRegressor(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    verdict = model.evaluate(data.new, data.new_teacher, data.new_truth)["student"]
    gain = np.mean((data.new_teacher - data.new_truth) ** 2 - (model.predict(data.new) - data.new_truth) ** 2)
    assert verdict.gain == pytest.approx(gain, rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_saved_model_predicts_the_same(classes, tmp_path, seed):
    data = classes(rows=200, gold=20 * seed, seed=seed)
    X = pd.DataFrame(data.X).add_prefix("x").assign(kind=np.where(data.X[:, 0] > 0, "a", "b")) if seed % 2 else data.X
    teacher = {"one": data.teacher, "two": data.teacher[::-1]} if seed > 1 else data.teacher
    model = (StudentRegressor if seed in (1, 2) else StudentClassifier)(random_state=0).fit(X, teacher, gold=data.gold)
    model.save(tmp_path / "model")
    model.save_work(tmp_path / "work")
    loaded, resumed = outgrow.load(tmp_path / "model"), outgrow.load(tmp_path / "work")
    assert type(loaded) is type(model)
    assert loaded.verdict_ == model.verdict_
    for given in (None, teacher):
        np.testing.assert_array_equal(loaded.predict(X, given), model.predict(X, given))
    assert not hasattr(loaded, "labels_")
    for other in (resumed, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(other.labels_, model.labels_, atol=1e-9)
        assert other.suggest(9).tolist() == model.suggest(9).tolist()


def test_a_model_saved_for_prediction_says_so(numbers, tmp_path):
    data = numbers(rows=100, gold=0)
    StudentRegressor().fit(data.X, data.teacher).save(tmp_path / "model")
    with pytest.raises(OutgrowError, match="prediction only"):
        outgrow.load(tmp_path / "model").suggest(5)


@pytest.mark.usefixtures("small_sample")
def test_a_stray_word_outside_the_sample_is_a_blank(numbers):
    data = numbers(rows=600)
    X = pd.DataFrame(data.X.round(3).astype(str), dtype=object).add_prefix("x")
    row = np.setdiff1d(np.arange(600), StudentRegressor(random_state=0).fit(X, data.teacher).fit_.work.rows)[0]
    X.loc[row, "x0"] = "pending"
    model = StudentRegressor(random_state=0).fit(X, data.teacher)
    assert any(f"'pending' in row {row}" in note for note in model.notes_)
    assert model.predict(X[row : row + 1]) == model.predict(X[row : row + 1].assign(x0=""))


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("form", ["array_api_strict", "torch", "dask.array", "chunks of 7", "sparse", "frame", "list"])
def test_every_form_of_rows_gives_the_same_model(numbers, monkeypatch, form):
    data = numbers(rows=600, gold=40)
    expected = StudentRegressor(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    convert = {
        "chunks of 7": np.asarray,
        "sparse": scipy.sparse.csr_array,
        "frame": pd.DataFrame,
        "list": np.ndarray.tolist,
    }
    convert = convert.get(form) or pytest.importorskip(form).asarray
    if form == "chunks of 7":
        monkeypatch.setattr(chunks, "CHUNK_CELLS", 7 * 1024)
    model = StudentRegressor(random_state=0).fit(convert(data.X), data.teacher, gold=data.gold)
    np.testing.assert_allclose(model.labels_, expected.labels_, atol=2e-3)
    np.testing.assert_allclose(model.predict(convert(data.new)), expected.predict(data.new), atol=2e-3)


@pytest.mark.usefixtures("small_sample")
def test_rows_outside_the_sample_improve_the_fit(numbers):
    data = numbers(rows=4000, gold=0, bias=0, noise=2.0)
    model = StudentRegressor(random_state=0).fit(data.X, data.teacher)
    rows = model.fit_.work.rows
    alone = StudentRegressor(random_state=0).fit(data.X[rows], data.teacher[rows])
    errors = [np.mean((each.predict(data.new) - data.new_truth) ** 2) for each in (model, alone)]
    assert errors[0] < 0.6 * errors[1]


@pytest.mark.usefixtures("small_sample")
def test_more_gold_outside_the_sample_refits(numbers):
    data = numbers(rows=600, gold=40)
    later = StudentRegressor(random_state=0).fit(data.X, data.teacher).with_gold(data.gold)
    whole = StudentRegressor(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    np.testing.assert_allclose(later.labels_, whole.labels_)


@pytest.mark.usefixtures("small_sample")
def test_memory_follows_the_chunk_and_stays_flat(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 2**20)
    X = np.random.default_rng(0).standard_normal((200_000, 4), np.float32)
    tracemalloc.start()
    held = []
    for _ in range(2):
        StudentRegressor(random_state=0).fit(X, X[:, 0]).predict(X)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 100 * 4 / 2  # half of one rows x landmarks matrix
    assert held[1] < held[0] + 100_000


def test_a_search_routes_gold_and_scores_on_it(classes):
    data = classes(rows=240, gold=60, wrong=0.6)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), StudentClassifier(random_state=0))
        search = GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2).fit(
            data.X, data.teacher, gold=data.gold
        )
    assert search.best_score_ > 0.75 > search.best_estimator_.score(data.X, data.teacher)
    assert search.best_estimator_[-1].verdict_["labels"].gold_rows == 60


@pytest.mark.parametrize(
    ("settings", "changes", "message"),
    [
        ({"confidence": 95}, {}, "such as 0.95"),
        ({"metric": "error"}, {}, "squared_error or absolute_error"),
        ({}, {"y": np.arange(7.0), "gold": None}, "must match"),
        ({}, {"gold": [1.0]}, "gold has 1 rows and X has 50"),
        ({}, {"X": pd.DataFrame({"a": []})}, "no rows"),
        ({}, {"X": np.ones((100_001, 1)), "y": np.ones(100_001), "gold": np.ones(100_001)}, "100,001 gold rows"),
        ({}, {"groups": [1, 2]}, "groups has 2 values"),
        ({}, {"X": np.full((50, 2), np.inf)}, "infinity"),
        ({}, {"picked_gold": np.zeros(50)}, "two true labels"),
        ({}, {"X": np.ones((2, 2)), "y": [1.0, 2.0], "gold": None}, f"at least {pipeline.FEWEST_ROWS} rows"),
    ],
)
def test_mistakes_are_named(numbers, settings, changes, message):
    data = numbers(rows=50, gold=10)
    with pytest.raises(OutgrowError, match=message):
        StudentRegressor(**settings).fit(**({"X": data.X, "y": data.teacher, "gold": data.gold} | changes))


def test_saved_work_keeps_its_picks_and_never_misplaces_gold(numbers, tmp_path):
    data = numbers()
    index = data.rng.permutation(500) + 5
    X = pd.DataFrame(data.X, index)
    model = StudentRegressor(random_state=0).fit(X, data.teacher, gold=data.gold)
    rows = model.suggest(40)
    model.save_work(tmp_path / "work")
    more = pd.Series(data.truth, index).where(np.isin(np.arange(500), rows)).sort_index()
    with pytest.raises(OutgrowError, match="pandas index"):
        outgrow.load(tmp_path / "work").with_gold(more)
    resumed = outgrow.load(tmp_path / "work").with_gold(more, X=X)
    np.testing.assert_array_equal(resumed.labels_[rows], data.truth[rows])
    assert resumed.verdict_ == model.with_gold(more).verdict_


def test_evaluate_sets_aside_the_gold_that_the_model_learnt_from(numbers):
    data = numbers(rows=200, gold=40)
    model = StudentRegressor(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    assert model.evaluate(data.X, data.teacher, data.truth)["student"].gold_rows == 160
    with pytest.raises(OutgrowError, match="learnt from"):
        model.evaluate(data.X, data.teacher, data.gold)


@pytest.mark.usefixtures("small_sample")
def test_a_teacher_that_rarely_answers_is_still_heard(numbers):
    data = numbers(rows=20_000, gold=0, bias=0)
    model = StudentRegressor(random_state=0).fit(data.X, np.where(np.arange(20_000) < 60, data.teacher, np.nan))
    assert np.mean((model.predict(data.new) - data.new_truth) ** 2) < 0.3
