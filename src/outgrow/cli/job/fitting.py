"""One run of `outgrow fit`: read, fit or refit, and replace the folder's outputs together."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import outgrow
from outgrow.cli.job.advice import report_commands
from outgrow.cli.job.features import EMBEDDINGS, Choice, Features, choose_features, embedding_width, read_features
from outgrow.cli.job.gold import gather_sheets, read_gold
from outgrow.cli.job.labelled import label_type
from outgrow.cli.job.looks import look_for, mark_rows, recorded
from outgrow.cli.job.problem import Problem, Settings, decide_task
from outgrow.cli.job.record import MODEL, REPORT, SAMPLE, SUMMARY, WORK_MODEL, Recipe, Run
from outgrow.cli.job.roles import Roles, answer_reading, read_groups, read_teachers
from outgrow.cli.job.saved import open_model
from outgrow.cli.job.seen import spaced, table_mark
from outgrow.cli.job.summary import has_gold, summarise
from outgrow.cli.job.survey import Survey, open_data, survey
from outgrow.cli.job.writing import Labeller, write_labels
from outgrow.errors import numbered
from outgrow.io.atomic import check_distinct
from outgrow.io.blocks import Blocks
from outgrow.io.columns import Reading
from outgrow.io.folder import WORK, open_folder
from outgrow.io.output import write_table
from outgrow.io.sheets import sheet_rows
from outgrow.io.source import Hints
from outgrow.io.tables import Table, is_parquet
from outgrow.spectral.chunks import Parts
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
    remote: bool = False  # whether to work on Dask's current cluster

    @property
    def labels(self) -> str:
        return "labels.parquet" if is_parquet(self.data) else "labels.csv"

    @property
    def embeddings(self) -> Path | None:
        path = self.choice.embeddings
        return path.absolute() if path and self.remote else path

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
        expected = (*request.roles.named, *request.choice.kinds, *request.choice.keep)
        data = open_data(request.data, request.hints, expected, request.embeddings, remote=request.remote)
        roles = request.roles.spelt_as_in(data.head)
        found = _survey(request, data, roles, earlier, say)
        sheets = gather_sheets(found.table, roles, request.sheets, earlier.entries if earlier else ())
        table = found.sample(sheets.in_force)
        with numbered(table.rows):
            task, why = decide_task(table, roles, request.settings)
            answers = answer_reading(table, roles, task)
            gold, picked_gold, overruled = read_gold(table, roles, sheets, task, answers)
            features = choose_features(table, roles, request.choice)
            teachers, groups = read_teachers(table, roles, task), read_groups(table, roles)
            problem = Problem(task, request.settings, features, teachers, gold, picked_gold, groups, table.rows, found)
            for column in (gold, picked_gold):
                found.check_sought(table, has_gold(problem.codec, column))

            marks = mark_rows(table, problem.codec, gold, roles.truths, sheets.in_force)
            history = earlier.history if earlier else ()
            model, look = None, look_for(history, marks)
            if earlier and earlier.work == problem.fingerprint:
                model = problem.refit(folder.path / WORK_MODEL, request.device)
            if model and look and model.gold_.looks != look:  # saved work counts only the looks that it was there for
                model = None
            reused = model is not None
            say("Reusing the earlier fit's work" if reused else f"Fitting {data.total:,} rows")
            if model is None:
                rest = _rest(data, table, roles, problem, request.embeddings)
                model = problem.fit(rest, request.device, earlier_looks=(look or 1) - 1)

            run = Run(
                _recipe(table, spaced(found.table), roles, features, model, request.embeddings, answers),
                labels=request.labels,
                rows=data.total,
                work=problem.fingerprint,
                history=recorded(history, marks, model.gold_.looks),
                entries=sheets.remembered,
                ignored=list(map(table.find, request.choice.ignore)),
                sample=None if data.held else table.numbers.tolist(),
            )
            with folder.updating(keep=request.inputs) as staging:
                _write_model(staging, table, model, run)
                if not data.held:
                    say("Labelling every row")
                held = table.numbers, model.annotation_
                labeller = Labeller(open_model(staging, request.device), roles, request.embeddings, held)
                changed = write_labels(data, labeller, staging / run.labels).changed
                notes = [*table.source.notes, *why, *sheets.notes, *overruled]
                summary = summarise(model, features.left_out, notes, rows=data.total, changed=changed)
                summary.update(reused=reused, files=list(outputs))
                _write_report(staging / REPORT, model, table, problem, request)
                (staging / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return Fitted(model, summary)


def _survey(request: Request, data: Blocks, roles: Roles, earlier: Run | None, say: Say) -> Survey:
    """With the rows that sheets name, whose stamps are checked against them."""
    if data.held:
        return survey(data, roles)
    for name in request.choice.kinds:
        data.head.find(name, "given as a feature")
    asked = [row for sheet in request.sheets for row in sheet_rows(sheet)]
    asked += [entry.row for entry in earlier.entries] if earlier else []
    say(f"Sampling {data.total:,} rows")
    seed, classes = request.settings.seed, request.settings.classes or ()
    return survey(data, roles, seed=seed, asked=asked, classes=classes, embeddings=request.embeddings)


def _rest(data: Blocks, sample: Table, roles: Roles, problem: Problem, embeddings: Path | None) -> Parts | None:
    """The rows outside the sample, read as it was."""
    if len(sample) == data.total:
        return None
    readings, kinds, task = problem.features.readings, problem.features.kinds, problem.task

    def read(block: Table) -> tuple[Any, Any, np.ndarray]:
        X = read_features(block, readings, kinds, embeddings, fitted=False)
        return X, read_teachers(block, roles, task), block.numbers

    needed = [*readings, *roles.teachers, *filter(None, [roles.confidence]), *roles.probability_columns(sample)]
    return data.select(needed).parts(partial(_without, sample.numbers)).then(read)


def _without(rows: np.ndarray, blocks: Iterator[Table]) -> Iterator[Table]:
    return filter(len, (block.take(np.flatnonzero(~np.isin(block.numbers, rows))) for block in blocks))


def _recipe(
    table: Table,
    marked: Table,
    roles: Roles,
    features: Features,
    model: Model,
    embeddings: Path | None,
    answers: Reading,
) -> Recipe:
    used = model.featurizer_.used if model.featurizer_ else {}
    readings = {name: features.readings[name] for name in used if name != EMBEDDINGS}
    return Recipe(
        roles,
        readings,
        embedding_width(features.X),
        table_mark(read_features(marked, readings, used, embeddings, fitted=False), readings),
        label_type(table, roles, model.codec_.state().get("classes")),
        answers,
    )


def _write_model(folder: Path, table: Table, model: Model, run: Run) -> None:
    model.save(folder / MODEL)
    run.recipe.attach(folder / MODEL)
    model.save_work(folder / WORK_MODEL)
    run.write(folder)
    if run.sample is not None:
        write_table(folder / SAMPLE, [table.cells])


def _write_report(path: Path, model: Model, table: Table, problem: Problem, request: Request) -> None:
    """It shows features as typed, but images by paths that open from anywhere."""
    used = model.featurizer_.used if model.featurizer_ else {}
    names = [name for name in used if name != EMBEDDINGS]
    columns = {name: problem.features.X[name] if used[name] == "image" else table.column(name) for name in names}
    drawn = problem.survey.drawn
    excerpt = (
        None if drawn is None else outgrow.report.Excerpt(table.numbers, np.isin(table.numbers, drawn), table.total)
    )
    data, commands = pa.table(columns) if columns else None, report_commands(request.out, request.labels, request.roles)
    outgrow.report.write_report(model, path, data=data, rows=request.report_rows, excerpt=excerpt, commands=commands)
