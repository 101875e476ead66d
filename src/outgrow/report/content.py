"""The content of each row that the page shows: a few cells, cut short, and a thumbnail of any image."""

from __future__ import annotations

import io
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.io.frames import read_frame
from outgrow.report.text import clip
from outgrow.schema import cells
from outgrow.schema.fields import find_image

# These bound the page's size and time, whatever the data's.
_MOST_COLUMNS, _MOST_TRIED, _LONGEST_FIRST, _LONGEST, _THUMBNAIL = 6, 40, 320, 80, 96
_KIND_ORDER = {"text": 0, "image": 1, "category": 2, "date": 3, "number": 3}


@dataclass(frozen=True)
class Snippet:
    """`column` is blank when there is only one. `picture` is a data URI."""

    column: str
    text: str
    picture: str = ""


def read_content(data: Any, total: int, rows: Iterable[int], kinds: Mapping[str, str]) -> dict[int, list[Snippet]]:
    """The cells to show of each row: texts first, then the other features, and no column that is the same on all."""
    frame, wanted = read_frame(data), sorted(set(rows))
    if frame.total != total:
        raise OutgrowError(
            f"data has {frame.total:,} rows and the model was fitted on {total:,}. Pass the same rows, in their order."
        )
    order = sorted(frame.names, key=lambda name: _KIND_ORDER.get(kinds.get(name, ""), len(_KIND_ORDER)))
    columns: dict[str, list[Any]] = {}
    for name in order[: _MOST_TRIED if wanted else 0]:
        column = cells.plain(frame.column(name).take(frame.locate(wanted)))
        if pa.types.is_nested(column.type) or (pa.types.is_large_binary(column.type) and kinds.get(name) != "image"):
            continue
        values = _plain(column)
        if len(set(values)) > 1 or len(wanted) == 1:
            columns[name] = values
        if len(columns) == _MOST_COLUMNS:
            break
    content: dict[int, list[Snippet]] = {row: [] for row in wanted}
    for place, (name, values) in enumerate(columns.items()):
        heading = clip(name, 40) * (len(columns) > 1)
        for row, value in zip(wanted, values, strict=True):
            if value is not None:
                picture = (
                    _thumbnail(find_image(frame, value) if isinstance(value, str) else value)
                    if kinds.get(name) == "image"
                    else ""
                )
                if kinds.get(name) == "image" and isinstance(value, str):
                    value = PureWindowsPath(value).name  # its folders may name a person; this takes either slash
                words = clip(_formatted(value), _LONGEST if place else _LONGEST_FIRST)
                content[row].append(Snippet(heading, words, picture))
    return content


def _plain(column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # as its shortest digits, which a Python float would lengthen
        column = column.cast(pa.string())
    elif pa.types.is_temporal(column.type):
        column = pc.replace_substring_regex(column.cast(pa.string()), r"( 00:00:00)?\.0+$| 00:00:00$", "")
    return column.to_pylist()


def _formatted(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e4 else f"{value:.15g}"
    return "" if isinstance(value, bytes) else value


def _thumbnail(source: str | bytes) -> str:
    """Blank for an image that has gone since the fit, and for a 16-bit or float one, which comes out white."""
    from PIL import Image, ImageOps

    small = io.BytesIO()
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser()) as picture:
            if picture.mode.startswith(("I", "F")):
                return ""
            picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
            ImageOps.exif_transpose(picture).convert("RGBA").save(small, "WEBP", quality=70, method=0)
    except (OSError, ValueError):
        return ""
    return f"data:image/webp;base64,{b64encode(small.getvalue()).decode()}"
