"""Telling what a column holds, or that it holds nothing to learn from."""

from __future__ import annotations

import os
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.columns import images, vectors
from outgrow.features.columns.base import TO_DATES
from outgrow.features.table import cells
from outgrow.features.table.frames import is_list

BLANK = "blank on every row"

_NEARLY_ALL = 0.9  # The share of cells that makes a kind. The rest are typing slips and words for "missing".
_DISTINCT = 0.8  # Above this share of distinct values, a column is no category.
_FEWEST_TO_JUDGE = 10  # With fewer cells, all being distinct shows nothing.
_EXAMINED = 2000
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "index", "rowid", "row", "rownum", "pk", "serial", "unnamed"}
_CODE_WORDS = {"id", "zip", "zipcode", "postcode"}
_TEXT_WORDS = {"text", "sentence", "review", "comment", "message", "tweet", "body", "query", "question", "utterance"}
_WORD = r"^\p{So}|^[\pP\pS]*(\pL[\p{Ll}\p{Lo}\pM]*|\p{Lu}+)(['\x{2019}.-]\pL[\pL\pM]*)*[\pP\pS]*$"
_LOCAL_DATE = r"^\d\d?[-/.]\d\d?[-/.](19|20)\d\d\b.{0,15}$"  # The order of day and month is the user's to say.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}"


@dataclass(frozen=True)
class Guess:
    """The kind to read a column as (None if it cannot be read), and why it should be left out, if it should."""

    kind: str | None
    objection: str | None = None
    remark: str | None = None


def guess_kind(name: str, values: pa.Array) -> Guess:
    present = values.filter(cells.filled(values))
    kind = values.type
    if is_list(kind):
        lengths = np.bincount(pc.list_value_length(present).to_numpy(), minlength=2)[1:]
        if not lengths.any():
            return Guess(None, BLANK)
        even = lengths.sum() - lengths.max() <= max(1, (1 - _NEARLY_ALL) * lengths.sum())
        return Guess("embedding", None if even else "lists of different lengths")
    if pa.types.is_nested(kind):
        return Guess(None, "nested records: give their fields as columns")
    if not len(present):
        return Guess("category", BLANK)
    if pa.types.is_large_binary(kind):
        pictures = cells.share_matching(present[:_EXAMINED], images.SIGNATURE) >= 0.5
        return Guess("image") if pictures else Guess(None, "bytes that are not images")
    if cells.is_date(values):
        return Guess("date")
    if pa.types.is_boolean(kind):
        return Guess("category")
    if cells.is_string(values):
        return _guess_strings(name, cells.texts(present))
    return _guess_numbers(name, cells.numbers(present)[0]) if cells.is_numeric(values) else Guess("number")


def names_images(values: pa.Array) -> bool:
    """Whether nearly all the filled cells end as the names of image files do."""
    if not cells.is_string(values):
        return False
    some = values[:: 1 + len(values) // _EXAMINED]
    return cells.share_matching(cells.texts(some.filter(cells.filled(some))), images.PATH) >= _NEARLY_ALL


def _guess_numbers(name: str, x: np.ndarray) -> Guess:
    x = x[np.isfinite(x)]
    if not len(x) or (x != np.round(x)).any():
        return Guess("number")
    words, distinct = cells.name_words(name), len(np.unique(x))
    if distinct == len(x) >= _FEWEST_TO_JUDGE and "year" not in words:
        # Measured whole numbers would have collided about n^2 / (2 range) times.
        span = float(x.max()) - float(x.min()) + 1
        if len(x) ** 2 / (2 * span) > 20 or (x[0] in (0, 1) and (np.diff(x) == 1).all()):
            return Guess("number", "a row number")
    if _named_as_id(words) and distinct > _DISTINCT * len(x) and len(x) >= _FEWEST_TO_JUDGE:
        return Guess("number", "an identifier")
    return Guess("category" if words and words[-1] in _CODE_WORDS else "number")


def _guess_strings(name: str, texts: pa.Array) -> Guess:
    some = texts[:: 1 + len(texts) // _EXAMINED]
    x, unreadable = cells.numbers(some)
    coded = cells.share_matching(some, r"^0\d+$") > 0  # 007 and 02134 are names, not amounts.
    readable = ~np.isnan(x) | pc.match_substring_regex(some, cells.WRITTEN).to_numpy(zero_copy_only=False)
    # Among many distinct numbers, words mean "missing". Among a few (1, 2, 3, "4+"), a word is one more value.
    others = some.filter(unreadable & ~readable)
    allowed = readable.sum() * (1 if len(pc.unique(others)) <= 5 else 1 - _NEARLY_ALL)
    if not coded and readable.any() and len(others) <= allowed * (len(pc.unique(some.filter(readable))) > 20):
        return Guess("number") if (readable & unreadable).any() else _guess_numbers(name, cells.numbers(texts)[0])
    if np.mean(~cells.seconds(some)[1]) >= _NEARLY_ALL:
        return Guess("date")
    if cells.share_matching(some[:100], vectors.SPELLED) >= _NEARLY_ALL:
        return Guess("embedding")
    if names_images(some):
        if any(images.is_file(path) for path in some[:: 1 + len(some) // 20].to_pylist()):
            return Guess("image")
        where = "do not exist" if os.path.isabs(first := some[0].as_py()) else "are not in the working directory"
        return Guess("image", f"names of image files that {where}, such as {first!r}")
    if cells.share_matching(some, _LOCAL_DATE) >= _NEARLY_ALL:
        return Guess("category", remark=f"is read as a category. To use it as dates, convert it with {TO_DATES}.")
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
    if (varied or mostly_rare) and word_share >= 0.7 and not _named_as_id(name):
        return Guess("text")
    return Guess("text", "an identifier") if varied else Guess("category")


def _named_as_id(words: list[str]) -> bool:
    return not words or words[0] == "unnamed" or words[-1] in _ID_WORDS or words[0] in ("id", "row", "index")
