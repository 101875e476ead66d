"""Kernels. To add one, write a frozen dataclass here and name it in `KERNELS`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.spectral.backend import Array, at_least, exp_in_place, kth_smallest, like, manhattan, namespace, to_host


class Kernel(ABC):
    """A positive semi-definite kernel, which the engine expands over landmarks."""

    stationary: ClassVar[bool] = False
    """Whether only differences of rows matter. The engine then centres the rows, which reduces rounding."""

    @abstractmethod
    def __call__(self, a: Array, b: Array) -> Array:
        """k(a_i, b_j) for a of shape (n, d) and b of shape (m, d), as a new array of shape (n, m)."""

    def block(self, x: Array, landmarks: Array) -> Array:
        """The basis functions at the rows of `x` (n, d), as a new array of shape (n, functions)."""
        return self(x, landmarks)


class FeatureKernel(Kernel):
    """k(x, y) = sum_j v_j z_j(x) z_j(y) for a finite block of features z, with prior variances v."""

    uses_landmarks: ClassVar[bool] = False
    power: ClassVar[int] = 1
    """The exponent that is applied to the eigenvalues."""

    @abstractmethod
    def block(self, x: Array, landmarks: Array) -> Array:
        """The features z, of shape (n, features), as a new array."""

    def variances(self, mean: Array) -> Array:
        """The prior variances v, given each feature's mean over the rows."""
        return namespace(mean).ones_like(mean)

    def __call__(self, a: Array, b: Array) -> Array:
        right = self.block(b, b)
        return (self.block(a, b) * self.variances(namespace(b).mean(right, axis=0))) @ right.T


def scaled_distances(a: Array, b: Array, scale: float = 1.0) -> Array:
    """scale * |a_i - b_j|^2, of shape (n, m). The norms are appended as columns, so that one product gives it."""
    xp = namespace(a)
    a_norms, b_norms = (xp.vecdot(side, side)[:, None] for side in (a, b))
    left = xp.concat([a, a_norms, xp.ones_like(a_norms)], axis=1)
    right = xp.concat([-2 * b, xp.ones_like(b_norms), b_norms], axis=1)
    return left @ (scale * right).T


def _distances(a: Array, b: Array, scale: float) -> Array:
    """scale * |a_i - b_j|. A square root turns an error of eps into sqrt(eps), so that is subtracted first."""
    xp = namespace(a)
    rounding = 8 * float(xp.finfo(a.dtype).eps) * float(xp.mean(xp.vecdot(b, b))) * scale**2
    squared = scaled_distances(a, b, scale**2)
    squared -= rounding
    squared = at_least(squared, 0.0)
    squared **= 0.5
    return squared


@dataclass(frozen=True)
class Linear(FeatureKernel):
    """x . y"""

    def block(self, x: Array, landmarks: Array) -> Array:
        return x * 1.0


@dataclass(frozen=True)
class RBF(Kernel):
    """exp(-gamma |x - y|^2)"""

    gamma: float
    stationary = True

    def __call__(self, a: Array, b: Array) -> Array:
        return exp_in_place(scaled_distances(a, b, -self.gamma))


@dataclass(frozen=True)
class Laplace(Kernel):
    """exp(-gamma |x - y|), with the Euclidean distance."""

    gamma: float
    stationary = True

    def __call__(self, a: Array, b: Array) -> Array:
        distances = _distances(a, b, self.gamma)
        distances *= -1.0
        return exp_in_place(distances)


@dataclass(frozen=True)
class Laplacian(Kernel):
    """exp(-gamma sum_j |x_j - y_j|): scikit-learn's kernel of this name, and the limit of random tree partitions."""

    gamma: float
    stationary = True

    def __call__(self, a: Array, b: Array) -> Array:
        return exp_in_place(-self.gamma * manhattan(a, b))


@dataclass(frozen=True)
class Matern(Kernel):
    """(1 + r) exp(-r) for nu = 1.5, or (1 + r + r^2 / 3) exp(-r) for nu = 2.5, with r = sqrt(2 nu) gamma |x - y|."""

    gamma: float
    nu: float = 1.5
    stationary = True

    def __post_init__(self) -> None:
        if self.nu not in (1.5, 2.5):
            raise OutgrowError(f"Matern's nu is 1.5 or 2.5, not {self.nu}. For 0.5 use the Laplace kernel.")

    def __call__(self, a: Array, b: Array) -> Array:
        r = _distances(a, b, math.sqrt(2 * self.nu) * self.gamma)
        return (1 + r if self.nu == 1.5 else 1 + r + r * r / 3) * exp_in_place(-r)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(gamma x . y + coef0)^degree"""

    gamma: float
    degree: int = 3
    coef0: float = 1.0

    def __call__(self, a: Array, b: Array) -> Array:
        base = a @ (self.gamma * b).T + self.coef0
        return math.prod([base] * self.degree)


@dataclass(frozen=True)
class Diffusion(FeatureKernel):
    """Three steps of a random walk between rows that share nearby landmarks.

    A row spreads unit weight over its nearest landmarks, in proportion to how much nearer each is (in squared
    distance) than the first one left out. Landmarks are weighted by one over their degree.
    """

    neighbours: int = 8
    stationary = True
    uses_landmarks = True
    power = 3

    def block(self, x: Array, landmarks: Array) -> Array:
        xp = namespace(x)
        weights = scaled_distances(x, landmarks)
        radius = kth_smallest(weights, min(self.neighbours, landmarks.shape[0] - 1))
        weights *= -1.0
        weights += radius * 1.001 + 1e-30  # The margin lets tied landmarks share the weight.
        weights = at_least(weights, 0.0)
        weights /= at_least(xp.sum(weights, axis=1, keepdims=True), 1e-30)
        return weights

    def variances(self, mean: Array) -> Array:
        return 1 / at_least(mean * 1.0, 1e-6 / mean.shape[0])


@dataclass(frozen=True)
class ReLU(Kernel):
    """Random ReLU features: |x| |y| (sin u + (pi - u) cos u) / pi, for rows at the angle u."""

    tangent: ClassVar[bool] = False

    def __call__(self, a: Array, b: Array) -> Array:
        xp = namespace(a)
        lengths = xp.linalg.vector_norm(a, axis=1)[:, None] * xp.linalg.vector_norm(b, axis=1)
        cosine = a @ b.T / at_least(lengths * 1.0, 1e-30)
        # Near 1, the arc cosine turns an error of eps into sqrt(eps), so such cosines are rounded to 1 or -1.
        parallel = xp.abs(cosine) > 1 - 8 * float(xp.finfo(a.dtype).eps)
        cosine = xp.where(parallel, xp.sign(cosine), cosine)
        angle = xp.acos(cosine)
        return lengths * (xp.sin(angle) + (1 + self.tangent) * (math.pi - angle) * cosine) / math.pi


@dataclass(frozen=True)
class NeuralTangent(ReLU):
    """A two-layer ReLU network with both layers trained: the ReLU kernel plus |x| |y| (1 - u / pi) cos u."""

    tangent = True


@dataclass(frozen=True, eq=False)
class Mercer(FeatureKernel):
    """sum_k eigenvalues[k] phi_k(x) phi_k(y), where basis(x, count) gives the first `count` phi_k as columns.

    A mode whose eigenvalue is 0 lies outside the student.
    """

    basis: Callable[[Array, int], Array]
    eigenvalues: Sequence[float] | np.ndarray

    def __post_init__(self) -> None:
        values = np.asarray(self.eigenvalues, dtype=float)
        if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all() or not values.any():
            raise OutgrowError("A Mercer kernel's eigenvalues are a list of finite numbers, none negative, not all 0.")

    def block(self, x: Array, landmarks: Array) -> Array:
        return like(self.basis(x, len(self.eigenvalues)), x) * 1.0

    def variances(self, mean: Array) -> Array:
        return like(np.asarray(self.eigenvalues, dtype=float), mean)


def cosine_basis(x: Array, count: int) -> Array:
    """sqrt(2) cos(2 pi k x) for k = 1..count: orthonormal for x uniform on [0, 1]. `x` is (n,) or (n, 1)."""
    if x.ndim == 2 and x.shape[1] != 1:
        raise OutgrowError(f"The cosine basis takes one feature, not {x.shape[1]}.")
    xp = namespace(x)
    return math.sqrt(2) * xp.cos(xp.reshape(x, (-1, 1)) * like(2 * math.pi * np.arange(1, count + 1), x))


@dataclass(frozen=True)
class Custom(Kernel):
    """A user's function of two NumPy matrices, such as scikit-learn's pairwise kernels."""

    function: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def __call__(self, a: Array, b: Array) -> Array:
        matrix = np.array(to_host(self.function(to_host(a), to_host(b))), dtype=float)
        if matrix.shape != (a.shape[0], b.shape[0]) or not np.isfinite(matrix).all():
            raise OutgrowError(
                f"The kernel function must return a finite {a.shape[0]} x {b.shape[0]} matrix for two matrices with "
                f"that many rows. It returned shape {matrix.shape}."
            )
        return like(matrix, a)


KERNELS: dict[str, type[Kernel]] = {
    "linear": Linear,
    "rbf": RBF,
    "laplace": Laplace,
    "laplacian": Laplacian,
    "matern": Matern,
    "polynomial": Polynomial,
    "poly": Polynomial,
    "diffusion": Diffusion,
    "relu": ReLU,
    "ntk": NeuralTangent,
}


def make_kernel(kernel: str | Kernel | Callable[..., np.ndarray], gamma: float) -> Kernel:
    """The kernel that a name, an object or a function stands for. Only named kernels take `gamma`."""
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel):
        return Custom(kernel)
    if kernel not in KERNELS:
        raise OutgrowError(f"Unknown kernel {kernel!r}. Use one of {', '.join(KERNELS)}, or a function k(A, B).")
    kind = KERNELS[kernel]
    takes_gamma = any(field.name == "gamma" for field in fields(kind))  # type: ignore[arg-type]
    return kind(**({"gamma": gamma} if takes_gamma else {}))
