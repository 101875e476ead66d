import io
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from outgrow import OutgrowError
from outgrow.experiments.cifar_data import read_cats_and_dogs

PLANES = np.random.default_rng(0).integers(0, 256, (20, 3, 32, 32), np.uint8)
LABELS = np.arange(20, dtype=np.uint8) % 10
RECORDS = np.column_stack([LABELS, PLANES.reshape(20, -1)])
EXPECTED = RECORDS[[3, 5, 13, 15], 1:]
BATCHES = {
    "test_batch.bin": RECORDS[10:].tobytes(),
    "readme.html": b"<html>",
    "data_batch_1.bin": RECORDS[:10].tobytes(),
}


def archive(folder, members):
    with tarfile.open(folder / "cifar.tar.gz", "w:gz") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return folder / "cifar.tar.gz"


def table(folder, **columns):
    pq.write_table(pa.table(columns), folder / "cifar.parquet")
    return folder / "cifar.parquet"


def png(planes):
    Image.fromarray(planes.transpose(1, 2, 0)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


def test_the_official_archive_packed_and_unpacked(tmp_path):
    np.testing.assert_array_equal(read_cats_and_dogs(archive(tmp_path, BATCHES)), EXPECTED)
    with tarfile.open(tmp_path / "cifar.tar.gz") as tar:
        tar.extractall(tmp_path / "unpacked", filter="data")
    np.testing.assert_array_equal(read_cats_and_dogs(tmp_path / "unpacked"), EXPECTED)


def test_tables_give_the_same_pixels_as_the_archive(tmp_path):
    files = [png(planes) for planes in PLANES]
    names = [{3: "cat", 5: "Dog"}.get(label, "ship") for label in LABELS]
    np.testing.assert_array_equal(read_cats_and_dogs(table(tmp_path, image=files, label=names)), EXPECTED)
    structs = [{"bytes": file, "path": None} for file in files]
    np.testing.assert_array_equal(read_cats_and_dogs(table(tmp_path, img=structs, label=LABELS)), EXPECTED)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: None, "cs.toronto.edu"),
        (lambda folder: folder / "absent", "There is no"),
        (lambda folder: folder, "both cats"),
        (lambda folder: cut_short(archive(folder, BATCHES)), "damaged"),
        (lambda folder: cut_short(table(folder, image=[b""], label=[3])), "damaged"),
        (lambda folder: archive(folder, {"data_batch_1": b"pickle"}), "Python version"),
        (lambda folder: archive(folder, {"test_batch.bin": RECORDS.tobytes()[:-1]}), "not a CIFAR-10 batch"),
        (lambda folder: table(folder, pixels=[b""], label=[3]), "It has pixels, label"),
        (lambda folder: table(folder, image=[png(PLANES[0])] * 2, label=[0, 1]), "both cats"),
        (lambda folder: table(folder, image=[png(PLANES[0]), b"text"], label=[3, 5]), "Row 1 .* no readable image"),
        (lambda folder: table(folder, image=["cat.png"], label=[3]), "Row 0 .* no readable image"),
        (lambda folder: table(folder, image=[png(PLANES[0, :, :8])], label=[3]), "32 x 8 pixels"),
    ],
)
def test_other_data_is_refused_with_the_fix(make, message, tmp_path):
    with pytest.raises(OutgrowError, match=message):
        read_cats_and_dogs(make(tmp_path))
