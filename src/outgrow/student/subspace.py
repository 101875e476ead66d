"""Which texts or images are unlike the training rows.

Embeddings all have one length, so no range tells. What does is how much of a row the leading principal components
leave unexplained: other topics, other languages and gibberish point elsewhere.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.spectral.backend import Array, like, namespace

DIRECTIONS = 16
"""More describe the training rows more finely, and begin to describe other topics too."""
FLAGGED = 0.01
"""The share of ordinary new rows that are marked."""
_MOST_ROWS = 3000


@dataclass(frozen=True)
class Subspace:
    """A row is outside if its squared distance from centre + the span of `directions` (width, k) passes `limit`."""

    centre: np.ndarray
    directions: np.ndarray
    limit: float

    @classmethod
    def fit(cls, z: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Subspace | None:
        """Half of the `groups` give the directions, and the others the limit. Under 100 rows give no limit."""
        if len(z) < 1 / FLAGGED:
            return None
        order = np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")
        fitting, held_out = (z[rng.permutation(half)[:_MOST_ROWS]] for half in np.array_split(order, 2))
        centre = fitting.mean(axis=0)
        found = cls(centre, leading_directions(fitting - centre, min(DIRECTIONS, len(fitting) // 10), rng), 0.0)
        return cls(centre, found.directions, float(np.quantile(found._left(held_out), 1 - FLAGGED, method="weibull")))

    def excludes(self, z: Array) -> Array:
        return self._left(z) > self.limit * (1 + 1e-3)  # rounding must not mark a row that training held many times

    def _left(self, z: Array) -> Array:
        xp, centred = namespace(z), z - like(self.centre, z)
        along = centred @ like(self.directions, z)
        return xp.vecdot(centred, centred) - xp.vecdot(along, along)


def leading_directions(centred: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Roughly the first principal components (width, count) of `centred` (n, width), by the power method."""
    directions = rng.standard_normal((centred.shape[1], count), np.float32)
    for _ in range(3):
        directions = np.linalg.qr(centred.T @ (centred @ directions))[0]
    return directions
