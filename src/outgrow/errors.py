"""The one exception that stands for a user's mistake, and the parts that many messages share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


class OutgrowError(ValueError):
    """Input that outgrow cannot use. The message names the cause and the fix."""


def install_extra(extra: str) -> str:
    """The sentence that says how to get an optional dependency."""
    return f"""Install the extra "{extra}": in outgrow's source folder, run pip install ".[{extra}]"."""


def quote(value: object) -> str:
    """A user's value, short enough for a message."""
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def quote_some(values: Iterable[object], most: int = 5) -> str:
    """The first few values, and how many more there are."""
    values = list(values)
    return ", ".join(map(quote, values[:most])) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def list_rows(rows: Any) -> str:
    """The first few of some rows' numbers, as in "rows 3, 17 and others"."""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}{' and others' * (len(rows) > 10)}"
