"""Knowing a fit's gold rows again, so that `evaluate` never passes off a score on them as a fresh one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.schema.identity import sample_id

# Standard errors by which matches must exceed chance. Fewer set aside fresh rows that are merely of a common kind;
# more let a few of the fit's own rows through.
_CLEARLY = 3
_VARIED = 10  # from this many distinct rows on, a fresh sample does not hold each exactly as often as the fit's gold


@dataclass(frozen=True, eq=False)
class Seen:
    """The sorted `ids` of the gold rows, and the share of `among` training rows that `repeat` another gold row's.

    In the very `table` that was fitted, the gold is known by its `rows`, however alike the rows are.
    """

    ids: np.ndarray
    repeat: float
    among: int
    table: int | None
    rows: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray, rows: np.ndarray, has_gold: np.ndarray, drawn: np.ndarray) -> Seen:
        """From a sample. Leaving each `drawn` row out shows how often a fresh row would equal a gold row."""
        gold = np.sort(ids[has_gold])
        others = np.searchsorted(gold, ids, "right") - np.searchsorted(gold, ids, "left") - has_gold
        return cls(gold, float(np.mean(others[drawn] > 0)), int(drawn.sum()), sample_id(ids[drawn]), rows[has_gold])

    def learnt(self, ids: np.ndarray, rows: np.ndarray, table: int) -> np.ndarray:
        """Which of these gold rows of a `table` to set aside: all that match, unless repeats explain that many.

        Among n fresh rows, n p match, with variance n p (1 - p) (1 + 2 n / among): p is estimated, from pairs.
        """
        if table == self.table:
            return np.isin(rows, self.rows)
        matches, expected = np.isin(ids, self.ids), len(ids) * self.repeat
        variance = expected * (1 - self.repeat) * (1 + 2 * len(ids) / self.among)
        same = np.array_equal(np.sort(ids), self.ids) and (len(np.unique(ids)) >= _VARIED or self.table is None)
        return matches & (same or matches.sum() > expected + _CLEARLY * np.sqrt(variance))
