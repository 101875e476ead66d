"""Rows that are one thing: copies of a row, or several workers' answers to one item."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from outgrow.evidence import FEWEST_GOLD
from outgrow.evidence.metrics import divide
from outgrow.student.task import Terms
from outgrow.student.work import Work

SURE = 2.0
"""The standard errors by which pooled answers must beat single ones on the gold; half of it if no group's gold differs.
Less pools a real crowd on less gold, and more often a group whose rows have truths of their own."""
SLIPS = 0.1
"""The share of groups with several gold rows in which those may differ. More is taken for a real difference."""


@dataclass(frozen=True, eq=False)
class Items:
    """`codes` (n,) are shared by the rows of one item. If the gold showed that to help, it `pools` their answers.

    Otherwise the items are near-copies, whose answers stay apart: the teacher may have seen more than the features.
    """

    codes: np.ndarray
    pools: bool = False

    @classmethod
    def find(cls, work: Work, rows: np.ndarray, truth: np.ndarray) -> Items:
        """From the `truth` at the `rows`. Nothing is pooled in a sample, which holds only parts of its items."""
        task, sizes = work.panel.task, np.bincount(work.groups[rows])
        if len(work.rows) == work.total and work.groups.max() + 1 < work.total:
            items, said, targets = cls(work.groups, pools=True), work.consensus[rows], task.targets(truth)
            gains = 1.0 * task.loss(said, targets) - task.loss(items.pooled(work.consensus)[rows], targets)
            gains = np.bincount(work.groups[rows], np.where(np.isnan(said[:, 0]), 0, gains))
            repeated, differing = np.sum(sizes > 1), len(items.distinct(rows, targets)) - np.count_nonzero(sizes)
            sure = SURE / 2 if repeated >= FEWEST_GOLD and not differing else SURE
            if differing <= SLIPS * repeated and gains.sum() > sure * np.linalg.norm(gains):
                return items
        return cls(work.copies)

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """Each row of `values` (n, outputs) as the mean of those of its item that are not blank."""
        if not self.pools:
            return values
        counts = self._members @ ~np.isnan(values[:, :1])
        means = np.where(counts > 0, divide(self._members @ np.nan_to_num(values), counts), np.nan)
        # An item whose rows agree keeps that value to the last digit.
        first = values[np.unique(self.codes, return_index=True)[1]]
        return np.where(np.isclose(means, first, rtol=1e-12, atol=0), first, means)[self.codes].astype(values.dtype)

    def pooled_terms(self, terms: Terms) -> Terms:
        return Terms(*map(self.pooled, vars(terms).values()))

    def distinct(self, rows: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The positions among the gold `rows` that do not merely repeat an earlier one of their item."""
        keys = np.c_[self.codes[rows], truth @ np.arange(1, truth.shape[1] + 1)]
        return np.sort(np.unique(keys, axis=0, return_index=True)[1])

    def sources(self, is_gold: np.ndarray, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """For each row (n,), a gold row that is its twin, or else itself. `answers` (n, outputs) are the teacher's.

        Twins are of one item and, unless it is pooled, have the same answer. Twins whose gold differs pass none on.
        """
        said = np.nan_to_num(answers @ np.sqrt(np.arange(2, answers.shape[1] + 2)), nan=np.inf).round(6)
        twins = np.unique(np.c_[self.codes, np.where(self.pools, 0, said)], axis=0, return_inverse=True)[1].ravel()
        gold, source = np.flatnonzero(is_gold), np.full(len(truth), -1)
        source[twins[gold]] = gold
        source[twins[gold][truth[gold] != truth[source[twins[gold]]]]] = -1
        return np.where(is_gold | (source[twins] < 0), np.arange(len(truth)), source[twins])

    @cached_property
    def _members(self) -> csr_array:
        return csr_array((np.ones(len(self.codes)), (self.codes, np.arange(len(self.codes)))))
