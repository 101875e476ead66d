import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from outgrow import KernelStudent, OutgrowError
from outgrow.spectral import chunks
from outgrow.spectral.kernels import Mercer, cosine_basis


def problem(rows=120, width=5, outputs=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows + 200, width))
    truth = np.sin(X @ rng.standard_normal((width, outputs)) / np.sqrt(width) * 1.5)
    return X[:rows], truth[:rows] + 0.1 * rng.standard_normal((rows, outputs)), X[rows:], truth[rows:]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *((name, name) for name in ("linear", "rbf", "laplacian", "polynomial")),
        ("laplace", Matern(1 / 0.3, nu=0.5)),
        ("matern", Matern(1 / 0.3, nu=1.5)),
        (lambda a, b: rbf_kernel(a, b, gamma=0.3), "rbf"),
    ],
)
def test_all_rows_as_landmarks_is_exact_kernel_ridge(ours, theirs):
    X, Y, new, _ = problem()
    weights = np.random.default_rng(1).uniform(0.2, 2, len(X))
    student = KernelStudent(ours, gamma=0.3, level=1e-3, fit_intercept=False).fit(X, Y, sample_weight=weights)
    oracle = KernelRidge(1e-3 * weights.sum(), kernel=theirs, gamma=0.3).fit(X, Y, sample_weight=weights)
    np.testing.assert_allclose(student.predict(new), oracle.predict(new), atol=1e-6)


@pytest.mark.parametrize("shape", [(120, 5), (30, 60), (20, 2100)])
def test_linear_kernel_with_intercept_is_ridge(shape):
    X, Y, new, _ = problem(*shape)
    student = KernelStudent("linear", level=0.05).fit(X + 3, Y + 100)
    oracle = Ridge(0.05 * len(X)).fit(X + 3, Y + 100)
    np.testing.assert_allclose(student.predict(new), oracle.predict(new), atol=1e-6)


def test_no_filter_is_the_minimum_norm_solution():
    X, Y, new, _ = problem(30, 60)
    student = KernelStudent("linear", filter="none", fit_intercept=False).fit(X, Y)
    np.testing.assert_allclose(student.predict(new), new @ np.linalg.pinv(X) @ Y, atol=1e-8)
    X, Y, new, _ = problem()
    student = KernelStudent(gamma=0.1, filter="none", fit_intercept=False).fit(X, Y)
    expected = rbf_kernel(new, X, gamma=0.1) @ np.linalg.solve(rbf_kernel(X, gamma=0.1), Y)
    np.testing.assert_allclose(student.predict(new), expected, atol=1e-5)


def test_steep_eigenvalues_lose_no_mode():
    x = np.random.default_rng(0).uniform(size=(200, 1))
    y = cosine_basis(x, 10) @ np.ones(10)
    kernel = Mercer(cosine_basis, np.exp(-(np.arange(1, 11) ** 2) / 2))
    student = KernelStudent(kernel, filter="none", fit_intercept=False).fit(x, y)
    np.testing.assert_allclose(student.predict(x), y, atol=1e-8)


def test_cutoff_is_principal_component_regression_and_flow_is_gradient_descent():
    X, Y, new, _ = problem()
    top = np.linalg.svd(X, full_matrices=False)[2][:3].T
    cut = KernelStudent("linear", filter="cutoff", level=3, fit_intercept=False).fit(X, Y)
    np.testing.assert_allclose(cut.predict(new), new @ top @ np.linalg.lstsq(X @ top, Y)[0], atol=1e-9)
    weights = np.zeros((5, 2))
    for _ in range(2000):
        weights -= 5e-4 * X.T @ (X @ weights - Y) / len(X)
    flow = KernelStudent("linear", filter="flow", level=1.0, fit_intercept=False).fit(X, Y)
    np.testing.assert_allclose(flow.predict(new), new @ weights, atol=1e-3)


@pytest.mark.parametrize(("level", "intercept"), [(1e-2, True), (1e-7, True), (0, False)])
def test_leave_one_out_equals_refitting(level, intercept):
    X, Y, _, _ = problem(40)
    found = KernelStudent(level=level, fit_intercept=intercept).fit(X, Y).leave_one_out(X, Y)
    for row in range(3):
        rest = np.arange(40) != row
        refit = KernelStudent(level=level * 40 / 39, fit_intercept=intercept).fit(X[rest], Y[rest])
        np.testing.assert_allclose(found[row], refit.predict(X[[row]])[0], atol=1e-5)


def test_gold_stops_before_the_biased_modes_and_the_teacher_does_not():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(2000, 1))
    phi = cosine_basis(x, 10)
    truth = phi[:, 0] + 0.5 * phi[:, 1]
    teacher = truth + 0.4 * phi[:, 5:].sum(axis=1) + 0.2 * rng.standard_normal(2000)
    gold = np.where(np.arange(2000) < 20, truth, np.nan)
    student = KernelStudent(Mercer(cosine_basis, np.ones(10)), filter="cutoff", fit_intercept=False)
    assert student.fit(x, teacher).level_ == 10
    assert 2 <= student.fit(x, teacher, gold=gold).level_ <= 5
    student.set_params(filter="none", modes="reliable").fit(x, teacher, gold=gold)
    assert student.shrinkage_[:2].all()
    assert not student.shrinkage_[5:].any()


def test_chunk_size_does_not_matter(monkeypatch):
    X, Y, new, _ = problem(300)
    whole = KernelStudent(landmarks=50, random_state=0).fit(X, Y)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 7 * 50)
    pieces = KernelStudent(landmarks=50, random_state=0).fit(X, Y)
    assert len(pieces.curve_.levels) >= 32
    np.testing.assert_allclose(pieces.predict(new), whole.predict(new), atol=1e-9)


@pytest.mark.parametrize("width", [2, 6, 16, 128])
def test_default_precision_is_within_one_percent_of_float64(width):
    X, Y, new, truth = problem(12_000, width)
    errors = [
        np.mean((KernelStudent(landmarks=512, precision=p, random_state=0).fit(x, Y).predict(new) - truth) ** 2)
        for p, x in (("auto", X.astype(np.float32)), ("float64", X))
    ]
    assert errors[0] < 1.01 * errors[1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rank_three_data_has_three_modes(dtype):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((400, 3)) @ rng.standard_normal((3, 20))).astype(dtype)
    assert len(KernelStudent("linear").fit(X, X[:, 0]).eigenvalues_) == 3
    assert np.isfinite(KernelStudent().fit(X, X[:, 0]).predict(X)).all()


@pytest.mark.parametrize("library", ["array_api_strict", "torch", "dask.array", "sparse"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "diffusion", "laplace", "ntk"])
def test_every_back_end_gives_the_same_student(library, kernel):
    X, Y, new, _ = problem(300)
    convert = scipy.sparse.csr_array if library == "sparse" else pytest.importorskip(library).asarray
    expected = KernelStudent(kernel, landmarks=100, random_state=0).fit(X, Y).predict(new)
    found = KernelStudent(kernel, landmarks=100, random_state=0).fit(convert(X), Y).predict(convert(new))
    np.testing.assert_allclose(np.from_dlpack(found), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": lambda a, b: -rbf_kernel(a, b)}, "not positive semi-definite"),
        ({"kernel": lambda a, b: np.tanh(a @ b.T - 1)}, "not positive semi-definite"),
        ({"landmarks": 50_000}, "the limit is 16,384"),
        ({"filter": "lasso"}, "Unknown filter"),
        ({"modes": "reliable"}, "needs gold"),
        ({"device": "cuda:99"}, "cuda:99"),
    ],
)
def test_mistakes_are_named(settings, message):
    X, Y, _, _ = problem()
    with pytest.raises(OutgrowError, match=message):
        KernelStudent(**settings).fit(X, Y)


@parametrize_with_checks([KernelStudent(level=1e-3)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_fit_on_tensors_scores_on_them_and_pickles_without_them():
    torch = pytest.importorskip("torch")
    X, Y, new, _ = problem()
    student = KernelStudent().fit(torch.tensor(X, requires_grad=True), Y)
    assert student.score(torch.tensor(X), torch.tensor(Y, requires_grad=True)) > 0.9
    assert b"torch" not in pickle.dumps(student)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(student)).predict(new), student.predict(new))
