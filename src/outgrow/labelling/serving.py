"""`outgrow label`: hold the folder, serve the page, and keep the refits going."""

from __future__ import annotations

import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from waitress import create_server

from outgrow.errors import OutgrowError
from outgrow.io.atomic import writing
from outgrow.io.folder import WORK
from outgrow.labelling.apart import Refit, run_apart
from outgrow.labelling.refitting import Refitter
from outgrow.labelling.server import make_app
from outgrow.labelling.sitting import Sitting
from outgrow.workflow.drawing import check_fitted
from outgrow.workflow.journal import own_file

_LOCK = f"{WORK}/page.lock"


@dataclass(frozen=True)
class Page:
    """A page that is being served at `address`. `finished` is set once its Finish button has had its answer."""

    address: str
    refitter: Refitter
    finished: threading.Event


@contextmanager
def serve(folder: Path, goal: int, port: int, instructions: Path | None, refit: Refit) -> Iterator[Page]:
    """Serve the page from threads that end with the process. Whatever can be refused is refused first."""
    check_fitted(folder)
    with _only_page(folder):
        sitting = Sitting(folder, goal)
        if not sitting.waiting and not sitting.answers:
            raise OutgrowError("Every row has a true label already, or is in a sheet that has not come back.")
        if instructions:
            sitting.instruct(_read_instructions(instructions), sitting.instructions)
        refitter = Refitter(sitting, partial(run_apart, refit, folder.resolve()))
        token, finished, listener = secrets.token_urlsafe(24), threading.Event(), _listen(port)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits at all
        server = create_server(make_app(refitter, token, finished.set), sockets=[listener])
        for work in (server.run, refitter.watch):
            threading.Thread(target=work, daemon=True).start()
        try:
            yield Page(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/", refitter, finished)
        finally:
            sitting.closed = True
            server.task_dispatcher.shutdown()


@contextmanager
def _only_page(folder: Path) -> Iterator[None]:
    """The journal has one writer. The system frees this lock when its process ends, however that comes."""
    lock = FileLock(own_file(folder, _LOCK), timeout=0)
    with writing(folder):
        try:
            lock.acquire()
        except Timeout:
            raise OutgrowError(
                f"Another outgrow label has {folder} open. Use the address that it printed, or end it with Ctrl-C."
            ) from None
    try:
        yield
    finally:
        lock.release()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OutgrowError(f"Port {port} is in use, or not yours to use. Give another, or leave out --port.") from error


def _read_instructions(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise OutgrowError(f"Cannot read {path}. Give --instructions a text file in UTF-8.") from error
