"""Columns that give gold away, and the tests by which one column is a copy of another.

An honest feature can be very strong, so each test asks for a match that is all but exact and too long to be chance.
"""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.table import cells

_GOLD_WORDS = {"gold", "truth", "true", "label", "labels", "target", "y", "actual", "human", "annotation", "class"}
# The evidence that a match needs, in bits: twenty rows of two even classes. A name or a spelling that already points
# to a copy needs less. Fewer bits catch copies with less gold, and drop more honest features by chance.
_BITS, _BITS_WITH_HINT = 20, 4
_SLIPS_WITH_HINT = 0.03  # A copy made before a few labels were corrected is still a copy.
_FEW = 20  # Numbers with at most this many values may be codes of classes.


def gold_leak(name: str, values: pa.Array, kind: str, truth: pa.Array | None) -> str | None:
    """Why this column gives gold away, if it does."""
    if truth is None:
        return None
    on_gold = cells.filled(truth)
    if not on_gold.any():
        return None
    hinted = bool(_GOLD_WORDS & set(cells.name_words(name)))
    if kind in ("number", "category", "text") and is_copy(values.filter(on_gold), truth.filter(on_gold), hinted=hinted):
        return "a copy of gold"
    present = cells.filled(values)
    if _gathers_on(present, on_gold, _BITS_WITH_HINT):
        return "filled only on gold rows"
    if kind in ("number", "category") and not on_gold.all():
        others = values.filter(~on_gold)[:64]
        if pc.count_distinct(others, mode="all").as_py() == 1:
            marked = ~pc.is_in(values, others[:1]).to_numpy(zero_copy_only=False)
            if _gathers_on(marked, on_gold, _BITS):
                return "a mark of the gold rows"
    return None


def is_copy(values: pa.Array, answers: pa.Array, *, hinted: bool, recoded: bool = True) -> bool:
    """Whether `values` are `answers` again: as they are, re-spelled, or (if `recoded`) in other codes or units."""
    both = cells.filled(values) & cells.filled(answers)
    if both.sum() < max(1, len(both) / 2):
        return False
    values, answers = values.filter(both), answers.filter(both)
    x, y = cells.numbers(values)[0], cells.numbers(answers)[0]
    numeric = np.isfinite(x) & np.isfinite(y)
    if numeric.mean() > 0.9 and _same_numbers(x[numeric], y[numeric], recoded):
        return True
    if np.isfinite(x).all() and ((x != np.round(x)).any() and len(np.unique(x)) > _FEW):
        return False
    ours, theirs = answer_keys(values), answer_keys(answers)
    same = pc.equal(ours, theirs).fill_null(False).to_numpy(zero_copy_only=False)
    # Any two yes-or-no columns share their spelling; only class names that match are a hint.
    plain = numeric.any() or cells.share_matching(theirs, "^(true|false|yes|no|y|n)$") == 1
    hinted = hinted or (not plain and same.mean() > 0.5)
    a, b = _codes(ours), _codes(theirs)
    if not recoded:
        return same.mean() >= 0.995 and _bits(b[same]) >= (_BITS_WITH_HINT if hinted else _BITS)
    agree = same if same.mean() >= 1 - _SLIPS_WITH_HINT else _paired(a, b)
    # Each value's first row only sets up the pairing; its later rows are the evidence.
    evidence = _bits(b[agree]) * (1 if agree is same else 1 - len(np.unique(b)) / len(b))
    return agree.mean() >= 1 - hinted * _SLIPS_WITH_HINT and evidence >= (_BITS_WITH_HINT if hinted else _BITS)


def answer_keys(values: pa.Array) -> pa.Array:
    """Cells with case, spaces and end punctuation set aside, and booleans as 0 and 1."""
    values = values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values
    return pc.replace_substring(pc.utf8_trim(cells.keys(values), " .!,;:\"'*"), "_", " ")


def _same_numbers(x: np.ndarray, y: np.ndarray, recoded: bool) -> bool:
    """Equal to within rounding; if `recoded`, also on a straight line to within rounding, or in the same order."""
    distinct = min(len(np.unique(x)), len(np.unique(y)))
    if distinct < 3 or max(np.abs(x).max(), np.abs(y).max()) > 1e150:
        return False
    lines = [(1.0, 0.0)]
    if recoded and distinct >= 6:
        slope = np.mean((x - x.mean()) * (y - y.mean())) / x.var()
        lines.append((slope, y.mean() - slope * x.mean()))
    for slope, intercept in lines:
        misses = np.abs(slope * x + intercept - y)
        if np.median(misses) < 0.05 * y.std():
            rounding = (_last_digit(y) + abs(slope) * _last_digit(x)) * (0.51 if slope == 1 else 0.75)
            tolerance = rounding * (rounding < 0.15 * y.std()) + 3e-7 * np.abs(y).max()
            if tolerance < 0.15 * y.std() and np.mean(misses <= tolerance) >= 0.98:
                return True
    if not recoded or distinct < 60:
        return False
    steps = np.diff(y[np.argsort(x)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _last_digit(x: np.ndarray) -> float:
    """The unit that these numbers were rounded to; 0 if they were not."""
    for digits in range(7):
        if np.allclose(x, np.round(x, digits), rtol=1e-7, atol=0):
            return 10.0**-digits
    return 0.0


def _codes(keys: pa.Array) -> np.ndarray:
    return pc.dictionary_encode(keys, null_encoding="encode").indices.to_numpy().astype(np.int64)


def _paired(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rows that follow a one-to-one pairing of codes: each is the other's commonest partner."""
    _, first, pair, counts = np.unique(
        a * (b.max() + 1) + b, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    best = [order[np.unique(side[first][order], return_index=True)[1]] for side in (a, b)]
    return np.isin(pair, np.intersect1d(best[0], best[1]))


def _bits(codes: np.ndarray) -> float:
    """-log2 of the chance that a column with the same shares would match these rows."""
    counts = np.unique(codes, return_counts=True)[1]
    return float(-(counts * np.log2(counts / max(len(codes), 1))).sum())


def _gathers_on(marked: np.ndarray, on_gold: np.ndarray, bits: float) -> bool:
    """Whether nearly all marked rows are gold rows, which chance would not do."""
    count, hits, share = int(marked.sum()), int((marked & on_gold).sum()), on_gold.mean()
    if not count or count - hits > 0.2 * count * (1 - share) ** 2:
        return False
    ways = math.lgamma(count + 1) - math.lgamma(hits + 1) - math.lgamma(count - hits + 1)
    return -(ways + hits * math.log(share)) / math.log(2) >= bits
