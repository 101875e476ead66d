import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from safetensors.numpy import load_file, save_file

from outgrow.errors import OutgrowError
from outgrow.io import container
from outgrow.io.container import read_container, write_container

DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
ARRAYS = hnp.arrays(
    st.sampled_from(["bool", "uint8", "int32", "int64", "float16", "float32", "float64"]),
    hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4),
)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "m.outgrow"
    write_container(path, {"classes": ["007", "é"]}, {"w": np.arange(6.0).reshape(2, 3), "b": np.ones(3, "int32")})
    return path


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text(), DOCUMENTS, max_size=3), st.dictionaries(st.text("ab/.é", min_size=1), ARRAYS))
def test_round_trip(tmp_path_factory, meta, arrays):
    path = tmp_path_factory.getbasetemp() / "round-trip.outgrow"
    arrays = {name: array.T for name, array in arrays.items()}  # not contiguous
    write_container(path, meta, arrays)
    _, read_meta, read_arrays = read_container(path)
    assert read_meta == meta
    assert read_arrays.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(read_arrays[name], array, strict=True)


def test_every_truncation_and_every_altered_byte_is_refused(saved):
    whole = saved.read_bytes()
    cut = [whole[:n] for n in range(len(whole))]
    altered = [whole[:n] + bytes([byte ^ 1 << n % 8]) + whole[n + 1 :] for n, byte in enumerate(whole)]
    for damaged in [*cut, *altered, whole + b" "]:
        saved.write_bytes(damaged)
        with pytest.raises(OutgrowError, match="damaged or is not an outgrow model"):
            read_container(saved)


def test_a_newer_format_asks_for_an_upgrade(saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT", container.FORMAT + 1)
        write_container(saved, {}, {})
    with pytest.raises(OutgrowError, match=r"newer outgrow.*Upgrade"):
        read_container(saved)


def test_it_is_an_ordinary_safetensors_file(saved):
    assert load_file(saved)["w"].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_another_programs_safetensors_file_is_refused(tmp_path):
    save_file({"w": np.ones(2)}, tmp_path / "other", metadata={"outgrow": json.dumps({"format": 1})})
    with pytest.raises(OutgrowError, match="not an outgrow model"):
        read_container(tmp_path / "other")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(OutgrowError, match="Cannot read"):
            read_container(path)


def test_numpy_values_in_the_metadata_become_plain(saved):
    write_container(saved, {"n": np.int64(3), "v": np.array([0.5]), "gap": float("inf")}, {})
    assert read_container(saved)[1] == {"n": 3, "v": [0.5], "gap": float("inf")}
