"""Nystrom features, preconditioned so that their Gram matrix can be summed cheaply and accurately.

Summing the raw kernel block's Gram matrix and whitening afterwards takes a third of the work of whitening each
block, but it squares the condition number. Partial whitening whitens only the first landmarks (the head) and projects
them out of the others, which removes the large eigenvalues at the cost of a small product. `make_basis` estimates the
rounding error, and takes the cheapest head and dtype that keep it below `TOLERANCE`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.spectral.backend import (
    HOST,
    Array,
    Backend,
    cast,
    cholesky,
    full_precision,
    like,
    namespace,
    solve_lower,
    to_host,
)
from outgrow.spectral.chunks import slices
from outgrow.spectral.kernels import Custom, FeatureKernel, Kernel, Linear, Polynomial

SMALL_JOB = 2e9
"""Jobs with fewer operations than this (rows x landmarks^2) are fast anyway, and are fully whitened in float64."""
TOLERANCE = 0.02
"""The relative rounding error allowed in the smallest eigenvalue. A lower value picks the slow plans more often."""
PLANS = (("float32", 0), ("float32", 1 / 8), ("float64", 0), ("float64", 1 / 8), ("float64", 1 / 3))
"""Pairs of dtype and the head's share of the landmarks, cheapest first. The fallback is full whitening in float64."""
_WIDE_LINEAR = Polynomial(
    1.0, degree=1, coef0=0.0
)  # the linear kernel, over landmarks that are fewer than its features


@dataclass(frozen=True)
class Expansion:
    """f(x) = kernel.block(x - origin, landmarks) @ coefficients + intercept maps (n, d) to (n, outputs)."""

    kernel: Kernel
    origin: np.ndarray
    landmarks: np.ndarray
    coefficients: np.ndarray
    intercept: np.ndarray
    dtype: str

    def __call__(self, x: Array, backend: Backend = HOST) -> Array:
        landmarks, weights = backend.put(self.landmarks, self.dtype), backend.put(self.coefficients, self.dtype)
        chunks = slices(x.shape[0], max(weights.shape[0], x.shape[1]), landmarks)
        centred = (_centred(x[rows, :], self.origin, landmarks) for rows in chunks)
        with full_precision(weights):
            parts = [self.kernel.block(chunk, landmarks) @ weights for chunk in centred]
        outputs = cast(parts[0] if len(parts) == 1 else namespace(weights).concat(parts), "float64")
        outputs += backend.put(self.intercept)
        return outputs

    def without_linear_landmarks(self) -> Expansion:
        """The same function. If it is linear, its coefficients are on the columns of x, and it has no landmarks."""
        if self.kernel not in (Linear(), _WIDE_LINEAR):
            return self
        weights = self.coefficients if self.kernel == Linear() else self.landmarks.T @ self.coefficients
        return replace(self, kernel=Linear(), landmarks=np.zeros((1, len(weights))), coefficients=weights)


@dataclass(frozen=True)
class Basis:
    """Features F(x) = (kernel.block(x) - shift) T, where the function F(x) w has the kernel norm |factor' w|.

    T whitens the first h columns (`whiten`, h x h) and subtracts their span from the others (`deflate`).
    A feature kernel has no T and no factor: its prior variances give the norm.
    """

    kernel: Kernel
    origin: np.ndarray
    landmarks: Array
    dtype: str
    shift: Array
    whiten: Array | None = None
    deflate: Array | None = None
    factor: Array | None = None
    well_conditioned: bool = False

    @property
    def width(self) -> int:
        return int(self.shift.shape[0])

    def features(self, x: Array) -> Array:
        """F(x), of shape (rows, width)."""
        with full_precision(self.shift):
            block = self.kernel.block(_centred(x, self.origin, self.landmarks), self.landmarks)
            block -= self.shift
            return self._transformed(block)

    def offset(self) -> Array:
        """shift T, of shape (width,). Adding it to F(x) gives the uncentred features."""
        with full_precision(self.shift):
            return cast(self._transformed(self.shift[None, :] * 1.0)[0, :], "float64")

    def expansion(self, weights: Array, intercept: Array) -> Expansion:
        """The function F(x) weights + intercept, with T and the shift folded in."""
        weights = cast(weights, "float64")
        if self.whiten is not None:
            h = self.whiten.shape[0]
            head = weights[:h, :]
            if self.deflate is not None:
                head = head - like(self.deflate, weights) @ weights[h:, :]
            head = like(self.whiten, weights) @ head
            weights = head if self.deflate is None else namespace(head).concat([head, weights[h:, :]])
        intercept = like(intercept, weights) - like(self.shift, weights) @ weights
        landmarks = to_host(self.landmarks)
        return Expansion(self.kernel, self.origin, landmarks, to_host(weights), to_host(intercept), self.dtype)

    def _transformed(self, block: Array) -> Array:
        if self.whiten is None:
            return block
        if self.deflate is None:
            return block @ self.whiten
        h = self.whiten.shape[0]
        head = block[:, :h] @ self.whiten
        block[:, h:] -= head @ self.deflate
        block[:, :h] = head
        return block


def make_basis(kernel: Kernel, landmarks: np.ndarray, rows: int, backend: Backend, *, precision: str = "auto") -> Basis:
    """The basis for a fit on `rows` rows. `precision="float64"` always whitens fully, in float64."""
    if isinstance(kernel, Linear) and landmarks.shape[1] > max(2 * landmarks.shape[0], 2048):
        kernel = _WIDE_LINEAR
    origin = landmarks.mean(axis=0) if kernel.stationary else np.zeros(landmarks.shape[1])
    if (landmarks == landmarks.astype(np.float32)).all():
        origin = origin.astype(np.float32).astype(np.float64)  # Float32 rows can then be centred in float32.
    points = backend.put(landmarks - origin)
    xp = namespace(points)
    if isinstance(kernel, FeatureKernel):
        shift = xp.mean(kernel.block(points, points), axis=0)
        return Basis(kernel, origin, points if kernel.uses_landmarks else points[:1, :], "float64", shift)

    matrix = kernel(points, points)
    factor = _factor(matrix, check_symmetry=isinstance(kernel, Custom))
    dtype, share = "float64", 1.0
    if rows > len(landmarks) and rows * len(landmarks) ** 2 > SMALL_JOB:
        keep = _independent(factor)
        if len(keep) < len(landmarks):
            index = xp.asarray(keep, device=points.device)
            points, matrix = xp.take(points, index, axis=0), xp.take(xp.take(matrix, index, axis=0), index, axis=1)
            factor = _factor(matrix)
        if precision == "auto":
            dtype, share = next((p for p in PLANS if _rounding_error(matrix, factor, *p) < TOLERANCE), (dtype, share))

    count = points.shape[0]
    h = int(share * count)
    points, shift = cast(points, dtype), cast(xp.mean(matrix, axis=0), dtype)
    if h == 0:
        return Basis(kernel, origin, points, dtype, shift, factor=factor, well_conditioned=dtype == "float32")
    identity = xp.eye(count, dtype=factor.dtype, device=factor.device)
    whiten = cast(solve_lower(factor[:h, :h], identity[:h, :h]).T, dtype)
    if h == count:
        return Basis(kernel, origin, points, dtype, shift, whiten)
    identity[h:, h:] = factor[h:, h:]
    return Basis(kernel, origin, points, dtype, shift, whiten, cast(factor[h:, :h].T * 1.0, dtype), identity)


def _centred(x: Array, origin: np.ndarray, template: Array) -> Array:
    """x - origin in the dtype and on the device of `template`. The subtraction comes before any rounding."""
    if not origin.any():
        return like(x, template)
    if str(x.dtype).endswith("float32") and (origin == origin.astype(np.float32)).all():
        return like(x, template) - like(origin, template)
    wide = cast(template[:1, :], "float64")
    return like(like(x, wide) - like(origin, wide), template)


def _factor(matrix: Array, *, check_symmetry: bool = False) -> Array:
    """The Cholesky factor of the landmarks' kernel matrix, with the smallest diagonal jitter that succeeds."""
    xp = namespace(matrix)
    size = float(xp.sum(xp.abs(xp.linalg.diagonal(matrix)))) or 1.0
    if not np.isfinite(size):
        raise OutgrowError("The kernel overflows on these features. Scale them down, or lower gamma.")
    if not check_symmetry or float(xp.max(xp.abs(matrix - matrix.T))) <= 1e-5 * size / matrix.shape[0]:
        flat = xp.reshape(matrix, (-1,), copy=True)
        for jitter in (1e-15, 1e-13, 1e-10, 1e-7):
            flat[:: matrix.shape[0] + 1] += jitter * size
            if (factor := cholesky(xp.reshape(flat, matrix.shape))) is not None:
                return factor
    raise OutgrowError(
        "The kernel is not positive semi-definite: its matrix on the landmarks is not symmetric, or has a clearly "
        "negative eigenvalue. Use a function that is an inner product of features."
    )


def _pivots(factor: Array) -> np.ndarray:
    """Each landmark's kernel variance given those before it."""
    return to_host(namespace(factor).linalg.diagonal(factor)) ** 2


def _independent(factor: Array) -> np.ndarray:
    """Indices of the landmarks that are not near-duplicates of earlier ones, which only worsen the conditioning."""
    pivots = _pivots(factor)
    return np.flatnonzero(pivots > 0.01 * np.median(pivots[len(pivots) // 2 :]))


def _rounding_error(matrix: Array, factor: Array, dtype: str, share: float) -> float:
    """Estimate the relative error that a plan's rounding causes in the smallest eigenvalue.

    With M landmarks whose last Cholesky pivots are about p, that eigenvalue is about p / M. Rounding the sums of
    features of variance g adds eps sqrt(M) g / p to it, and rounding kernel values of size k adds (eps k)^2 M / p.
    """
    xp = namespace(matrix)
    count, h = matrix.shape[0], int(share * matrix.shape[0])
    pivots = _pivots(factor)
    pivot = 1 / np.mean(1 / pivots[-max(1, count // 4) :])
    sample = factor[-64:, h:] @ factor[h:, h:].T if h else matrix[-64:, :] - xp.mean(matrix, axis=0)
    eps = float(np.finfo(dtype).eps)
    return eps * count**1.5 * float(xp.mean(sample * sample)) / pivot**2 + (eps * count * pivots[0] / pivot) ** 2
