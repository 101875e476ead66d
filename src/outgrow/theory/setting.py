"""The two objects that every formula takes: what the teacher does, and what the student can represent.

Both are written in one orthonormal basis of modes phi_0, phi_1, ... of L2(P). Modes are numbered from 0, so the
paper's mode k is mode k - 1 here. A mode past the end of a setting's coefficients has no truth, bias or noise.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outgrow.errors import OutgrowError

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, eq=False, init=False)
class Setting:
    """A truth f and a teacher whose labels are f(x) + b(x) + noise.

    truth, bias: the coefficients f_k and b_k. The shorter is continued with zeros.
    iid_noise: the variance s2 of noise that is independent from label to label.
    spectral_noise: the variances q_k of noise that is one random function sum_k z_k phi_k for the whole teacher.
        A single number is their total, shared equally by the teacher's modes.
    teacher_modes: the set W in which the teacher works. By default, the modes where it has any output.
    """

    truth: Floats
    bias: Floats
    iid_noise: float
    spectral_noise: Floats
    teacher_modes: Indices

    def __init__(
        self,
        truth: ArrayLike,
        bias: ArrayLike = (),
        *,
        iid_noise: float = 0.0,
        spectral_noise: ArrayLike = 0.0,
        teacher_modes: ArrayLike | None = None,
    ) -> None:
        shared = np.ndim(spectral_noise) == 0
        total = non_negative(spectral_noise, "spectral_noise") if shared else 0.0
        f, b = vector(truth, "truth"), vector(bias, "bias")
        q = vector(() if shared else spectral_noise, "spectral_noise")
        if (q < 0).any():
            raise OutgrowError("spectral_noise holds variances, so none may be negative.")
        given = None if teacher_modes is None else _indices(teacher_modes, "teacher_modes")
        size = max(len(f), len(b), len(q), 0 if given is None else given.max(initial=-1) + 1)
        f, b, q = (_continued(part, size) for part in (f, b, q))

        active = np.flatnonzero((f + b != 0) | (q > 0))
        support = active if given is None else np.sort(given)
        if len(outside := np.setdiff1d(active, support)):
            raise OutgrowError(
                f"The teacher has output in mode {outside[0]}, which is not in teacher_modes. "
                "Add the mode, or set its bias to minus its truth."
            )
        if total:
            if not len(support):
                raise OutgrowError("The teacher has no modes to share spectral_noise. Give one variance a mode.")
            q[support] = total / len(support)
        iid_noise = non_negative(iid_noise, "iid_noise")
        _freeze(self, truth=f, bias=b, iid_noise=iid_noise, spectral_noise=q, teacher_modes=support)

    @property
    def teacher(self) -> Floats:
        """The coefficients t_k = f_k + b_k of the teacher's mean."""
        return self.truth + self.bias

    @property
    def teacher_power(self) -> Floats:
        """t_k^2 + q_k: the mean square of the teacher's output in each mode."""
        return self.teacher**2 + self.spectral_noise

    @property
    def noise(self) -> float:
        """sigma^2 = s2 + sum_k q_k."""
        return self.iid_noise + float(self.spectral_noise.sum())

    @property
    def teacher_bias(self) -> float:
        """||b||^2: the risk of the teacher's mean, which no averaging of its labels removes."""
        return float(self.bias @ self.bias)

    @property
    def teacher_risk(self) -> float:
        """R_T = ||b||^2 + sigma^2."""
        return self.teacher_bias + self.noise


@dataclass(frozen=True, eq=False, init=False)
class Student:
    """Kernel ridge regression with K(x, x') = sum_{k in S} lam_k phi_k(x) phi_k(x').

    modes: the set S, or a count m for the first m modes.
    eigenvalues: lam_k > 0, one for each of `modes` or one for all.
    ridge: rho in (1/n) sum_j (y_j - h(x_j))^2 + rho ||h||_K^2. Zero is the paper's ridgeless student.
    """

    modes: Indices
    eigenvalues: Floats
    ridge: float

    def __init__(self, modes: int | ArrayLike, eigenvalues: ArrayLike = 1.0, *, ridge: float = 0.0) -> None:
        if isinstance(modes, int | np.integer) and modes >= 0:
            modes = np.arange(modes)
        indices = _indices(modes, "modes")
        values = vector(np.full(len(indices), eigenvalues) if np.ndim(eigenvalues) == 0 else eigenvalues, "eigenvalues")
        if len(values) != len(indices):
            raise OutgrowError(f"{len(indices)} modes but {len(values)} eigenvalues. Give one a mode, or one for all.")
        if (values <= 0).any():
            raise OutgrowError("Eigenvalues must be positive. Leave a mode with eigenvalue 0 out of modes.")
        _freeze(self, modes=indices, eigenvalues=values, ridge=non_negative(ridge, "ridge"))


def align(setting: Setting, student: Student) -> tuple[Setting, Mask, Floats]:
    """The setting, continued to cover the student's modes; which modes the student keeps; and lam_k, 0 outside S."""
    size = max(len(setting.truth), student.modes.max(initial=-1) + 1)
    eigenvalues = np.zeros(size)
    eigenvalues[student.modes] = student.eigenvalues
    if size > len(setting.truth):
        setting = replace(setting, truth=_continued(setting.truth, size))
    return setting, eigenvalues > 0, eigenvalues


def basis_values(values: ArrayLike, modes: int) -> Floats:
    """The first `modes` columns of a (points, modes) matrix of phi_k(x_j)."""
    matrix = np.asarray(values, dtype=float)
    if matrix.ndim != 2 or not len(matrix) or matrix.shape[1] < modes or not np.isfinite(matrix).all():
        raise OutgrowError(
            f"The modes' values have shape {matrix.shape}. Give finite numbers, one row a point, and one column for "
            f"each of the {modes} modes of the setting and the student."
        )
    return matrix[:, :modes]


def row_count(rows: float) -> float:
    """`rows` as a training set's size; math.inf stands for the limit."""
    if not rows >= 1:
        raise OutgrowError(f"rows must be at least 1, not {rows}.")
    return float(rows)


def require_ridgeless(student: Student, what: str) -> None:
    if student.ridge:
        raise OutgrowError(f"{what} holds for a ridgeless student only. Set ridge=0, or use forecast().")


def non_negative(value: ArrayLike, name: str) -> float:
    (number,) = vector([value], name)  # type: ignore[arg-type]
    if number < 0:
        raise OutgrowError(f"{name} must be 0 or more, not {value!r}.")
    return float(number)


def vector(values: ArrayLike, name: str) -> Floats:
    """A private copy of a flat list of finite numbers."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise OutgrowError(f"{name} must hold numbers: {error}.") from error
    if array.ndim != 1 or not np.isfinite(array).all():
        raise OutgrowError(f"{name} must be finite, and hold no more than one number a mode.")
    return array


def _indices(values: ArrayLike, name: str) -> Indices:
    array = np.asarray(values)
    whole = array.ndim == 1 and (array.dtype.kind in "iu" or not array.size)
    if not whole or (array < 0).any() or len(np.unique(array)) < len(array):
        raise OutgrowError(f"{name} must list different whole numbers, counted from 0.")
    return array.astype(np.intp)


def _continued(values: Floats, size: int) -> Floats:
    return np.pad(values, (0, size - len(values)))


def _freeze(instance: object, **fields: object) -> None:
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        object.__setattr__(instance, name, value)
