"""Numbers and users' values as short strings."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

MINUS = "\N{MINUS SIGN}"
# What XML forbids, and the overrides that would turn the rest of a line around.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def number(value: float, step: float = 0.0) -> str:
    """Three significant digits, or as many more as it takes to show two of a difference the size of `step`."""
    if value == 0 or not math.isfinite(value):
        return f"{abs(value):g}"
    size = math.floor(math.log10(abs(value)))
    digits = min(max(3, size + 2 - math.floor(math.log10(abs(step))) if step else 3), 13)
    if not -5 < size < 12:
        return f"{value:.{digits}g}".replace("-", MINUS)
    text = f"{value:,.{max(0, digits - 1 - size)}f}"
    return (text.rstrip("0").rstrip(".") if "." in text else text).replace("-", MINUS)


def points(share: float) -> str:
    """A share in hundredths. One that is not nothing never rounds to nothing."""
    return (f"{100 * share:z.1g}" if abs(share) < 0.0005 else f"{100 * share:.1f}").replace("-", MINUS)


def percent(share: float) -> str:
    return f"{points(share)}%"


def count(amount: int, thing: str, things: str = "") -> str:
    return f"{amount:,} {thing if amount == 1 else things or thing + 's'}"


def clip(value: object, most: int = 60) -> str:
    """A user's value on one line of at most `most` characters."""
    text = _UNPRINTABLE.sub(" ", str(value)[: most + 1])
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def some(values: Sequence[object], most: int = 12) -> str:
    """The first few, and how many more there are."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(clip(value) for value in values[:most]) + rest
