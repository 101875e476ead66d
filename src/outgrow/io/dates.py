"""Dates as people type them. Each function takes trimmed text and gives null where a cell is not a date."""

from __future__ import annotations

from contextlib import suppress
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

TIMESTAMP = pa.timestamp("us")
ORDERS = ("day-first", "month-first")

_ISO = r"^\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?)?$"
_FINE_AND_ZONE = r"(:\d\d(?:\.\d{1,6})?)\d* ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)?$"
# A short year needs slashes or two-digit parts: 1.2.10 is a version.
_SPELLED = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|\d\d?\.?[- ][a-z]{3,9}[-,. ]+\d\d(\d\d)?|[a-z]{3,9}\.? \d\d?,? \d{4})(,? \d\d?:\d\d(:\d\d)?( ?[ap]m)?)?$"
)
_DAYS = {
    "day-first": ("%d %m %y", "%d %m %Y"),
    "month-first": ("%m %d %y", "%m %d %Y"),
    "either": ("%Y %m %d", "%d %b %y", "%d %b %Y", "%b %d %Y"),
}
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_SERIAL_OF_1970 = 25_569
_SERIALS = (18_264, 73_051)  # 1950 to 2100


def parse_dates(cells: pa.Array, order: str) -> pa.Array:
    """Timestamps, reading 01/02/2024 in the given order. A zone is dropped: the local clock is the feature."""
    dates = _parse_iso(cells)
    if dates.null_count == cells.null_count:
        return dates
    encoded = pc.if_else(pc.match_substring_regex(cells, _SPELLED), cells, None).dictionary_encode()
    words = pc.replace_substring_regex(encoded.dictionary, r"[-/., ]+", " ")
    year_first = pc.match_substring_regex(words, r"^\d{4}")
    spelled = pa.nulls(len(words), TIMESTAMP)
    for time, day in product(_TIMES, _DAYS[order] + _DAYS["either"]):
        if not spelled.null_count:
            break
        candidates = pc.if_else(pc.equal(year_first, day.startswith("%Y")), words, None)
        spelled = pc.coalesce(spelled, pc.strptime(candidates, day + time, "us", error_is_null=True))
    return pc.coalesce(dates, spelled.take(encoded.indices))


def parse_serials(cells: pa.Array) -> pa.Array:
    """Timestamps from a spreadsheet's day numbers, which a date becomes when its cell loses its format."""
    days = pc.if_else(pc.match_substring_regex(cells, r"^\d{5}(\.\d+)?$"), cells, None).cast(pa.float64())
    days = pc.if_else(pc.and_(pc.greater_equal(days, _SERIALS[0]), pc.less(days, _SERIALS[1])), days, None)
    seconds = pc.round(pc.multiply(pc.subtract(days, _SERIAL_OF_1970), 86_400))
    return seconds.cast(pa.int64()).cast(pa.timestamp("s")).cast(TIMESTAMP)


def _parse_iso(cells: pa.Array) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return cells.cast(TIMESTAMP)
    cells = pc.replace_substring_regex(cells, _FINE_AND_ZONE, r"\1")
    cells = pc.if_else(pc.match_substring_regex(cells, _ISO), cells, None)
    days = pc.utf8_slice_codeunits(cells, 0, 10)
    real = pc.equal(pc.strptime(days, "%Y-%m-%d", "s", error_is_null=True).cast(pa.date32()).cast(pa.string()), days)
    return pc.if_else(real, cells, None).cast(TIMESTAMP)
