"""`outgrow fit`: run the pipeline on a file, and replace the run folder's outputs together."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from outgrow.errors import OutgrowError
from outgrow.io.atomic import check_distinct
from outgrow.io.blocks import BLOCK_ROWS, Blocks
from outgrow.io.folder import WORK, open_folder
from outgrow.io.output import write_table
from outgrow.io.tables import Table
from outgrow.schema.answers.choice import choose_task, grades
from outgrow.schema.answers.classes import ClassCodec
from outgrow.schema.answers.teachers import Labels
from outgrow.schema.kinds import guess_kind
from outgrow.schema.leaks.forgotten import forgotten_gold
from outgrow.student.arguments import seed_from
from outgrow.student.tasks import TASKS
from outgrow.workflow import pipeline
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.formats import (
    MODEL,
    REPORT,
    SAMPLE,
    SUMMARY,
    WORK_MODEL,
    Run,
    Saved,
    read_model,
    read_run,
    write_model,
    write_run,
)
from outgrow.workflow.journal import gather_journal, read_journal
from outgrow.workflow.layout import EMBEDDINGS, Layout
from outgrow.workflow.model import Fit, Settings
from outgrow.workflow.request import Request, digest_of, write_last_fit
from outgrow.workflow.returned import gather_sheets, sheet_labels
from outgrow.workflow.sheets import row_contents, sheet_rows
from outgrow.workflow.summary import summarise
from outgrow.workflow.survey import open_data, survey
from outgrow.workflow.writing import Labeller, write_labels

Say = Callable[[str], None]


def run_fit(request: Request, report: Callable[[Fit, Table, Path], None], say: Say) -> tuple[Fit, dict[str, Any]]:
    """The fit and its summary. Whatever can be refused is refused before the long work starts.

    `report` writes the page for a fit, given the table that holds its rows.
    """
    request.roles.check()
    outputs, seed = (request.labels, MODEL, REPORT, SUMMARY), seed_from(request.seed)
    check_distinct([request.out / name for name in (*outputs, WORK)], request.inputs)
    with open_folder(request.out) as folder:
        folder.check_replaceable(outputs)
        history = list(run.ledgers) if (run := read_run(folder.path)) else []
        expected = (*request.roles.named, *request.kinds)
        blocks = open_data(request.data, request.hints, expected, request.embeddings, remote=request.remote)
        layout, kinds, left_out = _lay_out(request, blocks)
        digest, journal = digest_of(request), read_journal(folder.path)
        asked = [entry.row for entry in (*sheet_labels(history), *journal)]
        asked += [entry.row for ledger in history for entry in ledger.entries if entry.draw]
        if not blocks.held:
            asked += [row for sheet in request.sheets for row in sheet_rows(sheet)]
            say(f"Sampling {blocks.total:,} rows")
        table, data = survey(blocks, layout, seed, request.classes or (), asked)

        notes = list(table.source.notes)
        task, classes = _task(request, data, notes)
        answered, history, of_sheets = gather_journal(journal, table, layout.roles, history, notes)
        earlier, returned = gather_sheets(request.sheets, table, layout.roles, of_sheets, folder.path, notes)
        returned += answered
        metric = request.metric or TASKS[task].metrics[0]
        settings = Settings(
            task,
            metric,
            request.confidence,
            classes,
            request.encoder,
            kinds,
            request.seed,
            seed,
            request.effort,
        )
        data, reusable = pipeline.read_answers(data, settings, [*earlier, *returned]), _saved_fit(folder.path)
        fit, others = pipeline.fit(
            data,
            settings,
            earlier=earlier,
            returned=returned,
            history=history,
            reusable=reusable,
            contents=partial(row_contents, table, gold=layout.roles.truths),
            device=request.device,
            say=say,
        )

        with folder.updating(keep=request.inputs) as staging:
            write_model(staging / MODEL, Saved(replace(fit.model, roles=layout.roles)))
            write_model(staging / WORK_MODEL, Saved(fit))
            sample, ignored = (
                None if blocks.held else tuple(table.numbers.tolist()),
                tuple(map(table.find, request.ignore)),
            )
            write_run(staging, Run(layout.roles, request.labels, blocks.total, sample, ignored, (fit.ledger, *others)))
            write_last_fit(staging, request, digest, len(journal))
            if not blocks.held:
                write_table(staging / SAMPLE, [table.cells])
                say("Labelling every row")
            labeller = Labeller(fit.model, layout, request.device, fit.sample_labels)
            changed = write_labels(blocks, labeller, staging / request.labels)["changed"]
            summary = summarise(fit, _unasked(table, layout, fit) | left_out, notes, changed)
            summary.update(reused=reusable is not None and fit.work is reusable.work, files=list(outputs))
            report(fit, table, staging / REPORT)
            (staging / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return fit, summary


def _lay_out(request: Request, blocks: Blocks) -> tuple[Layout, dict[str, str], dict[str, str]]:
    """Which column is what; the kinds of those that must be features; and why the options leave others out."""
    head, roles = blocks.head, request.roles.spelt_as_in(blocks.head)
    kinds = {head.find(name, "given as a feature"): kind for name, kind in request.kinds.items()}
    left_out = dict.fromkeys((head.find(name, "given as --ignore") for name in request.ignore), "given as --ignore")
    taken = roles.reasons(head) | left_out
    for name in kinds.keys() & taken.keys():
        if name != roles.group or name in left_out:
            raise OutgrowError(f"Column {name!r} is {taken[name]}, so it cannot also be a feature. Give it one role.")
    if roles.group and not request.only and roles.group not in {*kinds, *left_out} and _is_text(blocks, roles.group):
        kinds[roles.group] = "text"  # a question or an article, which its rows cannot be judged without
    if roles.group and roles.group not in kinds:
        left_out[roles.group] = f"the groups; to learn from it too, add --keep {shlex.quote(roles.group)}"
    features = tuple(name for name in head.names if name in kinds or not (request.only or name in taken))
    if not features and not request.embeddings:
        raise OutgrowError(
            f"{head.source.path} has no column to learn from besides teacher and gold. "
            "Add the rows' content, or give --embeddings."
        )
    embeddings = request.embeddings.absolute() if request.embeddings and request.remote else request.embeddings
    return (
        Layout(roles, features, embeddings),
        kinds | ({EMBEDDINGS: "embedding"} if embeddings and features else {}),
        left_out,
    )


def _is_text(blocks: Blocks, name: str) -> bool:
    first = next(blocks.select([name]).read(range(blocks.total)))
    guess = guess_kind(first[:BLOCK_ROWS], name)
    return guess.kind == "text" and not guess.objection


def _task(request: Request, data: Dataset, notes: list[str]) -> tuple[str, tuple[Any, ...] | None]:
    """The task and any classes: those that the options imply or, with a note that says why, the answers."""
    if request.metric and not any(request.metric in task.metrics for task in TASKS.values()):
        names = ", ".join(dict.fromkeys(name for task in TASKS.values() for name in task.metrics))
        raise OutgrowError(f"There is no metric {request.metric!r}. Choose from {names}.")
    implied = [
        name
        for name, task in TASKS.items()
        if request.task in (None, name)
        and request.metric in (None, *task.metrics)
        and (not request.classes or task.codec is ClassCodec)
    ]
    if not implied:
        raise OutgrowError("--task, --metric and --classes disagree on whether answers are classes. Leave one out.")
    plain = [given.cells for given in data.answers.values() if isinstance(given, Labels) and given.confidence is None]
    if len(implied) < len(TASKS) or len(plain) < len(data.answers):
        return implied[0], request.classes
    task, why = choose_task(plain, data.gold or data.picked_gold)
    notes += filter(None, [why])
    return task, grades(plain, data.gold or data.picked_gold) if task == "ordinal" else None


def _saved_fit(folder: Path) -> Fit | None:
    with suppress(OutgrowError):  # it is absent or damaged, and was only a short cut
        if isinstance(content := read_model(folder / WORK_MODEL).content, Fit):
            return content
    return None


def _unasked(table: Table, layout: Layout, fit: Fit) -> dict[str, str]:
    """The reason for each column that has no role and was not offered as a feature."""
    taken = {*layout.features, *layout.roles.reasons(table)}
    at, known = table.locate(fit.work.rows), fit.known
    return {
        name: forgotten_gold(name, table.column(name).take(at), known) or "not asked for"
        for name in table.names
        if name not in taken
    }
