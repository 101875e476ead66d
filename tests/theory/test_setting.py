import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.theory import Setting, Student, limit_risk


def test_a_total_of_spectral_noise_is_shared_by_the_teachers_modes():
    setting = Setting([1, 1], [0, -1, 0, 0.5], iid_noise=0.1, spectral_noise=0.04)
    assert setting.teacher_modes.tolist() == [0, 3]
    assert setting.spectral_noise.tolist() == [0.02, 0, 0, 0.02]
    assert setting.teacher_risk == pytest.approx(1.25 + 0.14)


def test_a_teacher_may_have_a_mode_that_holds_noise_alone():
    assert Setting([1], spectral_noise=0.04, teacher_modes=[0, 2]).spectral_noise.tolist() == [0.02, 0, 0.02]


def test_modes_in_any_order_or_past_the_setting_keep_their_eigenvalues():
    risk = limit_risk(Setting([1, 2]), Student([7, 1], [5, 3], ridge=1))
    assert risk.total == pytest.approx(1 + (2 / 4) ** 2)


def test_a_setting_does_not_follow_or_freeze_the_callers_array():
    truth = np.ones(2)
    setting = Setting(truth)
    truth[0] = 5
    assert setting.truth[0] == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Setting([1, np.nan]), "truth must be finite"),
        (lambda: Setting([[1, 2]]), "one number a mode"),
        (lambda: Setting(["one"]), "must hold numbers"),
        (lambda: Setting([1], iid_noise=-1), "iid_noise must be 0 or more"),
        (lambda: Setting([1], spectral_noise=[-1]), "negative"),
        (lambda: Setting([1], [-1], spectral_noise=1), "no modes to share"),
        (lambda: Setting([1, 1], teacher_modes=[0]), "output in mode 1"),
        (lambda: Student([0, 0]), "different whole numbers"),
        (lambda: Student([0.5]), "different whole numbers"),
        (lambda: Student(-1), "different whole numbers"),
        (lambda: Student(2, [1, 0]), "positive"),
        (lambda: Student(2, [1, 1, 1]), "2 modes but 3 eigenvalues"),
        (lambda: Student(2, ridge=-1), "ridge must be 0 or more"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(OutgrowError, match=message):
        make()
