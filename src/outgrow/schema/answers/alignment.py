"""Putting pandas objects in the row order of X. Anything without an index goes by position."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.io.foreign import in_memory, library


@dataclass(frozen=True, eq=False)
class Confident:
    """A teacher that gives a label and how sure it is: `fit(X, Confident(df.label, df.confidence))`.

    The confidence is a probability or a percentage. The other classes share what is left equally.
    """

    labels: Any
    confidence: Any


def indexed(*things: Any) -> Any:
    """What to `align` to: the first of these with an index (inside a dict or a `Confident` too), or None."""
    for thing in things:
        if isinstance(thing, Mapping | Confident):
            thing = indexed(*(thing if isinstance(thing, Mapping) else vars(thing)).values())
        if library(thing) in ("pandas", "dask") and hasattr(thing, "index"):
            return thing
    return None


def align(X: Any, other: Any, what: str) -> Any:
    """`other` in the row order of `X`. Only what has a pandas index moves: anything else goes by position.

    Rows are matched by index where that can only mean one thing. Gold and teachers may cover part of the rows;
    "groups" and "sample_weight" may not.
    """
    if isinstance(other, Mapping):
        return {name: align(X, answers, f"teacher {name!r}") for name, answers in other.items()}
    if isinstance(other, Confident):
        return Confident(align(X, other.labels, what), align(X, other.confidence, f"the confidence of {what}"))
    if any(thing is None or indexed(thing) is not thing for thing in (X, other)):
        return other
    other = in_memory(other)
    rows, given = in_memory(X.index), other.index
    if given.equals(rows):
        return other
    if not (rows.is_unique and given.is_unique):
        cause = "an index has repeated values"
    elif counts_from_zero(given) and len(given) <= len(rows):
        cause = "its own only counts from 0, which may mean positions or labels"
    else:
        shared = int((given.get_indexer(rows) >= 0).sum())
        if shared == len(rows) and (shared == len(given) or not counts_from_zero(rows)):
            return other.reindex(rows)
        if shared == len(given) and what not in ("groups", "sample_weight"):
            return other.convert_dtypes().reindex(rows)  # integers stay integers beside blanks
        cause = "they do not name the same rows"
    raise OutgrowError(
        f"The index of {what} differs from that of the other data, and {cause}. "
        "Use .reindex(X.index) to match rows by index, or .to_numpy() to match them by position."
    )


def counts_from_zero(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
