"""Images, given as paths or as bytes, through a vision encoder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from outgrow.features.base import ColumnFeatures
from outgrow.features.encoders import networks, vision
from outgrow.features.encoders.hub import SAFETENSORS, locate
from outgrow.schema import cells


@dataclass(frozen=True, eq=False)
class ImageFeatures(ColumnFeatures):
    """The encoder's unit vector; zeros for a blank. A path is a local file: no address is ever fetched."""

    encoder: vision.VisionEncoder
    kind = "image"

    @classmethod
    def fit(cls, name: str, values: pa.Array, encoder: str | None, notes: list[str]) -> ImageFeatures:
        asked = encoder or vision.DEFAULT
        networks.need_transformers(asked, "images")
        if blanks := int((~cells.filled(values)).sum()):
            notes.append(f"Column {name!r}: {blanks:,} of {len(values):,} rows have no image.")
        return cls(name, vision.VisionEncoder.of(locate(asked, weights=SAFETENSORS)))

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": self.encoder.width}

    def encode(self, values: pa.Array, out: np.ndarray, device: str | None) -> None:
        """An `UnreadablePictureError` gives the position in `values`."""
        rows = np.flatnonzero(cells.filled(values))
        distinct = values.take(rows).dictionary_encode()
        index = distinct.indices.to_numpy()
        try:
            out[rows] = self.encoder.embed(distinct.dictionary, _content, device)[index]
        except vision.UnreadablePictureError as error:
            error.position = int(rows[np.argmax(index == error.position)])
            raise


def _content(cell: pa.Scalar) -> bytes:
    source = cell.as_py()
    if isinstance(source, bytes):
        return source
    if not Path(source).is_file():  # a pipe or a device could be read for ever
        raise FileNotFoundError(0, "no such file" + f" in {Path.cwd()}" * (not Path(source).anchor))
    return Path(source).read_bytes()
