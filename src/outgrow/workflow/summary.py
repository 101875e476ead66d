"""summary.json, and what evaluate prints: plain JSON values."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import outgrow
from outgrow.evidence import Verdict
from outgrow.workflow.layout import EMBEDDINGS
from outgrow.workflow.model import Fit


def summarise(fit: Fit, left_out: Mapping[str, str], notes: Sequence[str], changed: int) -> dict[str, Any]:
    """A fit in figures. Classes appear by name, and rows by their position from 0."""
    model, assessment, classes = fit.model, fit.outcome.assessment.to_dict(), fit.model.codec.labels
    names = [{"class": name} for name in classes] or [{}]
    summary = {
        "outgrow": outgrow.__version__,
        "task": model.task.name,
        "rows": fit.work.total,
        "gold_rows": int(model.task.scale.known(fit.gold.truth).sum()),
        "random_gold_rows": fit.random_gold,
        "verdict": verdicts(model.verdicts),
        "classes": classes or None,
        "changed_rows": changed if classes and len(model.codec.names) == 1 else None,
        "columns": {
            "used": model.featurizer.used or {EMBEDDINGS: "embedding"},
            "left_out": {**left_out, **model.featurizer.left_out},
        },
        "corpus": [name | estimate for name, estimate in zip(names, assessment["corpus"], strict=True)],
        "teachers": assessment["teachers"],
        "recall": [names[recall.pop("code")] | recall for recall in assessment["recall"]],
        "suspect_gold_rows": assessment["suspect_rows"],
        "notes": list(dict.fromkeys([*notes, *fit.notes])),
    }
    return strict(summary)


def verdicts(judged: Mapping[str, Verdict]) -> dict[str, Any]:
    """Each verdict's fields, with its sentence and notes."""
    return {
        name: verdict.to_dict()
        | {"sentence": str(verdict), "notes": verdict.notes, "close_behind": verdict.close_behind}
        | {"kappa_sentence": verdict.notes_by_kind.get("kappas")}
        for name, verdict in judged.items()
    }


def strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, Mapping):
        return {name: strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
