import numpy as np
import pytest

from outgrow.spectral.backend import eigh, kth_smallest, manhattan, solve_lower, symmetric_product, to_host


@pytest.mark.parametrize("library", ["numpy", "array_api_strict", "torch"])
def test_primitives_agree_with_numpy(library):
    put = pytest.importorskip(library).asarray
    x = np.random.default_rng(0).standard_normal((30, 601))
    small = x @ x.T
    lower = np.linalg.cholesky(small)
    np.testing.assert_allclose(to_host(symmetric_product(put(x))), x.T @ x, atol=1e-10)
    np.testing.assert_array_equal(to_host(kth_smallest(put(x), 3))[:, 0], np.sort(x)[:, 3])
    np.testing.assert_allclose(to_host(manhattan(put(x), put(x))), np.abs(x[:, None] - x).sum(axis=2))
    np.testing.assert_allclose(lower.T @ to_host(solve_lower(put(lower), put(x), transposed=True)), x, atol=1e-10)
    values, vectors = map(to_host, eigh(put(small)))
    assert (np.diff(values) < 0).all()
    np.testing.assert_allclose(vectors * values @ vectors.T, small, atol=1e-9)
