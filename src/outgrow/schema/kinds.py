"""The one guesser of what a column holds, or that it holds nothing to learn from."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.io.tables import Table, is_list, is_text
from outgrow.schema import cells
from outgrow.schema.dates import is_date, parse_dates
from outgrow.schema.fields import SPELLED_LIST, find_image
from outgrow.schema.numbers import parse_numbers

_NEARLY_ALL = 0.9  # The share of cells that makes a kind. The rest are typing slips and words for "missing".
_DISTINCT = 0.8  # Above this share of distinct values, a column is no category.
_FEWEST_TO_JUDGE = 10  # With fewer cells, all being distinct shows nothing.
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "index", "rowid", "row", "rownum", "pk", "serial", "unnamed"}
_CODE_WORDS = {"id", "zip", "zipcode", "postcode"}
_TEXT_WORDS = {"text", "sentence", "review", "comment", "message", "tweet", "body", "query", "question", "utterance"}
_CODE = r"^(0\d+|\d{16,})$"  # 007 and 02134 are names, and so are digits too many for a float.
_WORD = r"^\p{So}|^[\pP\pS]*(\pL[\p{Ll}\p{Lo}\pM]*|\p{Lu}+)(['\x{2019}.-]\pL[\pL\pM]*)*[\pP\pS]*$"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}"
_IMAGE_PATH = r"(?i)\.(jpe?g|png|webp|gif|bmp|tiff?|avif)$"
_IMAGE_BYTES = r"(?s)^(\xff\xd8\xff|\x89PNG|GIF8|BM|II\*\x00|MM\x00\*|RIFF....WEBP|....ftypavi)"


@dataclass(frozen=True)
class Guess:
    """The kind to read a column as (None if it cannot be read), and the reason to leave it out, if there is one.

    A column that `identifies` its rows is no feature, but helps a person to tell them apart.
    """

    kind: str | None
    objection: str | None = None
    identifies: bool = False


BLANK = Guess("category", "blank on every row")


def guess_kind(table: Table, name: str) -> Guess:
    """From the column's type, its name, and its cells in `table`, which may be a sample."""
    values = cells.plain(table.column(name))
    kind, filled = values.type, cells.filled(values)
    present = values if filled.all() else values.filter(filled)
    if is_list(kind):
        lengths = np.bincount(pc.list_value_length(present).to_numpy(), minlength=2)[1:]
        if not lengths.any():
            return Guess(None, BLANK.objection)
        even = lengths.sum() - lengths.max() <= max(1, (1 - _NEARLY_ALL) * lengths.sum())
        return Guess("embedding", None if even else "lists of different lengths")
    if pa.types.is_nested(kind):
        return Guess(None, "nested records: give their fields as columns")
    if not len(present):
        return BLANK
    if pa.types.is_large_binary(kind):
        pictures = cells.share_matching(present[:2000], _IMAGE_BYTES) >= 0.5
        return Guess("image") if pictures else Guess(None, "bytes that are not images")
    if is_date(kind):
        return Guess("date")
    if pa.types.is_boolean(kind):
        return Guess("category")
    some = cells.spaced_out(present)
    if re.search(r"(?i)(\b|_)dat(e|um)(\b|_)", name) and parse_dates(some, serials=True).valid.all():
        return Guess("date")
    if is_text(values) and not _are_numbers(some):
        return _guess_text(table, name, cells.texts(present))
    guess = _guess_numbers(name, parse_numbers(present).values("."), table.numbers[filled])
    is_categorical = pa.types.is_dictionary(table.column(name).type)
    return Guess("category") if is_categorical and guess == Guess("number") else guess


def names_images(values: pa.Array) -> bool:
    """Whether nearly all the filled cells end as the names of image files do."""
    return is_text(values) and cells.share_matching(cells.trimmed(cells.spaced_out(values)), _IMAGE_PATH) >= _NEARLY_ALL


def missing_images(table: Table, name: str) -> str | None:
    """Where a column's paths were looked for, if none of those tried leads to a file."""
    paths = cells.spaced_out(cells.trimmed(cells.plain(table.column(name))).drop_null(), 100).to_pylist()
    if not paths or any(os.path.isfile(find_image(table, path)) for path in paths):
        return None
    folders = " or in ".join(dict.fromkeys([str(table.source.path.absolute().parent), os.getcwd()]))
    where = "do not exist" if os.path.isabs(paths[0]) else f"are not in {folders}"
    return f"names of image files, such as {paths[0][:80]!r}, that {where}"


def is_code(name: str, values: pa.Array) -> bool:
    """Whether a column's name or its cells, such as t0042, are those of an identifier."""
    some = cells.texts(cells.spaced_out(cells.plain(values).drop_null()))
    return named_as_id(cells.name_words(name)) or cells.share_matching(some, r"^\S*\d\S*$") >= _NEARLY_ALL


def _are_numbers(some: pa.Array) -> bool:
    """Among many distinct numbers, words mean "missing". Among a few (1, 2, 3, "4+"), a word is one more value."""
    numerals = parse_numbers(some)
    readable = numerals.within(numerals.unit)
    others = some.filter(numerals.filled & ~readable)
    allowed = readable.sum() * (1 if len(others.unique()) <= 5 else 1 - _NEARLY_ALL)
    allowed *= len(some.filter(readable).unique()) > 20
    return bool(readable.any() and len(others) <= allowed and not cells.matching(cells.texts(some), _CODE).any())


def _guess_numbers(name: str, x: np.ndarray, rows: np.ndarray) -> Guess:
    """`rows` are the numbers of the rows that hold the values `x`."""
    x, rows = x[np.isfinite(x)], rows[np.isfinite(x)]
    if not len(x) or (x != np.round(x)).any():
        return Guess("number")
    words, distinct = cells.name_words(name), len(np.unique(x))
    if distinct == len(x) >= _FEWEST_TO_JUDGE and "year" not in words:
        collisions = len(x) ** 2 / (2 * (float(x.max()) - float(x.min()) + 1))  # that measurements would have had
        is_counter = not np.ptp(x - rows) and (x[0] - rows[0] in (0, 1) or rows[-1] >= len(rows))
        if collisions > 20 or is_counter:
            return Guess("number", "a row number", identifies=True)
    if named_as_id(words) and distinct > _DISTINCT * len(x) and len(x) >= _FEWEST_TO_JUDGE:
        return Guess("number", "an identifier", identifies=True)
    return Guess("category" if words and words[-1] in _CODE_WORDS else "number")


def _guess_text(table: Table, name: str, texts: pa.Array) -> Guess:
    some = cells.spaced_out(texts)
    dates = parse_dates(some)
    if dates.valid.sum() >= _NEARLY_ALL * max(dates.filled.sum(), 1):
        return Guess("date")
    if cells.share_matching(cells.trimmed(some[:100]), SPELLED_LIST) >= _NEARLY_ALL:
        return Guess("embedding")
    if names_images(some):
        return Guess("image", missing := missing_images(table, name), identifies=bool(missing))
    return _guess_words(cells.name_words(name), texts, some)


def _guess_words(name: list[str], texts: pa.Array, some: pa.Array) -> Guess:
    """Text, a category or an identifier: by how often values repeat, how long they are, and whether they are words."""
    counts = pc.value_counts(cells.keys(texts)).field("counts").to_numpy()
    spaced = pc.replace_substring_regex(pc.utf8_slice_codeunits(some, 0, 300), _UNSPACED, r" \0 ")
    pieces = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced)).flatten()
    length, word_share = len(pieces) / len(some), cells.share_matching(pieces, _WORD)
    many = len(counts) > min(100, len(texts) / 2)
    # Phrases are text once they are too many or too long to be the names of categories.
    if length * word_share >= (2.5 if many else 6) or (many and length >= 4):
        return Guess("text")
    if name and name[-1] in _TEXT_WORDS and word_share >= 0.4:
        return Guess("text")
    varied = len(counts) > _DISTINCT * len(texts) and len(texts) >= _FEWEST_TO_JUDGE
    mostly_rare = len(counts) > 100 and counts[counts < 3].sum() > len(texts) / 2
    if (varied or mostly_rare) and word_share >= 0.7 and not named_as_id(name):
        return Guess("text")
    return Guess("text", "an identifier", identifies=True) if varied else Guess("category")


def named_as_id(words: list[str]) -> bool:
    return not words or words[0] == "unnamed" or words[-1] in _ID_WORDS or words[0] in ("id", "row", "index")
