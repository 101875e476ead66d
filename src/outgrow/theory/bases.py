"""The paper's cosine modes, in the form in which the formulas take a basis."""

from __future__ import annotations

import numpy as np

from outgrow.spectral.kernels import cosine_basis
from outgrow.theory.setting import Floats


def midpoints(count: int) -> Floats:
    """Equally spaced points of [0, 1]. Their mean integrates every cosine of a frequency below `count` exactly."""
    return (np.arange(count) + 0.5) / count


def cosine_grid(modes: int, *, points: int | None = None) -> Floats:
    """sqrt(2) cos(2 pi k x) for k = 1..modes at `midpoints`: by default, enough to integrate products of four."""
    return cosine_basis(midpoints(4 * modes + 1 if points is None else points), modes)
