"""The weak stage: what the teacher says in each kernel's modes. It needs no gold.

Every prediction for a training row is made without that row's group, so that it is what a new row would get.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outgrow.spectral.backend import Array, Backend, to_host
from outgrow.spectral.basis import Basis, Expansion, make_basis
from outgrow.spectral.holdout import GroupHoldout, by_size, path
from outgrow.spectral.kernels import RBF, Kernel, Linear
from outgrow.spectral.landmarks import averaged_landmarks, choose_landmarks, median_squared_distance
from outgrow.spectral.modes import decompose
from outgrow.spectral.moments import Moments, sum_moments
from outgrow.student.smoother import Smoother

LANDMARKS = 1024
"""More fit finer detail on large data; time grows with their square and cube."""
LEVELS = 10.0 ** -np.arange(-0.5, 7.1, 0.5)
"""Ridge levels for a kernel of trace 1, from the smoothest on."""
BANDS, BAND_STEP = 3, 2
"""Bands for each kernel, and the levels that each spans. More let gold cut finer, and give it more to estimate."""
COORDINATES = 32
"""Leading modes by which rows are compared and sliced. More see finer corners, with less power for each."""
MOST_MIX = 1.2
"""The most that the kernels' weights add up to. Above 1 undoes some shrinkage; much more would amplify noise."""
LAST_LAYERS = 3
"""Text columns whose last layer gets a kernel of its own, which suits topics where the inner layers suit tone."""
_SKETCH = 16


def kernels(median: float) -> dict[str, Kernel]:
    """The kernels on the main columns, for rows whose median squared distance is given."""
    return {"linear": Linear(), "rbf": RBF(2 / median)}


@dataclass(frozen=True)
class Member:
    """One kernel on columns start to stop. `modes` gives phi_k(x) sqrt(lambda_k), for eigenvalues that sum to 1.

    `signal` (modes, outputs) holds the teacher's least-squares coefficients on those columns.
    """

    name: str
    start: int
    stop: int
    modes: Expansion
    values: np.ndarray
    signal: np.ndarray


@dataclass(frozen=True)
class Band:
    """The teacher's signal between two levels of one kernel: the share `filter` of each mode, and its row values."""

    member: int
    filter: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Spectra:
    """The decomposed kernels, with the teacher's `mean` and the total `weight` of the rows behind them."""

    members: tuple[Member, ...]
    mean: np.ndarray
    weight: float


def decompose_all(
    z: np.ndarray,
    main: int,
    targets: np.ndarray,
    weights: np.ndarray,
    kin: tuple[np.ndarray, np.ndarray],
    *,
    rng: np.random.Generator,
    backend: Backend,
    more: Callable[[Sequence[tuple[slice, Basis]]], Sequence[Moments]] | None = None,
    last_layers: Sequence[slice] = (),
) -> Spectra:
    """Each kernel's modes on the rows `z`, and on any `more` rows, whose moments that function sums.

    A saved model holds an RBF kernel's landmarks, so those are means of rows that are no `kin`: the codes (n,) of
    copies, and of groups.
    """
    landmarks = choose_landmarks(z, len(z), LANDMARKS, rng)
    plans = [(name, slice(0, main), k) for name, k in kernels(median_squared_distance(landmarks[:, :main])).items()]
    for columns in last_layers[:LAST_LAYERS]:
        plans.append(("last-layer rbf", columns, kernels(median_squared_distance(landmarks[:, columns]))["rbf"]))
    plans += [("n-gram", slice(main, z.shape[1]), Linear())] if z.shape[1] > main else []
    means = averaged_landmarks(z, np.unique(kin[0], return_index=True)[1], kin[1], LANDMARKS, rng)
    bases = [
        (columns, make_basis(k, (landmarks if isinstance(k, Linear) else means)[:, columns], len(z), backend))
        for _, columns, k in plans
    ]
    sums = list(sum_all(bases, z, targets, weights))
    if more is not None:
        sums = [sampled + other for sampled, other in zip(sums, more(bases), strict=True)]
    members = []
    for (name, columns, _), (_, basis), moments in zip(plans, bases, sums, strict=True):
        modes = decompose(basis, moments)
        values = modes.values[modes.values > 1e-2 * LEVELS[-1] * modes.values.sum() + 1e-20]
        values = values / max(values.sum(), 1e-300)
        expansion = modes.expansion(np.diag(np.sqrt(values)), np.zeros(len(values)))
        if isinstance(basis.kernel, Linear) and len(z) >= 2 * LANDMARKS:
            expansion = replace(expansion, dtype="float32")  # a rotation, which rounds no worse than `z` itself
        signal = modes.signal[: len(values)] / np.sqrt(values)[:, None]
        members.append(Member(name, columns.start, columns.stop, expansion, values, signal))
    return Spectra(tuple(members), modes.mean, modes.weight)


def sum_all(bases: Sequence[tuple[slice, Basis]], z: Array, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each basis's moments, in an array of objects so that they add. Rows where the teacher abstained count for 0."""
    weights = weights * ~np.isnan(targets[:, 0])
    used = None if (weights == 1).all() else weights
    return np.array([sum_moments(basis, z[:, columns], np.nan_to_num(targets), used) for columns, basis in bases])


@dataclass(frozen=True, eq=False)
class WeakStage:
    """`design` (rows, all modes) holds the members' columns side by side, at their `spans`.

    `blend` (rows, outputs) is the best mix of the kernels' fits, and `filter` its share of each column's `signal`.
    """

    spectra: Spectra
    design: np.ndarray
    spans: tuple[slice, ...]
    signal: np.ndarray
    filter: np.ndarray
    blend: np.ndarray
    bands: tuple[Band, ...]
    weights: np.ndarray
    groups: list[np.ndarray]

    @classmethod
    def fit(
        cls,
        spectra: Spectra,
        z: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray | None,
        backend: Backend,
    ) -> WeakStage:
        members, grouped = spectra.members, by_size(groups)
        used = weights * ~np.isnan(targets[:, 0])
        centred = np.nan_to_num(targets - spectra.mean.astype(targets.dtype))
        edges = np.cumsum([0, *(len(member.values) for member in members)]).tolist()
        spans = tuple(map(slice, edges, edges[1:]))
        design = np.empty((len(z), edges[-1]), np.float32)
        # Many classes are judged on a few fixed mixtures of them, which choose the same levels for far less work.
        outputs = targets.shape[1]
        sketch = (
            np.random.default_rng(0).choice([-1.0, 1.0], (outputs, _SKETCH)) if outputs > _SKETCH else np.eye(outputs)
        )
        sketched = centred @ sketch
        fits, filters, bands = [], [], []
        for index, (member, span) in enumerate(zip(members, spans, strict=True)):
            columns = to_host(member.modes(z[:, member.start : member.stop], backend))
            design[:, span] = columns
            # With few rows for each mode, leverages are so near 1 that only float64 can take them from it.
            ridge = _Path(
                member, columns if len(z) < 2 * LANDMARKS else design[:, span], used / spectra.weight, grouped
            )
            tried = ridge(LEVELS, member.signal @ sketch, sketched)
            errors = np.einsum("n,nlc->l", used, (tried - sketched[:, None]) ** 2)
            best = int(np.argmin(np.nan_to_num(errors, nan=np.inf)))
            steps = sorted({max(best - BAND_STEP * step, 0) for step in range(BANDS + 1)}, reverse=True)
            held_out = tried[:, steps] if outputs <= _SKETCH else ridge(LEVELS[steps], member.signal, centred)
            held_out = held_out.astype(targets.dtype, copy=False)
            shrink = member.values / (member.values + LEVELS[steps, None])
            fits.append((tried[:, best], held_out[:, 0].copy()))
            filters.append(shrink[0])
            bands += [
                Band(index, shrink[j] - shrink[j + 1], held_out[:, j] - held_out[:, j + 1])
                for j in range(len(steps) - 1)
            ]
        root = np.sqrt(used)[:, None]
        mix = _mix(np.stack([(root * fit).ravel() for fit, _ in fits], axis=1), (root * sketched).ravel())
        blend = spectra.mean.astype(targets.dtype) + sum(
            w * fit for w, (_, fit) in zip(mix.tolist(), fits, strict=True)
        )
        filter = np.concatenate([weight * shrink for weight, shrink in zip(mix, filters, strict=True)])
        signal = np.concatenate([member.signal for member in members])
        return cls(spectra, design, spans, signal, filter, blend, tuple(bands), weights, grouped)

    @property
    def coordinates(self) -> np.ndarray:
        """The rows' leading principal components."""
        return self.design[:, self.spans[0]][:, :COORDINATES].astype(np.float64)

    @cached_property
    def smoother(self) -> Smoother:
        values = np.concatenate([member.values for member in self.spectra.members])
        return Smoother.fit(self.design, values, self.weights, self.groups)

    def expansions(self, coefficients: np.ndarray, intercept: np.ndarray) -> list[tuple[int, int, Expansion]]:
        """design @ coefficients + intercept for new rows: one expansion for each kernel, with its columns.

        A linear kernel's comes as weights on the columns, so that it holds none of the rows that were its landmarks.
        """
        expansions: list[tuple[int, int, Expansion]] = []
        for member, span in zip(self.spectra.members, self.spans, strict=True):
            modes, part = member.modes, coefficients[span]
            shift = modes.intercept @ part + (0 if expansions else intercept)
            summed = replace(modes, coefficients=modes.coefficients @ part, intercept=shift)
            expansions.append((member.start, member.stop, summed.without_linear_landmarks()))
        return expansions


@dataclass(frozen=True)
class _Path:
    """One member's held-out ridge fits. `weights` sum to 1 over all the rows behind its modes."""

    member: Member
    columns: np.ndarray
    weights: np.ndarray
    groups: list[np.ndarray]

    def __call__(self, levels: np.ndarray, signal: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Of shape (rows, levels, outputs), for centred targets whose coefficients are `signal`."""
        columns, values = self.columns, self.member.values
        inverse = 1 / (values + levels[:, None])
        residuals = targets[:, None, :].astype(columns.dtype) - path(columns, signal, values * inverse)
        leverage = self.weights[:, None] * (1 + (columns * columns) @ inverse.T.astype(columns.dtype))
        with np.errstate(divide="ignore", invalid="ignore"):
            held_out = residuals / (1 - leverage).astype(columns.dtype)[:, :, None]
        if self.groups:
            rows = np.concatenate([group.ravel() for group in self.groups])
            place = np.empty(len(columns), int)
            place[rows] = np.arange(len(rows))
            groups, design = [place[group] for group in self.groups], np.c_[columns[rows], np.ones(len(rows))]
            for level, scale in enumerate(np.sqrt(np.c_[inverse, np.ones(len(levels))] * (1 - 1e-9))):
                holdout = GroupHoldout.of(design * scale, self.weights[rows], groups)
                held_out[rows, level] = holdout(residuals[rows, level].T).T
        return targets[:, None, :].astype(columns.dtype) - np.nan_to_num(held_out, posinf=0, neginf=0)


def _mix(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Non-negative least squares on a few columns, scaled down if the weights add up to more than MOST_MIX."""
    from scipy.optimize import nnls  # prediction, whose start-up time counts most, never needs it

    mix = nnls(columns.astype(np.float64), target)[0]
    return mix / max(1.0, mix.sum() / MOST_MIX)
