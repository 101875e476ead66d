"""Reading the cells of an Arrow column as text, category keys, numbers or times, however they are stored."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.reading.cells import read_cells
from outgrow.features.reading.numerals import read_numerals
from outgrow.features.reading.spelling import BLANKS

_BLANKS = pa.array([*BLANKS, "nat"], pa.large_string())
_NO_NUMBER = pa.array(["none", "-", "--", "?", "."], pa.large_string())
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_ISO = (
    r"^(?P<year>\d{4})[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?"
    r"(?:[t ](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?:z|utc|[-+]\d\d(?::?\d\d)?)?)?$"
)
_UNITS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
DAY = 86_400
WRITTEN = r"^[-+]?[$€£¥]? ?(\d{1,3}([,.]\d{3})+|\d+)([.,]\d+)? ?[%$€£¥]?$"
"""A number as people write it: 3,5 or $1,234.50 or 12%."""


def is_string(values: pa.Array) -> bool:
    return pa.types.is_large_string(values.type)


def is_numeric(values: pa.Array) -> bool:
    kind = values.type
    return pa.types.is_floating(kind) or pa.types.is_integer(kind)


def is_date(values: pa.Array) -> bool:
    return pa.types.is_timestamp(values.type) or pa.types.is_date(values.type)


def filled(values: pa.Array) -> np.ndarray:
    """Which cells hold something."""
    if is_string(values):  # No word for a blank is longer than this.
        return ~_mask(pc.is_in(pc.utf8_lower(pc.utf8_slice_codeunits(texts(values), 0, 8)), _BLANKS))
    return ~_mask(pc.is_null(values, nan_is_null=True))


def texts(values: pa.Array) -> pa.Array:
    """Cells as typed, less the spaces at their ends; a blank is the empty text."""
    if pa.types.is_floating(values.type):
        values = _without(values, pc.is_nan(values))
    return pc.utf8_trim_whitespace(values.cast(pa.large_string())).fill_null("")


def keys(values: pa.Array) -> pa.Array:
    """Cells less case, Unicode form, stray spaces and a full stop, with 1, 1.0, "1" and True alike; null if blank."""
    distinct = pc.dictionary_encode(values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values)
    if pa.types.is_floating(values.type):  # Arrow would write 12345678901.0 with an exponent.
        whole = [f"{x:.0f}" if x.is_integer() else None for x in distinct.dictionary.to_pylist()]
        spelled = pc.coalesce(pa.array(whole, pa.large_string()), texts(distinct.dictionary))
    else:
        spelled = texts(distinct.dictionary)
    tidy = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(spelled, "NFKD")), r"[\s\pZ]+", " ")
    tidy = pc.replace_substring_regex(tidy, r"(\pL)\.$", r"\1")
    tidy = pc.replace_substring_regex(pc.replace_substring_regex(tidy, "^true$", "1"), "^false$", "0")
    tidy = pc.replace_substring_regex(tidy, r"^(-?\d+)\.0+$", r"\1")
    return _without(tidy, pc.is_in(tidy, _BLANKS)).take(distinct.indices)


def spellings(values: pa.Array) -> pa.Array:
    """As `keys`, but each is spelt as the first cell that has it: for showing to the user."""
    found = keys(values)
    return _without(texts(values).take(pc.index_in(found, found)), found.is_null())


def numbers(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Float64 values, NaN where blank or unreadable, and which are unreadable. A duration counts in seconds."""
    kind = values.type
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        whole = values.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
        return _floats(whole) / _UNITS_PER_SECOND[kind.unit], np.zeros(len(values), bool)
    if is_numeric(values) or pa.types.is_boolean(kind):
        return _floats(values), np.zeros(len(values), bool)
    if not is_string(values):
        return np.full(len(values), np.nan), filled(values)
    tidy = pc.utf8_lower(texts(values))
    readable = pc.match_substring_regex(tidy, _NUMBER)
    blank = pc.is_in(tidy, pa.concat_arrays([_BLANKS, _NO_NUMBER]))
    return _floats(_without(tidy, pc.invert(readable))), ~_mask(pc.or_(readable, blank))


def decimal_mark(values: pa.Array, name: str) -> str:
    """The mark of a column with numbers `WRITTEN` by people. A column that leaves it open is an error."""
    if not is_string(values) or not share_matching(values, ","):
        return "."
    written = _without(texts(values), pc.invert(pc.match_substring_regex(texts(values), WRITTEN)))
    return read_numerals(read_cells(written, f"column {name!r}")).mark or "."


def written_numbers(values: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """As `numbers`, but also those `WRITTEN` by people with this decimal mark. Each cell is read alone; 20% is 0.2."""
    x, unreadable = numbers(values)
    if not is_string(values) or (mark == "." and not unreadable.any()):
        return x, unreadable
    grouping = "." if mark == "," else ","
    bare = pc.replace_substring_regex(texts(values), r"^([-+]?)[$€£¥] ?| ?[%$€£¥]$", r"\1")
    grouped = pc.match_substring_regex(bare, rf"^[-+]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{mark}]\d+)?$")
    bare = pc.if_else(grouped, pc.replace_substring(bare, grouping, ""), bare)
    x, unreadable = numbers(pc.replace_substring(bare, mark, "."))
    return np.where(percentages(values), x / 100, x), unreadable


def percentages(values: pa.Array) -> np.ndarray:
    """Which cells end in a percent sign."""
    return _mask(pc.ends_with(texts(values), "%")) if is_string(values) else np.zeros(len(values), bool)


def seconds(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Seconds since 1970 on the local clock, NaN where blank or unreadable, and which are unreadable.

    A time zone's offset is left in, because the hour and the weekday that matter are the local ones.
    """
    if is_date(values):
        stamps = values.cast(pa.timestamp("ms")) if pa.types.is_date(values.type) else pc.local_timestamp(values)
        return _floats(stamps.cast(pa.int64())) / _UNITS_PER_SECOND[stamps.type.unit], np.zeros(len(values), bool)
    if not is_string(values):
        return np.full(len(values), np.nan), filled(values)
    tidy = pc.utf8_lower(texts(values))
    found = pc.extract_regex(tidy, _ISO)
    parts = zip(found.flatten(), (0, 0, 1, 0, 0, 0), strict=True)
    year, month, day, hour, minute, second = (
        _floats(_without(part, pc.equal(part, "")).cast(pa.float64()).fill_null(absent)) for part, absent in parts
    )
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    first, following = (
        (months + np.timedelta64(step, "M")).astype("datetime64[D]").astype(np.int64) for step in (0, 1)
    )
    real = (np.minimum(year, np.minimum(month, day)) >= 1) & (month <= 12) & (day <= following - first)
    real &= (hour <= 24) & (minute < 60)
    real &= _mask(pc.not_equal(found.field("day"), "")) | (np.abs(year - 2000) < 150)  # 1234-05 is a code, not a month.
    time = (first + day - 1) * DAY + hour * 3600 + minute * 60 + second
    return np.where(real, time, np.nan), ~real & filled(values)


def shown(values: pa.Array, position: int) -> object:
    """One cell, for a message. A time is text, since Python's own hold no nanoseconds."""
    cell = values.slice(int(position), 1)
    return (texts(cell) if pa.types.is_temporal(cell.type) else cell)[0].as_py()


def share_matching(values: pa.Array, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(values, pattern)).as_py() or 0)


def name_words(name: str) -> list[str]:
    """The words of a column's name: "gpt4oConfidence_2" gives gpt, 4, o, confidence, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _floats(values: pa.Array) -> np.ndarray:
    plain = values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values
    return plain.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def _without(values: pa.Array, unwanted: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, pa.scalar(None, values.type), values)
