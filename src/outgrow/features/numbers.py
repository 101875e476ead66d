"""Between the user's numeric answers, however written, and float64."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.features.answers import Table, Teachers, by_name, describe, read_gold, split
from outgrow.features.reading.cells import Cells, Value, quote, read_cells
from outgrow.features.reading.numerals import Numerals, check_all_read, read_numerals
from outgrow.features.reading.remarks import abstentions, all_blank, examples

# The share of "x/y" answers that must agree on y. Below it they may be fractions or dates, so the user is asked.
_ONE_SCALE = 0.8


@dataclass(frozen=True, eq=False)
class NumberCodec:
    """Reads teachers and gold as float64, NaN where there is no answer."""

    names: tuple[str, ...]
    marks: tuple[str, ...]  # each teacher's decimal mark, where the fit showed it
    out_of: float = 0  # the scale on which "4/5" is 4; 1 if it is 0.8; 0 if the fit saw no such answer
    notes: tuple[str, ...] = ()

    @classmethod
    def fit(cls, y: Any, gold: Any = None, picked_gold: Any = None) -> NumberCodec:
        """Find the teachers and how they write numbers, and refuse what cannot be read."""
        given = split(y)
        given = given.as_teachers() if isinstance(given, Table) else given
        teachers = _columns(given)
        columns = [*teachers, *read_gold(gold, picked_gold, len(teachers[0]))]
        read = [read_numerals(cells) for cells in columns]
        codec = cls(tuple(given), tuple(numerals.mark for numerals in read[: len(teachers)]), _scale(columns, read))
        return replace(codec, notes=codec._review(columns, read))

    def teachers(self, y: Any) -> tuple[np.ndarray, ...]:
        """Per teacher, numbers (n,). Whatever is not a number is an abstention."""
        columns = _columns(by_name(split(y), self.names))
        return tuple(self._scaled(read_numerals(c, mark)) for c, mark in zip(columns, self.marks, strict=True))

    def gold(self, column: Any, where: str = "gold") -> np.ndarray:
        """Numbers (n,). Whatever is neither a number nor blank is an error."""
        cells = read_cells(column, where)
        return self._gold(cells, read_numerals(cells))

    def decode(self, numbers: Any) -> np.ndarray:
        return np.asarray(numbers, np.float64)

    def state(self) -> dict[str, Any]:
        """All that reading new answers needs, as JSON. The notes quote rows, so they stay out."""
        return {"names": list(self.names), "marks": list(self.marks), "out_of": self.out_of}

    @classmethod
    def from_state(cls, meta: dict[str, Any]) -> NumberCodec:
        return cls(tuple(meta["names"]), tuple(meta["marks"]), meta["out_of"])

    def _scaled(self, numerals: Numerals) -> np.ndarray:
        """An answer on another scale than the fit's is no answer."""
        if not numerals.out_of.any():
            return numerals.numbers
        if self.out_of == 1:
            return numerals.numbers / np.maximum(numerals.out_of, 1)
        return np.where(np.isin(numerals.out_of, (0, self.out_of)), numerals.numbers, np.nan)

    def _unread(self, numerals: Numerals) -> np.ndarray:
        return numerals.unread | (np.isnan(self._scaled(numerals)) & (numerals.out_of > 0))

    def _gold(self, cells: Cells, numerals: Numerals) -> np.ndarray:
        check_all_read(cells, self._unread(numerals))
        return self._scaled(numerals)

    def _review(self, columns: Sequence[Cells], read: Sequence[Numerals]) -> tuple[str, ...]:
        """Refuse what leaves nothing to learn from, and say what was read other than as typed."""
        answered = blanks = gold_rows = 0
        strays: Counter[Value] = Counter()
        rewritten: Counter[str] = Counter()
        for place, (cells, numerals) in enumerate(zip(columns, read, strict=True)):
            is_gold = place >= len(self.names)
            numbers = self._gold(cells, numerals) if is_gold else self._scaled(numerals)
            filled, unread = int(np.isfinite(numbers).sum()), self._unread(numerals)
            if is_gold:
                gold_rows += filled
            else:
                answered += filled
                blanks += len(cells) - filled - int(unread.sum())
            if not cells.numeric:
                index = cells.distinct[1]
                rows = np.zeros(len(cells.values) + 1, np.intp)  # a row that holds each value
                rows[index] = np.arange(len(index))
                for at in np.unique(index[unread]).tolist():
                    strays[cells.values[at]] += cells.counts[at]
                for at in numerals.worded:
                    if not unread[rows[at]]:
                        rewritten[f"{quote(cells.values[at])} as {numbers[rows[at]]:.12g}"] += cells.counts[at]
        limits.GOLD_ROWS.check(gold_rows)
        who = describe(self.names[0]) if len(self.names) == 1 else "the teachers"
        if not answered:
            raise all_blank(who, strays, "a number")
        if strays.total() > 4 * answered:
            raise OutgrowError(
                f"Only {answered:,} answers of {who} are numbers; {strays.total():,} are text such as "
                f"{quote(strays.most_common(1)[0][0])}. For classes use StudentClassifier (--task classification); "
                "otherwise leave those cells blank."
            )
        notes = [f"Read {rewritten.total():,} written answers as numbers: {examples(rewritten)}."] if rewritten else []
        return (*notes, *abstentions(blanks, strays, "a number"))


def _columns(given: Teachers) -> list[Cells]:
    columns = []
    for name, answers in given.items():
        if isinstance(answers, Table) or answers.confidence is not None:
            raise OutgrowError(
                f"For numbers a teacher is one column, but {describe(name)} has probabilities, a confidence or "
                "several columns. Pass its numbers alone, or use StudentClassifier (--task classification)."
            )
        columns.append(answers.cells)
    return columns


def _scale(columns: Sequence[Cells], read: Sequence[Numerals]) -> float:
    """What "4/5" and "80%" mean: shares if the plain numbers are shares, else points on their one scale."""
    scales, counts = np.unique(np.concatenate([n.out_of[n.out_of > 0] for n in read]), return_counts=True)
    if not len(scales):
        return 0
    plain = np.concatenate([n.numbers[(n.out_of == 0) & np.isfinite(n.numbers)] for n in read])
    if len(plain) and plain.min() >= 0 and plain.max() <= 1 and (plain != np.rint(plain)).any():
        return 1
    scale = float(scales[counts.argmax()])
    if counts.max() < _ONE_SCALE * counts.sum():
        cells, odd = next(
            (c, odd) for c, n in zip(columns, read, strict=True) if (odd := ~np.isin(n.out_of, (0, scale))).any()
        )
        raise OutgrowError(
            f"{cells.first([cells.distinct[1][odd.argmax()]])}, while other answers are out of {scale:g}. "
            "Write them all on one scale, or as plain numbers."
        )
    return scale
