"""The paper's three heuristics and the noise model, on the teacher of its synthetic experiment."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from outgrow import KernelStudent, OutgrowError, compare_kernels, noise_weights, theory
from outgrow.experiments import synthetic
from outgrow.theory import Mercer, cosine_basis

PAPER = synthetic.setting()
TEST = (np.arange(100)[:, None] + 0.5) / 100
DECAYING = np.arange(1, 11) ** -2.0


def sample(seed, rows=2000, gold_rows=10, bias=1, uneven=False):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, 1))
    noise = np.where(np.abs(x[:, 0] - 0.5) < 0.25, 1, 0.01) if uneven else 0.04
    truth = cosine_basis(x, 10) @ PAPER.truth
    labels = rng.normal(truth + bias * cosine_basis(x, 10) @ PAPER.bias, np.sqrt(noise))
    return x, labels, np.where(np.arange(rows) < gold_rows, truth, np.nan)


def risk(student):
    return np.mean((student.predict(TEST) - cosine_basis(TEST, 10) @ PAPER.truth) ** 2)


def cosine_student(eigenvalues=DECAYING, filter="none", **options):
    return KernelStudent(Mercer(cosine_basis, eigenvalues), filter=filter, fit_intercept=False, **options)


@pytest.mark.parametrize(("rows", "ridge"), [(4, 0), (4, 0.1), (50, 0), (50, 0.1)])
def test_the_engine_is_the_student_of_the_theory(rows, ridge):
    x, labels, _ = sample(0, rows)
    operator = theory.fit_operator(theory.Student(10, DECAYING, ridge=ridge), cosine_basis(x, 10))
    fitted = cosine_student(filter="ridge" if ridge else "none", level=ridge).fit(x, labels)
    np.testing.assert_allclose(fitted.predict(TEST), cosine_basis(TEST, 10) @ operator @ labels, atol=1e-7)


@pytest.mark.parametrize("modes", [[0, 1], "reliable"])
def test_restricting_to_reliable_modes_drops_the_bias(modes):
    assert np.mean([risk(cosine_student(modes=modes).fit(*sample(seed))) for seed in range(10)]) < 0.003


def test_three_gold_labels_stop_where_the_teacher_does_not():
    for seed in range(10):
        x, labels, gold = sample(seed, gold_rows=3)
        assert 2 <= cosine_student(filter="cutoff").fit(x, labels, gold=gold).level_ <= 5
        assert risk(cosine_student(filter="cutoff").fit(x, labels)) == pytest.approx(0.4, abs=0.04)


def test_compared_kernels_match_the_estimate_from_their_true_spectra():
    def columns(x, count):
        return x[:, :count]

    rng = np.random.default_rng(0)
    setting, x = theory.Setting([1, 0.5], iid_noise=1), rng.normal(size=(1000, 100))
    spectra = {decay: np.arange(1, 101) ** -decay for decay in (1.0, 2.0, 4.0)}
    kernels = {str(d): KernelStudent(Mercer(columns, 7 * s), fit_intercept=False) for d, s in spectra.items()}
    found = compare_kernels(kernels, x, rng.normal(x[:, :2] @ setting.truth))
    for decay, spectrum in spectra.items():
        expected = theory.estimate_risk(setting, theory.Student(100, spectrum / spectrum.sum(), ridge=0.01), 1000)
        assert found[str(decay)].eigenvalues.sum() == pytest.approx(1)
        assert found[str(decay)].variance == pytest.approx(expected.variance, rel=0.12)
    assert found["1.0"].variance > found["2.0"].variance > found["4.0"].variance


def test_any_kernel_can_be_compared_and_its_level_reproduces_the_student():
    x, labels, gold = sample(0, 150, gold_rows=30)
    found = compare_kernels(["laplace", rbf_kernel], x, labels, gold=gold)
    student = KernelStudent(rbf_kernel, level=found["rbf_kernel"].level).fit(x, labels)
    assert list(found) == ["laplace", "rbf_kernel"]
    assert found["rbf_kernel"].gold_error == pytest.approx(np.nanmean((student.predict(x) - gold) ** 2))
    assert compare_kernels(["rbf"], x[:20], labels[:20])["rbf"].warnings


@pytest.mark.parametrize(
    ("kernels", "options", "message"),
    [
        (["rbf"], {"ridge": 0}, "only with ridge"),
        ("rbf", {}, "a list or a dict"),
        (["rbf", "rbf"], {}, "same name"),
        (["rbf"], {"gold": np.full(40, np.nan)}, "NaN on every row"),
    ],
)
def test_mistakes_in_a_comparison_are_named(kernels, options, message):
    with pytest.raises(OutgrowError, match=message):
        compare_kernels(kernels, *sample(0, 40)[:2], **options)


def test_weights_cut_the_risk_of_an_unbiased_teacher_with_uneven_noise():
    student, risks = cosine_student([1, 1]), []
    for seed in range(6):
        x, labels, _ = sample(seed, 300, bias=0, uneven=True)
        weights = noise_weights(student, x, labels)
        assert weights.mean() == pytest.approx(1)
        risks.append([risk(student.fit(x, labels, sample_weight=w)) for w in (None, weights)])
    plain, weighted = np.mean(risks, axis=0)
    assert weighted < plain / 3


def test_gold_refuses_weights_that_let_bias_back_in():
    student, refused = cosine_student([1, 1]), 0
    for seed in range(6):
        x, labels, gold = sample(seed, 300, gold_rows=100, uneven=True)
        weights = noise_weights(student, x, labels, gold=gold)
        refused += (weights == 1).all()
        assert risk(student.fit(x, labels, sample_weight=weights)) <= 1.2 * risk(student.fit(x, labels))
    assert refused


def test_even_noise_or_none_gives_even_weights():
    x, labels, _ = sample(0, 300, bias=0)
    assert noise_weights(cosine_student([1, 1]), x, labels).std() < 0.25
    assert (noise_weights(KernelStudent(), x, np.zeros((300, 2))) == 1).all()
