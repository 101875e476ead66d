"""The spectra of wide two-layer ReLU networks, sqrt(2 / p) sum_i a_i relu(w_i . x), for inputs uniform on a circle.

The modes are 1, sqrt(2) cos(k u) and sqrt(2) sin(k u); both of frequency k have the same eigenvalue. Odd frequencies
from 3 up have eigenvalue 0: a network without biases cannot represent them at all.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.setting import Floats, vector


def relu_eigenvalues(frequencies: ArrayLike) -> Floats:
    """Training the outer layer only, k1(u) = (sin u + (pi - u) cos u) / pi: 4 / (pi (k^2 - 1))^2 for even k."""
    return _spectrum(frequencies, tangent=0)


def ntk_eigenvalues(frequencies: ArrayLike) -> Floats:
    """Training both layers, k1(u) + (1 - u / pi) cos u: (2 k^2 + 6) / (pi (k^2 - 1))^2 for even k."""
    return _spectrum(frequencies, tangent=1)


def _spectrum(frequencies: ArrayLike, *, tangent: int) -> Floats:
    k = vector(frequencies, "frequencies")
    if (k % 1 != 0).any():
        raise OutgrowError("Frequencies on the circle are whole numbers.")
    eigenvalues = np.where(np.abs(k) == 1, (1 + tangent) / 4, 0.0)
    even = k % 2 == 0
    eigenvalues[even] = (4 + 2 * tangent * (k[even] ** 2 + 1)) / (np.pi * (k[even] ** 2 - 1)) ** 2
    return eigenvalues
