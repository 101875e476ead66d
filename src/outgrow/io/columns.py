"""From cells as typed to the columns that a model sees: numbers, dates, booleans, vectors or text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.io.dates import ORDERS, parse_dates, parse_serials
from outgrow.io.numbers import Numbers, parse_answers, parse_numbers, same_unit, settle_marks
from outgrow.io.tables import Table, as_text, is_list, is_text

# What stands for "no value" among numbers, dates and booleans. Among text these are values like any other.
_WORDS = ("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "missing", "\\n")
_MARKS = (
    "",
    "-",
    "--",
    "\u2013",
    "\u2014",
    "?",
    ".",
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#num!",
    "#name?",
    "#null!",
)
BLANK_CELLS = sorted(
    {spell(word) for word in _WORDS + _MARKS for spell in (str, str.upper, str.title)} | {"NaN", "NaT"}
)

# A column with at least this share of numbers (or dates) is one of numbers, and its other cells are mistakes.
# Lower refuses columns of codes that are often digits; higher lets a few typos turn amounts into categories.
_MOSTLY = 0.9
_SAMPLE = 1_000
_EXACT = 2**53  # whole numbers up to here survive float64
_ITEM = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_VECTOR = rf"^\[\s*{_ITEM}([,\s]+{_ITEM})*\s*\]$"
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false", "vector": "a list of numbers"}


@dataclass(frozen=True)
class Reading:
    """How a column was read. Saved with a model, so that new rows, even a single one, are read the same way."""

    kind: str  # "number", "date", "boolean", "vector", "text"; or "other" for a Parquet type that is none of these
    habit: str = ""  # the decimal mark, or the order of day and month, where the file showed one
    unit: str = ""


NUMBERS = Reading("number")  # of which nothing more is known


def read_columns(
    table: Table, names: Iterable[str], known: Mapping[str, Reading] | None = None, *, fitted: bool = True
) -> tuple[pa.Table, dict[str, Reading]]:
    """The named columns, typed, and how each was read. A column in `known` is read as that kind, or refused.

    `known` comes from a `fitted` model, or else from other rows of the same file.
    """
    reader = ColumnReader(table, fitted=fitted)
    read = {name: reader.read(name, (known or {}).get(name)) for name in names}
    return pa.table({name: column for name, (column, _) in read.items()}), {
        name: way for name, (_, way) in read.items()
    }


class ColumnReader:
    """Types the columns of one table. Where a column is ambiguous, the table's other columns may settle it."""

    def __init__(self, table: Table, *, fitted: bool = True) -> None:
        self.table, self.fitted = table, fitted

    def read(self, name: str, known: Reading | None = None) -> tuple[pa.Array | pa.ChunkedArray, Reading]:
        """One column and its reading."""
        column = self.table.column(name)
        if not is_text(column):
            kind = _kind_of(column.type)
            if known is None or known.kind in (kind, "other") or kind in ("other", "text"):
                return column, known or Reading(kind)
            column = as_text(column)
        if known is not None and known.kind in ("text", "other"):
            return _trimmed(column, [""]), known
        cells = _trimmed(column, BLANK_CELLS)
        kind = known.kind if known else _guess(name, cells)
        if kind == "number":
            return self._numbers(name, cells, known)
        if kind == "date":
            return self._dates(name, cells, known)
        if kind == "text":
            return _trimmed(column, [""]), Reading(kind)
        values = _booleans(cells) if kind == "boolean" else _vectors(cells)
        self._check_read(name, cells, _present(values), kind, known)
        return values, Reading(kind)

    def answers(self, name: str, known: Reading = NUMBERS) -> tuple[np.ndarray | pa.ChunkedArray, Reading]:
        """A teacher's or gold's numbers, NaN where blank, and how they are written. `known` is how others were.

        If some cell is not plainly a number, as "Rating: 4" is not, the column stays text for the estimator to read,
        with its numbers written so that no decimal mark is in doubt.
        """
        column = self.table.column(name)
        if not is_text(column):
            if _kind_of(column.type) != "number":
                return column, NUMBERS
            return self._finite(name, column.cast(pa.float64(), safe=False).to_numpy()), NUMBERS
        cells = _trimmed(column, BLANK_CELLS)
        numbers = parse_answers(cells)
        if known.unit and numbers.unit and not same_unit(known.unit, numbers.unit):
            problem = f"is in {numbers.unit}, and other answers are in {known.unit}. Write them all in one unit."
            raise self.table.mistake(name, int(numbers.valid.argmax()), problem)
        mark = self._mark(name, cells, numbers, known)
        # A stray 3,5 in a comma-separated file, or a point taken by default, says nothing of other answers.
        shown = self.table.hints.decimal or (self.table.source.separator != "," and mark in {",", *numbers.marks})
        values = self._finite(name, numbers.values(mark or "."))
        reading = Reading("number", mark if shown else "", numbers.unit)
        plain = numbers.valid & (numbers.unit != "%")  # the estimator sets percentages on the scale of the others
        if (plain == _present(cells)).all():
            return values, reading
        spelled = settle_marks(pa.array(values, mask=~plain).cast(cells.type), ".")
        return pa.chunked_array([pc.coalesce(spelled, settle_marks(cells, mark or known.habit))]), reading

    def has_amounts(self, name: str) -> bool:
        """Whether a column is text of which most cells are numbers, and none a code such as 007."""
        column = self.table.column(name)
        if not is_text(column) or pc.any(pc.match_substring_regex(column, r"^\s*0\d+\s*$")).as_py():
            return False
        sample = _sample(_trimmed(column, BLANK_CELLS))
        return bool(2 * parse_answers(sample).valid.sum() > len(sample))

    def _finite(self, name: str, values: np.ndarray) -> np.ndarray:
        if np.isinf(values).any():
            raise self.table.mistake(name, int(np.isinf(values).argmax()), "is infinite. Correct it, or blank it.")
        return values

    def _numbers(self, name: str, cells: pa.Array, known: Reading | None) -> tuple[pa.Array, Reading]:
        numbers = parse_numbers(cells)
        in_unit = known is None or numbers.unit in ("", known.unit)
        self._check_read(name, cells, numbers.valid & in_unit, "number", known)
        if known is not None and known.unit == "%" and not numbers.unit and (numbers.values(".") > 1).any():
            row = int((numbers.values(".") > 1).argmax())
            raise self.table.mistake(name, row, "has no % sign, but the model was fitted on percentages. Add it.")
        mark = self._mark(name, cells, numbers, known)
        values = numbers.values(mark or ".")
        column = pa.array(values, mask=np.isnan(values))
        if np.all((values == np.rint(values)) & (np.abs(values) <= _EXACT), where=~np.isnan(values)):
            column = column.cast(pa.int64())
        return column, known or Reading("number", mark, numbers.unit)

    def _mark(self, name: str, cells: pa.Array, numbers: Numbers, known: Reading | None) -> str:
        """The decimal mark: by the option, the column, the file, and the file that the model was fitted on, in turn."""
        marks, stated = numbers.marks, self.table.hints.decimal
        if stated or len(marks) == 1 or not numbers.ambiguous.any():
            return stated or (marks.pop() if len(marks) == 1 else "")
        if not marks and (mark := self._elsewhere(name, _sole_mark)):
            return mark
        row = int(numbers.ambiguous.argmax())
        commas = pc.any(pc.match_substring(cells.filter(numbers.ambiguous), ",")).as_py()
        separator = self.table.source.separator
        habit = {known.habit} if known and known.habit else set()
        if not commas and (marks or (separator == "," and habit != {","})):
            return "."
        marks = marks or self._file_marks or habit
        if len(marks) == 1:
            return next(iter(marks))
        if not commas and separator != ";" and not marks:
            return "."
        raise self.table.mistake(
            name,
            row,
            f"could be {numbers.point[row]:.12g} or {numbers.comma[row]:.12g}. "
            "Say which mark is the decimal one with --decimal point or --decimal comma.",
        )

    def _dates(self, name: str, cells: pa.Array, known: Reading | None) -> tuple[pa.Array, Reading]:
        day_first, month_first = (parse_dates(cells, order) for order in ORDERS)
        if day_first.null_count == month_first.null_count == len(cells):
            day_first = month_first = parse_serials(cells)
        order = self.table.hints.dates or _order(day_first, month_first)
        differ = pc.not_equal(day_first, month_first).fill_null(False)
        if not order and pc.any(differ).as_py() and not (order := self._elsewhere(name, _sole_order)):
            orders = self._file_orders or ({known.habit} if known and known.habit else set())
            if len(orders) != 1:
                row = pc.index(differ, True).as_py()
                raise self.table.mistake(
                    name,
                    row,
                    f"could be {day_first[row].as_py():%d %B %Y} or {month_first[row].as_py():%d %B %Y}. "
                    "Say which with --dates day-first or --dates month-first.",
                )
            order = next(iter(orders))
        dates = month_first if order == "month-first" else day_first
        self._check_read(name, cells, _present(dates), "date", known)
        return dates, known or Reading("date", order)

    def _elsewhere(self, name: str, habit_of: Callable[[pa.Array], str]) -> str:
        """What the rest of a column shows, if the table holds only some rows: a week of dates may fit either order."""
        table, source = self.table, self.table.source
        if table.rows is None:
            return ""
        if name not in source.habits:
            columns = (Table(cells, source, table.hints).column(name) for cells in source.batches())
            habits = (habit_of(_trimmed(as_text(column), BLANK_CELLS)) for column in columns if len(column))
            source.habits[name] = next(filter(None, habits), "")
        return source.habits[name]

    def _check_read(self, name: str, cells: pa.Array, read: np.ndarray, kind: str, known: Reading | None) -> None:
        unread = _present(cells) & ~read
        if unread.any():
            noun = _NOUNS[kind] + (f" in {known.unit}" if known and known.unit else "")
            problem = (
                f"is not {noun}, as that column was when the model was fitted. Correct it, or blank it."
                if known and self.fitted
                else f"is not {noun} like the rest of the column. Correct it, delete the row if it is not data, "
                "or pass the column to --category or --ignore."
            )
            raise self.table.mistake(name, int(unread.argmax()), problem)

    @cached_property
    def _samples(self) -> list[pa.Array]:
        return [_sample(_trimmed(column, BLANK_CELLS)) for column in self.table.cells.columns if is_text(column)]

    @cached_property
    def _file_marks(self) -> set[str]:
        return {mark for read in map(parse_numbers, self._samples) if read.valid.all() for mark in read.marks}

    @cached_property
    def _file_orders(self) -> set[str]:
        return set(map(_sole_order, self._samples)) - {""}


def _guess(name: str, cells: pa.Array) -> str:
    """The kind that most of a sample has. Digits with a leading zero, or too many to be exact, are codes: text."""
    sample = _sample(cells)
    enough = _MOSTLY * len(sample)
    if not len(sample):
        return "text"
    if not _booleans(sample).null_count:
        return "boolean" if _booleans(cells).null_count == cells.null_count else "text"
    if re.search(r"(?i)(\b|_)dat(e|um)(\b|_)", name) and not parse_serials(sample).null_count:
        return "date"
    if parse_numbers(sample).valid.sum() >= enough:
        return "text" if pc.any(pc.match_substring_regex(sample, r"^(0\d+|\d{16,})$")).as_py() else "number"
    if _present(pc.coalesce(*(parse_dates(sample, order) for order in ORDERS))).sum() >= enough:
        return "date"
    vectors = _vectors(sample).drop_null()
    lengths = pc.list_value_length(vectors)
    return "vector" if len(vectors) >= enough and len(lengths.unique()) == 1 else "text"


def _kind_of(dtype: pa.DataType) -> str:
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype):
        return "number"
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        return "date"
    if pa.types.is_dictionary(dtype):
        return "text"
    if is_list(dtype):
        return "vector" if _kind_of(dtype.value_type) == "number" else "other"
    return "boolean" if pa.types.is_boolean(dtype) else "other"


def _order(day_first: pa.Array, month_first: pa.Array) -> str:
    """The order that reads more of a column's cells, if one does."""
    if day_first.null_count == month_first.null_count:
        return ""
    return ORDERS[day_first.null_count > month_first.null_count]


def _sole_order(cells: pa.Array) -> str:
    return _order(*(parse_dates(cells, order) for order in ORDERS))


def _sole_mark(cells: pa.Array) -> str:
    marks = parse_numbers(cells).marks
    return marks.pop() if len(marks) == 1 else ""


def _trimmed(column: pa.ChunkedArray, blanks: list[str]) -> pa.Array:
    wide = column.cast(pa.large_string()) if column.nbytes >= 2**31 else column
    cells = pc.utf8_trim_whitespace(wide.combine_chunks())
    blank = pc.is_in(cells, pa.array(blanks, cells.type))
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def _sample(cells: pa.Array) -> pa.Array:
    """Filled cells from all over the column: a sorted file's first rows may be unlike the rest."""
    filled = np.flatnonzero(_present(cells))
    return cells.take(filled[:: max(1, len(filled) // _SAMPLE)]).cast(pa.string())


def _present(values: pa.Array) -> np.ndarray:
    return values.is_valid().to_numpy(zero_copy_only=False)


def _booleans(cells: pa.Array) -> pa.Array:
    return pa.array([False, True]).take(pc.index_in(pc.ascii_lower(cells), pa.array(["false", "true"], cells.type)))


def _vectors(cells: pa.Array) -> pa.Array:
    cells = pc.if_else(pc.match_substring_regex(cells, _VECTOR), cells, None)
    items = pc.ascii_split_whitespace(
        pc.ascii_trim_whitespace(pc.replace_substring(pc.ascii_trim(cells, "[]"), ",", " "))
    )
    return items.cast(pa.large_list(pa.float64()))
