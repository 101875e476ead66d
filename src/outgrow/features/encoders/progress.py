"""Progress on stderr: a bar on a terminal, an occasional line in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_BELOW = 64  # Fewer items than this are done before a bar could be read.
_LOG_EVERY_S = 15


def say(sentence: str) -> None:
    print(sentence, file=sys.stderr, flush=True)


@contextmanager
def progress(things: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number of `things` just embedded."""
    title = f"Embedding {total:,} {things}"
    if total < _QUIET_BELOW:
        yield lambda count: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda count: bar.advance(task, count)
    else:
        say(title)
        done, logged = 0, time.monotonic()

        def advance(count: int) -> None:
            nonlocal done, logged
            done += count
            if time.monotonic() - logged > _LOG_EVERY_S:
                logged = time.monotonic()
                say(f"{title}: {done / total:.0%}")

        yield advance
