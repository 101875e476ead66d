"""Images, given as paths or as bytes, through a vision encoder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.columns.base import Column, Fitting, Reading, refuse_cell
from outgrow.features.encoders import networks, vision
from outgrow.features.encoders.hub import SAFETENSORS, locate
from outgrow.features.table import cells

PATH = r"(?i)\.(jpe?g|png|webp|gif|bmp|tiff?|avif)$"
SIGNATURE = r"(?s)^(\xff\xd8\xff|\x89PNG|GIF8|BM|II\*\x00|MM\x00\*|RIFF....WEBP|....ftypavi)"


@dataclass(frozen=True, eq=False)
class ImageColumn(Column):
    """The encoder's unit vector; zeros for a blank. A path is a local file: no address is ever fetched."""

    encoder: vision.VisionEncoder
    kind = "image"

    @classmethod
    def fit(cls, name: str, values: pa.Array, fitting: Fitting) -> ImageColumn:
        asked = fitting.encoder or vision.DEFAULT
        networks.need_transformers(asked, "images")
        if blanks := int((~cells.filled(values)).sum()):
            fitting.notes.append(f"Column {name!r}: {blanks:,} of {len(values):,} rows have no image.")
        return cls(name, vision.VisionEncoder.of(locate(asked, weights=SAFETENSORS)))

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": self.encoder.width}

    def encode(self, values: pa.Array, out: np.ndarray, reading: Reading) -> None:
        rows = np.flatnonzero(cells.filled(values))
        sources = values if pa.types.is_large_binary(values.type) else cells.texts(values)
        distinct = pc.dictionary_encode(sources.take(rows))
        index = distinct.indices.to_numpy()
        try:
            out[rows] = self.encoder.embed(distinct.dictionary, _content, reading.device)[index]
        except vision.UnreadablePictureError as error:
            row = rows[np.argmax(index == error.position)]
            refuse_cell(self.name, values, row, reading.first_row + row, f"cannot be read as an image ({error})")


def is_file(path: str) -> bool:
    try:
        return Path(path).expanduser().is_file()
    except (OSError, RuntimeError):
        return False


def _content(cell: pa.Scalar) -> bytes:
    source = cell.as_py()
    if isinstance(source, bytes):
        return source
    if not is_file(source):
        raise FileNotFoundError(
            0, "no such file" + f" in {Path.cwd()}" * (not Path(source).anchor and source[:1] != "~")
        )
    return Path(source).expanduser().read_bytes()
