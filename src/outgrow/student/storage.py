"""A model as JSON and named arrays, and back. Only the classes listed here can come out of a file."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.evidence import Verdict
from outgrow.features.classes import ClassCodec
from outgrow.features.featurizer import Featurizer
from outgrow.features.numbers import NumberCodec
from outgrow.io.atomic import PathLike
from outgrow.io.container import read_container, write_container
from outgrow.spectral.basis import Expansion
from outgrow.spectral.kernels import RBF, Linear, Polynomial
from outgrow.student.curve import Curve
from outgrow.student.panel import Panel
from outgrow.student.predictor import Predictor, View
from outgrow.student.reader import Reader
from outgrow.student.rule import ClassRule, NumberRule
from outgrow.student.seen import Seen
from outgrow.student.space import Space
from outgrow.student.truth import Codec, Gold
from outgrow.student.weak import Member, Spectra
from outgrow.student.work import Work


@dataclass(frozen=True)
class Loop:
    """What further labelling needs. `picks` are rows that were suggested for doubt, not at random."""

    work: Work
    gold: Gold
    picks: np.ndarray
    own_index: bool


_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Predictor, Space, Panel, View, Expansion, Curve, ClassRule, NumberRule),
        *(Linear, Polynomial, RBF),
        *(Loop, Work, Spectra, Member, Gold),
    )
}
"""Their names and fields are the file format: changing one needs a new format number and a migration in `read`."""


@dataclass(frozen=True)
class Stored:
    """What a model file holds. The `loop` and its rows' `marks` describe training rows: only `save_work` has them.

    A file may lack `seen` and `marks`, and a reader may ignore them.
    """

    task: str
    codec: Codec
    reader: Reader
    predictor: Predictor
    verdicts: dict[str, Verdict]
    loop: Loop | None = None
    seen: Seen | None = None
    marks: np.ndarray | None = None


def write(path: PathLike, stored: Stored) -> None:
    featurizer, arrays = None, {}
    if stored.reader.featurizer is not None:
        featurizer, own = stored.reader.featurizer.state()
        arrays = {f"features.{name}": array for name, array in own.items()}
    meta = {
        "task": stored.task,
        "codec": stored.codec.state(),
        "width": stored.reader.width,
        "features": featurizer,
        "verdicts": {name: verdict.to_dict() for name, verdict in stored.verdicts.items()},
    }
    for name in ("predictor", "loop", "marks"):
        meta[name] = _packed(getattr(stored, name), name, arrays)
    meta["seen"] = _packed(stored.seen and vars(stored.seen), "seen", arrays)
    write_container(path, meta, arrays)


def read(path: PathLike) -> Stored:
    meta, arrays = read_container(Path(path, "model.outgrow") if Path(path).is_dir() else path)
    try:
        featurizer = None
        if meta["features"] is not None:
            own = {name.removeprefix("features."): array for name, array in arrays.items()}
            featurizer = Featurizer.from_state(meta["features"], own)
        codecs: dict[str, Any] = {"classification": ClassCodec, "regression": NumberCodec}
        return Stored(
            meta["task"],
            codecs[meta["task"]].from_state(meta["codec"]),
            Reader(featurizer, meta["width"]),
            _unpacked(meta["predictor"], arrays),
            {name: Verdict.from_dict(verdict) for name, verdict in meta["verdicts"].items()},
            _unpacked(meta["loop"], arrays),
            Seen(**_unpacked(meta["seen"], arrays)) if meta.get("seen") else None,
            _unpacked(meta.get("marks"), arrays),
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise OutgrowError(f"{path} is damaged or is not an outgrow model: {error!r}. Fit the model again.") from error


def _packed(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, with each array of numbers moved into `arrays`."""
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            words, codes = np.unique(value, return_inverse=True)
            return {"words": words.tolist(), "codes": _packed(codes.astype(np.int32), name, arrays)}
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return [_packed(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {"pairs": _packed(tuple(value.items()), name, arrays)}
    if type(value).__name__ in _KINDS:
        parts = {
            field.name: _packed(getattr(value, field.name), f"{name}.{field.name}", arrays) for field in fields(value)
        }
        return {"kind": type(value).__name__, "fields": parts}
    return value


def _unpacked(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return tuple(_unpacked(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "words" in value:
        return np.array(value["words"], dtype=object)[_unpacked(value["codes"], arrays)]
    if "pairs" in value:
        return dict(_unpacked(value["pairs"], arrays))
    return _KINDS[value["kind"]](**{name: _unpacked(item, arrays) for name, item in value["fields"].items()})
