import numpy as np
import pytest

from outgrow.student import posterior
from outgrow.student.posterior import BayesianRegression, Prior

SPANS = (slice(0, 4), slice(4, 7))


def problem(rows, outputs, spans=(0.5, 2.0), noise=0.3):
    rng = np.random.default_rng(0)
    design, bands = rng.standard_normal((rows, 7)), rng.standard_normal((rows, outputs, 2))
    coefficients = np.sqrt(np.repeat(spans, [4, 3]))[:, None] * rng.standard_normal((7, outputs))
    targets = design @ coefficients + bands @ [0.7, -0.2] + noise**0.5 * rng.standard_normal((rows, outputs))
    return design, bands, targets


def ridge(design, bands, targets, prior):
    """The same model written out as one weighted ridge regression."""
    outputs = targets.shape[1]
    columns = np.c_[bands.reshape(-1, 2), np.kron(design, np.eye(outputs))]
    variances = np.r_[prior.bands, np.repeat(prior.spans, [4 * outputs, 3 * outputs])]
    weighted = columns.T / np.repeat(prior.noise, outputs)
    found = np.linalg.solve(weighted @ columns + np.diag(1 / variances), weighted @ targets.ravel())
    return found[:2], found[2:].reshape(7, outputs)


@pytest.mark.parametrize("dual_rows", [1000, 10])
@pytest.mark.parametrize("outputs", [1, 3])
def test_the_posterior_is_a_ridge_regression(monkeypatch, dual_rows, outputs):
    monkeypatch.setattr(posterior, "DUAL_ROWS", dual_rows)
    design, bands, targets = problem(30, outputs)
    prior = Prior(np.array([0.5, 2.0]), np.array([1.0, 0.1]), np.arange(2), np.linspace(0.2, 0.6, 30))
    found = BayesianRegression(design, SPANS, outputs).solve(np.arange(30), bands, targets, prior)
    weights, coefficients = ridge(design, bands, targets, prior)
    np.testing.assert_allclose(found.weights, weights)
    np.testing.assert_allclose(found.coefficients, coefficients)
    if outputs == 1:
        rest = Prior(prior.spans, prior.bands, prior.family, prior.noise[1:])
        weights, coefficients = ridge(design[1:], bands[1:], targets[1:], rest)
        np.testing.assert_allclose(found.held_out[0], targets[0] - bands[0] @ weights - design[0] @ coefficients)


def test_variances_are_learned():
    design, bands, targets = problem(100, 200, spans=(0.1, 3.0), noise=0.3)
    first = Prior(np.ones(2), np.ones(2), np.arange(2), np.ones(100))
    found = BayesianRegression(design, SPANS, 200).learn(np.arange(100), bands, targets, first)
    np.testing.assert_allclose([*found.spans, found.noise[0]], [0.1, 3.0, 0.3], rtol=0.15)
