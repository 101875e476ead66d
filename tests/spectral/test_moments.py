import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outgrow.spectral import basis as bases
from outgrow.spectral.backend import HOST
from outgrow.spectral.kernels import KERNELS, RBF, make_kernel
from outgrow.spectral.modes import decompose
from outgrow.spectral.moments import block_moments, sum_moments


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000), cut=st.integers(1, 19))
def test_moments_add_and_weights_are_repeats(seed, cut):
    rng = np.random.default_rng(seed)
    x, y, counts = rng.standard_normal((20, 3)), rng.standard_normal((20, 2)), rng.integers(1, 4, 20)
    head, tail = (block_moments(x[rows], y[rows], counts[rows]) for rows in (slice(cut), slice(cut, None)))
    whole = block_moments(x.repeat(counts, axis=0), y.repeat(counts, axis=0))
    for name, value in vars(whole).items():
        np.testing.assert_allclose(getattr(head + tail, name), value, atol=1e-10)


@pytest.mark.parametrize("name", KERNELS)
def test_modes_are_orthonormal_with_the_kernel_matrixs_eigenvalues(name):
    x = np.random.default_rng(0).standard_normal((40, 3))
    kernel = make_kernel(name, 0.5)
    basis = bases.make_basis(kernel, x, 40, HOST)
    modes = decompose(basis, sum_moments(basis, x, x[:, :1]), intercept=False)
    phi, power = modes(x)[:, :10], getattr(kernel, "power", 1)
    np.testing.assert_allclose(phi.T @ phi / 40, np.eye(phi.shape[1]), atol=1e-8)
    np.testing.assert_allclose(modes.values[:3], np.linalg.eigvalsh(kernel(x, x) / 40)[::-1][:3] ** power, rtol=1e-6)


@pytest.mark.parametrize("plan", bases.PLANS)
def test_every_plan_gives_the_same_function(monkeypatch, plan):
    x = np.random.default_rng(0).standard_normal((500, 30)) + 1000
    monkeypatch.setattr(bases, "SMALL_JOB", 0)
    monkeypatch.setattr(bases, "PLANS", (plan,))
    found = []
    for precision in ("auto", "float64"):
        basis = bases.make_basis(RBF(0.03), x[:64], 500, HOST, precision=precision)
        modes = decompose(basis, sum_moments(basis, x, np.sin(x[:, :1])))
        found.append((basis.dtype, modes.expansion(modes.signal, modes.mean)(x)))
    assert found[0][0] == plan[0]
    np.testing.assert_allclose(found[0][1], found[1][1], atol=1e-4)
