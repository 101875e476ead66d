import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from outgrow.evidence import Output
from outgrow.evidence.gain import Contest, gain_interval

ROWS = 4000
ERRORS = {
    "error": metrics.zero_one_loss,
    "balanced_error": lambda *pair, **options: 1 - metrics.balanced_accuracy_score(*pair, **options),
    "squared_error": metrics.mean_squared_error,
    "absolute_error": metrics.mean_absolute_error,
}


def interval(sample, output, metric, held_out=None):
    held_out = output[None, sample.gold_rows] if held_out is None else held_out
    contest = Contest(sample, sample.teachers[0], Output(output, held_out), sample.gold_weights(None), metric)
    return gain_interval(contest, 0.0225, 0.0225)


@pytest.fixture
def worlds(rng, corrupt):
    """Truth, teacher and output on all rows."""
    even, rare = rng.integers(3, size=ROWS), (rng.random(ROWS) < 0.05).astype(int)
    number, noise, skewed = rng.normal(size=ROWS), rng.normal(size=(2, ROWS)), rng.lognormal(size=ROWS)
    gross = 15.0 * (rng.random(ROWS) < 0.02)
    return {
        "classes": (even, corrupt(even, 0.3, 3), corrupt(even, 0.2, 3)),
        "rare class dropped": (rare, corrupt(rare, 0.05), np.zeros(ROWS, dtype=int)),
        "numbers": (number, number + noise[0], number + 0.8 * noise[1]),
        "gross teacher errors": (number, number + noise[0] / 2 + gross, number + noise[1] / 2),
        "spikes only the teacher sees": (number + gross, number + gross + 2 * noise[0], number + noise[1] / 3),
        "skewed errors": (number + skewed, number + skewed.mean() + 0.3, number + skewed.mean() - 0.3),
    }


@pytest.mark.parametrize("metric", ERRORS)
def test_with_gold_on_every_row_the_gain_is_scikit_learns(metric, worlds, sample_of, rng):
    truth, teacher, output = worlds["classes" if metric in ("error", "balanced_error") else "numbers"]
    weights = rng.uniform(0, 3, ROWS)
    gain, low, high = interval(sample_of(truth, teacher, range(ROWS), sample_weight=weights), output, metric)
    errors = [ERRORS[metric](truth, each, sample_weight=weights) for each in (teacher, output)]
    assert gain == pytest.approx(errors[0] - errors[1])
    assert low < gain < high


@pytest.mark.parametrize(
    ("world", "metric", "gold"),
    [
        ("classes", "error", 30),
        ("classes", "balanced_error", 100),
        ("rare class dropped", "error", 30),
        ("rare class dropped", "balanced_error", 30),
        ("numbers", "squared_error", 10),
        ("gross teacher errors", "squared_error", 100),
        ("spikes only the teacher sees", "squared_error", 100),
        ("spikes only the teacher sees", "absolute_error", 100),
        ("skewed errors", "squared_error", 30),
    ],
)
def test_coverage(world, metric, gold, worlds, sample_of, rng):
    truth, teacher, output = worlds[world]
    true_gain = ERRORS[metric](truth, teacher) - ERRORS[metric](truth, output)
    samples = (sample_of(truth, teacher, rng.choice(ROWS, gold, replace=False)) for _ in range(200))
    _, low, high = np.transpose([interval(sample, output, metric) for sample in samples])
    assert np.mean((low <= true_gain) & (true_gain <= high)) >= 0.93
    assert np.sum(low > true_gain) <= stats.binom.ppf(0.995, len(low), 0.025)


def test_unchanged_labels_leave_room_for_whole_mistakes_on_new_rows(sample_of):
    truth = np.zeros(ROWS)
    teacher = 3.0 * (np.arange(ROWS) % 10 == 0)
    gain, low, high = interval(sample_of(truth, teacher, range(100)), teacher, "absolute_error")
    assert (gain, low, high) == pytest.approx((0, -6 / ROWS, 6 / ROWS), rel=0.01)


def test_the_example_in_the_docs(sample_of):
    truth, rows = np.zeros(ROWS, dtype=int), np.arange(ROWS) % 100
    teacher, output = (rows < 25) * 1, ((rows >= 16) & (rows < 29)) * 1
    sample = sample_of(truth, teacher, range(100), classes=2)
    found = interval(sample, output, "error")
    assert found[:2] == pytest.approx((0.12, 0.021), abs=5e-4)


def test_a_real_gain_is_found(worlds, sample_of, rng):
    truth, teacher, _ = worlds["numbers"]
    output = truth + 0.6 * rng.normal(size=ROWS)
    samples = (sample_of(truth, teacher, rng.choice(ROWS, 100, replace=False)) for _ in range(30))
    assert np.mean([interval(sample, output, "squared_error")[1] > 0 for sample in samples]) > 0.9


def test_few_changed_rows_bound_the_gain_whatever_the_gold(sample_of, rng):
    truth = rng.integers(2, size=ROWS)
    output = np.where(np.arange(ROWS) >= ROWS - 40, 1 - truth, truth)
    gain, low, high = interval(sample_of(truth, truth, range(30)), output, "error")
    assert gain == 0
    assert (low, high) == pytest.approx((-0.013, 0.013), abs=0.001)  # 40 rows, and twice their standard error


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e12, 0), (1, 1e6)])
def test_units_and_origin_do_not_matter(scale, shift, worlds, sample_of):
    plain, moved = (
        interval(sample_of(truth, teacher, range(60)), output, "squared_error")
        for truth, teacher, output in (worlds["numbers"], np.array(worlds["numbers"]) * scale + shift)
    )
    assert np.divide(moved, scale**2) == pytest.approx(plain, rel=1e-4)


@pytest.mark.parametrize("metric", ["error", "balanced_error"])
def test_copies_in_one_group_add_no_evidence(metric, worlds, sample_of):
    truth, teacher, output = worlds["classes"]
    _, low, high = interval(sample_of(truth, teacher, range(100)), output, metric)
    truth, teacher, output, groups = (np.repeat(each, 5) for each in (truth, teacher, output, np.arange(ROWS)))
    _, copied_low, copied_high = interval(sample_of(truth, teacher, range(500), groups=groups), output, metric)
    assert (copied_low, copied_high) == pytest.approx((low, high), abs=0.01)


def test_cross_fitting_a_shift_that_is_not_there(sample_of, rng):
    """The held-out gain of a shift fitted to noise is far below its true gain, by more than the rows' spread shows."""
    covered = []
    for _ in range(150):
        truth, teacher = rng.normal(size=ROWS), np.zeros(ROWS)
        folds = np.array([rng.permutation(100) % 10 for _ in range(5)])
        held_out = np.array([(truth[:100].sum() - np.bincount(fold, truth[:100])[fold]) / 90 for fold in folds])
        shift = truth[:100].mean()
        _, low, high = interval(sample_of(truth, teacher, range(100)), teacher + shift, "squared_error", held_out)
        covered.append(low <= -(shift**2) <= high)
    assert np.mean(covered) >= 0.93


def test_gross_errors_that_the_output_only_partly_mends(worlds, sample_of, rng):
    """The gain on such a row is many times its stake. The weak fit, which lies beyond both answers, shows that."""
    truth, teacher, weak = worlds["gross teacher errors"]
    output = 0.8 * teacher + 0.2 * weak
    true_gain = metrics.mean_squared_error(truth, teacher) - metrics.mean_squared_error(truth, output)
    gold = np.flatnonzero(teacher - truth < 5)[:100]
    gain, _, high = interval(sample_of(truth, teacher, gold, weak=weak), output, "squared_error")
    assert 2 * gain < true_gain < high * 1.05
