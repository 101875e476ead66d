"""Objects of the libraries that outgrow does not depend on, recognised without importing any of them."""

from __future__ import annotations

from typing import Any

from outgrow.spectral.backend import to_host


def library(thing: object) -> str:
    """Which of the libraries that outgrow does not depend on made this, or "" for none of them."""
    makers = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return next((name for name in ("pandas", "polars", "pyarrow", "torch", "dask", "scipy") if name in makers), "")


def in_memory(thing: Any) -> Any:
    """Compute what is lazy, and fetch what is on another device."""
    maker = library(thing)
    if maker == "dask":
        return in_memory(thing.compute())
    if maker in ("torch", "scipy"):
        return to_host(thing)
    return thing.collect() if maker == "polars" and hasattr(thing, "collect") else thing
