"""Reading CIFAR-10's cats and dogs from the official binary archive or from a Parquet table."""

from __future__ import annotations

import io
import re
import tarfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from PIL import Image

from outgrow.errors import OutgrowError

SIDE, PIXELS = 32, 3 * 32 * 32
CAT, DOG = 3, 5
CLASSES = {"cat": CAT, "dog": DOG, str(CAT): CAT, str(DOG): DOG}
BATCH_NAME = re.compile(r"(data_batch_\d|test_batch)\.bin")
BATCH_BYTES = 10_000 * (1 + PIXELS)
WHERE = (
    "Download the binary version, cifar-10-binary.tar.gz, from https://www.cs.toronto.edu/~kriz/cifar.html and pass "
    "it as --data. Its unpacked folder will do too, or a Parquet table with the columns image and label."
)

Bytes = NDArray[np.uint8]


def read_cats_and_dogs(path: Path | None) -> Bytes:
    """One row an image, of shape (images, 3072): its red plane, then its green, then its blue."""
    if path is None:
        raise OutgrowError(f"The cifar experiment needs CIFAR-10, which does not ship with outgrow. {WHERE}")
    if not path.exists():
        raise OutgrowError(f"There is no {path}. {WHERE}")
    try:
        if path.is_dir():
            records = _folder_records(path)
        else:
            records = _archive_records(path) if tarfile.is_tarfile(path) else _table_records(path)
    except (OSError, EOFError, tarfile.TarError, zlib.error, pa.ArrowException) as error:
        raise OutgrowError(f"Cannot read {path}: it is damaged, or is not CIFAR-10 ({error}). {WHERE}") from error
    if {int(record[0]) for record in records} != {CAT, DOG}:
        raise OutgrowError(f"Did not find both cats (label cat or {CAT}) and dogs (dog or {DOG}) in {path}. {WHERE}")
    return np.stack([record[1:] for record in records])


def _folder_records(folder: Path) -> list[Bytes]:
    records = []
    for path in sorted(folder.rglob("*.bin")):
        if BATCH_NAME.fullmatch(path.name):
            with path.open("rb") as file:
                records += _batch_records(file, path.name)
    return records


def _archive_records(path: Path) -> list[Bytes]:
    """The batches in order of name. They are read in memory: nothing is unpacked, and nothing unpickled."""
    batches = {}
    with tarfile.open(path) as archive:
        for member in archive:
            name = Path(member.name).name
            if name == "data_batch_1":
                raise OutgrowError(f"{path} is CIFAR-10's Python version, whose pickles outgrow does not load. {WHERE}")
            if BATCH_NAME.fullmatch(name) and member.isfile() and (file := archive.extractfile(member)):
                batches[name] = _batch_records(file, name)
    return [record for name in sorted(batches) for record in batches[name]]


def _batch_records(file: IO[bytes], name: str) -> list[Bytes]:
    """A record is a label byte, then the pixels."""
    data = np.frombuffer(file.read(BATCH_BYTES + 1), np.uint8)
    if len(data) % (1 + PIXELS) or (data[:: 1 + PIXELS] > 9).any():
        raise OutgrowError(f"{name} is not a CIFAR-10 batch of up to 10,000 labelled images. {WHERE}")
    records = data.reshape(-1, 1 + PIXELS)
    return list(records[np.isin(records[:, 0], (CAT, DOG))])


def _table_records(path: Path) -> list[Bytes]:
    records = []
    with path.open("rb") as file, pq.ParquetFile(file) as parquet:
        names = parquet.schema_arrow.names
        image = "image" if "image" in names else "img"
        if image not in names or "label" not in names:
            raise OutgrowError(f"{path} needs the columns image and label. It has {', '.join(names)}.")
        rows = (row for batch in parquet.iter_batches(1024, columns=[image, "label"]) for row in batch.to_pylist())
        for number, row in enumerate(rows):
            if label := CLASSES.get(str(row["label"]).strip().lower()):
                records.append(np.insert(_decode(row[image], f"Row {number} of {path}"), 0, label))
    return records


def _decode(cell: Any, where: str) -> Bytes:
    """`cell` is an image file's bytes, bare or in a struct as Hugging Face data sets have them."""
    try:
        with Image.open(io.BytesIO(cell["bytes"] if isinstance(cell, dict) else cell)) as image:
            if image.size != (SIDE, SIDE):
                raise OutgrowError(f"{where} is {image.width} x {image.height} pixels; CIFAR-10's are {SIDE} x {SIDE}.")
            return np.asarray(image.convert("RGB")).transpose(2, 0, 1).ravel()
    except (OSError, TypeError, KeyError, Image.DecompressionBombError) as error:
        raise OutgrowError(f"{where} holds no readable image. The column needs PNG or JPEG files' bytes.") from error
