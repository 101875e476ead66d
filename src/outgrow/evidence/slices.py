"""Where the teacher errs: its error in each cluster of rows and each value of a category, shrunk for multiplicity.

The worst of many slices looks worse than it is. So their standardised errors get a hierarchical normal model,

    observed ~ N(effect, 1 / effective sample size),    effect ~ N(0, tau^2),

and what is shown is the posterior of each effect, with a flat prior on tau.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from outgrow.evidence.bounds import critical
from outgrow.evidence.clusters import cluster
from outgrow.evidence.metrics import METRICS, divide
from outgrow.evidence.record import Record
from outgrow.evidence.sample import Sample
from outgrow.evidence.teachers import Baseline

CLUSTER = "cluster"
# Gold rows to a cluster. Fewer give finer clusters, about each of which less can be said.
GOLD_PER_CLUSTER = 12
MOST_CLUSTERS = 20
MOST_VALUES = 30
MOST_SLICES = 40
FEWEST_IN_SLICE = 3
EXAMPLES = 3
# The grid of tau, in standard deviations of one row's loss.
_TAUS = np.linspace(0.02, 0.8, 40)[:, None]


@dataclass(frozen=True)
class Slice(Record):
    """The rows where `column` (or "cluster") has this `value`: a `share` of all rows, with `gold_rows` among them.

    seen        the teacher's error on those gold rows
    error       the same, shrunk; `low` and `high` bound it
    changed     the share of these rows whose label was changed, or the mean size of the change
    stands_out  whether the error is above the overall one even allowing for the number of slices tried
    examples    positions of typical rows
    """

    column: str
    value: str
    share: float
    gold_rows: int
    seen: float
    error: float
    low: float
    high: float
    changed: float
    stands_out: bool
    examples: tuple[int, ...]


def slices(
    sample: Sample,
    teacher: Baseline,
    labels: np.ndarray,
    weights: np.ndarray,
    categories: dict[str, np.ndarray],
    *,
    metric: str,
    confidence: float,
) -> tuple[Slice, ...]:
    """The slices with the largest shrunk error, largest first."""
    losses = sample.scale.loss(teacher.answers[sample.gold_rows], sample.truth, metric)
    overall = float(losses @ weights / weights.sum())
    deviation = float(np.sqrt((losses - overall) ** 2 @ weights / weights.sum()))
    if np.ptp(losses[weights > 0]) == 0:
        return ()
    changes = sample.scale.distance(teacher.answers, labels) * sample.weights
    partitions = list(_partitions(sample, categories))
    tried = sum(len(values) for _, values, _, _ in partitions)
    top, z = 1.0 if METRICS[metric].rate else np.inf, critical((1 - confidence) / 2)
    scores, candidates = (losses - overall) / deviation, []
    # Losses are skewed, so a Cornish-Fisher term raises the Bonferroni threshold for a slice's mean.
    skew, threshold = max(float(scores**3 @ weights / weights.sum()), 0), critical((1 - confidence) / max(tried, 2))
    for column, values, codes, distances in partitions:
        count, at_gold = len(values) + 1, codes[sample.gold_rows]
        totals, counts = np.bincount(at_gold, weights, count), np.bincount(at_gold[weights > 0], minlength=count)
        # Effective sample sizes, in which the gold rows of one group count as one.
        cells, cell = np.unique(at_gold * len(at_gold) + sample.units, return_inverse=True)
        sizes = divide(totals**2, np.bincount(cells // len(at_gold), np.bincount(cell, weights) ** 2, count))
        observed = divide(np.bincount(at_gold, weights * scores, count), totals)
        mean, std = _posterior(observed, sizes)
        errors = (overall + deviation * np.column_stack([observed, mean, mean - z * std, mean + z * std])).clip(0, top)
        mass, moved = np.bincount(codes, sample.weights, count), np.bincount(codes, changes, count)
        for code in np.flatnonzero(counts[:-1] >= FEWEST_IN_SLICE):
            members = np.flatnonzero(codes == code)
            typical = members if distances is None else members[np.argsort(distances[members])]
            (seen, error, low, high), root = errors[code].tolist(), np.sqrt(sizes[code])
            out = bool(observed[code] * root > threshold + skew * (threshold**2 - 1) / (6 * root) and low > overall)
            share, changed = float(mass[code] / sample.rows), float(moved[code] / mass[code])
            examples = tuple(typical[:EXAMPLES].tolist())
            candidates.append(
                Slice(column, values[code], share, int(counts[code]), seen, error, low, high, changed, out, examples)
            )
    return tuple(sorted(candidates, key=lambda candidate: -candidate.error)[:MOST_SLICES])


def _posterior(observed: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and standard deviation of each slice's effect."""
    shrinkage = sizes * _TAUS**2 / (1 + sizes * _TAUS**2)
    belief = special.softmax(np.sum(np.log1p(-shrinkage) + shrinkage * sizes * observed**2, axis=1) / 2)
    mean = belief @ (shrinkage * observed)
    return mean, np.sqrt(belief @ ((1 - shrinkage) * _TAUS**2 + (shrinkage * observed - mean) ** 2))


def _partitions(
    sample: Sample, categories: dict[str, np.ndarray]
) -> Iterator[tuple[str, list[str], np.ndarray, np.ndarray | None]]:
    """Column name, values, each row's code (one past the last for a rare value), and its distance from any centre."""
    count = min(MOST_CLUSTERS, len(sample.gold_rows) // GOLD_PER_CLUSTER)
    if sample.coordinates is not None and sample.coordinates.size and count >= 2:
        codes, distances = cluster(sample.coordinates, count, np.random.default_rng(0))
        yield CLUSTER, [str(number + 1) for number in range(count)], codes, distances
    for column, cells in categories.items():
        known: dict[str, int] = {}
        codes = np.array([known.setdefault(str(cell), len(known)) for cell in np.asarray(cells).tolist()])
        counts = np.bincount(codes[sample.gold_rows], minlength=len(known))
        common = np.argsort(-counts, kind="stable")[: min(MOST_VALUES, np.count_nonzero(counts >= FEWEST_IN_SLICE))]
        if len(known) > 1 and len(common):
            names, recode = list(known), np.full(len(known), len(common))
            recode[common] = np.arange(len(common))
            yield column, [names[code] for code in common], recode[codes], None
