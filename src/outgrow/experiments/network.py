"""A two-layer ReLU network on the unit circle, trained by full-batch gradient descent.

A point or a weight of the plane is a complex number. A neuron is active on half the circle, so with the inputs
sorted by angle its sums over them are differences of running sums. A step then costs about rows + width operations
instead of their product, which is what puts the very wide networks within reach.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outgrow.theory.setting import Floats, Indices

Complexes = NDArray[np.complex128]

# A step is this share of the time so far (or of 3), which keeps descent within about 1% of gradient flow.
STEP_SHARE = 0.01
# The tangent kernel's top eigenvalue starts at 0.61, where steps above 3.3 diverge.
LONGEST_STEP = 2.0


class Circle:
    """Inputs at increasing `angles` in [0, 2 pi), repeated at +2 pi so that every half circle is one slice."""

    def __init__(self, angles: Floats) -> None:
        self.points = np.exp(1j * angles)
        self._twice = np.concatenate([angles, angles + 2 * np.pi])

    def active(self, weights: Complexes) -> tuple[Indices, Indices]:
        """For each weight w, the start and the stop of the run of inputs with w . x > 0."""
        edge = np.angle(weights * 1j) + np.pi
        return np.searchsorted(self._twice, edge), np.searchsorted(self._twice, edge + np.pi)

    def sum_over_neurons(self, values: Complexes, start: Indices, stop: Indices) -> Complexes:
        """For each input, the sum of `values` over the neurons that it activates."""
        changes = np.zeros(len(self._twice) + 1, complex)
        np.add.at(changes, start, values)
        np.subtract.at(changes, stop, values)
        return np.cumsum(changes[:-1]).reshape(2, -1).sum(axis=0)

    def sum_over_inputs(self, values: Complexes, start: Indices, stop: Indices) -> Complexes:
        """For each neuron, the sum of `values` over the inputs that activate it."""
        running = np.cumsum(np.concatenate([[0], values, values]))
        return running[stop] - running[start]


@dataclass(frozen=True, eq=False)
class Perceptron:
    """h(x) = scale sqrt(2 / p) sum_i a_i relu(w_i . x), with `inner` weights w and `outer` weights a.

    Scale 1 is the lazy regime, where wide networks keep their tangent kernel. At scale 1 / sqrt(p), the mean-field
    regime, the weights must move by about their own size at any width, so the network learns features.
    """

    inner: Complexes
    outer: Floats
    scale: float

    @classmethod
    def draw(cls, width: int, rng: np.random.Generator, *, scale: float = 1.0) -> Perceptron:
        """N(0, 1) weights. Listing the neurons by angle changes nothing but the speed of the searches."""
        inner = rng.standard_normal(width) + 1j * rng.standard_normal(width)
        return cls(inner[np.argsort(np.angle(inner))], rng.standard_normal(width), scale)

    def __call__(self, inputs: Circle) -> Floats:
        return self._output(inputs, inputs.active(self.inner))

    def stepped(self, inputs: Circle, targets: Floats, step: float) -> Perceptron:
        """One step on half the mean squared error. Its length is step / scale^2, so all scales start at one speed."""
        runs = inputs.active(self.inner)
        residual = (self._output(inputs, runs) - targets) * (step * self._factor / self.scale**2 / len(targets))
        gradient = inputs.sum_over_inputs(residual * inputs.points, *runs)
        return Perceptron(self.inner - self.outer * gradient, self.outer - _dot(self.inner, gradient), self.scale)

    @property
    def size(self) -> float:
        """The weights' mean square, about 1 at the start. The tangent kernel grows with it."""
        return float(np.vdot(self.inner, self.inner).real + self.outer @ self.outer) / (3 * len(self.outer))

    @property
    def _factor(self) -> float:
        return self.scale * (2 / len(self.outer)) ** 0.5

    def _output(self, inputs: Circle, runs: tuple[Indices, Indices]) -> Floats:
        return self._factor * _dot(inputs.sum_over_neurons(self.outer * self.inner, *runs), inputs.points)


def descend(
    start: Perceptron, inputs: Circle, labels: Floats, test: Circle, times: Sequence[float]
) -> Iterator[Floats]:
    """The predictions on `test` at each of the increasing `times`, less the initial output as kernel theory assumes."""
    targets, initial = labels + start(inputs), start(test)
    network, now = start, 0.0
    for time in times:
        while now < time:
            step = min(STEP_SHARE * max(now, 3), LONGEST_STEP / network.size, time - now)
            network, now = network.stepped(inputs, targets, step), now + step
        yield network(test) - initial


def _dot(a: Complexes, b: Complexes) -> Floats:
    return (a * b.conj()).real
