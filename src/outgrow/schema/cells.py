"""Arrow columns of any type as plain ones, and their cells as text or as keys of categories."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.io.frames import spell
from outgrow.io.tables import is_list, is_text, plain_cells

BLANKS = frozenset({"", "na", "n/a", "#n/a", "n.a", "<na>", "nan", "null"})
"""What programs write for a missing value of any kind. "None" is not among them: it is a common class."""
NO_VALUE = BLANKS | {"n.a.", "-nan", "nat", "none", "nil", "missing", "\\n", "-", "--", "\u2013", "\u2014", "?", "."}
NO_VALUE |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
"""What stands for a missing value among numbers, dates and lists. Among words these are values like any other."""

_BLANK_WORDS = BLANKS | {"nat"}


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array of numbers, booleans, times, large strings, large binaries, lists of numbers or records."""
    kind, types = column.type, pa.types
    if types.is_string(kind) or types.is_string_view(kind) or types.is_null(kind):
        column = column.cast(pa.large_string())
    elif types.is_binary(kind) or types.is_binary_view(kind) or types.is_fixed_size_binary(kind):
        column = column.cast(pa.large_binary())
    elif types.is_decimal(kind) or types.is_float16(kind):
        column = column.cast(pa.float64())
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_dictionary(kind):
        return plain(column.dictionary).take(column.indices)
    if types.is_struct(kind) and {"bytes", "path"} == {field.name for field in kind}:  # an image in a Hub data set
        data = pc.struct_field(column, "bytes")
        return plain(data if data.null_count < len(data) else pc.struct_field(column, "path"))
    if isinstance(kind, pa.FixedShapeTensorType):
        return column.storage
    if isinstance(kind, pa.BaseExtensionType) or (is_list(kind) and not is_numeric(kind.value_type)):
        return pa.array(map(spell, plain_cells(column)), pa.large_string())
    return column


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind)


def filled(values: pa.Array) -> np.ndarray:
    """Which cells hold something."""
    return (
        mask(pc.is_valid(trimmed(values, _BLANK_WORDS))) if is_text(values) else ~mask(values.is_null(nan_is_null=True))
    )


def texts(values: pa.Array) -> pa.Array:
    """Cells as typed, less the spaces at their ends; a blank is the empty text."""
    if pa.types.is_floating(values.type):
        values = without(values, pc.is_nan(values))
    return pc.utf8_trim_whitespace(values.cast(pa.large_string())).fill_null("")


def trimmed(values: pa.Array, blanks: frozenset[str] = NO_VALUE) -> pa.Array:
    """As `texts`, but null where a cell is one of the `blanks`, in any letter case."""
    cells = texts(values)
    short = cells.filter(pc.less_equal(pc.binary_length(cells), max(map(len, blanks)))).unique()
    spelt = short.filter(pc.is_in(pc.ascii_lower(short), pa.array(blanks, cells.type)))
    return without(cells, pc.is_in(cells, spelt)) if len(spelt) else cells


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
    return without(tidy, pc.is_in(tidy, pa.array(_BLANK_WORDS, tidy.type))).take(distinct.indices)


def spellings(values: pa.Array) -> pa.Array:
    """As `keys`, but each is spelt as the first cell that has it: for showing to the user."""
    keyed = keys(values)
    return without(texts(values).take(pc.index_in(keyed, keyed)), keyed.is_null())


def spaced_out(values: pa.Array, most: int = 2000) -> pa.Array:
    """About `most` cells from all over a column: a sorted file's first rows may be unlike the rest."""
    return values[:: 1 + len(values) // most]


def matching(values: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(values, pattern))


def share_matching(values: pa.Array, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(values, pattern)).as_py() or 0)


def name_words(name: str) -> list[str]:
    """The words of a column's name: "gpt4oConfidence_2" gives gpt, 4, o, confidence, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def floats(values: pa.Array) -> np.ndarray:
    """Float64 values with NaN for null, in an array of their own."""
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)


def mask(flags: pa.Array) -> np.ndarray:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def without(values: pa.Array, unwanted: pa.Array | np.ndarray) -> pa.Array:
    return pc.if_else(unwanted, pa.scalar(None, values.type), values)
