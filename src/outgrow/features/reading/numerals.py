"""Numbers as people and language models write them: `3,5`, `1,234.5`, `$4`, `4/5`, `Rating: 4`."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.features.reading.cells import Cells
from outgrow.features.reading.spelling import BLANKS, before_reason, key, statements, undress, unwrap

_WRITTEN = re.compile(
    r"(?:an? |about |approximately |around |~)?(?P<sign>[-+]?)[$€£¥]? ?"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?P<power>e[-+]?\d+)?"
    r"(?: ?(?P<percent>%)| ?(?:/|out of) ?(?P<out_of>[1-9]\d*))?(?: ?[$€£¥]| stars?| points?)?",
    re.IGNORECASE,
)
_GROUPED = {
    ".": re.compile(r"(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d+)?"),
    ",": re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d+)?"),
}
_THREE_DECIMALS = re.compile(r"\s*-?[1-9]\d{0,2}\.\d{3}\s*")


@dataclass(frozen=True, eq=False)
class Numerals:
    """A column read as numbers. All three arrays have one entry a row."""

    numbers: np.ndarray  # NaN where blank or unread
    out_of: np.ndarray  # 5 for "4/5", 100 for "4%", else 0
    unread: np.ndarray  # true where there is text that is neither a number nor a blank
    mark: str = ""  # the decimal mark, if the column shows it
    worded: tuple[int, ...] = ()  # which of the column's distinct values took more than `float` to read


def read_numerals(cells: Cells, mark: str = "") -> Numerals:
    """Read a column. `1,234` follows the rest of the column, or else `mark`; with neither it is an error."""
    if cells.numeric:
        numbers = cells.pool.astype(np.float64)
        numbers[cells.blank] = np.nan
        found = Numerals(numbers, np.zeros(len(cells), np.int8), np.zeros(len(cells), bool))
    else:
        found = _read_text(cells, mark)
    if np.isinf(found.numbers).any():
        row = int(np.isinf(found.numbers).argmax())
        raise OutgrowError(f"Row {cells.row(row)} of {cells.where} is infinity. Correct it, or leave it blank.")
    return found


def check_all_read(cells: Cells, unread: np.ndarray) -> None:
    if unread.any():
        first = cells.first([cells.distinct[1][unread.argmax()]])
        raise OutgrowError(f"{first}, which cannot be read as a number. Correct it, or leave it blank.")


def _read_text(cells: Cells, mark: str) -> Numerals:
    values = cells.values
    numbers, out_of, unread = np.full(len(values), np.nan), np.zeros(len(values)), np.zeros(len(values), bool)
    written: dict[int, re.Match[str]] = {}
    for place, value in enumerate(values):
        try:
            numbers[place] = float(value.replace("_", "?") if isinstance(value, str) else value)  # 1_5 is not 15
        except ValueError:
            if match := _find(str(value)):
                written[place] = match
            elif (name := key(value)) in ("0", "1"):
                numbers[place] = float(name)
            else:
                unread[place] = name not in BLANKS and name not in ("none", "-")

    readings = {place: _readings(match["digits"]) for place, match in written.items()}
    if any("," in match["digits"] for match in written.values()) or mark == ",":
        for place in np.flatnonzero(np.isfinite(numbers)).tolist():  # beside commas, 1.234 may be a thousand
            text = values[place]
            if isinstance(text, str) and _THREE_DECIMALS.fullmatch(text) and (match := _find(text)):
                written[place], readings[place] = match, _readings(match["digits"])
            elif "." in str(text):
                readings[-1] = {".": ""}
    shown = {next(iter(ways)) for ways in readings.values() if len(ways) == 1}
    mark = shown.pop() if len(shown) == 1 else "" if shown else mark

    grouped = any(re.search(r"\.\d{3}[.,]", match["digits"]) for match in written.values())
    for place, match in written.items():
        ways = readings[place]
        comma = "," in match["digits"]
        if len(set(ways.values())) > 1 and (not mark or (mark == "," and not comma and not grouped)):
            if comma or mark:
                raise OutgrowError(
                    f"{cells.first([place])}, which could be {ways['.']} or {ways[',']}. "
                    "Write numbers with a decimal point and no thousands separator."
                )
            ways = {".": ways["."]}
        if ways:
            numbers[place] = float(match["sign"] + ways.get(mark, next(iter(ways.values()))) + (match["power"] or ""))
            out_of[place] = 100 if match["percent"] else float(match["out_of"] or 0)
        unread[place] = not ways
    rows = cells.spread(numbers, np.nan, float), cells.spread(out_of, 0, float), cells.spread(unread, 0, bool)
    return Numerals(*rows, mark, tuple(written))


def _find(text: str) -> re.Match[str] | None:
    """The number that the text gives as its answer, if it gives just one."""
    if match := _WRITTEN.fullmatch(text):
        return match
    head = before_reason(unwrap(text))
    claims = [head, *(claim for lead, claim in statements(head) if not re.search(r"\d", lead))]
    bare = (undress(claim) for claim in claims if not re.fullmatch(r"\s*\([^a-z]*\)\s*", claim))  # (5) may be -5
    return next(filter(None, map(_WRITTEN.fullmatch, bare)), None)


def _readings(digits: str) -> dict[str, str]:
    """The digits in Python's form, under each decimal mark that they allow."""
    digits = digits.replace(" ", "").replace("'", "")
    return {
        mark: digits.replace("," if mark == "." else ".", "").replace(",", ".")
        for mark, pattern in _GROUPED.items()
        if pattern.fullmatch(digits)
    }
