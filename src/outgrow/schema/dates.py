"""The one parser of dates as people type them.

A date is seconds since 1970 on its local clock, because the hour and the weekday that matter are the local ones.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.io.tables import Table, is_text
from outgrow.schema import cells, conventions
from outgrow.schema.numbers import TICKS_PER_SECOND, parse_numbers

DAY = 86_400
DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

_FRACTION_AND_ZONE = r"(?i)(:\d\d)(\.\d+)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?$"
_MONTH = r"^((?:18[5-9]|19\d|20\d|21[0-4])\d[-/]\d\d?)$"  # 1234-05 is a code, not a month
# A short year needs slashes or two-digit parts: 1.2.10 is a version.
_SPELLED = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|\d\d?\.?[- ][a-z]{3,9}[-,. ]+\d\d(\d\d)?|[a-z]{3,9}\.? \d\d?,? \d{4})((,? |t)\d\d?:\d\d(:\d\d)?( ?[ap]m)?)?$"
)
_DAYS = {DAY_FIRST: ("%d %m %y", "%d %m %Y"), MONTH_FIRST: ("%m %d %y", "%m %d %Y")}
_PLAIN_DAYS = ("%Y %m %d", "%d %b %y", "%d %b %Y", "%b %d %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_SERIAL_OF_1970 = 25_569
_SERIALS = (18_264, 73_051)  # 1950 to 2100


class AmbiguousDatesError(OutgrowError):
    """Nothing shows whether the day or the month comes first."""


@dataclass(frozen=True, eq=False)
class Dates:
    """A column read in each order, as seconds (n,) with NaN where a cell is no date. `filled` cells are not blank."""

    day_first: np.ndarray
    month_first: np.ndarray
    filled: np.ndarray

    @property
    def valid(self) -> np.ndarray:
        return ~(np.isnan(self.day_first) & np.isnan(self.month_first))

    @property
    def orders(self) -> set[str]:
        """The order that reads more of the cells, if one does."""
        lead = np.isnan(self.month_first).sum() - np.isnan(self.day_first).sum()
        return {DAY_FIRST if lead > 0 else MONTH_FIRST} if lead else set()

    def values(self, order: str) -> np.ndarray:
        return self.month_first if order == MONTH_FIRST else self.day_first


def parse_dates(values: pa.Array, *, serials: bool = False) -> Dates:
    """Read a plain column of any type. With `serials`, a column with no date may hold a spreadsheet's day numbers."""
    if is_date(values.type):
        stamps = values.cast(pa.timestamp("ms")) if pa.types.is_date(values.type) else pc.local_timestamp(values)
        return Dates(seconds := _seconds(stamps), seconds, ~np.isnan(seconds))
    dates = Dates(none := np.full(len(values), np.nan), none, cells.filled(values))
    if is_text(values):
        dates = _parse_text(cells.trimmed(values))
    if not serials or dates.valid.any():
        return dates
    days = parse_numbers(values).point
    seconds = np.where((days >= _SERIALS[0]) & (days < _SERIALS[1]), np.rint((days - _SERIAL_OF_1970) * DAY), np.nan)
    return Dates(seconds, seconds, dates.filled)


def date_order(table: Table, name: str, dates: Dates, fitted: str = "") -> str:
    """The order of day and month in a column of `table`, or "" if none matters and none is shown.

    It is settled by the option, the column, the file's other columns and the order that a model was `fitted` with.
    """
    orders, differ = dates.orders, np.abs(dates.day_first - dates.month_first) > 0
    if table.hints.dates or orders or not differ.any():
        return table.hints.dates or min(orders, default="")
    orders = conventions.in_whole_column(table, name, _orders) or conventions.in_other_columns(table, _orders)
    if len(orders := orders or {fitted} - {""}) == 1:
        return min(orders)
    row = int(differ.argmax())
    first, second = (np.datetime64(int(dates.values(order)[row]), "s").item() for order in (DAY_FIRST, MONTH_FIRST))
    fix = "Say which with --dates day-first or --dates month-first"
    fix = fix if table.source.is_file else "Convert the column with pd.to_datetime(column, format=...)"
    raise AmbiguousDatesError(*table.mistake(name, row, f"could be {first:%d %B %Y} or {second:%d %B %Y}. {fix}.").args)


def is_date(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def _orders(text: pa.Array) -> set[str]:
    return _parse_text(text).orders


def _parse_text(text: pa.Array) -> Dates:
    """`text` is trimmed, and null where blank."""
    filled = cells.mask(text.is_valid())
    with suppress(pa.ArrowInvalid):  # the common case: all are ISO dates with no zone
        text[:100].cast(pa.timestamp("us"))  # a failing cast is slow, so let it fail early
        return Dates(seconds := _seconds(text.cast(pa.timestamp("us"))), seconds, filled)
    distinct = pc.replace_substring_regex(text, _FRACTION_AND_ZONE, r"\1").dictionary_encode()
    words = pc.replace_substring_regex(distinct.dictionary, _MONTH, r"\1-01")
    words = pc.if_else(pc.match_substring_regex(words, _SPELLED), words, None)
    words = pc.replace_substring_regex(pc.replace_substring_regex(words, r"(\d)[Tt](\d)", r"\1 \2"), r"[-/., ]+", " ")
    either = _strptime(words, _PLAIN_DAYS, pa.nulls(len(words), pa.timestamp("s")))
    day_first, month_first = (_strptime(words, days, either).take(distinct.indices) for days in _DAYS.values())
    return Dates(_seconds(day_first), _seconds(month_first), filled)


def _strptime(words: pa.Array, days: tuple[str, ...], stamps: pa.Array) -> pa.Array:
    """`stamps`, with its nulls filled by the first format that reads the word."""
    year_first = pc.match_substring_regex(words, r"^\d{4}")
    for time, day in product(_TIMES, days):
        if stamps.null_count > words.null_count:
            unread = pc.and_(stamps.is_null(), pc.equal(year_first, day.startswith("%Y")))
            stamps = pc.coalesce(
                stamps, pc.strptime(pc.if_else(unread, words, None), day + time, "s", error_is_null=True)
            )
    return stamps


def _seconds(stamps: pa.Array) -> np.ndarray:
    return cells.floats(stamps.cast(pa.int64())) / TICKS_PER_SECOND[stamps.type.unit]
