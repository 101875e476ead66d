"""Vision encoders, which turn images into unit vectors. Pillow prepares them as preprocessor_config.json says."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.features.encoders import networks
from outgrow.features.encoders.cache import Batches, digests, embed_once
from outgrow.features.encoders.hub import SAFETENSORS, ModelFiles, locate

DEFAULT = "facebook/dinov2-small"
_TOKENS_PER_PICTURE = 256  # A 224-pixel picture in 14-pixel patches; it only sets the batch size.
_CONVNEXT_STRETCHES = 384  # From this size on, its processor does not crop.


class UnreadablePictureError(Exception):
    def __init__(self, position: int, cause: Exception) -> None:
        super().__init__(getattr(cause, "strerror", None) or type(cause).__name__)
        self.position = position


@dataclass(frozen=True)
class VisionEncoder:
    """The settings that determine an image's vector. `shortest` is 0 if images are stretched to `size`, not cropped."""

    name: str
    revision: str
    shortest: int
    size: int
    resample: int
    width: int

    @classmethod
    def of(cls, files: ModelFiles) -> VisionEncoder:
        settings, config = files.settings("preprocessor_config.json"), files.settings("config.json")
        family = (
            settings.get("image_processor_type") or settings.get("feature_extractor_type") or config.get("model_type")
        )
        config = config.get("vision_config", config)
        width = config.get("hidden_size") or (config.get("hidden_sizes") or [0])[-1]
        if not settings or not width:
            raise OutgrowError(f"{files.name} is not an image encoder. Choose one such as {DEFAULT}.")
        size = settings.get("size", 224)
        edge = _edge(size, files.name)
        if str(family).lower().startswith("convnext") and edge >= _CONVNEXT_STRETCHES:
            shortest, side = 0, edge
        elif "crop_pct" in settings:
            shortest, side = int(edge / settings["crop_pct"]), edge
        elif settings.get("do_center_crop"):
            shortest, side = edge, _edge(settings.get("crop_size", edge), files.name)
        else:
            shortest, side = edge if isinstance(size, dict) and "shortest_edge" in size else 0, edge
        return cls(files.name, files.revision, shortest, side, settings.get("resample", 2), width)

    def embed(self, sources: Sequence[Any], read: Callable[[Any], bytes], device: str | None = None) -> np.ndarray:
        """Unit vectors (n, width). The cache is keyed by each picture's bytes, `read(source)`, not by its path."""

        def content(position: int) -> bytes:
            try:
                return read(sources[position])
            except (OSError, ValueError) as error:
                raise UnreadablePictureError(position, error) from error

        keys = digests(repr(self), map(content, range(len(sources))))
        return embed_once(keys, self.width, lambda positions: self._batches(content, positions, device), "images")

    def pixels(self, content: bytes) -> np.ndarray:
        """The upright RGB picture, resized and cropped about its centre: (size, size, 3) bytes."""
        from PIL import Image, ImageOps

        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")) as file:
            picture = ImageOps.exif_transpose(file)
        if picture.mode.startswith(("I", "F")):  # A plain conversion would clip 16-bit scans to white.
            levels = np.asarray(picture, float)
            picture = Image.fromarray((255 * (levels - levels.min()) / (np.ptp(levels) or 1)).astype(np.uint8))
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        picture = picture.convert("RGB")
        # Only the part that the crop keeps is resized, so that a very long picture takes no more memory.
        box: list[float] = [0, 0, *picture.size]
        for axis, length in enumerate(picture.size if self.shortest else ()):
            resized = max(self.size, self.shortest * length // min(picture.size))
            start = (resized - self.size) // 2
            box[axis], box[axis + 2] = start * length / resized, (start + self.size) * length / resized
        return np.asarray(picture.resize((self.size, self.size), self.resample, (box[0], box[1], box[2], box[3])))

    def _batches(self, content: Callable[[int], bytes], positions: np.ndarray, device: str | None) -> Batches:
        def prepared(position: int) -> np.ndarray:
            data = content(position)
            try:
                return self.pixels(data)
            except Exception as error:  # Pillow's decoders raise many kinds.
                raise UnreadablePictureError(position, error) from error

        network, mean, deviation = _network(self, device)
        step = network.tokens // _TOKENS_PER_PICTURE
        with ThreadPoolExecutor(networks.cores()) as pool:
            for start in range(0, len(positions), step):
                batch = positions[start : start + step]
                scaled = (np.stack(list(pool.map(prepared, batch))).astype(np.float32) / 255 - mean) / deviation
                yield batch, networks.unit_rows(network.run({"pixel_values": scaled.transpose(0, 3, 1, 2)}))


def _edge(size: Any, name: str) -> int:
    edge = (size.get("shortest_edge") or size.get("height")) if isinstance(size, dict) else size
    if not isinstance(edge, int):
        raise OutgrowError(
            f"The encoder {name} sizes pictures by {size}, and outgrow by a height or a shortest edge. "
            f"Choose one such as {DEFAULT}."
        )
    return edge


@lru_cache(maxsize=1)
def _network(encoder: VisionEncoder, device: str | None) -> tuple[networks.Network, np.ndarray, np.ndarray]:
    networks.need_transformers(encoder.name, "images")
    files = locate(encoder.name, encoder.revision, weights=SAFETENSORS)
    # A ViT checkpoint seldom holds its pooler, which would then be random. Its first token is the summary.
    first_token = files.settings("config.json").get("model_type") in ("vit", "deit")

    def read(output: Any, inputs: dict[str, Any]) -> Any:
        pooled = None if first_token else getattr(output, "pooler_output", None)
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)

    settings = files.settings("preprocessor_config.json")
    normalized = settings.get("do_normalize", True)
    mean, deviation = (settings.get("image_mean", 0.5), settings.get("image_std", 0.5)) if normalized else (0, 1)
    return networks.torch_network(files, device, read), np.array(mean, np.float32), np.array(deviation, np.float32)
