"""The Dask cluster that --scheduler names."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import outgrow
from outgrow.errors import OutgrowError, install_extra

CONNECT_SECONDS = 10.0
"""Longer suits a scheduler that is still starting, and keeps someone who mistyped the address waiting."""


@contextmanager
def connected(address: str | None, paths: Iterable[Path | None], say: Callable[[str], None]) -> Iterator[None]:
    """Make the cluster Dask's current one, once its workers are known to have this outgrow and to see the `paths`."""
    if address is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise OutgrowError(f"--scheduler needs Dask. {install_extra('dask')}") from error
    if not address.strip():  # Dask would look for a cluster of its own choosing
        raise OutgrowError("--scheduler is empty. Give the address that `dask scheduler` prints, or leave it out.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise OutgrowError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints, such as "
            "tcp://HOST:8786, or leave out --scheduler to work on this machine."
        ) from error
    with client:
        nearest = (next(filter(Path.exists, (path, *path.absolute().parents))) for path in paths if path)
        workers = _check_workers(client, [str(path.absolute()) for path in nearest])
        say(f"Working on {workers} worker{'s' * (workers > 1)}" if workers else f"Waiting for workers at {address}")
        try:
            yield
        except KilledWorker as error:
            raise OutgrowError(
                "Several workers died on the same rows, most often for lack of memory. See their logs, and give each "
                "about 1 GB a thread."
            ) from error
        except Exception as error:
            if isinstance(error, OutgrowError) or client.status == "running":
                raise
            logging.getLogger("distributed.client").disabled = True  # it would trace its attempt to reconnect
            raise OutgrowError(f"Lost the scheduler at {address}. Nothing was replaced; run again.") from error


def _check_workers(client: Any, paths: list[str]) -> int:
    def inspect() -> tuple[str, list[str]]:  # a local function travels whole, so it runs where outgrow is missing
        try:
            version = __import__("outgrow").__version__
        except ImportError:
            version = "none"
        return version, [path for path in paths if not os.path.exists(path)]

    workers = client.run(inspect, on_error="ignore")
    for worker, (version, unseen) in workers.items():
        if version != outgrow.__version__:
            raise OutgrowError(
                f"The worker at {worker} needs outgrow {outgrow.__version__}, and has {version}. Install it there."
            )
        if unseen:
            raise OutgrowError(
                f"The worker at {worker} cannot see {unseen[0]}. Put the data and the outputs on a file system that "
                "all workers have under the same path."
            )
    return len(workers)
