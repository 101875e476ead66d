"""Running a fit in a process of its own, where it holds no lock of the interpreter's and can fail in any way.

This module imports little, so that the process ignores Ctrl-C almost from its start.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from outgrow.errors import OutgrowError

Refit = Callable[[Path], dict[str, Any]]
"""A function at the top of a module, which fits a run folder again and gives the summary."""


def run_apart(refit: Refit, folder: Path) -> dict[str, Any]:
    """The result of refit(folder). Any failure is an OutgrowError."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(refit, folder, sender), daemon=True)
    with receiver:
        try:
            with sender:
                process.start()
            result = receiver.recv()
            process.join()
        except (EOFError, OSError):
            result = "The fit was stopped before its end, perhaps for lack of memory."
    if isinstance(result, str):
        raise OutgrowError(result)
    return result


def _work(refit: Refit, folder: Path, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the sitting, which waits for this fit
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        sender.send(refit(folder))
    except OutgrowError as error:
        sender.send(str(error))
    except Exception as error:
        sender.send(f"The fit met a fault in outgrow, whose traceback is in the terminal: {error!r}.")
        raise


def _end_with_parent() -> None:
    """A fit that outlived a killed server would keep the folder locked. Stopping at any point harms no output."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
