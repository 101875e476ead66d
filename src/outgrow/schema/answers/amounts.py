"""A column of answers as numbers: those that the parser reads, and those that stand in prose, as in "Rating: 4/5"."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.io.tables import Table
from outgrow.schema import cells
from outgrow.schema.answers.column import Cells
from outgrow.schema.answers.spelling import before_reason, claims, key, strip_markup, unwrap
from outgrow.schema.numbers import decimal_mark, parse_numbers, same_unit

# It only finds the number. Whether that is well formed, and what it is worth, is for the parser.
_STATED = re.compile(
    r"(?:an? |about |approximately |around |~)?(?P<number>[-+]?[$€£¥]? ?[.,]?\d[\d.,' ]*?(?:e[-+]?\d+)?(?: ?[%$€£¥])?)"
    r"(?: ?(?:/|out of) ?(?P<out_of>[1-9]\d*))?(?: stars?| points?)?",
    re.IGNORECASE,
)
_STRAY = 0.1  # A decimal mark that fewer of the cells show is someone's slip, and says nothing of later answers.


@dataclass(frozen=True, eq=False)
class Amounts:
    """Arrays (n,), and the decimal `mark` and the `unit` that the column is written with.

    numbers  NaN where blank or unread
    out_of   5 for "4/5", 100 for "4%", else 0
    unread   the cells whose text is neither a number nor a blank
    """

    numbers: np.ndarray
    out_of: np.ndarray
    unread: np.ndarray
    mark: str = ""
    unit: str = ""


def read_amounts(column: Cells, mark: str = "", unit: str = "") -> Amounts:
    """`mark` and `unit` are those of other answers. The first settles a cell such as 1,234; another unit is refused."""
    if column.numeric:
        numbers = np.where(column.blank, np.nan, column.array.astype(np.float64, copy=False))
        amounts = Amounts(numbers, np.zeros(len(column), np.int8), np.zeros(len(column), bool))
    else:
        amounts = _read_text(column, mark, unit)
    if np.isinf(amounts.numbers).any():
        raise OutgrowError(f"{column.describe(np.isinf(amounts.numbers))}: infinity. Correct it, or leave it blank.")
    return amounts


def check_all_read(column: Cells, unread: np.ndarray) -> None:
    if unread.any():
        raise OutgrowError(f"{column.describe(unread)}, which is not a number. Correct it, or leave it blank.")


def _read_text(column: Cells, fitted_mark: str, fitted_unit: str) -> Amounts:
    text, numerals = column.array, parse_numbers(column.array)
    unit, filled, out_of = numerals.unit, numerals.filled, np.zeros(len(column))
    if unit and fitted_unit and not same_unit(unit, fitted_unit):
        raise OutgrowError(
            f"{column.describe(numerals.carrying(unit))}: it is in {unit}, and other answers are in {fitted_unit}. "
            "Write them all in one unit."
        )
    prose = filled & ~numerals.within(unit or fitted_unit)
    if (numerals.point < 0).any():  # To an accountant (5) is -5, and to a language model it is an option.
        prose |= cells.matching(text, r"^\s*\(\d\d?\)\s*$")
    if prose.any():
        distinct = text.filter(prose).dictionary_encode()
        stated, scales = zip(*map(_stated_number, distinct.dictionary.to_pylist()), strict=True)
        out_of[prose] = np.array(scales)[distinct.indices]
        numerals = parse_numbers(pc.replace_with_mask(text, prose, pa.array(stated, text.type).take(distinct.indices)))
    table, name = column.origin or (Table.of(pa.table({"answer": text}), column.where), "answer")
    mark = decimal_mark(table, name, numerals, fitted_mark)
    readable = numerals.within(unit or fitted_unit) | (numerals.valid & prose)
    out_of[numerals.carrying("%")] = 100
    is_slip = 0 < numerals.only_with(mark).sum() < _STRAY * filled.sum()
    numbers = np.where(readable, numerals.values(mark), np.nan)
    return Amounts(numbers, out_of * readable, filled & ~readable, "" if is_slip else mark, unit)


def _stated_number(text: str) -> tuple[str | None, float]:
    """The number that a text gives as its answer, if it gives just one; and what it is out of, or 0."""
    if key(text) in ("0", "1") and "(" not in text:  # true and false
        return key(text), 0
    head = before_reason(unwrap(text))
    candidates = [head, *(claim for lead, claim in claims(head) if not re.search(r"\d", lead))]
    bare = (strip_markup(claim) for claim in candidates if not re.fullmatch(r"\s*\([^a-z]*\)\s*", claim))
    match = next(filter(None, map(_STATED.fullmatch, bare)), None)
    return (match["number"], float(match["out_of"] or 0)) if match else (None, 0)
