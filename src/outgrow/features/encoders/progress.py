"""Progress on stderr: a bar on a terminal, an occasional line in a log."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from time import monotonic

_QUIET_BELOW = 64  # Fewer items than this are done before a bar could be read.
_LOG_EVERY_S = 15
_LONG_S = 30  # With less time left than this, following the tip would save nothing.


def say(sentence: str) -> None:
    print(sentence, file=sys.stderr, flush=True)


_say_once = cache(say)


@contextmanager
def progress(noun: str, total: int, tip: str = "") -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of items just embedded. The `tip` is shown once if the wait is long."""
    if total < _QUIET_BELOW:
        yield lambda count: None
        return
    title, done, started = f"Embedding {total:,} {noun}", 0, monotonic()
    logged, move_bar = started, None

    def advance(count: int) -> None:
        nonlocal done, logged
        done += count
        if move_bar:
            move_bar(count)
        if 0 < done < total and (now := monotonic()) - logged > _LOG_EVERY_S:
            logged, left = now, (now - started) * (total - done) / done
            if not move_bar:
                say(f"{title}: {done / total:.0%}, about {_duration(left)} left")
            if tip and left > _LONG_S:
                _say_once(tip)

    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            move_bar = partial(bar.advance, bar.add_task(title, total=total))
        else:
            say(title)
        yield advance


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
