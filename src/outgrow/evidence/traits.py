"""Tests of whether the gold rows resemble the rest on traits, which are columns known for every row.

`ranked` is (rows, traits), `gold` holds positions in it, and `draws` is the gold's effective sample size. Most p-values
are Chernoff bounds, which hold at any sample size and with any ties, so a false alarm is rarer than stated.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from outgrow.evidence.metrics import divide

_LEVELS = 32
_TILTS = np.geomspace(0.01, 300, 60)


def ranks(values: np.ndarray) -> np.ndarray:
    """Each column's mid-ranks, scaled into (-1/2, 1/2). Importing `scipy.stats.rankdata` would slow every command."""
    ranked = np.empty(values.shape)
    for index, column in enumerate(values.T):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranked[:, index] = (np.cumsum(counts) - counts / 2)[codes] / len(values) - 0.5
    return ranked


def with_spread(ranked: np.ndarray) -> np.ndarray:
    """The ranks and their distances from the median, which show a pick from both tails or from the middle."""
    return np.hstack([ranked, 2 * np.abs(ranked) - 0.5])


def shift_pvalue(ranked: np.ndarray, gold: np.ndarray, draws: float) -> float:
    """A bound on the chance that `draws` random rows stray as far in some column's mean as the `gold` rows do.

    P(mean >= m) <= min_t exp(-draws (t m - log E exp(t x))), with or without replacement (Hoeffding, 1963).
    """
    columns = ranked.shape[1]
    levels = np.clip(((ranked + 0.5) * _LEVELS).astype(int), 0, _LEVELS - 1)
    counts = np.bincount((levels + _LEVELS * np.arange(columns)).ravel(), minlength=_LEVELS * columns)
    shares = counts.reshape(columns, _LEVELS) / len(ranked)
    values = np.arange(_LEVELS) / _LEVELS
    tilts = np.concatenate([-_TILTS, _TILTS])
    rates = np.outer(levels[gold].mean(0) / _LEVELS, tilts) - np.log(shares @ np.exp(np.outer(values, tilts)))
    varied = max(1, int(np.count_nonzero(shares.max(1) < 1)))
    return min(1.0, 2 * varied * float(np.exp(-draws * max(rates.max(), 0))))


def count_pvalue(codes: np.ndarray, gold: np.ndarray, draws: float) -> float:
    """The chance that `draws` random rows hold as many or as few of some class as the `gold` rows do."""
    shares = np.bincount(codes) / len(codes)
    counts = np.bincount(codes[gold], minlength=len(shares)) * draws / len(gold)
    counts, shares = counts[shares > 0], shares[shares > 0]
    if len(shares) < 2:
        return 1.0
    rest = np.maximum(draws - counts, 0)
    tails = np.minimum(special.betainc(counts, rest + 1, shares), special.betainc(rest, counts + 1, 1 - shares))
    tests = 2 * len(shares) if len(shares) > 2 else 2  # of two classes, each mirrors the other
    return min(1.0, tests * float(np.nan_to_num(tails, nan=1.0).min()))


def direction_pvalue(ranked: np.ndarray, gold: np.ndarray, draws: float) -> float:
    """The chance that the `gold` rows lean as far in any one direction, which need not be that of a column.

    Rows are whitened and scaled to length 1, so that none has much leverage. The squared length of their sum is then
    close to a weighted sum of chi-squares, whose tail is bounded.
    """
    values, vectors = np.linalg.eigh(ranked.T @ ranked)
    kept = values > 1e-9 * values.max()
    if not kept.any():
        return 1.0
    white = ranked @ (vectors[:, kept] / np.sqrt(values[kept]))
    white = divide(white, np.linalg.norm(white, axis=1, keepdims=True))
    white -= white.mean(0)
    spectrum = np.linalg.eigvalsh(white.T @ white / len(white))
    length = draws * np.sum(white[gold].mean(0) ** 2)
    tilts = np.linspace(0, 0.99, 100) / (2 * spectrum.max())
    return float(np.exp(np.min(-tilts * length - np.log1p(-2 * np.outer(tilts, spectrum)).sum(1) / 2)))


def order_pvalue(ranked: np.ndarray) -> float:
    """The chance that shuffled rows show as strong a trend, or as much likeness between neighbours, in some column."""
    rows, columns = ranked.shape
    blocks = [2, 8, max(2, rows // 8)]
    centred = ranked - ranked.mean(0)
    variance = centred.var(0)
    position = (np.arange(rows) - (rows - 1) / 2) / rows * np.sqrt(12)
    trend = divide(position @ centred, np.sqrt(rows * variance))
    pvalues = [2 * special.ndtr(-np.abs(trend))]
    # A trait held by a few rows has too heavy a tail for the chi-square.
    common = np.mean(centred**4, axis=0) < 20 * variance**2
    for count in blocks:
        starts = np.arange(count) * rows // count
        sizes = np.maximum(np.diff(starts, append=rows), 1)[:, None]
        between = divide((np.add.reduceat(centred, starts) ** 2 / sizes).sum(0), variance)
        pvalues.append(np.where(common, special.chdtrc(count - 1, between), 1.0))
    return min(1.0, len(pvalues) * columns * float(np.min(pvalues)))
