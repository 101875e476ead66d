import contextlib
import os
import signal
import socket
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

from outgrow import StudentRegressor
from outgrow.io import blocks
from outgrow.workflow import cluster

ROWS = 3000
FIT = "fit parts --teacher llm --gold truth --json --out"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(client, small_blocks, animals, monkeypatch):
    """The cluster, and a table in parts/ that makes several tasks."""

    class SmallBlocks(WorkerPlugin):
        def setup(self, worker):
            __import__("outgrow.io.blocks").io.blocks.BLOCK_ROWS = 256

    client.register_plugin(SmallBlocks(), name="small")
    monkeypatch.setattr(blocks, "TASK_BLOCKS", 1)
    frame = animals(ROWS, 0)[0].astype({"height": float, "weight": float})
    frame["height"] += np.random.default_rng(0).normal(0, 0.01, ROWS)
    Path("parts").mkdir()
    for start in range(0, ROWS, 700):
        frame[start : start + 700].to_parquet(f"parts/{start}.parquet", row_group_size=150, index=False)
    return client.scheduler.address


def assert_same(one, other):
    pd.testing.assert_frame_equal(pd.read_parquet(one), pd.read_parquet(other), atol=2e-6)


def test_a_cluster_gives_the_single_machines_result(address, outgrow):
    alone, shared = outgrow(f"{FIT} alone").json, outgrow(f"{FIT} shared --scheduler {address}").json
    assert_same("alone/labels.parquet", "shared/labels.parquet")
    assert pd.read_parquet("shared/labels.parquet").id.astype(int).tolist() == list(range(ROWS))
    assert len(list(Path("shared/labels.parquet").glob("part-*"))) > 8
    assert shared["changed_rows"] == alone["changed_rows"]
    assert shared["verdict"]["labels"]["gain"] == pytest.approx(alone["verdict"]["labels"]["gain"])

    far = pd.read_parquet("parts/1400.parquet")
    far.loc[5, "height"] = 500
    far.to_parquet("parts/1400.parquet")
    outgrow("predict alone parts --out one.parquet")
    assert "1 of them lie far" in outgrow(f"predict alone parts --out many.parquet --scheduler {address}").out
    assert_same("one.parquet", "many.parquet")

    far.loc[5, "height"] = np.inf
    far.to_parquet("parts/1400.parquet")
    assert (
        "row 1405 (counting from 0): 'inf'"
        in outgrow(f"predict alone parts --out many.parquet --scheduler {address}").err
    )
    assert_same("one.parquet", "many.parquet")
    assert "folder of Parquet parts" in outgrow(f"predict alone parts --out many.csv --scheduler {address}").err


def test_dask_arrays_are_summed_where_they_lie(client, small_blocks):
    x = da.random.default_rng(0).normal(size=(20_000, 40), chunks=(1_000, 40))
    here = x.compute(scheduler="sync")
    y = here[:, 0] + np.random.default_rng(0).normal(size=len(here))
    before = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    with client.as_current():
        model = StudentRegressor(random_state=0).fit(x, y)
    assert client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total) != before
    np.testing.assert_allclose(model.labels_, StudentRegressor(random_state=0).fit(here, y).labels_, atol=1e-3)


def test_workers_that_are_killed_change_nothing(address, client, outgrow, tmp_path):
    class Die(WorkerPlugin):
        """The first worker to sum moments kills itself, and so does the first to be half way through a part."""

        def setup(self, worker):
            import pyarrow.parquet as pq

            from outgrow.student import work

            def fatal(function, mark):
                def call(*arguments, **options):
                    result = function(*arguments, **options)
                    with contextlib.suppress(FileExistsError):
                        (tmp_path / mark).mkdir()
                        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
                    return result

                return call

            work.sum_all = fatal(work.sum_all, "summing")
            pq.ParquetWriter.write_table = fatal(pq.ParquetWriter.write_table, "writing")

    client.register_plugin(Die())
    outgrow(f"{FIT} alone")
    assert outgrow(f"{FIT} shared --scheduler {address}").status == 0
    assert (Path("summing").exists(), Path("writing").exists()) == (True, True)
    assert_same("alone/labels.parquet", "shared/labels.parquet")
    assert not list(Path("shared/labels.parquet").glob(".*"))


def test_a_scheduler_that_does_not_answer(fitted, outgrow, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:  # bound, so that it is ours, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = outgrow(f"predict run data.csv --out out.parquet --scheduler {address}")
        assert (result.status, f"No Dask scheduler answers at {address}" in result.err) == (2, True)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[dask]"' in outgrow(f"{FIT} new --scheduler {address}").err
