"""Predictions for training rows made without their own labels, in closed form from one fit."""

from __future__ import annotations

import numpy as np

from outgrow.spectral.backend import Array, like, namespace
from outgrow.spectral.modes import Modes


def path(phi: Array, signal: np.ndarray, shrink: np.ndarray) -> Array:
    """sum_k s_k phi_k signal_k for each row of `shrink`, of shape (rows, levels, outputs)."""
    coefficients = (shrink.T[:, :, None] * signal[:, None, :]).reshape(len(signal), len(shrink) * signal.shape[1])
    return namespace(phi).reshape(phi @ like(coefficients, phi), (phi.shape[0], len(shrink), signal.shape[1]))


def leave_one_out(modes: Modes, phi: Array, shrink: np.ndarray, targets: Array, weights: Array | None = None) -> Array:
    """y - (y - fit) / (1 - leverage), of shape (rows, levels, outputs), with the modes held fixed.

    The leverage is not capped: near 1, a cap would hand each row its own label back. A row of weight 0 gets the fit.
    """
    fit = path(phi, modes.signal, shrink) + like(modes.mean, phi)
    leverage = ((phi * phi) @ like(shrink.T, phi) + float(modes.intercept)) / modes.weight
    if weights is not None:
        leverage = leverage * like(weights, phi)[:, None]
    targets = like(targets, phi)[:, None, :]
    return targets - (targets - fit) / (1 - leverage[:, :, None])


def generalised_error(modes: Modes, shrink: np.ndarray, rows: float) -> np.ndarray:
    """Generalised cross-validation for each level: leave-one-out with the mean leverage, from the moments alone."""
    power = np.sum(modes.signal**2, axis=1)
    residual = max(modes.variance.sum() - power.sum(), 0.0) + (1 - shrink) ** 2 @ power
    return residual / len(modes.variance) / (1 - (shrink.sum(axis=1) + modes.intercept) / rows) ** 2
