import uuid

import numpy as np
import pyarrow as pa

from outgrow.io.fingerprint import fingerprint

COLUMNS = [
    ["ab", "c", None],
    ["a", "bc", None],
    ["ab", None, "c"],
    ["ab", "c", ""],
    [1.0, 2.0, None],
    [1.0, 2.5, None],
    [[1.0], [2.0, 3.0], None],
    [[1.0, 2.0], [3.0], None],
    [{"bytes": b"a"}, None, None],
    [{"bytes": b"b"}, None, None],
    [uuid.UUID(int=2**127), None, None],
    [True, False, None],
    [None, None, None],
]


def test_values_decide_and_chunks_do_not():
    arrays = list(map(pa.array, COLUMNS))
    whole = [fingerprint(pa.table({"a": array})) for array in arrays]
    assert len(set(whole)) == len(COLUMNS)
    assert whole == [fingerprint({"a": pa.chunked_array([array[:1], array[1:]])}) for array in arrays]


def test_an_array_counts_by_shape_and_not_by_layout():
    matrix = np.arange(6.0).reshape(2, 3)
    assert fingerprint(matrix) == fingerprint(np.asfortranarray(matrix)) != fingerprint(matrix.reshape(3, 2))
