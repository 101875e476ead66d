"""Modes: the kernel's eigenfunctions on the training rows, and the teacher's coefficient on each."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow.spectral.backend import Array, cast, eigh, full_precision, like, namespace, solve_lower, to_host
from outgrow.spectral.basis import Basis, Expansion
from outgrow.spectral.kernels import FeatureKernel
from outgrow.spectral.moments import Moments

RANK_TOLERANCE = {"float64": 1e-13, "float32": 1e-8}
"""For each dtype of the sums, the share of the largest eigenvalue below which an eigenvalue is rounding error."""
GRADED = 1e8
"""If feature variances differ by more than this factor, real modes would fall below the rank tolerance."""


@dataclass(frozen=True)
class Modes:
    """phi(x) = (basis.features(x) - centre) @ vectors: orthonormal over the weighted rows, largest eigenvalue first.

    `values` (r,) are the eigenvalues, `signal` (r, outputs) is the mean of phi times the teacher, `mean` is the
    teacher's mean (0 with no intercept), and `variance` its mean square about that. These four are on the host.
    """

    basis: Basis
    centre: Array
    vectors: Array
    values: np.ndarray
    signal: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    weight: float
    intercept: bool

    def __call__(self, x: Array) -> Array:
        """phi(x), of shape (rows, r)."""
        features = self.basis.features(x)
        with full_precision(features):
            return (features - like(self.centre, features)) @ like(self.vectors, features)

    def expansion(self, coefficients: np.ndarray, intercept: np.ndarray) -> Expansion:
        """The function phi(x) @ coefficients + intercept, for the leading len(coefficients) modes."""
        vectors = self.vectors[:, : len(coefficients)]
        weights = cast(vectors @ like(coefficients, vectors), "float64")
        return self.basis.expansion(weights, like(intercept, weights) - self.centre @ weights)


def decompose(basis: Basis, moments: Moments, *, intercept: bool = True) -> Modes:
    """Solve G v = lambda A v, for the features' covariance G and the matrix A of the kernel's norm."""
    xp = namespace(moments.gram)
    mean, target_mean = moments.features / moments.weight, moments.targets / moments.weight
    offset = basis.offset()
    gram = moments.gram / moments.weight
    gram -= mean[:, None] * mean
    cross = moments.cross / moments.weight - mean[:, None] * target_mean
    centre = mean
    if not intercept:
        raw_mean = mean + offset
        gram += raw_mean[:, None] * raw_mean
        cross += raw_mean[:, None] * target_mean
        centre, target_mean = -offset, xp.zeros_like(target_mean)

    power = 1
    if isinstance(basis.kernel, FeatureKernel):
        values, vectors = _feature_modes(gram, xp.sqrt(basis.kernel.variances(mean + offset)))
        power = basis.kernel.power
    elif basis.factor is None:
        values, vectors = _leading(gram, RANK_TOLERANCE[basis.dtype])
    else:
        dtype = "float32" if basis.well_conditioned and intercept and xp is np else "float64"
        factor = cast(basis.factor, dtype)
        whitened = solve_lower(factor, solve_lower(factor, cast(gram, dtype).T).T)
        values, vectors = _leading(whitened, RANK_TOLERANCE[basis.dtype])
        vectors = solve_lower(factor, vectors, transposed=True)

    signal = to_host(like(cross, vectors).T @ vectors).T.astype(np.float64)
    variance = to_host(moments.squares / moments.weight - target_mean * target_mean)
    values = to_host(values).astype(np.float64) ** power
    return Modes(basis, centre, vectors, values, signal, to_host(target_mean), variance, moments.weight, intercept)


def in_basis_order(modes: Modes, eigenvalues: np.ndarray) -> Modes:
    """Use a Mercer kernel's basis as the modes, orthonormalised over the rows in order of decreasing eigenvalue.

    The sample's eigenvectors mix basis functions whose eigenvalues are close, so "the first m" would mean nothing.
    If the rows are too few for the basis to have full rank on them, the sample's modes are kept.
    """
    order = np.argsort(-eigenvalues, kind="stable")[: np.count_nonzero(eigenvalues)]
    if len(order) != len(modes.values):
        return modes
    rotation = np.linalg.qr(np.linalg.inv(to_host(modes.vectors)[order]))[0]
    vectors = modes.vectors @ like(rotation, modes.vectors)
    return replace(modes, vectors=vectors, values=eigenvalues[order], signal=rotation.T @ modes.signal)


def _leading(matrix: Array, tolerance: float) -> tuple[Array, Array]:
    """The r eigenvalues above rounding error, and their eigenvectors (m, r), each divided by sqrt(eigenvalue)."""
    values, vectors = eigh(matrix)
    host = to_host(values)
    rank = int(np.sum(host > max(tolerance * host[0], -2 * host[-1], 1e-300)))  # Negative values are rounding.
    return values[:rank], vectors[:, :rank] / namespace(values).sqrt(values[:rank])


def _feature_modes(gram: Array, prior_std: Array) -> tuple[Array, Array]:
    """Eigenvalues (r,) and vectors (m, r) for features with the covariance `gram` and the prior scales `prior_std`."""
    xp = namespace(gram)
    tolerance = RANK_TOLERANCE["float64"]
    scaled = gram * prior_std * prior_std[:, None]
    variances = to_host(xp.linalg.diagonal(scaled))
    if not (variances > 0).any() or variances.max() < GRADED * variances[variances > 0].min():
        values, vectors = _leading(scaled, tolerance)
        return values, vectors * prior_std[:, None]
    # Find the rank on the correlations, then the eigenvalues by an SVD, which does not square the condition number.
    deviation = like(np.sqrt(np.where(variances > 0, variances, np.inf)), gram)
    values, inverse = _leading(scaled / deviation / deviation[:, None], tolerance)
    half = inverse * values * like(np.sqrt(np.maximum(variances, 0)), gram)[:, None]
    left, singular, right = xp.linalg.svd(half, full_matrices=False)
    full_rank = values.shape[0] == np.count_nonzero(variances > 0)
    vectors = (inverse / deviation[:, None]) @ right.T if full_rank else left / singular
    return singular * singular, vectors * prior_std[:, None]
