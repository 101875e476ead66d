"""Rows that are near-copies of one another. A fit that has seen a row's copy has seen the row."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from outgrow.spectral.chunks import slices
from outgrow.spectral.kernels import scaled_distances

NEAR = (0.15, 1e-2, 1e-4)
"""Squared distances to try, as shares of that to the nearest of a few other rows. Larger finds looser copies."""
GAP = 0.7
"""Copies stand apart: at least this share of the pairs within 2.5 times the limit lie within the limit itself."""
LARGEST = 0.05
"""A cluster with more than this share of the rows is a common kind of row, which new data will hold too."""
_SKETCH, _MOST_LINKS = 48, 300


def find_copies(z: np.ndarray, rng: np.random.Generator, *, embedded: bool) -> np.ndarray:
    """A code from 0 for each row, shared by near-copies. `embedded` says that `z` holds text or images."""
    rows = len(z)
    if rows < 20 or (not embedded and _tie_by_chance(z)):
        return np.arange(rows)
    sketch = z @ rng.standard_normal((z.shape[1], _SKETCH), np.float32) if z.shape[1] > _SKETCH else z
    sketch = sketch - sketch.mean(axis=0)
    first, exact = _distinct(z, rng)
    return _without_common(_near_clusters(sketch[first], rng)[exact])


def find_equal(z: np.ndarray, rng: np.random.Generator, *, embedded: bool) -> np.ndarray:
    """The same for exact copies, which is much less work."""
    return np.arange(len(z)) if not embedded and _tie_by_chance(z) else _without_common(_distinct(z, rng)[1])


def _distinct(z: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The first of each distinct row, and which of those each row (n,) equals."""
    return np.unique(np.einsum("ij,j->i", z, rng.standard_normal(z.shape[1])), True, True)[1:]


def _without_common(codes: np.ndarray) -> np.ndarray:
    rows = len(codes)
    common = np.bincount(codes)[codes] > max(LARGEST * rows, 10)
    codes = np.where(common, rows + np.arange(rows), codes)
    _, first, codes = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]  # numbered by first row, whatever the keys' rounding


def merge(copies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The finest grouping that splits neither. If copies would chain much of the data into one, they are the kind of
    row that recurs from group to group, and the `groups` stay as they are."""
    rows, groups = np.arange(len(copies)), np.unique(groups, return_inverse=True)[1]
    heads = [np.unique(codes, return_index=True, return_inverse=True)[1:] for codes in (copies, groups)]
    merged = _components(len(rows), np.tile(rows, 2), np.concatenate([first[code] for first, code in heads]))
    return merged if np.bincount(merged).max() <= max(LARGEST * len(rows), 2 * np.bincount(groups).max()) else groups


def _tie_by_chance(z: np.ndarray) -> bool:
    """Whether the columns are so coarse that rows would be equal even if each column were shuffled."""
    survey = z[:: -(-len(z) // 2000)]
    chance = float(len(z))
    for column in survey.T:
        chance *= np.sum((np.unique(column, return_counts=True)[1] / len(survey)) ** 2)
        if chance < 0.02:
            return False
    return True


def _near_clusters(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count = len(points)
    if count < 20:
        return np.arange(count)
    others = max(8, count // 64)
    order = rng.permutation(count)
    unit = float(np.median(scaled_distances(points[order[others:][:500]], points[order[:others]]).min(axis=1)))
    probe = scaled_distances(points[order[:400]], points)
    probe[np.arange(len(probe)), order[:400]] = np.inf
    probe = probe[probe < 2.5 * NEAR[0] * unit]
    for near in NEAR:
        links = np.sum(probe < near * unit)
        if GAP * np.sum(probe < 2.5 * near * unit) <= links <= _MOST_LINKS * min(count, 400):
            break
    pairs = []
    for part in slices(count, 8 * count):  # small blocks, which stay in the cache
        close = np.flatnonzero(scaled_distances(points[part], points[: part.stop]) < near * unit)
        left, right = np.divmod(close[: _MOST_LINKS * count], part.stop)
        pairs.append((left + part.start, right))
    return _components(count, *np.concatenate(pairs, axis=1))


def _components(count: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    graph = coo_array((np.ones(len(left), bool), (left, right)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
