"""The estimators' `X`, from a table and perhaps a file of embeddings."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.cli.job.forgotten import forgotten_gold
from outgrow.cli.job.roles import Roles
from outgrow.errors import OutgrowError
from outgrow.features.columns.images import PATH
from outgrow.io.columns import Reading, read_columns
from outgrow.io.embeddings import read_embeddings
from outgrow.io.source import has_text, name_key
from outgrow.io.tables import Table, is_text

EMBEDDINGS = "--embeddings"  # their name among the features


@dataclass(frozen=True)
class Choice:
    """What the options say about features. `kinds` maps a column to "auto", "text", "image" or "category".

    The columns to `keep` are features beside the others, even if they would be left out.
    """

    kinds: Mapping[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    embeddings: Path | None = None
    keep: tuple[str, ...] = ()


@dataclass(frozen=True)
class Features:
    """`X`, the kinds forced on its columns, how each column of the table was read, and why others are not in it."""

    X: Any
    kinds: dict[str, str]
    readings: dict[str, Reading]
    left_out: dict[str, str]


def is_output(name: str) -> bool:
    """Whether outgrow wrote this column."""
    return name_key(name).startswith("outgrow_")


def choose_features(table: Table, roles: Roles, choice: Choice) -> Features:
    """The columns that the options name; if they name none, all that have no other role. The fit may drop more."""
    asked = (*dict.fromkeys(choice.keep, "auto").items(), *choice.kinds.items())
    kinds = {table.find(name, "given as a feature"): kind for name, kind in asked}
    ignored = dict.fromkeys((table.find(name, "given as --ignore") for name in choice.ignore), "given as --ignore")
    taken = roles.reasons(table) | ignored
    for name in kinds:
        if name in taken and (name != roles.group or name in ignored):
            raise OutgrowError(f"Column {name!r} is {taken[name]}, so it cannot also be a feature. Give it one role.")
    for name in kinds:
        if kinds[name] == "image" and (lost := _lost_images(table, name, "image")):
            raise OutgrowError(f"Column {name!r} holds {lost}. Correct the paths, or move the images.")
    spare = [name for name in table.names if name not in kinds and name not in taken]
    if choice.embeddings or set(choice.kinds.values()) - {"category"}:
        left_out = {name: forgotten_gold(table, name, roles) or "not asked for" for name in spare}
    else:
        left_out = {name: reason for name in spare if (reason := _objection(table, name, roles))}
    if roles.group and roles.group not in kinds:
        left_out[roles.group] = f"the groups; to learn from it too, add --keep {shlex.quote(roles.group)}"
    names = [name for name in table.names if name in kinds or not (name in taken or name in left_out)]
    if not names and not choice.embeddings:
        reasons = "".join(f" Left out {name!r} ({reason})." for name, reason in list(left_out.items())[:5])
        raise OutgrowError(
            f"{table.source.path} has no column to learn from besides teacher and gold.{reasons} "
            "Add the rows' content, or give --embeddings."
        )
    as_typed = {name: Reading("text") for name, kind in kinds.items() if kind != "auto"}
    columns, readings = read_columns(table, names, as_typed)
    X = assemble(table, columns, kinds, choice.embeddings)
    forced = kinds | {EMBEDDINGS: "embedding"} if choice.embeddings and names else kinds
    return Features(X, forced, readings, left_out | ignored)


def read_features(
    table: Table,
    readings: Mapping[str, Reading],
    kinds: Mapping[str, str],
    embeddings: Path | None,
    *,
    fitted: bool = True,
) -> Any:
    """`X` for more rows, whose columns are read as those of a `fitted` model were, or else as the sample's."""
    return assemble(table, read_columns(table, readings, readings, fitted=fitted)[0], kinds, embeddings)


def assemble(table: Table, columns: pa.Table, kinds: Mapping[str, str], embeddings: Path | None) -> Any:
    """Typed columns with their image paths resolved and the embeddings beside them; or the embeddings alone."""
    matrix = None if embeddings is None else read_embeddings(embeddings, table.total, table.rows)
    if not columns.num_columns:
        return matrix
    for position, name in enumerate(columns.column_names):
        if _holds_paths(columns[name], kinds.get(name, "auto")):
            columns = columns.set_column(position, name, _resolved(columns[name], table.source.path))
    if matrix is None:
        return columns
    values = np.asarray(matrix, np.result_type(matrix.dtype, np.float32)).ravel()
    return columns.append_column(EMBEDDINGS, pa.FixedSizeListArray.from_arrays(values, matrix.shape[1]))


def embedding_width(X: Any) -> int:
    """How many numbers --embeddings gave each row of `X`."""
    if not isinstance(X, pa.Table):
        return X.shape[1]
    return X[EMBEDDINGS].type.list_size if EMBEDDINGS in X.column_names else 0


def image_stamps(X: Any, kinds: Mapping[str, str]) -> list[tuple[int, int]]:
    """The size and time of each image file that `X` names: its path alone does not show that a picture has changed."""
    names = X.column_names if isinstance(X, pa.Table) else ()
    columns = (X[name].drop_null() for name in names if _holds_paths(X[name], kinds.get(name, "auto")))
    found = (os.stat(path) for column in columns for path in column.to_pylist() if os.path.isfile(path))
    return [(status.st_size, status.st_mtime_ns) for status in found]


def _objection(table: Table, name: str, roles: Roles) -> str | None:
    if is_output(name):
        return "an earlier output of outgrow"
    if table.rows is not None and _counts_rows(table.column(name), table.rows):
        return "a row number"
    return forgotten_gold(table, name, roles) or _lost_images(table, name, "auto")


def _lost_images(table: Table, name: str, kind: str) -> str | None:
    """Where a column's relative paths were looked for, if none of the first ones leads to a file."""
    column, folder = table.column(name), table.source.path.absolute().parent
    if not _holds_paths(column, kind):
        return None
    paths = [os.path.expanduser(cell.strip()) for cell in column.filter(has_text(column))[:100].to_pylist()]
    places = dict.fromkeys([folder, Path.cwd()])
    if all(map(os.path.isabs, paths)) or any(os.path.isfile(place / path) for place in places for path in paths):
        return None
    return f"names of image files, such as {paths[0][:80]!r}, that are not in {' or in '.join(map(str, places))}"


def _counts_rows(column: pa.ChunkedArray, rows: np.ndarray) -> bool:
    """A thin sample of a counter looks like any whole numbers, until it is set beside the rows' own."""
    if column.null_count or not (is_text(column) or pa.types.is_integer(column.type)):
        return False
    try:
        numbers = column.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return numbers.cast(column.type).equals(column) and not np.ptp(numbers.to_numpy() - rows)  # 007 is a code


def _holds_paths(column: pa.ChunkedArray, kind: str) -> bool:
    if not is_text(column) or kind not in ("auto", "image"):
        return False
    return kind == "image" or (pc.mean(pc.match_substring_regex(column[:1000], PATH)).as_py() or 0) > 0.5


def _resolved(paths: pa.ChunkedArray, data: Path) -> pa.Array:
    """Paths count from the data file's folder. If the first ones are not found there, they are left as they are."""
    folder = data.absolute().parent
    cells = paths.to_pylist()
    joined = [cell and os.path.join(folder, os.path.expanduser(cell)) for cell in cells]
    return pa.array(joined if any(map(os.path.isfile, list(filter(None, joined))[:100])) else cells, paths.type)
