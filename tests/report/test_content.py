import io
from base64 import b64decode
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

from outgrow.report.content import Snippet, read_content


@pytest.mark.parametrize("table", [dict, pa.table, pl.DataFrame, lambda data: pd.DataFrame(data, index=[9, 2, 2])])
def test_rows_go_by_position_with_texts_first(table):
    data = {
        "size": np.array([0.1, 2, 3], np.float32),
        "same": [1, 1, 1],
        "vector": [[1.0], [2.0], [3.0]],
        "day": [datetime(2020, 1, 1), datetime(2020, 1, 2), datetime(2020, 1, 3, 4, 5)],
        "review": ["a\nb", "c", None],
    }
    assert read_content(table(data), 3, [2, 0], {"review": "text", "size": "number"}) == {
        0: [Snippet("review", "a b"), Snippet("size", "0.1"), Snippet("day", "2020-01-01")],
        2: [Snippet("size", "3"), Snippet("day", "2020-01-03 04:05:00")],
    }


def test_wide_and_long_rows_are_cut():
    content = read_content({f"c{k}": ["a" * 10_000, "b"] for k in range(100)}, 2, [0, 1], {})
    assert 300 < sum(len(cell.text) for cell in content[0]) < 1000


def test_only_image_columns_are_opened(tmp_path):
    Image.new("RGB", (800, 400), "red").save(tmp_path / "red.png")
    paths = [str(tmp_path / "red.png"), str(tmp_path / "gone.png")]
    data = {"path": paths, "bytes": [(tmp_path / "red.png").read_bytes(), b"broken"], "note": paths}
    content = read_content(data, 2, [0, 1], {"path": "image", "bytes": "image"})
    assert [[bool(cell.picture) for cell in content[row]] for row in (0, 1)] == [[True, True, False], [False] * 3]
    picture = Image.open(io.BytesIO(b64decode(content[0][0].picture.partition(",")[2])))
    assert picture.size == (96, 48)
    assert np.allclose(picture.convert("RGB").getpixel((9, 9)), (255, 0, 0), atol=8)


def test_an_image_is_named_without_its_folders():
    content = read_content({"path": ["/home/ann/pics/a.png", r"C:\Users\ann\b.png"]}, 2, [0, 1], {"path": "image"})
    assert [content[row][0].text for row in (0, 1)] == ["a.png", "b.png"]
