"""A saved model on a file of new rows: `outgrow predict` and `outgrow evaluate`."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from outgrow.errors import OutgrowError
from outgrow.io.atomic import check_distinct
from outgrow.io.output import check_format
from outgrow.io.readers import PARQUET
from outgrow.io.source import Hints
from outgrow.io.written import check_replaceable
from outgrow.workflow.evaluation import evaluate
from outgrow.workflow.formats import MODEL, read_model
from outgrow.workflow.layout import Layout
from outgrow.workflow.roles import Roles
from outgrow.workflow.summary import strict, verdicts
from outgrow.workflow.survey import open_data, survey
from outgrow.workflow.writing import UNFAMILIAR, Labeller, write_labels


def run_predict(
    saved: Path,
    path: Path,
    out: Path,
    roles: Roles,
    embeddings: Path | None,
    hints: Hints,
    device: str | None,
    *,
    remote: bool = False,
) -> tuple[int, list[str]]:
    """Write the labelled rows; if `remote`, from Dask's current cluster. Returns their number, and notes."""
    _check_order("predict", saved, path)
    model = read_model(saved).model
    check_format(out)
    if remote and out.suffix.lower() not in PARQUET:
        raise OutgrowError(f"A cluster writes a folder of Parquet parts. Give --out a name such as {out.stem}.parquet.")
    check_distinct([out], [path, saved / MODEL if saved.is_dir() else saved, *filter(None, [embeddings])])
    check_replaceable(out, "labels")
    embeddings = embeddings.absolute() if embeddings and remote else embeddings
    blocks = open_data(path, hints, (*roles.named, *model.featurizer.used), embeddings, remote=remote)
    layout = Layout.for_model(model, blocks.head, roles.spelt_as_in(blocks.head), embeddings)
    unfamiliar = write_labels(blocks, Labeller(model, layout, device), out, "labels")["unfamiliar"]
    note = f"{unfamiliar:,} of them lie far from the training rows, so trust those less: see the column {UNFAMILIAR}."
    return blocks.total, [*blocks.head.source.notes, *[note] * bool(unfamiliar)]


def run_evaluate(
    saved: Path,
    path: Path,
    roles: Roles,
    embeddings: Path | None,
    hints: Hints,
    device: str | None,
    confidence: float | None,
) -> dict[str, Any]:
    """The verdicts on fresh gold. The fit's groups apply if the table has that column too."""
    _check_order("evaluate", saved, path)
    model = read_model(saved).model
    model = replace(model, settings=replace(model.settings, confidence=confidence or model.settings.confidence))
    if model.roles.teachers or not model.roles.probabilities:
        roles.check()
    blocks = open_data(path, hints, (*roles.named, *model.featurizer.used), embeddings)
    roles = replace(roles, group=roles.group or (model.roles.group and blocks.head.lookup(model.roles.group)))
    layout = Layout.for_model(model, blocks.head, roles.spelt_as_in(blocks.head), embeddings)
    judged, fresh, learnt = evaluate(model, survey(blocks, layout, model.settings.seed, model.codec.labels)[1], device)
    if not fresh:
        raise OutgrowError(f"Column {roles.gold!r} of {path} holds no gold. Label a random sample of new rows.")
    note = f"Set aside {learnt:,} of the {fresh + learnt:,} gold rows: the model was fitted on their labels."
    counts = {"rows": blocks.total, "gold_rows": fresh, "random_gold_rows": fresh}
    return strict({**counts, "verdict": verdicts(judged), "notes": [*blocks.head.source.notes, *[note] * bool(learnt)]})


def _check_order(command: str, model: Path, data: Path) -> None:
    """Refuse a model in the data's place."""
    model_first, model_second = (path.suffix == ".outgrow" or os.path.isfile(path / MODEL) for path in (model, data))
    if model_second:
        example = f" Try: outgrow {command} {data} {model} ..." * (not model_first)
        raise OutgrowError(f"{data} is a model, not a table. The model comes first, and then the data.{example}")
