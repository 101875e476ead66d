"""Results that go into JSON and come back unchanged."""

from __future__ import annotations

from dataclasses import fields
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np


class Record:
    """Base of the frozen dataclasses that hold numbers, text, other records, and tuples or dicts of these."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}  # type: ignore[arg-type]

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        hints = get_type_hints(cls)
        return cls(**{name: _typed(value, hints[name]) for name, value in values.items()})


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _typed(value: Any, hint: Any) -> Any:
    if get_origin(hint) is tuple:
        return tuple(_typed(item, get_args(hint)[0]) for item in value)
    if get_origin(hint) is dict:
        return {name: _typed(item, get_args(hint)[1]) for name, item in value.items()}
    return hint.from_dict(value) if isinstance(hint, type) and issubclass(hint, Record) else value
