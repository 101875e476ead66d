"""The true labels so far, as two columns over all the rows: class codes with -1, or numbers with NaN, where blank."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from outgrow import limits
from outgrow.errors import OutgrowError, row_number
from outgrow.features.classes import ClassCodec
from outgrow.features.numbers import NumberCodec

Codec = ClassCodec | NumberCodec


def count_classes(codec: Codec) -> int | None:
    return len(codec.classes) if isinstance(codec, ClassCodec) else None


def known(column: np.ndarray) -> np.ndarray:
    """Which rows of a gold column, or of a teacher, are not blank."""
    return ~np.isnan(column if column.ndim == 1 else column[:, 0]) if column.dtype.kind == "f" else column >= 0


@dataclass(frozen=True)
class Gold:
    """The `random` and the `picked` gold, which share no row, and how many `looks` the random gold has had."""

    random: np.ndarray
    picked: np.ndarray
    looks: int = 0

    @classmethod
    def none(cls, codec: Codec, rows: int) -> Gold:
        blank = np.full(rows, -1, np.int32) if isinstance(codec, ClassCodec) else np.full(rows, np.nan)
        return cls(blank, blank)

    @property
    def truth(self) -> np.ndarray:
        """Both kinds in one column."""
        return np.where(known(self.random), self.random, self.picked)

    def updated(
        self, codec: Codec, random: Any, picked: Any = None, *, picks: Collection[int] = (), forget: bool = False
    ) -> Gold:
        """With the user's columns laid over this gold, or in its place. New gold at the `picks` counts as picked.

        A row keeps the kind that it first had, and new random rows are one more look.
        """
        empty = Gold.none(codec, len(self.random))
        random = empty.random if random is None else codec.gold(random)
        picked = empty.picked if picked is None else codec.gold(picked, where="picked_gold")
        if not len(random) == len(picked) == len(self.random):
            raise OutgrowError(f"Gold is as long as X, {len(self.random):,} rows, and blank where no label is known.")
        if len(clash := np.flatnonzero(known(random) & known(picked) & (random != picked))):
            row = row_number(clash[0])
            raise OutgrowError(f"Row {row} has one label in gold and another in picked_gold. Keep the right one.")
        old, new = empty if forget else self, Gold(random, picked).truth
        truth = np.where(known(new), new, old.truth)
        limits.GOLD_ROWS.check(int(known(truth).sum()))
        drawn = known(random) & ~known(picked) & ~known(old.picked)
        drawn[list(picks)] = False
        drawn |= known(old.random)
        looks = self.looks + bool((drawn & ~known(self.random)).any())
        return Gold(np.where(drawn, truth, empty.random), np.where(drawn, empty.picked, truth), looks)

    def recoded(self, old: ClassCodec, new: ClassCodec) -> Gold:
        """The same labels in the codes of a codec with more classes."""
        return Gold(new.gold(old.decode(self.random)), new.gold(old.decode(self.picked)), self.looks)
