"""A true label keeps its history, whatever happens to the model that holds it."""

import numpy as np
import pytest

import outgrow
from outgrow.workflow.ledger import USED


@pytest.fixture
def job(classes):
    """A settled verdict on 100 random labels, and a function that labels more rows."""
    data = classes()
    model = outgrow.StudentClassifier(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    assert model.verdict_["labels"].outcome == "better"
    return model, lambda rows: np.where(np.isin(np.arange(600), rows), data.truth, np.nan)


def test_each_label_has_its_row_source_round_and_chance(job):
    model, label = job
    rows = model.suggest(40)
    entries = {entry.row: entry for entry in model.with_gold(label(rows)).fit_.ledger.having(USED)}
    history = {row: (entry.source, entry.picked, entry.round, entry.chance) for row, entry in entries.items()}
    assert {history.pop(row) for row in rows[rows.picked]} == {("suggest", True, 2, None)}
    assert {history.pop(row) for row in rows[~rows.picked]} == {("gold", False, 2, 20 / 500)}
    assert (len(history), set(history.values())) == (100, {("gold", False, 1, 100 / 600)})


def test_picks_stay_out_of_the_verdict_of_work_that_was_saved_before_they_were_made(job, tmp_path):
    model, label = job
    model.save_work(tmp_path / "work")
    rows = model.suggest(40)
    assert outgrow.load(tmp_path / "work").with_gold(label(rows)).verdict_["labels"].gold_rows == 120


def test_a_pick_that_comes_back_alone_is_known(job, tmp_path):
    model, label = job
    rows = model.suggest(100)
    assert model.suggest(100).tolist() == rows.tolist()
    model.save_work(tmp_path / "work")
    for later in (model, outgrow.load(tmp_path / "work")):
        for row in rows[-2:]:
            later = later.with_gold(label([row]))
            assert later.verdict_["labels"].gold_rows == 100


def test_picks_are_known_when_a_batch_comes_back_in_parts(job, tmp_path):
    model, label = job
    rows = model.suggest(40)
    model.with_gold(label(rows[:25])).save_work(tmp_path / "work")
    assert outgrow.load(tmp_path / "work").with_gold(label(rows[25:])).verdict_["labels"].gold_rows == 120


def test_forgetting_drops_labels_but_neither_looks_nor_picks(job):
    model, label = job
    rows = model.suggest(60)
    later = model.with_gold(label(rows)).with_gold(label(rows), forget=True)
    assert (later.verdict_["labels"].look, later.verdict_["labels"].gold_rows) == (2, 30)


def test_a_users_own_sample_is_random_and_a_correction_is_no_new_look(job):
    model, label = job
    fresh = np.random.default_rng(1).choice(np.flatnonzero(~model.fit_.gold.random), 80, replace=False)
    later = model.with_gold(label(fresh))
    corrected = later.with_gold((label(fresh[:1]) + 1) % 3)
    assert (corrected.verdict_["labels"].look, corrected.verdict_["labels"].gold_rows) == (2, 180)
    assert corrected.labels_[fresh[0]] != later.labels_[fresh[0]]


def test_more_gold_does_not_read_an_array_that_has_changed_since_the_fit(classes):
    data = classes()
    X = data.X.copy()
    model = outgrow.StudentClassifier(random_state=0).fit(X, data.teacher)
    expected = model.with_gold(data.gold).predict_proba(data.X)
    X *= 100
    assert model.with_gold(data.gold).predict_proba(data.X) == pytest.approx(expected)
    with pytest.raises(outgrow.OutgrowError, match="X has 200 rows, and the fit had 600"):
        model.with_gold(data.gold, X=X[:200])
