import threading
from functools import partial

import cloudpickle
import dask
import dask.array as da
import numpy as np
import pytest

from outgrow.spectral import chunks
from outgrow.spectral.chunks import Parts, take_rows


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize("remote", [False, True])
def test_streams_come_in_order_and_may_be_empty(remote, monkeypatch):
    monkeypatch.setattr(chunks, "_threads", lambda: 3)
    sources = [partial(range, start, start + 3) for start in range(0, 60, 3)]
    parts = Parts(sources, range(0, 63, 3), remote=remote, pieces=lambda rows: (row for row in rows if row > 30))
    assert parts.then(str).map(len) == [2] * 29
    assert parts.sum(lambda row: [row]) == list(range(31, 60))


def test_a_stream_is_read_only_a_little_ahead(monkeypatch):
    monkeypatch.setattr(chunks, "_threads", lambda: 64)
    read = []
    parts = Parts([partial(range, 100)], [0, 100], pieces=lambda rows: (read.append(row) or row for row in rows))
    found = [(len(read) - row, name) for row, name in parts.each(lambda row: (row, threading.current_thread().name))]
    assert max(ahead for ahead, _ in found) == chunks.PIECES_AT_ONCE + 1
    assert threading.current_thread().name not in {name for _, name in found}


def test_what_tasks_share_is_in_the_graph_once_and_sums_form_a_tree():
    graphs = []

    def scheduler(graph, keys, **options):
        graphs.append(dict(graph.__dask_graph__()))
        return dask.get(graphs[-1], keys)

    shared = np.arange(100_000.0)
    parts = Parts([partial(int, row) for row in range(100)], range(101), remote=True)
    with dask.config.set(scheduler=scheduler):
        assert parts.sum(partial(np.take, shared)) == 4950
    assert sum(len(cloudpickle.dumps(task)) for task in graphs[0].values()) < 1.2 * shared.nbytes
    assert max(len(task.dependencies) for task in graphs[0].values()) == chunks.FAN_IN


def test_a_dask_arrays_small_chunks_are_joined_and_only_needed_ones_are_read():
    x, read = np.arange(40_000.0).reshape(-1, 2), []
    lazy = da.from_array(x, chunks=(500, 2)).map_blocks(lambda block: read.append(block[0, 0]) or block, meta=x)
    np.testing.assert_array_equal(take_rows(lazy, np.array([3, 4, 19_999])), x[[3, 4, 19_999]])
    assert sorted(read) == [0, 39_000]
    assert Parts.of(lazy, 1024).map(len) == [4500] * 4 + [2000]
    np.testing.assert_array_equal(np.concatenate(Parts.of(lazy.rechunk((700, 1)), 1024).map(np.copy)), x)
