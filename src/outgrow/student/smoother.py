"""Ridge regression on the weak stage's strongest modes, for targets other than the teacher's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outgrow.spectral.backend import solve_lower
from outgrow.spectral.chunks import slices
from outgrow.spectral.holdout import GroupHoldout

RIDGE = 1.2
"""In rows. Less follows the targets more closely, and with them their noise."""
COLUMNS = 1536
"""More gain little, and every fold of the verdict pays for them."""


@dataclass(frozen=True)
class Smoother:
    """The hat matrix psi psi' diag(weights), where psi = [design[:, chosen], 1] @ root.T."""

    psi: np.ndarray
    root: np.ndarray
    chosen: np.ndarray
    weights: np.ndarray
    holdout: GroupHoldout

    @classmethod
    def fit(cls, design: np.ndarray, values: np.ndarray, weights: np.ndarray, groups: Sequence[np.ndarray]) -> Smoother:
        """`values` are the variances of the design's columns."""
        chosen = np.sort(np.argsort(-values, kind="stable")[:COLUMNS])
        weights = (weights / weights.mean()).astype(np.float32)
        columns = np.ones((len(weights), len(chosen) + 1), np.float32)
        np.take(design, chosen, axis=1, out=columns[:, :-1], mode="clip")
        gram = np.diag(np.r_[np.full(len(chosen), RIDGE), 0.0])
        for part in slices(len(columns), columns.shape[1]):
            weighted = columns[part] * np.sqrt(weights[part, None])
            gram += weighted.T @ weighted
        root = solve_lower(np.linalg.cholesky(gram), np.eye(len(gram))).astype(np.float32)
        psi = columns @ root.T
        return cls(psi, root, chosen, weights, GroupHoldout.of(psi, weights, groups))

    def __call__(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For targets (outputs, rows): the fit without each row's group, in that shape, and its coordinates in psi."""
        targets = targets.astype(np.float32, copy=False)
        coordinates = (targets * self.weights) @ self.psi
        return targets - self.holdout(targets - coordinates @ self.psi.T), coordinates

    def coefficients(self, coordinates: np.ndarray, columns: int) -> np.ndarray:
        """The same fit on all `columns` of the design and a last one of ones, of shape (columns + 1, outputs)."""
        full = np.zeros((columns + 1, len(coordinates)))
        full[np.r_[self.chosen, columns]] = (coordinates @ self.root).T
        return full
