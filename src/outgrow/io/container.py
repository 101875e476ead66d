"""The model file: arrays and one JSON document in a safetensors file. Nothing in it is code.

The document is ``{"sha256": ..., "format": ..., "meta": ...}``. The checksum is taken over every byte of the file,
with its own 64 digits read as zeros. Later formats keep these two fields, so that damage and age can be told apart.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import re
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from outgrow.errors import OutgrowError
from outgrow.io.atomic import PathLike, replacing
from outgrow.limits import MODEL_BYTES

FORMAT = 3

_KEY = "outgrow"
_ZEROS = "0" * 64
_CHECKSUM = re.compile(rb'"outgrow":"\{\\"sha256\\": \\"([0-9a-f]{64})')
_HEAD = 256  # safetensors puts the metadata first, so the checksum lies within this many bytes


def write_container(path: PathLike, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write `meta` (anything JSON holds; NumPy values become plain ones) and numeric `arrays`, atomically."""
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    document = json.dumps({"sha256": _ZEROS, "format": FORMAT, "meta": meta}, default=_plain)
    with replacing(path) as draft:
        try:
            save_file(tensors, draft, metadata={_KEY: document})
        except SafetensorError as error:
            code = re.search(r"os error (\d+)", str(error))
            raise OSError(int(code[1]) if code else errno.EIO, str(error)) from error
        MODEL_BYTES.check(draft.stat().st_size, str(path))
        with draft.open("rb+") as file:
            position, _, actual = _checksums(file)
            file.seek(position)
            file.write(actual)


def read_container(path: PathLike) -> tuple[int, dict[str, Any], dict[str, np.ndarray]]:
    """The file's format, and the `meta` and `arrays` that `write_container` was given."""
    try:
        MODEL_BYTES.check(os.path.getsize(path), str(path))
        with open(path, "rb") as file:
            _, stated, actual = _checksums(file)
        if stated != actual:
            raise ValueError("its checksum does not match")
        with safe_open(os.fspath(path), framework="numpy") as tensors:
            document = json.loads(tensors.metadata()[_KEY])
            if document["format"] > FORMAT:
                raise OutgrowError(
                    f"{path} was written by a newer outgrow (format {document['format']}; this one reads up to "
                    f"{FORMAT}). Upgrade outgrow to load it."
                )
            names = tensors.keys()
            return document["format"], document["meta"], {name: tensors.get_tensor(name) for name in names}
    except OutgrowError:
        raise
    except OSError as error:
        raise OutgrowError(f"Cannot read {path}: {error.strerror}. Give the path of a .outgrow file.") from error
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise OutgrowError(
            f"{path} is damaged or is not an outgrow model: {error}. Copy it again, or fit the model again."
        ) from error


def _checksums(file: BinaryIO) -> tuple[int, bytes, bytes]:
    """Where the checksum stands, what it says, and what the file's bytes give."""
    head = file.read(_HEAD)
    stored = _CHECKSUM.search(head)
    if stored is None:
        raise ValueError("it has no outgrow header")
    digest = hashlib.sha256(head[: stored.start(1)] + _ZEROS.encode() + head[stored.end(1) :])
    while block := file.read(1 << 20):
        digest.update(block)
    return stored.start(1), stored[1], digest.hexdigest().encode()


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"A model file cannot hold a {type(value).__name__}.")
