"""Between the user's numeric answers, however written, and float64."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError, quote
from outgrow.schema import cells
from outgrow.schema.answers.amounts import Amounts, check_all_read, read_amounts
from outgrow.schema.answers.column import Cells, Value
from outgrow.schema.answers.remarks import abstentions, all_blank, examples
from outgrow.schema.answers.teachers import Answers, Grid, by_name, describe, split

# The share of "x/y" answers that must agree on y. Below it they may be fractions or dates, so the user is asked.
_ONE_SCALE = 0.8
_EXAMPLE_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class NumberCodec:
    """Reads teachers and gold as float64, NaN where there is no answer.

    marks   each teacher's decimal mark, where the fit showed it
    unit    of all the answers, such as "kg"
    out_of  the scale on which "4/5" is 4; 1 if it is 0.8; 0 if the fit saw no such answer
    notes   what the fit read other than as typed. They quote rows, and are not saved
    """

    names: tuple[str, ...]
    marks: tuple[str, ...]
    unit: str = ""
    out_of: float = 0
    notes: tuple[str, ...] = ()
    labels = ()

    @classmethod
    def fit(cls, y: Any, golds: Sequence[Cells] = (), classes: None = None) -> NumberCodec:
        """Find the teachers and how they write numbers, and refuse what cannot be read."""
        given = split(y)
        given = given.as_teachers() if isinstance(given, Grid) else given
        columns, read = [*_columns(given), *golds], []
        codec = cls(tuple(given), ())
        for column in columns:
            read.append(read_amounts(column, codec._gold_mark, codec.unit))
            codec = replace(codec, marks=(*codec.marks, read[-1].mark)[: len(given)], unit=codec.unit or read[-1].unit)
        codec = replace(codec, out_of=_scale(columns, read))
        return replace(codec, notes=codec._review(columns, read))

    def teachers(self, y: Any) -> tuple[np.ndarray, ...]:
        """Per teacher, numbers (n,). Whatever is not a number is an abstention."""
        columns = zip(_columns(by_name(split(y), self.names)), self.marks, strict=True)
        return tuple(self._scaled(read_amounts(column, mark, self.unit)) for column, mark in columns)

    def gold(self, column: Cells) -> np.ndarray:
        """Numbers (n,). Whatever is neither a number nor blank is an error."""
        amounts = read_amounts(column, self._gold_mark, self.unit)
        check_all_read(column, self._unread(amounts))
        return self._scaled(amounts)

    def decode(self, numbers: Any) -> np.ndarray:
        return np.asarray(numbers, np.float64)

    @property
    def _gold_mark(self) -> str:
        """A program writes points whatever its user's habit, so only a teacher's comma says how people type."""
        return "," * ("," in self.marks)

    def _scaled(self, amounts: Amounts) -> np.ndarray:
        """An answer on another scale than the fit's is no answer."""
        if not amounts.out_of.any():
            return amounts.numbers
        if self.out_of == 1:
            return amounts.numbers / np.maximum(amounts.out_of, 1)
        return np.where(np.isin(amounts.out_of, (0, self.out_of)), amounts.numbers, np.nan)

    def _unread(self, amounts: Amounts) -> np.ndarray:
        return amounts.unread | (np.isnan(self._scaled(amounts)) & (amounts.out_of > 0))

    def _review(self, columns: Sequence[Cells], read: Sequence[Amounts]) -> tuple[str, ...]:
        """Refuse what leaves nothing to learn from, and say what was read other than as typed."""
        answered = blanks = written = 0
        strays, rewritten = Counter[Value](), Counter[str]()
        for place, (column, amounts) in enumerate(zip(columns, read, strict=True)):
            numbers, unread = self._scaled(amounts), self._unread(amounts)
            if place >= len(self.names):
                check_all_read(column, unread)
            else:
                answered += int(np.isfinite(numbers).sum())
                blanks += int((np.isnan(numbers) & ~unread).sum())
            if not column.numeric:
                strays.update(column.array.filter(unread).to_pylist())
                rows = np.flatnonzero(np.isfinite(numbers) & cells.matching(column.array, r"[^\s\d.eE+-]"))
                written += len(rows)
                some = zip(column.array.take(rows[:_EXAMPLE_ROWS]).to_pylist(), numbers[rows], strict=False)
                rewritten.update(f"{quote(text)} as {number:.12g}" for text, number in some)
        who = describe(self.names[0]) if len(self.names) == 1 else "the teachers"
        if not answered:
            raise all_blank(who, strays, "a number")
        if strays.total() > 4 * answered:
            raise OutgrowError(
                f"Only {answered:,} answers of {who} are numbers; {strays.total():,} are text such as "
                f"{quote(strays.most_common(1)[0][0])}. For classes use StudentClassifier (--task classification); "
                "otherwise leave those cells blank."
            )
        notes = [f"Read {written:,} written answers as numbers: {examples(rewritten)}."] if written else []
        return (*notes, *abstentions(blanks, strays, "a number"))


def _columns(given: Answers) -> list[Cells]:
    columns = []
    for name, answers in given.items():
        if isinstance(answers, Grid) or answers.confidence is not None:
            raise OutgrowError(
                f"For numbers a teacher is one column, but {describe(name)} has probabilities, a confidence or "
                "several columns. Pass its numbers alone, or use StudentClassifier (--task classification)."
            )
        columns.append(answers.cells)
    return columns


def _scale(columns: Sequence[Cells], read: Sequence[Amounts]) -> float:
    """What "4/5" and "80%" mean: shares if the plain numbers are shares, else points on their one scale."""
    scales, counts = np.unique(np.concatenate([a.out_of[a.out_of > 0] for a in read]), return_counts=True)
    if not len(scales):
        return 0
    plain = np.concatenate([a.numbers[(a.out_of == 0) & np.isfinite(a.numbers)] for a in read])
    if len(plain) and plain.min() >= 0 and plain.max() <= 1 and (plain != np.rint(plain)).any():
        return 1
    scale = float(scales[counts.argmax()])
    for column, amounts in zip(columns, read, strict=True):
        if counts.max() < _ONE_SCALE * counts.sum() and (odd := ~np.isin(amounts.out_of, (0, scale))).any():
            raise OutgrowError(
                f"{column.describe(odd)}, while other answers are out of {scale:g}. "
                "Write them all on one scale, or as plain numbers."
            )
    return scale
