"""summary.json, and what evaluate prints: plain JSON values."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import outgrow
from outgrow.cli.job.features import EMBEDDINGS
from outgrow.errors import row_number
from outgrow.student.model import Model
from outgrow.student.truth import known


def summarise(
    model: Model, left_out: Mapping[str, str], notes: Sequence[str], *, rows: int, changed: int
) -> dict[str, Any]:
    """A fitted model in figures. Classes appear by name, and rows by their position from 0."""
    assessment, featurizer = model.assessment_.to_dict(), model.featurizer_
    classes = model.codec_.state().get("classes")
    random, picked = known(model.gold_.random), known(model.gold_.picked)
    names = [{"class": name} for name in classes] if classes else [{}]
    summary = {
        "outgrow": outgrow.__version__,
        "task": model.task,
        "rows": rows,
        "gold_rows": int(np.sum(random | picked)),
        "random_gold_rows": int(np.sum(random)),
        "verdict": verdicts(model.verdict_),
        "classes": classes,
        "changed_rows": changed if classes and len(model.teachers_) == 1 else None,
        "columns": {
            "used": featurizer.used if featurizer else {EMBEDDINGS: "embedding"},
            "left_out": {**left_out, **(featurizer.left_out if featurizer else {})},
        },
        "corpus": [name | estimate for name, estimate in zip(names, assessment["corpus"], strict=True)],
        "teachers": assessment["teachers"],
        "recall": [names[recall.pop("code")] | recall for recall in assessment["recall"]],
        "suspect_gold_rows": list(map(row_number, assessment["suspect_rows"])),
        "notes": list(dict.fromkeys([*notes, *model.notes_])),
    }
    return strict(summary)


def verdicts(found: Mapping[str, Any]) -> dict[str, Any]:
    """Each verdict's fields, with its sentence and notes."""
    return {name: {**v.to_dict(), "sentence": str(v), "notes": list(v.notes)} for name, v in found.items()}


def has_gold(codec: Any, column: Any) -> np.ndarray:
    """Which rows of a gold column hold a label, as the codec reads it."""
    return np.zeros(0, bool) if column is None else known(codec.gold(column))


def strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, Mapping):
        return {name: strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
