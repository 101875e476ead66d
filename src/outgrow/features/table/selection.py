"""Which columns become features, and why the others do not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.features.table import cells
from outgrow.features.table.byproducts import Teachers, find_byproducts
from outgrow.features.table.copies import Gold
from outgrow.features.table.frames import Frame, listed, loose_name, read_beside
from outgrow.features.table.kinds import BLANK, Guess, guess_kind, names_images

# Columns are typed and fitted on this many rows, and the gold rows. More finds rarer categories, and takes longer.
_SAMPLE_ROWS = 50_000
_SAMPLE_BYTES = 2**28
_PATHS_AS_TEXT = (
    "holds paths of images, and as text only their spelling is read. "
    "Did you mean the kind 'image' (--image), which looks at the pictures?"
)


@dataclass(frozen=True)
class Selection:
    """The `kinds` of the columns to use, their `values` at the sampled `rows`, and a reason for each other column."""

    kinds: dict[str, str]
    values: dict[str, pa.Array]
    rows: np.ndarray
    left_out: dict[str, str]
    notes: list[str]


def select(frame: Frame, columns: Mapping[str, str], known: Sequence[str], gold: Any, teachers: Any) -> Selection:
    if not frame.rows or not frame.names:
        raise OutgrowError(f"X has {frame.rows} rows and {len(frame.names)} columns. Give at least one of each.")
    forced = _forced(frame, columns, known)
    truth = None if gold is None else read_beside(gold, "gold", frame.rows).column(0)
    rows = _sample(frame, truth)
    truth = None if truth is None else truth.take(rows)
    known_gold = None if truth is None else Gold.of(truth)
    values, kinds, left_out = {}, {}, {}
    notes: list[str] = []
    for position, name in enumerate(frame.names):
        if name not in forced and loose_name(name).startswith("outgrow_"):
            left_out[name] = "an earlier output of outgrow"
            continue
        whole = frame.column(position)
        sampled = whole if len(rows) == frame.rows else whole.take(rows)
        guess = _guess(frame, position, sampled, forced.get(name))
        reason = None if name in forced else _objection(name, guess, sampled, whole, None if frame.lone else known_gold)
        if guess.kind and not reason:
            kinds[name], values[name] = guess.kind, sampled
            notes += [f"Column {name!r} {guess.remark}"] if guess.remark else []
        else:
            left_out[name] = str(reason)
    if not frame.lone:
        suspects = find_byproducts(values, kinds, Teachers.of(teachers, rows, frame.rows), truth)
        suspects = {name: reason for name, reason in suspects.items() if name not in forced}
        if len(suspects) == len(kinds):  # With nothing else left, a text is what the teacher read, not what it wrote.
            suspects = {name: reason for name, reason in suspects.items() if kinds[name] != "text"}
        left_out |= suspects
        kinds = {name: kind for name, kind in kinds.items() if name not in suspects}
    left_out = {name: left_out[name] for name in frame.names if name in left_out}
    if not kinds:
        reasons = "; ".join(f"{name!r} ({reason})" for name, reason in list(left_out.items())[:12])
        raise OutgrowError(
            f"No column can serve as a feature: {reasons}. Add features, or name a column to keep it "
            "(columns={name: 'auto'}; --keep or --text on the command line)."
        )
    return Selection(kinds, values, rows, left_out, notes)


def _objection(name: str, guess: Guess, sampled: pa.Array, whole: pa.Array, gold: Gold | None) -> str | None:
    if guess.kind is None or guess.objection == BLANK:
        return guess.objection
    if _is_constant(sampled) and _is_constant(whole):
        return "the same on every row"
    return (gold and gold.leak(name, sampled, guess.kind)) or guess.objection


def _forced(frame: Frame, columns: Mapping[str, str], known: Sequence[str]) -> dict[str, str]:
    if not isinstance(columns, Mapping):
        raise OutgrowError("columns must map names to kinds, such as {'review': 'text'}.")
    loose = {loose_name(name): name for name in frame.names}
    if not frame.named:
        loose |= {str(position): name for position, name in enumerate(frame.names)}
    forced = {}
    for asked, kind in columns.items():
        name = asked if asked in frame.names else loose.get(loose_name(str(asked)))
        if name is None:
            raise OutgrowError(f"There is no column {asked!r}. The columns are {listed(frame.names)}.")
        if kind != "auto" and kind not in known:
            raise OutgrowError(
                f"Column {name!r} cannot be of the kind {kind!r}. Choose from {listed(['auto', *known])}."
            )
        forced[name] = kind
    return forced


def _guess(frame: Frame, position: int, values: pa.Array, forced: str | None) -> Guess:
    name = frame.names[position]
    if forced not in (None, "auto"):
        nested, binary = pa.types.is_nested(values.type), pa.types.is_large_binary(values.type)
        if (nested and forced != "embedding") or (binary and forced != "image"):
            raise OutgrowError(f"Column {name!r} holds {values.type}, so it cannot be of the kind {forced!r}.")
        return Guess(forced, remark=_PATHS_AS_TEXT if forced == "text" and names_images(values) else None)
    guess = guess_kind(name, values)
    if forced and guess.kind is None:
        raise OutgrowError(f"Column {name!r} cannot be a feature ({guess.objection}).")
    if frame.lone and cells.is_string(values) and guess.kind in ("text", "category") and cells.filled(values).any():
        return Guess("text")
    if guess == Guess("number") and frame.is_categorical(position):
        return Guess("category")
    return guess


def _sample(frame: Frame, truth: pa.Array | None) -> np.ndarray:
    most = max(5000, min(_SAMPLE_ROWS, _SAMPLE_BYTES // (8 * len(frame.names))))
    if frame.rows <= most:
        return np.arange(frame.rows)
    rows = np.random.default_rng(0).choice(frame.rows, most, replace=False)
    return np.union1d(rows, np.flatnonzero(cells.filled(truth))[: most // 10] if truth is not None else rows)


def _is_constant(values: pa.Array) -> bool:
    if pa.types.is_nested(values.type):
        return False
    tidy = cells.keys if cells.is_string(values) else lambda some: some
    return all(pc.count_distinct(tidy(some), mode="all").as_py() == 1 for some in (values[:64], values))
