import numpy as np
import pytest

from outgrow import OutgrowError, StudentRegressor


def fit(data, **changes):
    return StudentRegressor(random_state=0).fit(**({"X": data.X, "y": data.teacher, "gold": data.gold} | changes))


def error(found, truth):
    return np.mean((found - truth) ** 2)


def outcomes(model):
    return {verdict.outcome for verdict in model.verdict_.values()}


def test_both_outputs_beat_a_biased_noisy_teacher_by_about_the_gain_claimed(numbers):
    data = numbers(hidden=0.5)
    model = fit(data)
    teacher = error(data.new_teacher, data.new_truth)
    found = {"student": model.predict(data.new), "labels": model.predict(data.new, teacher=data.new_teacher)}
    # The hidden part, of variance 1/4, is out of the student's reach. The teacher sees it through as much noise.
    assert 0.23 < error(found["student"], data.new_truth) < 0.36
    assert 0.11 < error(found["labels"], data.new_truth) < 0.2
    for name, verdict in model.verdict_.items():
        assert verdict.outcome == "better"
        # benchmarks/coverage.py counts how often the interval itself holds it.
        assert abs(verdict.gain - (teacher - error(found[name], data.new_truth))) < 0.6 * (verdict.high - verdict.low)
    known = ~np.isnan(data.gold)
    np.testing.assert_array_equal(model.labels_[known], data.gold[known])
    assert error(model.labels_[~known], data.truth[~known]) < 0.2


def test_prediction_intervals_cover(numbers):
    data = numbers(gold=200, hidden=0.5)
    model = StudentRegressor(confidence=0.8, random_state=0).fit(data.X, data.teacher, gold=data.gold)
    for teacher in (None, data.new_teacher):
        low, high = model.predict_interval(data.new, teacher).T
        assert np.mean((low <= data.new_truth) & (data.new_truth <= high)) == pytest.approx(0.8, abs=0.07)


def test_units_and_origins_do_not_matter(numbers):
    data = numbers(rows=300, gold=40)
    scale, shift = 10.0 ** np.arange(-4, 4), 1e3 * np.arange(8)
    plain = fit(data)
    moved = fit(data, X=data.X * scale + shift, y=1e6 + 50 * data.teacher, gold=1e6 + 50 * data.gold)
    np.testing.assert_allclose((moved.labels_ - 1e6) / 50, plain.labels_, atol=1e-3)
    np.testing.assert_allclose((moved.predict(data.new * scale + shift) - 1e6) / 50, plain.predict(data.new), atol=1e-3)
    assert moved.verdict_["labels"].low / 2500 == pytest.approx(plain.verdict_["labels"].low, rel=1e-2)


def test_a_teacher_in_other_units_is_recalibrated(numbers):
    data = numbers()
    assert error(fit(data, y=data.teacher / 50 + 273).predict(data.new), data.new_truth) < 0.1


def test_with_no_gold_the_labels_are_the_teachers_and_abstentions_are_filled(numbers):
    data = numbers(gold=0, bias=0)
    teacher = np.where(np.arange(500) % 10 == 0, np.nan, data.teacher)
    model = fit(data, y=teacher, gold=None)
    answered = ~np.isnan(teacher)
    assert outcomes(model) == {"unverified"}
    assert model.verdict_["labels"].gain is None
    np.testing.assert_array_equal(model.labels_[answered], teacher[answered])
    assert error(model.labels_[~answered], data.truth[~answered]) < 0.1


def test_when_every_row_is_a_landmark_no_row_gets_its_own_answer_back(numbers):
    data = numbers(rows=200, bias=0, noise=0.1, hidden=1.0)
    verdict = fit(data).verdict_["student"]
    assert verdict.outcome == "worse"
    assert verdict.gain == pytest.approx(-1.1, abs=0.35)


def test_near_copies_do_not_flatter_the_student(numbers):
    data = numbers(rows=120, gold=0, bias=0, noise=0.3, hidden=1.0)
    X = np.repeat(data.X, 5, axis=0) + 0.01 * data.rng.standard_normal((600, 8))
    gold = np.where(data.rng.random(600) < 0.15, np.repeat(data.truth, 5), np.nan)
    model = fit(data, X=X, y=np.repeat(data.teacher, 5), gold=gold)
    assert model.verdict_["student"].gain < -0.6
    assert any("near-copies" in note for note in model.notes_)


def test_groups_are_held_out_together(numbers):
    """The teacher's error is a shift for each day, which the features give away on known days and not on new ones."""
    data = numbers(rows=600, gold=200, bias=0, noise=0.1, hidden=4)
    day = np.arange(600) % 40
    X = np.c_[data.X, data.rng.standard_normal((40, 30))[day]]
    teacher = data.teacher + data.rng.standard_normal(40)[day]
    known, new = (fit(data, X=X, y=teacher, groups=groups).verdict_["labels"] for groups in (None, day))
    assert known.gain > 0.7 * known.teacher_error
    assert new.gain < 0.3 * new.teacher_error


def test_one_gold_value_typed_too_large_is_named_and_does_no_harm(numbers):
    data = numbers()
    row = int(np.nanargmax(np.abs(data.gold)))
    clean = error(fit(data).predict(data.new), data.new_truth)
    data.gold[row] *= 100
    model = fit(data)
    assert error(model.predict(data.new), data.new_truth) < 2 * clean
    assert any(str(row) in note for note in model.notes_)
    assert model.labels_[row] == data.gold[row]


@pytest.mark.parametrize("count", [1, 5, 30])
def test_a_near_perfect_teacher_is_left_alone(numbers, count):
    data = numbers(rows=300, gold=count, bias=0, noise=0.03, hidden=1.0)
    model = fit(data)
    assert error(model.labels_, data.truth) <= 1.03 * error(data.teacher, data.truth)
    assert model.verdict_["labels"].outcome == "inconclusive"


def test_ratings_stay_in_range(numbers):
    data = numbers()
    teacher, gold = (np.clip(np.rint(3 + 1.5 * values), 1, 5) for values in (data.teacher, data.gold))
    model = fit(data, y=teacher, gold=gold)
    for found in (model.labels_, model.predict(data.new)):
        assert 1 <= found.min() < found.max() <= 5


def test_far_rows_are_bounded_and_flagged(numbers):
    data = numbers(rows=300)
    new = data.new[:200].copy()
    new[0, 0] = -999
    new[1, 2] = np.nan
    found = fit(data).annotate(new)
    assert np.flatnonzero(found.unfamiliar).tolist() == [0]
    assert np.abs(found.labels).max() < 10


def test_picked_gold_alone_changes_only_its_own_rows(numbers):
    data = numbers(gold=0)
    picked = np.where(data.truth > 1.5, data.truth, np.nan)
    model = fit(data, gold=None, picked_gold=picked)
    assert outcomes(model) == {"unverified"}
    np.testing.assert_array_equal(model.labels_, np.where(np.isnan(picked), data.teacher, picked))


def test_picked_gold_helps_beside_random_gold_and_enters_no_verdict(numbers):
    data = numbers(gold=25, bias=0, noise=0.1)
    data.X, data.new = (np.c_[X, data.rng.standard_normal((len(X), 30))] for X in (data.X, data.new))
    teacher = data.teacher + data.X[:, 8:].sum(axis=1) / 5
    picked = np.where(np.isnan(data.gold) & (np.arange(500) % 3 == 0), data.truth, np.nan)
    alone, both = fit(data, y=teacher), fit(data, y=teacher, picked_gold=picked)
    assert both.verdict_["student"].gold_rows == 25
    assert error(both.predict(data.new), data.new_truth) < 0.8 * error(alone.predict(data.new), data.new_truth)


def test_rows_of_weight_zero_do_not_count(numbers):
    data = numbers(gold=0, bias=0, noise=0.2)
    spoiled = np.arange(500) % 2 == 0
    model = fit(data, y=data.teacher + 5 * spoiled, gold=None, sample_weight=1.0 * ~spoiled)
    assert error(model.predict(data.new), data.new_truth) < 0.1


def test_the_better_of_two_teachers_gets_the_weight(numbers):
    data = numbers(bias=0, noise=0.2, hidden=1.0)
    teachers = {"poor": data.truth + 2 * data.rng.standard_normal(500), "good": data.teacher}
    assert error(fit(data, y=teachers).labels_, data.truth) < 0.045


@pytest.mark.parametrize("count", [1, 20])
def test_repeated_rows_across_groups_do_not_fuse_them(numbers, count):
    data = numbers()
    order = np.r_[np.arange(460), data.rng.choice(460, 40)]
    model = fit(data, X=data.X[order], y=data.teacher[order], gold=data.gold[order], groups=np.arange(500) % count)
    assert error(model.predict(data.new), data.new_truth) < (0.15 if count > 1 else 1.0)


@pytest.mark.parametrize(("rows", "value"), [([7], 9999), (range(0, 500, 25), -999)])
def test_wild_teacher_numbers_are_named_and_not_learnt(numbers, rows, value):
    data = numbers()
    data.teacher[list(rows)] = value
    model = fit(data)
    assert error(model.predict(data.new), data.new_truth) < 0.12
    assert any("far beyond" in note for note in model.notes_)
    refuted = not np.isnan(data.gold[list(rows)]).all()
    assert (model.labels_[list(rows)] == value).any() != refuted


def test_a_code_for_blank_in_a_feature_does_not_cost_the_column(numbers):
    data = numbers()
    data.X[::50, 0] = -999
    assert error(fit(data).predict(data.new), data.new_truth) < 0.2


def test_new_rows_get_what_the_training_rows_got(numbers):
    """With many rows for each mode a row's own weight is small, so the collapsed model must match the fit."""
    data = numbers(rows=1500, hidden=1.0)
    teachers = {"a": data.teacher, "b": data.truth + 2 * data.X[:, 4] + data.rng.standard_normal(1500)}
    model, rest = fit(data, y=teachers), np.isnan(data.gold)
    assert error(model.predict(data.X, teachers)[rest], model.labels_[rest]) < 0.01


def test_a_passing_bias_is_not_carried_into_later_dates(numbers):
    data = numbers(bias=0, noise=0.3)
    days = np.sort(data.rng.integers(300, size=500))
    X = {f"x{j}": data.X[:, j] for j in range(8)} | {"day": np.datetime64("2020-01-01") + days.astype("m8[D]")}
    model = fit(data, X=X, y=data.teacher + 0.6 * (days > 240))
    new = {f"x{j}": data.new[:, j] for j in range(8)}
    last, later = (
        model.predict(new | {"day": np.full(1500, X["day"][-1] + np.timedelta64(shift, "D"))}) for shift in (0, 7 * 261)
    )
    assert np.abs(later - last).mean() < 0.05


def test_slips_in_the_gold_column_earn_no_verdict(numbers):
    data = numbers(gold=40)
    teacher, gold = data.teacher + 30, data.gold + 30
    with pytest.raises(OutgrowError, match="blanks were saved as 0"):
        fit(data, y=teacher, gold=np.nan_to_num(gold))
    with pytest.raises(OutgrowError, match="swapped"):
        fit(data, y=gold, gold=teacher)
    assert any("same units" in note for note in fit(data, y=teacher, gold=1.8 * gold + 32).notes_)
    mostly_zero = np.maximum(data.truth - 2, 0)
    assert fit(data, y=mostly_zero + 0.01 * data.X[:, 5], gold=mostly_zero).verdict_["labels"].gold_rows == 500


@pytest.mark.parametrize("gold", [2, 3, 60])
def test_a_teacher_that_is_off_by_exactly_a_constant(numbers, gold):
    data = numbers(gold=0)
    teacher = np.rint(data.teacher)
    model = StudentRegressor(random_state=0).fit(
        data.X, teacher, np.where(np.arange(500) < gold, teacher - 0.5, np.nan)
    )
    assert np.median(teacher - model.labels_) == pytest.approx(0.5 * (gold >= 20), abs=0.02)
