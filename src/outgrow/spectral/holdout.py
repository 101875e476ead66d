"""Predictions for training rows made without their own labels, in closed form from one fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outgrow.spectral.backend import Array, like, namespace
from outgrow.spectral.modes import Modes


def path(phi: Array, signal: np.ndarray, shrink: np.ndarray) -> Array:
    """The fits (n, levels, outputs) for modes `phi` (n, r), `signal` (r, outputs) and filters `shrink` (levels, r)."""
    coefficients = (shrink.T[:, :, None] * signal[:, None, :]).reshape(len(signal), len(shrink) * signal.shape[1])
    return namespace(phi).reshape(phi @ like(coefficients, phi), (phi.shape[0], len(shrink), signal.shape[1]))


def leave_one_out(modes: Modes, phi: Array, shrink: np.ndarray, targets: Array, weights: Array | None = None) -> Array:
    """y - (y - fit) / (1 - leverage), of shape (rows, levels, outputs), with the modes held fixed.

    The leverage is not capped: a cap would leak a row's label into its prediction. A row of weight 0 gets the fit.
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
    return residual / len(modes.variance) / np.maximum(1 - (shrink.sum(axis=1) + modes.intercept) / rows, 1e-9) ** 2


@dataclass(frozen=True)
class GroupHoldout:
    """Turns a linear smoother's residuals r into leave-one-group-out residuals, (I - H_gg)^-1 r_g, on the host.

    `alone` (n,) is 1 / (1 - leverage), for rows without group-mates. Each block is (rows, left, right) for the groups
    of one size, where (I - H_gg)^-1 = I + left @ right. `right` is None, the identity, if the groups are small.
    """

    alone: np.ndarray
    blocks: tuple[tuple[np.ndarray, np.ndarray, np.ndarray | None], ...]

    @classmethod
    def of(cls, psi: np.ndarray, weights: np.ndarray, groups: Sequence[np.ndarray]) -> GroupHoldout:
        """For the smoother H = psi psi' diag(weights), and groups as `by_size` lists them."""
        blocks: list[tuple[np.ndarray, np.ndarray, np.ndarray | None]] = []
        for rows in groups:
            left = psi[rows].astype(np.float64)
            right = left.mT * weights[rows][:, None, :]
            if rows.shape[1] <= psi.shape[1]:
                hat = left @ right
                blocks.append((rows, np.linalg.solve(np.eye(rows.shape[1]) - hat, hat), None))
            else:
                blocks.append((rows, left, np.linalg.solve(np.eye(psi.shape[1]) - right @ left, right)))
        return cls(1 / (1 - weights * np.einsum("ij,ij->i", psi, psi, dtype=np.float64)), tuple(blocks))

    def __call__(self, residuals: np.ndarray) -> np.ndarray:
        """Both `residuals` and the result have shape (outputs, n)."""
        held_out = residuals * self.alone.astype(residuals.dtype)
        for rows, left, right in self.blocks:
            group = np.moveaxis(residuals[:, rows], 0, -1)
            held_out[:, rows] = np.moveaxis(group + left @ (group if right is None else right @ group), -1, 0)
        return held_out


def by_size(groups: np.ndarray | None) -> list[np.ndarray]:
    """The rows of each group of two or more, as one matrix (groups, size) for each size."""
    if groups is None:
        return []
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]
