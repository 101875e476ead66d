"""Weighted sums over rows. They are additive, so one code path serves chunks, devices and clusters."""

from __future__ import annotations

from dataclasses import dataclass, fields

from outgrow.spectral.backend import Array, cast, full_precision, like, namespace, symmetric_product
from outgrow.spectral.basis import Basis
from outgrow.spectral.chunks import slices, total


@dataclass(frozen=True)
class Moments:
    """Sums of w, w F, w y, w F'F, w F'y and w y^2 in float64, for features F (n, M) and targets y (n, outputs)."""

    weight: float
    features: Array
    targets: Array
    gram: Array
    cross: Array
    squares: Array

    def __add__(self, other: Moments) -> Moments:
        return Moments(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


def block_moments(features: Array, targets: Array, weights: Array | None = None) -> Moments:
    """The moments of features (n, M) and targets (n, outputs). Uncentred targets lose precision in the sums."""
    xp = namespace(features)
    targets = like(targets, features)
    targets = xp.concat([targets, xp.ones_like(targets[:, :1])], axis=1)  # The ones yield the column sums.
    if weights is not None:
        root = xp.sqrt(like(weights, features))[:, None]
        features, targets = features * root, targets * root
    with full_precision(features):
        cross, gram = cast(targets.T @ features, "float64").T, cast(symmetric_product(features), "float64")
    wide = cast(targets, "float64")
    sums = wide[:, -1] @ wide
    return Moments(
        weight=float(sums[-1]),
        features=cross[:, -1],
        targets=sums[:-1],
        gram=gram,
        cross=cross[:, :-1],
        squares=xp.sum(wide * wide, axis=0)[:-1],
    )


def sum_moments(basis: Basis, x: Array, targets: Array, weights: Array | None = None) -> Moments:
    """The moments of any number of rows, one bounded block at a time."""
    return total(
        block_moments(basis.features(x[rows, :]), targets[rows, :], None if weights is None else weights[rows])
        for rows in slices(x.shape[0], max(basis.width, x.shape[1]), basis.shift)
    )
