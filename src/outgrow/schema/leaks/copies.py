"""Columns that give gold away, and the tests by which one column is a copy of another.

An honest feature can be very strong, so each test asks for a match that is all but exact and too long to be chance.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.schema import cells
from outgrow.schema.answers import spelling
from outgrow.schema.numbers import parse_numbers

_GOLD_WORDS = {"gold", "truth", "true", "label", "labels", "target", "y", "actual", "human", "annotation", "class"}
# The evidence in bits that a match needs with no hint, with one (the column's name, or class names for values) and
# with both. Twenty bits are twenty rows of two even classes. Fewer catch copies with less gold, and drop more honest
# features by chance.
_BITS = (20, 4, 0)
_SLIPS = 0.03  # With a hint: a copy made before a few labels were corrected is still a copy.
_LONGEST_ANSWER = 200
_PLAIN = {"0", "1", "yes", "no", "y", "n"}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column read as if it held a teacher's or gold's answers. Each reading is worked out once."""

    values: pa.Array

    @cached_property
    def filled(self) -> np.ndarray:
        return cells.filled(self.values)

    @cached_property
    def numbers(self) -> np.ndarray:
        return parse_numbers(self.values).values(".")

    @cached_property
    def variety(self) -> int:
        return pc.count_distinct(self.values).as_py()

    @property
    def are_classes(self) -> bool:
        return 2 <= self.variety <= self.filled.sum() / 4

    @property
    def are_measured(self) -> bool:
        """Many different numbers are codes of classes only if they are whole and close together."""
        x = self.numbers[np.isfinite(self.numbers)]
        return bool(self.variety > 20 and len(x) and ((x != np.round(x)).any() or np.ptp(x) > 10 * self.variety))

    @cached_property
    def coded(self) -> tuple[list[str], np.ndarray]:
        """The classes, with spelling set aside, and each row's place among them; -1 for a blank."""
        distinct = pc.dictionary_encode(cells.keys(self.values))
        keys = [spelling.key(text[:_LONGEST_ANSWER]) for text in distinct.dictionary.to_pylist()]
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        codes = np.array([*(places[key] for key in keys), -1])
        return list(places), codes[distinct.indices.fill_null(-1).to_numpy()]

    def codes_in(self, other: Candidate) -> np.ndarray:
        """Each row's place among the other's classes; -1 where it has none."""
        places = {key: place for place, key in enumerate(other.coded[0])}
        return np.array([*(places.get(key, -1) for key in self.coded[0]), -1])[self.coded[1]]


@dataclass(frozen=True, eq=False)
class GoldColumn:
    """Which of the sampled rows have gold, and their answers."""

    rows: np.ndarray
    answers: Candidate

    @classmethod
    def of(cls, truth: pa.Array) -> GoldColumn:
        rows = cells.filled(truth)
        return cls(rows, Candidate(truth.filter(rows)))

    def leak(self, name: str, values: pa.Array, kind: str) -> str | None:
        """Why this column gives gold away, if it does."""
        if kind in ("number", "category", "text") and self._is_copied_by(cells.name_words(name), values):
            return "a copy of gold"
        if _gathers_on(cells.filled(values), self.rows, _BITS[1]):
            return "filled only on gold rows"
        others = values.take(np.flatnonzero(~self.rows)[:64])
        if kind in ("number", "category") and pc.count_distinct(others, mode="all").as_py() == 1:
            marked = ~pc.is_in(values, others[:1]).to_numpy(zero_copy_only=False)
            if _gathers_on(marked, self.rows, _BITS[0]):
                return "a mark of the gold rows"
        return None

    def _is_copied_by(self, words: list[str], values: pa.Array) -> bool:
        column, named = Candidate(values.filter(self.rows)), not _GOLD_WORDS.isdisjoint(words)
        # Codes of classes recur on the other rows. A measurement pairs with gold only because some rows are repeats.
        some = values[:: 1 + len(values) // 1000].drop_null()
        recoded = (pc.mean(pc.is_in(some, column.values)).as_py() or 0) >= 0.5
        if is_copy(column, self.answers, named, rescaled=True, recoded=recoded):
            return True
        if column.variety != 2 or not self.answers.are_classes or not (column.numbers == 1).any():
            return False
        keys, codes = self.answers.coded  # One column of gold's one-hot form, such as "is_refund".
        hot = codes == codes[np.argmax(column.numbers == 1)]
        named = named or set(cells.name_words(keys[codes[hot.argmax()]]) or [""]) <= set(words)
        return named and np.array_equal(hot, column.numbers == 1) and _bits(hot) >= _BITS[0]


def is_copy(
    column: Candidate, answers: Candidate, named: bool, *, rescaled: bool = False, recoded: bool = False
) -> bool:
    """Whether `column` is `answers` again: re-spelled, in other units (if `rescaled`) or codes (if `recoded`)."""
    both = column.filled & answers.filled
    if both.sum() < max(2, answers.filled.sum() / 2):
        return False
    numeric = both & np.isfinite(column.numbers) & np.isfinite(answers.numbers)
    if numeric.sum() > 0.9 * both.sum() and answers.variety > 2 and column.variety > 2:
        x, y = column.numbers[numeric], answers.numbers[numeric]
        if _same_numbers(x, y, rescaled):
            return True
        if not recoded and np.mean(x == y) < 0.9:
            return False
    if column.variety > 4 * answers.variety + 4:
        return False
    theirs = answers.coded[1][both]
    agree = column.codes_in(answers)[both] == theirs
    # Any two yes-or-no or numeric columns share their spelling; only class names that match are a hint.
    hints = int(named) + bool(agree.mean() > 0.5 and not numeric.any() and not _PLAIN.issuperset(answers.coded[0]))
    least = (1 - _SLIPS * bool(hints)) if rescaled or recoded else 0.995
    if agree.mean() >= least:
        return _bits(theirs[agree]) >= _BITS[hints]
    if not recoded or column.are_measured or answers.are_measured:
        return False
    agree = _paired(column.coded[1][both], theirs)
    # Each class's first row only sets up the pairing; its later rows are the evidence.
    evidence = _bits(theirs[agree]) * (1 - len(np.unique(theirs[agree])) / agree.sum())
    return bool(agree.mean() >= least and evidence >= _BITS[min(hints, 1)])


def _same_numbers(x: np.ndarray, y: np.ndarray, rescaled: bool) -> bool:
    """Equal to within rounding; if `rescaled`, also on a straight line to within rounding, or in the same order."""
    if max(np.abs(x).max(), np.abs(y).max()) > 1e100:
        return False
    spread = y.std()
    if not rescaled and np.mean(np.abs(x - y) < 0.15 * spread) < 0.9:
        return False
    distinct = min(len(np.unique(x)), len(np.unique(y)))
    lines = [(1.0, 0.0)] if distinct >= 3 else []
    if rescaled and distinct >= 6 and x.var():
        slope = np.mean((x - x.mean()) * (y - y.mean())) / x.var()
        lines.append((slope, y.mean() - slope * x.mean()))
    for slope, intercept in lines:
        misses = np.abs(slope * x + intercept - y)
        if np.median(misses) < 0.1 * spread:
            # A fitted line is itself a little off, so it gets more than the half unit that rounding explains.
            rounding = (_last_digit(y) + abs(slope) * _last_digit(x)) * (0.75 if intercept else 0.51)
            tolerance = rounding * (rounding < 0.15 * spread) + 3e-7 * np.abs(y).max()
            if tolerance < 0.15 * spread and np.mean(misses <= tolerance) >= 0.98:
                return True
    if not rescaled or distinct < 60:
        return False
    steps = np.diff(y[np.argsort(x)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _last_digit(x: np.ndarray) -> float:
    """The unit that these numbers were rounded to; 0 if they were not."""
    for digits in range(7):
        if np.allclose(x, np.round(x, digits), rtol=1e-7, atol=0):
            return 10.0**-digits
    return 0.0


def _paired(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rows that follow a one-to-one pairing of codes: each is the other's commonest partner."""
    pairs = a * (b.max() + 1) + b
    _, first, pair, counts = np.unique(pairs, return_index=True, return_inverse=True, return_counts=True)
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
    if not hits or count - hits > 0.2 * count * (1 - share) ** 2:
        return False
    ways = math.lgamma(count + 1) - math.lgamma(hits + 1) - math.lgamma(count - hits + 1)
    return -(ways + hits * math.log(share)) / math.log(2) >= bits
