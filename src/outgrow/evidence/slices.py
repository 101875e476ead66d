"""Where the teacher errs: its error in each cluster of rows and each value of a category, shrunk for multiplicity.

The worst of many slices looks worse than it is. Each slice's true error is taken as drawn around the overall error with
a spread that is itself uncertain, and what is shown is the posterior, averaged over that spread.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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
FEWEST_GOLD = 3
EXAMPLES = 3
# The spreads between slices that are weighed, as parts of the spread between rows.
_SPREADS = np.linspace(0.02, 0.8, 40)[:, None]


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
    partitions = _partitions(sample, categories)
    tried = sum(len(values) for _, values, _, _ in partitions)
    top, z = 1.0 if METRICS[metric].rate else np.inf, critical((1 - confidence) / 2)
    scores, found = (losses - overall) / deviation, []
    # Losses are skewed, so a slice's mean has a long upper tail: a Cornish-Fisher term raises the bar for it.
    skew, bar = max(float(scores**3 @ weights / weights.sum()), 0), critical((1 - confidence) / max(tried, 2))
    for column, values, codes, oddness in partitions:
        size, at_gold = len(values) + 1, codes[sample.gold_rows]
        totals, counts = np.bincount(at_gold, weights, size), np.bincount(at_gold[weights > 0], minlength=size)
        # Gold rows of one group count as one.
        cells, cell = np.unique(at_gold * len(at_gold) + sample.units, return_inverse=True)
        rows = divide(totals**2, np.bincount(cells // len(at_gold), np.bincount(cell, weights) ** 2, size))
        seen = divide(np.bincount(at_gold, weights * scores, size), totals)
        mean, spread = _posterior(seen, rows)
        mass, moved = np.bincount(codes, sample.weights, size), np.bincount(codes, changes, size)
        for code in np.flatnonzero(counts[:-1] >= FEWEST_GOLD):
            members = np.flatnonzero(codes == code)
            typical = members[:EXAMPLES] if oddness is None else members[np.argsort(oddness[members])[:EXAMPLES]]
            figures = seen[code], mean[code], mean[code] - z * spread[code], mean[code] + z * spread[code]
            raw, error, low, high = (float(np.clip(overall + deviation * each, 0, top)) for each in figures)
            root = np.sqrt(rows[code])
            out = bool(seen[code] * root > bar + skew * (bar**2 - 1) / (6 * root) and low > overall)
            share, changed = float(mass[code] / sample.rows), float(moved[code] / mass[code])
            examples = tuple(typical.tolist())
            found.append(
                Slice(column, values[code], share, int(counts[code]), raw, error, low, high, changed, out, examples)
            )
    return tuple(sorted(found, key=lambda each: -each.error)[:MOST_SLICES])


def _posterior(seen: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and deviation of each slice's effect, where seen ~ N(effect, 1 / rows) and effect ~ N(0, spread^2)."""
    kept = rows * _SPREADS**2 / (1 + rows * _SPREADS**2)
    evidence = np.sum(np.log1p(-kept) + kept * rows * seen**2, axis=1) / 2
    belief = np.exp(evidence - evidence.max())
    belief /= belief.sum()
    mean = belief @ (kept * seen)
    return mean, np.sqrt(belief @ ((1 - kept) * _SPREADS**2 + (kept * seen - mean) ** 2))


def _partitions(
    sample: Sample, categories: dict[str, np.ndarray]
) -> list[tuple[str, list[str], np.ndarray, np.ndarray | None]]:
    """Column name, values, each row's code (one past the last for a rare value), and how untypical each row is."""
    found: list[tuple[str, list[str], np.ndarray, np.ndarray | None]] = []
    count = min(MOST_CLUSTERS, len(sample.gold_rows) // GOLD_PER_CLUSTER)
    if sample.coordinates is not None and sample.coordinates.size and count >= 2:
        codes, distances = cluster(sample.coordinates, count, np.random.default_rng(0))
        found.append((CLUSTER, [str(number + 1) for number in range(count)], codes, distances))
    for column, cells in categories.items():
        known: dict[str, int] = {}
        codes = np.array([known.setdefault(str(cell), len(known)) for cell in np.asarray(cells).tolist()])
        counts = np.bincount(codes[sample.gold_rows], minlength=len(known))
        common = np.argsort(-counts, kind="stable")[: min(MOST_VALUES, np.count_nonzero(counts >= FEWEST_GOLD))]
        if len(known) > 1 and len(common):
            names, recode = list(known), np.full(len(known), len(common))
            recode[common] = np.arange(len(common))
            found.append((column, [names[code] for code in common], recode[codes], None))
    return found
