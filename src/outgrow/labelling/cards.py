"""A drawn row as the page shows it. A card holds its own cells, so it outlasts the fit that it was drawn from."""

from __future__ import annotations

import io
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from outgrow.schema import cells
from outgrow.schema.fields import find_image
from outgrow.workflow.drawing import Pool
from outgrow.workflow.entries import Entry
from outgrow.workflow.request import LastFit
from outgrow.workflow.sheets import shown_cells

_FOR_BROWSERS = {"JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP"}
_EXCERPT = 120  # characters by which a row is known among the last answers


@dataclass(frozen=True, eq=False)
class Card:
    """A row's `entry` and content. `disputed` has the labels to decide between, and `name` tells nothing of the row."""

    entry: Entry
    texts: dict[str, str]
    images: dict[str, Path | bytes]
    disputed: tuple[str, ...] = ()
    name: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def slot(self) -> tuple[str, int]:
        """What a later line of the journal shares with the one that it replaces."""
        return self.entry.source, self.entry.row

    def answered(self, label: str | float | None, status: str) -> Card:
        return replace(self, entry=self.entry._replace(label=label, status=status))

    def brief(self) -> dict[str, Any]:
        """Its answer, and enough of the row to know it again."""
        return {
            "name": self.name,
            "label": self.entry.label,
            "excerpt": " · ".join(sorted(filter(None, self.texts.values()), key=len, reverse=True))[:_EXCERPT],
            "images": list(self.images),
        }

    def whole(self) -> dict[str, Any]:
        """All that the browser learns of a row. How it was drawn is not among it."""
        texts = self.texts if self.texts or self.images else {"row, from 0": str(self.entry.row)}
        return self.brief() | {"texts": list(texts.items()), "disputed": self.disputed}


def make_cards(entries: Sequence[Entry], pool: Pool, last: LastFit) -> list[Card]:
    """A card for each entry. An image's path is not shown, since its folder is often named for its class."""
    table, images = pool.table, pool.shown.images
    texts = {
        name: column for name, column in shown_cells(pool.stamp(list(entries)), table).items() if name not in images
    }
    positions = table.locate(entry.row for entry in entries)
    pictures = {name: cells.plain(table.column(name).take(positions)).to_pylist() for name in images}
    as_data = replace(table, source=replace(table.source, path=last.request.data))

    def located(cell: str | bytes) -> Path | bytes:
        return cell if isinstance(cell, bytes) else last.directory / find_image(as_data, cell.strip())

    return [
        Card(
            entry,
            {name: column[at] for name, column in texts.items()},
            {name: located(column[at]) for name, column in pictures.items() if column[at]},
        )
        for at, entry in enumerate(entries)
    ]


def picture(source: Path | bytes) -> tuple[bytes, str] | None:
    """An image in a format that browsers show, with its media type; None for whatever is not an image."""
    if isinstance(source, Path) and not source.is_file():  # a pipe or a device could be read for ever
        return None
    try:
        with Image.open(source if isinstance(source, Path) else io.BytesIO(source)) as image:
            if image.format in _FOR_BROWSERS:
                return source.read_bytes() if isinstance(source, Path) else source, Image.MIME[image.format]
            ImageOps.exif_transpose(image).convert("RGBA").save(converted := io.BytesIO(), "PNG", compress_level=1)
            return converted.getvalue(), "image/png"
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
