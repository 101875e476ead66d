"""What the formulas return. The printed and the corrected ones share these, so that they compare term by term."""

from __future__ import annotations

from dataclasses import dataclass

from outgrow.theory.setting import Floats, Mask


@dataclass(frozen=True)
class Risk:
    """E ||fhat - f||^2 against the truth, as squared bias plus variance."""

    squared_bias: float
    variance: float

    @property
    def total(self) -> float:
        return self.squared_bias + self.variance


@dataclass(frozen=True)
class Condition:
    """The teacher's risk minus the student's, split by where the gain comes from.

    bias_route: the teacher's squared bias minus the student's.
    variance_route: the teacher's noise minus the student's variance.
    noise: the teacher's noise, sigma^2.
    """

    bias_route: float
    variance_route: float
    noise: float

    @property
    def gain(self) -> float:
        return self.bias_route + self.variance_route

    @property
    def beats_teacher(self) -> bool:
        """Weak-to-strong generalisation: R < R_T."""
        return self.gain > 0

    @property
    def beats_teacher_mean(self) -> bool:
        """R < ||b||^2: the stricter test, which denoising alone cannot pass."""
        return self.gain > self.noise


@dataclass(frozen=True, eq=False)
class ModeCosts:
    """What each mode adds to the risk if it is dropped, and if it is kept."""

    dropped: Floats
    kept_bias: Floats
    kept_variance: Floats

    @property
    def kept(self) -> Floats:
        return self.kept_bias + self.kept_variance

    def risk(self, kept: Mask) -> Risk:
        """The sum over modes for a student that keeps those marked."""
        squared_bias = self.dropped[~kept].sum() + self.kept_bias[kept].sum()
        return Risk(float(squared_bias), float(self.kept_variance[kept].sum()))
