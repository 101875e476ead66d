import numpy as np
import pytest

from outgrow.experiments.network import Circle, Perceptron


@pytest.mark.parametrize("scale", [1, 0.2])
def test_a_step_is_the_numerical_gradient_of_a_plain_network(scale):
    rng = np.random.default_rng(0)
    angles, targets = np.sort(rng.uniform(0, 2 * np.pi, 30)), rng.normal(size=30)
    x, network = np.column_stack([np.cos(angles), np.sin(angles)]), Perceptron.draw(12, rng, scale=scale)

    def flat(network):
        return np.concatenate([network.inner.real, network.inner.imag, network.outer])

    def output(weights):
        return scale * np.sqrt(2 / 12) * np.maximum(x @ weights[:24].reshape(2, 12), 0) @ weights[24:]

    def loss(weights):
        return np.mean((output(weights) - targets) ** 2) / 2

    start = flat(network)
    gradient = np.array([loss(start + nudge) - loss(start - nudge) for nudge in 1e-6 * np.eye(36)]) / 2e-6
    np.testing.assert_allclose(network(Circle(angles)), output(start), atol=1e-12)
    stepped = network.stepped(Circle(angles), targets, 0.1)
    np.testing.assert_allclose(flat(stepped), start - 0.1 / scale**2 * gradient, atol=1e-8)
