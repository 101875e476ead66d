import numpy as np
import pytest

from outgrow import theory

ANGLES = np.arange(1024) * 2 * np.pi / 1024
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


@pytest.mark.parametrize(
    ("eigenvalues", "kernel", "first", "decay"),
    [
        (theory.relu_eigenvalues, theory.ReLU(), [0.405285, 0.25, 0.045032, 0, 0.001801], 4),
        (theory.ntk_eigenvalues, theory.NeuralTangent(), [0.607927, 0.5, 0.157611, 0, 0.017112], 2),
    ],
)
def test_the_spectrum_is_the_fourier_series_of_the_engines_kernel(eigenvalues, kernel, first, decay):
    series = np.fft.rfft(kernel(CIRCLE[:1], CIRCLE)[0]).real / len(CIRCLE)
    assert eigenvalues(range(5)) == pytest.approx(first, abs=1e-6)
    assert eigenvalues(range(30)) == pytest.approx(series[:30], abs=2e-6)
    assert np.divide(*eigenvalues([100, 200])) == pytest.approx(2**decay, rel=1e-3)


def test_the_kernels_are_the_limit_of_random_neurons():
    inner = np.random.default_rng(0).normal(size=(2, 200_000))
    x = CIRCLE[::150]
    hidden, active = np.maximum(x @ inner, 0), 1.0 * (x @ inner > 0)
    outer_layer = 2 * hidden @ hidden.T / inner.shape[1]
    inner_layer = 2 * active @ active.T / inner.shape[1] * (x @ x.T)
    np.testing.assert_allclose(theory.ReLU()(x, x), outer_layer, atol=0.02)
    np.testing.assert_allclose(theory.NeuralTangent()(x, x), outer_layer + inner_layer, atol=0.02)
