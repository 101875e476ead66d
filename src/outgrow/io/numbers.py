"""Numbers as people type them: decimal commas, thousands separators, accountants' negatives, units."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# With "." as the decimal mark, then with ",". Indian grouping (12,34,567) is allowed.
_POINT = r"^[+-]?((\d+|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ ']\d{3})+))(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
_COMMA = r"^[+-]?((\d+|[1-9]\d{0,2}((\.\d{3})+|([ ']\d{3})+))(,\d+)?|,\d+)([eE][+-]?\d+)?$"
_INFINITE = r"(?i)^[+-]?(inf|infinity|∞)$"
_WITH_UNIT = (
    r"^(?P<sign>[+-]?)(?P<before>(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3} )?) ?(?P<number>[+-]?[\d.,' ]*\d) ?"
    r"(?P<after>(?:[\pL\p{Sc}%°][\pL/°.]{0,9})?)$"
)


@dataclass(frozen=True)
class Numbers:
    """A text column read with each decimal mark. NaN stands where a cell is blank or not a number with that mark."""

    point: np.ndarray
    comma: np.ndarray
    unit: str = ""

    @property
    def valid(self) -> np.ndarray:
        """Which cells are numbers with either mark."""
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> np.ndarray:
        """Which cells are a different number with each mark, as 1,234 is."""
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        return {mark for mark, only in ((".", no_comma & ~no_point), (",", no_point & ~no_comma)) if only.any()}

    def values(self, mark: str) -> np.ndarray:
        """The numbers, taking `mark` where both would do. A percentage becomes a fraction, as in a spreadsheet."""
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first) / (100 if self.unit == "%" else 1)


def parse_numbers(cells: pa.Array) -> Numbers:
    """Read trimmed text, null where blank. A unit counts only if most cells carry it, and then all must."""
    with suppress(pa.ArrowInvalid):
        return _parse_plain(cells)
    with suppress(pa.ArrowInvalid):
        if not pc.any(pc.match_substring(cells, ".")).as_py():
            mirrored = _parse_plain(pc.replace_substring(cells, ",", "."))
            return Numbers(mirrored.comma, mirrored.point)
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")  # full-width digits, no-break spaces
        cells = pc.replace_substring(pc.replace_substring_regex(cells, "[\u2212\u2013]", "-"), "\u2019", "'")
    if _matches(cells, r"^\(|-$").any():
        cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^([^-]+)-$", r"-\1\2")
    bare = Numbers(_parse(cells, _POINT, ","), _parse(cells, _COMMA, "."))
    given = len(cells) - cells.null_count
    if 2 * bare.valid.sum() >= given:
        infinite = _matches(cells, _INFINITE)
        bare.point[infinite] = bare.comma[infinite] = np.where(_matches(cells, "^-")[infinite], -np.inf, np.inf)
        return bare
    nothing = pa.scalar("", cells.type)
    sign, before, number, after = pc.extract_regex(cells, _WITH_UNIT).flatten()
    units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, nothing))
    counts = pc.value_counts(units.drop_null()).to_pylist()
    unit = max(counts, key=lambda entry: entry["counts"])["values"] if counts else ""
    cells = pc.if_else(pc.equal(units, unit), pc.binary_join_element_wise(sign, number, nothing), None)
    return Numbers(_parse(cells, _POINT, ","), _parse(cells, _COMMA, "."), unit) if unit else bare


def parse_answers(cells: pa.Array) -> Numbers:
    """As `parse_numbers`, among refusals and remarks: a unit counts if most of the cells with a digit carry it."""
    with suppress(pa.ArrowInvalid):
        return _parse_plain(cells)
    digits = _matches(cells, r"(?i)\pN|^[+-]?(inf|infinity|∞)$")
    numbers = parse_numbers(pc.if_else(digits, cells, None))
    if numbers.unit and 2 * numbers.valid.sum() <= digits.sum():
        return Numbers(*np.full((2, len(cells)), np.nan))
    return numbers


def same_unit(one: str, other: str) -> bool:
    """Letter case counts, as in mW and MW. So does the s of ms, but not that of stars."""
    return len({unit.removesuffix("s") if len(unit) > 3 else unit for unit in (one, other)}) == 1


def settle_marks(cells: pa.Array, mark: str) -> pa.Array:
    """Rewrite each 5.200 or 5,200 within the text as 5200 or 5.2000, going by the decimal `mark` if there is one."""
    for sign in ".," if mark else ():
        pattern = rf"(^|[^\d.,])([1-9]\d{{0,2}})[{sign}](\d{{3}})([.,]?$|[^\d.,]|[.,]\D)"
        cells = pc.replace_substring_regex(cells, pattern, r"\1\2.\30\4" if sign == mark else r"\1\2\3\4")
    return cells


def _parse_plain(cells: pa.Array) -> Numbers:
    """The common case, with no pattern run on every cell: all are numbers as a program writes them."""
    _floats(cells[:100])  # a failing cast is slow, so let it fail early
    point = _floats(cells)
    dots = pc.find_substring(cells, ".").fill_null(-1).to_numpy()
    comma = np.where(dots < 0, point, np.nan)
    if np.all((dots < 0) | (pc.binary_length(cells).fill_null(0).to_numpy() - dots == 4)) and dots.max(initial=-1) >= 0:
        comma = np.where(dots < 0, point, _parse(cells, _COMMA, "."))  # every point may separate thousands
    return Numbers(point, comma)


def _parse(cells: pa.Array, pattern: str, thousands: str) -> np.ndarray:
    cells = pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)
    for separator in (thousands, " ", "'"):
        cells = pc.replace_substring(cells, separator, "")
    return _floats(pc.replace_substring(cells, ",", "."))


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
