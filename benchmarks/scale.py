"""Time and peak memory of `outgrow fit` and `outgrow predict` on a large Parquet table, here or on a local cluster.

Run: python benchmarks/scale.py [ROWS ...] [--layout columns|list|npy] [--group ROWS] [--workers N | --travel]

The table has 128 float32 features, a teacher of 10 classes that is wrong on 30% of the rows, and 300 gold rows. It is
made in a temporary folder (TMPDIR), which needs 1.7 GB for each million rows. Linux and macOS only.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

WIDTH, CLASSES, GOLD, WRONG = 128, 10, 300, 0.3


def make(folder, rows, layout, group):
    rng = np.random.default_rng(0)
    truth = rng.integers(CLASSES, size=rows)
    x = rng.standard_normal((WIDTH, rows), np.float32)
    for column, centres in zip(x, rng.normal(0, 0.3, (WIDTH, CLASSES)), strict=True):
        column += centres[truth]
    said = np.where(rng.random(rows) < WRONG, (truth + rng.integers(1, CLASSES, rows)) % CLASSES, truth)
    columns = {"teacher": said, "gold": pa.array(truth, mask=rng.permutation(rows) >= GOLD)}
    if layout == "npy":
        np.save(folder / "x.npy", np.ascontiguousarray(x.T))
    elif layout == "list":
        columns["x"] = pa.FixedSizeListArray.from_arrays(x.T.ravel(), WIDTH)
    else:
        columns |= {f"x{place}": column for place, column in enumerate(x)}
    pq.write_table(pa.table(columns), folder / "data.parquet", row_group_size=group or rows)
    np.save(folder / "truth.npy", truth.astype(np.int8))


def wrong(folder, output):
    labels = pq.read_table(folder / output, columns=["outgrow_label"])[0].to_numpy()
    return np.mean(labels != np.load(folder / "truth.npy"))


def aside(function, *arguments):
    """In a process of its own: a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def measure(folder, line):
    """Seconds on the clock and on the processor, and peak resident gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "outgrow", *line.split()], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"outgrow {line} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, gigabytes(usage)


def gigabytes(usage):
    return usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def worker_usage():
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime, gigabytes(usage)


def travel(folder):
    """Run a cluster's fit in this thread, and weigh what each pass sends out and gets back."""
    import cloudpickle
    import dask

    from outgrow.workflow.fitting import Request, run_fit
    from outgrow.workflow.roles import Roles

    passes = iter(["tally", "sample", "moments", "labels"])

    def weighing(expression, keys, **_):
        graph = dict(expression.__dask_graph__())
        *own, shared = sorted(len(cloudpickle.dumps(task)) for task in graph.values())
        results = dask.get(graph, keys)
        back = len(cloudpickle.dumps(results))
        print(f"{next(passes)}: {shared:,} bytes shared, {sum(own):,} in {len(own)} other nodes, {back:,} back")
        return results

    roles, embeddings = Roles(("teacher",), gold="gold"), next(folder.glob("x.npy"), None)
    request = Request(folder / "data.parquet", folder / "run", roles, embeddings=embeddings, remote=True)
    with dask.config.set(scheduler=weighing):
        run_fit(request, lambda fit, table, path: None, print)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", type=int, default=[250_000, 1_000_000])
    parser.add_argument("--layout", choices=["columns", "list", "npy"], default="columns")
    parser.add_argument("--group", type=int, help="rows in a row group; by default the file is a single one")
    parser.add_argument("--workers", type=int, help="start a cluster of this many one-thread workers")
    parser.add_argument("--travel", action="store_true", help="weigh what would cross a cluster's network")
    options = parser.parse_args()
    for rows in options.rows:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            aside(make, folder, rows, options.layout, options.group)
            if options.travel:
                travel(folder)
                continue
            more, client = "--embeddings x.npy" * (options.layout == "npy"), None
            if options.workers:
                from distributed import Client, LocalCluster

                settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
                cluster = stack.enter_context(LocalCluster(n_workers=options.workers, **settings))
                client = stack.enter_context(Client(cluster))
                more += f" --scheduler {cluster.scheduler_address}"
            for output, line in (
                ("run/labels.parquet", "fit data.parquet --teacher teacher --gold gold --out run"),
                ("new.parquet", "predict run data.parquet --out new.parquet"),
            ):
                clock, processor, peak = measure(folder, f"{line} {more}")
                figures = f"{clock:.1f} s ({processor:.1f} on the processor), {peak:.2f} GB"
                print(f"{line.split()[0]} {rows:,} rows: {figures}, {aside(wrong, folder, output):.3%} wrong")
                if client:
                    seconds, peaks = zip(*client.run(worker_usage).values(), strict=True)
                    print(f"  workers so far: {sum(seconds):.1f} s on the processor, at most {max(peaks):.2f} GB each")


if __name__ == "__main__":
    main()
