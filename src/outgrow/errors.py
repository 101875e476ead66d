"""The one exception that stands for a user's mistake, and the numbers that messages give to rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_NUMBERS: ContextVar[Any] = ContextVar("row_numbers", default=None)


class OutgrowError(ValueError):
    """Input that outgrow cannot use. The message names the cause and the fix."""


def install_extra(extra: str) -> str:
    """The sentence that says how to get an optional dependency."""
    return f"""Install the extra "{extra}": in outgrow's source folder, run pip install ".[{extra}]"."""


@contextmanager
def numbered(rows: Any = None) -> Iterator[None]:
    """While some rows of a larger table are read, messages call the i-th of them rows[i]."""
    token = _NUMBERS.set(rows)
    try:
        yield
    finally:
        _NUMBERS.reset(token)


def row_number(position: Any) -> int:
    """The number by which the user knows the row at this position."""
    rows = _NUMBERS.get()
    return int(position if rows is None else rows[position])
