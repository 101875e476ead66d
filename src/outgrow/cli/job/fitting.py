"""One run of `outgrow fit`: read, fit or refit, and replace the folder's outputs together."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import outgrow
from outgrow.cli.job.features import EMBEDDINGS, Choice, Features, choose_features, embedding_width
from outgrow.cli.job.gold import gather_sheets, read_gold
from outgrow.cli.job.labelled import label_type, labelled
from outgrow.cli.job.problem import Problem, Settings, decide_task
from outgrow.cli.job.record import MODEL, REPORT, SUMMARY, WORK_MODEL, Recipe, Run
from outgrow.cli.job.roles import Roles, read_groups, read_teachers
from outgrow.cli.job.seen import gold_marks, table_mark
from outgrow.cli.job.summary import has_gold, known, summarise
from outgrow.files.atomic import check_distinct
from outgrow.files.folder import WORK, open_folder
from outgrow.files.output import write_table
from outgrow.files.source import Hints
from outgrow.files.tables import Table, is_parquet, read_table
from outgrow.student.model import Model

Say = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    """All that `outgrow fit` was asked."""

    data: Path
    out: Path
    roles: Roles
    choice: Choice = field(default_factory=Choice)
    settings: Settings = field(default_factory=Settings)
    sheets: tuple[Path, ...] = ()
    hints: Hints = field(default_factory=Hints)
    device: str | None = None
    report_rows: bool = True

    @property
    def labels(self) -> str:
        return "labels.parquet" if is_parquet(self.data) else "labels.csv"

    @property
    def inputs(self) -> list[Path]:
        return [self.data, *self.sheets, *filter(None, [self.choice.embeddings])]


@dataclass(frozen=True)
class Fitted:
    model: Model
    summary: dict[str, Any]


def run_fit(request: Request, say: Say) -> Fitted:
    """Whatever can be refused is refused before the long work starts."""
    request.roles.check()
    outputs = (request.labels, MODEL, REPORT, SUMMARY)
    check_distinct([request.out / name for name in (*outputs, WORK)], request.inputs)
    with open_folder(request.out) as folder:
        folder.check_replaceable(outputs)
        earlier = Run.read(folder.path)
        table = read_table(request.data, replace(request.hints, expected=(*request.roles.named, *request.choice.kinds)))
        roles = request.roles.spelt_as_in(table)
        sheets = gather_sheets(table, roles, request.sheets, earlier.entries if earlier else ())
        task, why = decide_task(table, roles, request.settings)
        gold, picked_gold, overruled = read_gold(table, roles, sheets, task)
        features = choose_features(table, roles, request.choice)
        teachers, groups = read_teachers(table, roles, task), read_groups(table, roles)
        problem = Problem(task, request.settings, features, teachers, gold, picked_gold, groups)

        model = None
        if earlier and earlier.work == problem.fingerprint:
            model = problem.refit(folder.path / WORK_MODEL, request.device)
        reused = model is not None
        if reused:
            say("Reusing the earlier fit's work")
        if model is None:
            say(f"Fitting {len(table):,} rows")
            looks = earlier.looks_before(len(table), has_gold(problem.codec, gold)) if earlier else 0
            model = problem.fit(request.device, looks)

        notes = [*table.source.notes, *why, *sheets.notes, *overruled]
        summary = summarise(model, features.left_out, notes)
        summary.update(reused=reused, files=list(outputs))
        run = Run(
            _recipe(table, roles, features, model),
            labels=request.labels,
            rows=len(table),
            work=problem.fingerprint,
            looks=model.gold_.looks,
            random_rows=np.flatnonzero(known(model.gold_.random)).tolist(),
            entries=sheets.remembered,
            ignored=list(map(table.find, request.choice.ignore)),
        )
        with folder.updating(keep=request.inputs) as staging:
            _write_outputs(staging, table, model, run)
            content = _content(table, features, summary["columns"]["used"])
            outgrow.report.write_report(model, staging / REPORT, data=content, rows=request.report_rows)
            (staging / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return Fitted(model, summary)


def _recipe(table: Table, roles: Roles, features: Features, model: Model) -> Recipe:
    used = model.featurizer_.used if model.featurizer_ else {}
    readings = {name: features.readings[name] for name in used if name != EMBEDDINGS}
    gold_rows = np.flatnonzero(known(model.gold_.random) | known(model.gold_.picked))
    return Recipe(
        roles,
        readings,
        embedding_width(features.X),
        table_mark(features.X, readings),
        gold_marks(features.X, readings, gold_rows),
        label_type(table, roles, model.codec_.state().get("classes")),
    )


def _write_outputs(folder: Path, table: Table, model: Model, run: Run) -> None:
    recipe = run.recipe
    write_table(folder / run.labels, [labelled(table, model.annotation_, recipe, recipe.roles)])
    model.save(folder / MODEL)
    recipe.attach(folder / MODEL)
    model.save_work(folder / WORK_MODEL)
    run.write(folder)


def _content(table: Table, features: Features, used: dict[str, str]) -> pa.Table | None:
    """The rows for the report: features as typed, but images by paths that open from anywhere."""
    names = [name for name in used if name != EMBEDDINGS]
    columns = {name: features.X[name] if used[name] == "image" else table.column(name) for name in names}
    return pa.table(columns) if columns else None
