import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

import outgrow
from outgrow.errors import OutgrowError
from outgrow.schema.identity import row_ids
from outgrow.workflow.seen import Seen

from stages import featurize


def test_a_saved_model_knows_its_gold_in_any_order_despite_repeats(tmp_path):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 150, 8))
    X[:10] = X[10:20]
    teacher, gold = X[:, 0] + X[:, 1], np.where(np.arange(150) < 60, X[:, 0], np.nan)
    model = outgrow.StudentRegressor(random_state=0).fit(X, teacher, gold=np.where(np.arange(150) < 40, gold, np.nan))
    model.save_work(tmp_path / "work")
    outgrow.load(tmp_path / "work").with_gold(gold).save(tmp_path / "model")
    model = outgrow.load(tmp_path / "model")
    with pytest.raises(OutgrowError, match="only gold that the model was fitted on"):
        model.evaluate(X[::-1], teacher[::-1], gold[::-1])
    both = np.r_[new, X]
    assert model.evaluate(both, both[:, 0] + both[:, 1], np.r_[new[:, 0], gold])["student"].gold_rows == 150


@pytest.mark.parametrize("kinds", [3, 30, 300, 3000])
def test_fresh_rows_that_match_by_chance_are_kept(kinds):
    rng, dropped = np.random.default_rng(kinds), []
    for _ in range(200):
        old, fresh = (rng.integers(kinds, size=rows).astype(np.uint64) for rows in (1000, 100))
        seen = Seen.of(old, np.arange(1000), np.arange(1000) < 100, np.ones(1000, bool))
        dropped.append(seen.learnt(fresh, np.arange(100), 0).any())
        assert kinds < 30 or seen.learnt(old[:100], np.arange(100), 0).all()
    assert np.mean(dropped) <= 0.02


def test_the_gold_of_the_fitted_table_is_known_however_alike_its_rows_are():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200, 2))
    teacher, truth = X[:, 0] + rng.normal(size=200), X[:, 0] + 0.1 * rng.normal(size=200)
    model = outgrow.StudentRegressor(random_state=0).fit(X, teacher, gold=np.where(np.arange(200) % 4, np.nan, truth))
    assert model.evaluate(X, teacher, truth)["student"].gold_rows == 150


def test_ids_follow_the_cells_and_not_their_container():
    rows = np.arange(40)
    X = np.random.default_rng(0).normal(size=(40, 90)) * (np.arange(90) > 70)
    marks = row_ids(None, X)
    assert len(set(marks)) == 40
    for same in (X.astype(np.float32), sparse.csr_array(X)):
        np.testing.assert_array_equal(row_ids(None, same), marks)

    days = np.datetime64("2024-01-01") + rows // 8
    typed = {"n": rows % 2 / 4, "day": days, "kind": rows // 2 % 2, "v": pa.array(X[rows // 4 % 2].tolist())}
    text = {**typed, "n": [f"{n:.0%}" for n in typed["n"]], "day": days.astype(str), "kind": typed["kind"].astype(str)}
    kinds = {"n": "number", "day": "date", "kind": "category", "v": "embedding"}
    fitted = featurize(typed, columns=kinds)
    first, second = (row_ids(fitted.schema, fitted.schema.read(fitted.conform(cells))) for cells in (typed, text))
    assert len(set(first)) == 40
    np.testing.assert_array_equal(first, second)
