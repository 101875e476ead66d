"""A true label keeps its history, whatever happens to the model that holds it."""

import numpy as np
import pytest

import outgrow
from outgrow.workflow.entries import USED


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
    drawn = [history.pop(row) for row in rows]
    assert {each[:3] for each in drawn} == {("suggest", False, 2)}
    assert [each[3] for each in drawn] == pytest.approx(np.minimum(40 / 500 * rows.rates, 1), rel=1e-6)
    assert (len(history), set(history.values())) == (100, {("gold", False, 1, 100 / 600)})


@pytest.mark.parametrize("gold", [0, 100])
def test_work_that_was_saved_before_rows_were_asked_for_knows_their_chances(classes, gold, tmp_path):
    data = classes(gold=gold)
    model = outgrow.StudentClassifier(random_state=0).fit(data.X, data.teacher, gold=data.gold)
    model.save_work(tmp_path / "work")
    rows = model.suggest(40)
    assert model.suggest(40).tolist() == rows.tolist()
    loaded = outgrow.load(tmp_path / "work")
    for part in (rows[:25], rows[25:]):
        labels = np.where(np.isin(np.arange(600), part), data.truth, np.nan)
        model, loaded = model.with_gold(labels), loaded.with_gold(labels)
        assert loaded.verdict_ == model.verdict_
    assert (model.verdict_["labels"].gold_rows, model.verdict_["labels"].focused) == (gold + 40, gold > 0)


def test_rows_that_suggest_calls_picked_count_when_they_are_given_as_picked(job):
    model, label = job
    rows = model.suggest(40)
    assert model.with_gold(picked_gold=label(rows)).verdict_ == model.with_gold(label(rows)).verdict_


def test_a_batch_may_be_left_off_anywhere_and_a_gap_is_a_skip(job):
    model, label = job
    rows = model.suggest(60)
    stopped, skipping = model.with_gold(label(rows[:40])), model.with_gold(label(np.delete(rows.rows, [3, 7, 59])))
    assert [each.verdict_["labels"].skipped for each in (stopped, skipping)] == [0, 3]
    assert "3 skipped rows" in " ".join(skipping.verdict_["labels"].notes)
    assert set(skipping.suggest(440)).isdisjoint(rows)
    assert skipping.with_gold(label(rows)).verdict_["labels"].skipped == 0


def test_skipping_the_rows_where_the_labels_are_wrong_earns_nothing(classes):
    data = classes(gold=0)
    model = outgrow.StudentClassifier(random_state=0).fit(data.X, data.teacher)
    rows = model.suggest(150)

    def verdict(kept):
        return model.with_gold(np.where(np.isin(np.arange(600), rows[kept]), data.truth, np.nan)).verdict_["labels"]

    is_wrong = data.teacher[rows] != data.truth[rows]
    assert verdict(is_wrong).outcome == "unverified"
    assert "were skipped" in verdict(is_wrong).reason
    assert verdict(np.arange(150) % 4 > 0).low < verdict(np.arange(150) < 112).low


def test_an_unused_suggestion_does_not_disturb_the_users_own_sample(classes):
    data = classes()
    model = outgrow.StudentClassifier(random_state=0).fit(data.X, data.teacher)
    expected = model.with_gold(data.gold).verdict_
    assert np.isfinite(data.gold[model.suggest(30)]).any()
    assert model.with_gold(data.gold).verdict_["labels"].low == expected["labels"].low


def test_gold_that_fails_the_check_does_not_spoil_what_outgrow_drew(classes):
    data = classes(gold=0)
    corner = np.where(data.X[:, 0] > np.quantile(data.X[:, 0], 0.9), data.truth, np.nan)
    model = outgrow.StudentClassifier(random_state=0).fit(data.X, data.teacher, gold=corner)
    assert model.verdict_["labels"].outcome == "unverified"
    model = model.with_gold(np.where(np.isin(np.arange(600), model.suggest(50)), data.truth, np.nan))
    assert model.verdict_["labels"].gold_rows == 50
    assert any("Only the gold that outgrow drew counts" in note for note in model.notes_)


@pytest.mark.parametrize("asked", [0, 100])
def test_known_mistakes_stay_picked_though_outgrow_would_draw_them_too(job, classes, asked):
    model, label = job
    data = classes()
    asked and model.suggest(asked)
    mistakes = np.flatnonzero((data.teacher != data.truth) & np.isnan(data.gold))[:60]
    verdict = model.with_gold(picked_gold=label(mistakes)).verdict_["labels"]
    assert (verdict.gold_rows, verdict.skipped, verdict.focused) == (100, 0, False)


def test_a_loops_labels_are_not_taken_for_a_uniform_sample_by_a_fit_that_did_not_draw_them(classes):
    data = classes(gold=0)
    base = model = outgrow.StudentClassifier(random_state=0).fit(data.X, data.teacher)
    gold = np.full(600, np.nan)
    for count in (40, 20, 20):
        rows = model.suggest(count)
        gold[rows] = data.truth[rows]
        model = model.with_gold(gold)
    for other in (base.with_gold(gold), outgrow.StudentClassifier(random_state=0).fit(data.X, data.teacher, gold=gold)):
        assert 40 <= other.verdict_["labels"].gold_rows < 45
        assert any("later batches" in note for note in other.notes_)


def test_a_list_may_be_finished_after_another_was_asked_for(job):
    model, label = job
    rows = model.suggest(100)
    model = model.with_gold(label(rows[:50]))
    assert set(model.suggest(100)) & set(rows[50:])
    verdict = model.with_gold(label(rows[50:])).verdict_["labels"]
    assert (verdict.gold_rows, verdict.skipped) == (200, 0)


def test_forgetting_some_labels_of_a_batch_skips_them(job):
    model, label = job
    rows = model.suggest(60)
    assert model.with_gold(label(rows)).with_gold(label(rows[10:]), forget=True).verdict_["labels"].skipped == 10


def test_one_large_batch_does_not_use_up_the_changes(job, classes):
    model, _ = job
    changed = np.flatnonzero((model.labels_ != classes().teacher) & np.isnan(classes().gold))
    assert np.isin(changed, model.suggest(150)).mean() < 0.55


def test_forgetting_drops_labels_but_neither_looks_nor_chances(job):
    model, label = job
    rows = model.suggest(60)
    verdict = model.with_gold(label(rows)).with_gold(label(rows), forget=True).verdict_["labels"]
    assert (verdict.look, verdict.gold_rows, verdict.focused) == (2, 60, True)


def test_a_users_own_sample_is_random_and_a_correction_is_no_new_look(job):
    model, label = job
    fresh = np.random.default_rng(1).choice(
        np.setdiff1d(np.arange(600), model.fit_.gold.design.rows), 80, replace=False
    )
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
