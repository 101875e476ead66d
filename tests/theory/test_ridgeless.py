import numpy as np
import pytest

from outgrow import OutgrowError, theory
from outgrow.theory import Setting, Student


def test_worked_example_for_gaussian_features(simulate):
    setting = Setting([1] * 5, [0] * 5 + [0.5**0.5], iid_noise=1)
    assert theory.ridgeless_risk(setting, Student(5), 50).total == pytest.approx(0.17045, abs=1e-5)
    assert simulate(setting, Student(5), 50, 4000).mean() == pytest.approx(0.17045, rel=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_gaussian_features_under_both_noises(seed, random_setting, simulate):
    setting, student = random_setting(np.random.default_rng(seed)), Student([0, 3, 4])
    risks = simulate(setting, student, 15, 4000)
    assert theory.ridgeless_risk(setting, student, 15).total == pytest.approx(risks.mean(), abs=4 * risks.std() / 63)


def test_cosines_need_the_formula_for_any_basis(cosines, simulate):
    setting = Setting([1], [0, 0, 1], iid_noise=0.04, spectral_noise=[0, 0, 0.5])
    risks = simulate(setting, Student(2), 200, 4000, lambda rng, shape, size: cosines(rng.uniform(size=shape), size))
    predicted = theory.ridgeless_risk(setting, Student(2), 200, basis=theory.cosine_grid(3))
    assert predicted.total == pytest.approx(risks.mean(), rel=0.06)
    gaussian = np.random.default_rng(0).normal(size=(200_000, 3))
    assert theory.ridgeless_risk(setting, Student(2), 2000, basis=gaussian).total == pytest.approx(
        theory.ridgeless_risk(setting, Student(2), 2000).total, rel=0.03
    )


@pytest.mark.parametrize("seed", range(30))
def test_routes_sum_to_the_gain_and_rows_needed_is_the_first_win(seed, random_setting):
    rng = np.random.default_rng(seed)
    setting, student = random_setting(rng), Student(rng.choice(8, rng.integers(1, 6), replace=False))
    routes = theory.condition(setting, student, 30)
    assert routes.gain == pytest.approx(setting.teacher_risk - theory.ridgeless_risk(setting, student, 30).total)
    for beat_mean, bar in [(False, setting.teacher_risk), (True, setting.teacher_bias)]:
        needed = theory.rows_needed(setting, student, beat_mean=beat_mean)
        if needed is None:
            assert theory.limit_risk(setting, student).total >= bar - 1e-12
        else:
            assert theory.ridgeless_risk(setting, student, needed).total < bar
            if needed > len(student.modes) + 2:
                assert theory.ridgeless_risk(setting, student, needed - 1).total >= bar - 1e-12


def test_denoising_needs_more_than_twice_the_modes_and_never_beats_the_mean(grid):
    assert theory.rows_needed(grid, Student(10)) == 2 * 10 + 2
    assert theory.rows_needed(grid, Student(10), beat_mean=True) is None
    assert theory.rows_needed(Setting([1], [0.3], spectral_noise=0.1), Student(1)) is None


def test_too_few_rows_or_a_ridge_point_to_the_general_formula(grid):
    with pytest.raises(OutgrowError, match="more than 11 rows"):
        theory.ridgeless_risk(grid, Student(10), 11)
    with pytest.raises(OutgrowError, match="forecast"):
        theory.condition(grid, Student(2, ridge=1), 100)
