"""The one parser of typed numbers: decimal commas, thousands separators, accountants' negatives, units."""

from __future__ import annotations

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.io.tables import Table, is_text
from outgrow.schema import cells, conventions

# With "." as the decimal mark, then with ",". Indian grouping (12,34,567) is allowed.
_POINT = r"(?i)^[+-]?(((\d+|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ ']\d{3})+))(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_COMMA = r"(?i)^[+-]?(((\d+|[1-9]\d{0,2}((\.\d{3})+|([ ']\d{3})+))(,\d+)?|,\d+)(e[+-]?\d+)?|inf|infinity)$"
_WITH_UNIT = (
    r"^(?P<sign>[+-]?)(?P<before>(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3} )?) ?(?P<number>[+-]?[\d.,' ]*\d) ?"
    r"(?P<after>(?:[\pL\p{Sc}%°][\pL/°.]{0,9})?)$"
)
TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True, eq=False)
class Numerals:
    """A column read with each decimal mark, as arrays (n,) with NaN where a cell is no number with that mark.

    `filled` marks the cells that are not blank. `units` holds each number's unit, if any has one.
    """

    point: np.ndarray
    comma: np.ndarray
    filled: np.ndarray
    units: pa.Array | None = None

    @cached_property
    def valid(self) -> np.ndarray:
        """Which cells are numbers with either mark."""
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> np.ndarray:
        """Which cells are a different number with each mark, as 1,234 is."""
        return (self.point < self.comma) | (self.point > self.comma)

    def only_with(self, mark: str) -> np.ndarray:
        """Which cells are numbers with this mark and not with the other."""
        return self.valid & np.isnan(self.comma if mark == "." else self.point)

    @property
    def marks(self) -> set[str]:
        return {mark for mark in ".," if self.only_with(mark).any()}

    @cached_property
    def unit(self) -> str:
        """The unit that most of the numbers carry, if there is one."""
        counts = [] if self.units is None else pc.value_counts(self.units.filter(self.valid)).to_pylist()
        return next((entry["values"] for entry in counts if 2 * entry["counts"] > self.valid.sum()), "")

    def carrying(self, unit: str) -> np.ndarray:
        return np.zeros(len(self.point), bool) if self.units is None else cells.mask(pc.equal(self.units, unit))

    def within(self, unit: str) -> np.ndarray:
        """Which cells are numbers that are bare or in `unit`. If that is none, a currency or % sign is allowed."""
        if self.units is None:
            return self.valid
        fitting = [other for other in self.units.unique().drop_null().to_pylist() if _fits(other, unit)]
        return self.valid & cells.mask(pc.is_in(self.units, pa.array(fitting, self.units.type)))

    def values(self, mark: str) -> np.ndarray:
        """The numbers less their units, taking `mark`, or by default the point, where both marks would do."""
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        return first if first is second else np.where(np.isnan(first), second, first)


def parse_numbers(values: pa.Array) -> Numerals:
    """Read a plain column of any type. A duration or a time of day counts in seconds."""
    kind = values.type
    if is_text(values):
        return _parse_text(cells.trimmed(values))
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        x = cells.floats(values.cast(pa.int32() if kind.bit_width == 32 else pa.int64())) / TICKS_PER_SECOND[kind.unit]
    elif cells.is_numeric(kind) or pa.types.is_boolean(kind):
        x = cells.floats(values)
    else:
        return Numerals(x := np.full(len(values), np.nan), x, cells.filled(values))
    return Numerals(x, x, ~np.isnan(x))


def decimal_mark(table: Table, name: str, numerals: Numerals, fitted: str = "") -> str:
    """The mark of a column of `table`, or "" if none matters and none is shown.

    It is settled by the option, the column, the file's other columns and the mark that a model was `fitted` with, in
    turn. A point alone is a decimal point, except in a file that is separated by semicolons.
    """
    if numerals.point is numerals.comma:
        return ""
    marks, ambiguous, separator = numerals.marks, numerals.ambiguous, table.source.separator
    if not marks and ambiguous.any():
        marks = conventions.in_whole_column(table, name, _marks)
    if table.hints.decimal or len(marks) == 1 or not ambiguous.any():
        return table.hints.decimal or (min(marks) if len(marks) == 1 else "")
    only_points = (np.abs(numerals.point) < np.abs(numerals.comma))[ambiguous].all()
    if only_points and (marks or (separator == "," and fitted != ",")):
        return "."
    marks = marks or conventions.in_other_columns(table, _marks_of_numbers) or set(fitted)
    if len(marks) == 1 or (only_points and separator != ";" and not marks):
        return min(marks, default=".")
    row = int(ambiguous.argmax())
    raise table.mistake(
        name,
        row,
        f"could be {numerals.point[row]:.12g} or {numerals.comma[row]:.12g}. Say which mark is the decimal one with "
        "--decimal point or --decimal comma, or write numbers with a point and no thousands separator.",
    )


def same_unit(one: str, other: str) -> bool:
    """Letter case counts, as in mW and MW. So does the s of ms, but not that of stars."""
    return len({unit.removesuffix("s") if len(unit) > 3 else unit for unit in (one, other)}) == 1


def _fits(unit: str, wanted: str) -> bool:
    is_sign = unit == "%" or (len(unit) == 1 and unicodedata.category(unit) == "Sc")
    return not unit or (same_unit(unit, wanted) if wanted else is_sign)


def _marks(text: pa.Array) -> set[str]:
    return _parse_text(text).marks


def _marks_of_numbers(text: pa.Array) -> set[str]:
    numerals = _parse_text(text)
    return numerals.marks if numerals.valid.all() else set()


def _parse_text(text: pa.Array) -> Numerals:
    """`text` is trimmed, and null where blank."""
    filled = cells.mask(text.is_valid())
    with suppress(pa.ArrowInvalid):
        return Numerals(*_parse_plain(text), filled)
    with suppress(pa.ArrowInvalid):
        if not pc.any(pc.match_substring(text, ".")).as_py():
            return Numerals(*_parse_plain(pc.replace_substring(text, ",", "."))[::-1], filled)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")  # full-width digits, no-break spaces
        text = pc.replace_substring(pc.replace_substring_regex(text, "[\u2212\u2013]", "-"), "\u2019", "'")
        text = pc.replace_substring(text, "∞", "inf")
    if cells.matching(text, r"^\(|-$").any():
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^([^-]+)-$", r"-\1\2")
    units = None
    if cells.matching(text, r"[^\d.,' +-]").any():
        nothing = pa.scalar("", text.type)
        sign, before, number, after = pc.extract_regex(text, _WITH_UNIT).flatten()
        units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, nothing)).fill_null("")
        text = pc.coalesce(pc.binary_join_element_wise(sign, number, nothing), text)
    return Numerals(_parse(text, _POINT, ","), _parse(text, _COMMA, "."), filled, units)


def _parse_plain(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The common case, with no pattern run on every cell: all are numbers as a program writes them."""
    cells.floats(text[:100])  # a failing cast is slow, so let it fail early
    point = cells.floats(text)
    dots = pc.find_substring(text, ".").fill_null(-1).to_numpy()
    three_decimals = pc.binary_length(text).fill_null(0).to_numpy() - dots == 4
    may_group = (dots >= 0).any() and np.all((dots < 0) | three_decimals)  # every point may separate thousands
    return point, np.where(dots < 0, point, _parse(text, _COMMA, ".") if may_group else np.nan)


def _parse(text: pa.Array, pattern: str, thousands: str) -> np.ndarray:
    text = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
    for separator in (thousands, " ", "'"):
        text = pc.replace_substring(text, separator, "")
    return cells.floats(pc.replace_substring(text, ",", "."))
