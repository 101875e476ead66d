"""outgrow fit: better labels, a student and their verdicts."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from outgrow.cli import options


class TaskName(StrEnum):
    classification = "classification"
    ordinal = "ordinal"
    regression = "regression"


class Effort(StrEnum):
    fast = "fast"
    default = "default"
    high = "high"


def fit(
    data: options.Data,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the labels, the model and the report.")],
    teacher: options.TeacherColumns = None,
    gold: Annotated[str | None, Option(metavar="COL", help="True labels on a random sample of rows.")] = None,
    gold_file: Annotated[
        list[Path] | None, Option(metavar="SHEET", help="A filled sheet from suggest. Repeat for several.")
    ] = None,
    picked_gold: Annotated[
        str | None, Option(metavar="COL", help="True labels on rows chosen any other way. They enter no verdict.")
    ] = None,
    probabilities: Annotated[
        str | None, Option(metavar="PREFIX", help="The teacher's probabilities are in columns named PREFIX + class.")
    ] = None,
    teacher_confidence: Annotated[
        str | None, Option(metavar="COL", help="How sure the teacher is of its label.")
    ] = None,
    group: options.Group = None,
    text: Annotated[list[str] | None, Option(metavar="COL", help="Learn from this text. Repeat for several.")] = None,
    image: Annotated[list[str] | None, Option(metavar="COL", help="Learn from these images: paths or bytes.")] = None,
    features: Annotated[list[str] | None, Option(metavar="COL,COL", help="Learn from these columns.")] = None,
    embeddings: options.Embeddings = None,
    category: Annotated[list[str] | None, Option(metavar="COL,COL", help="Read these columns as categories.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL,COL", help="Learn from these too, though they would be left out.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COL,COL", help="Do not learn from these columns.")] = None,
    effort: Annotated[Effort, Option(help="How much time is spent on reading text.")] = Effort.default,
    encoder: Annotated[str | None, Option(metavar="NAME", help="A text or image encoder: hub name or folder.")] = None,
    task: Annotated[TaskName | None, Option(help="Chosen from the teacher's answers by default.")] = None,
    classes: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The classes, or the grades from the lowest. Other answers abstain."),
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="error or balanced_error; for numbers squared_error or absolute_error.")
    ] = None,
    confidence: options.Confidence = 0.95,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")] = 0,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
    no_rows: Annotated[bool, typer.Option("--no-rows", help="Keep the data's rows out of the report.")] = False,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
) -> None:
    """Improve a teacher's labels, train a student, and judge both.

    Learns from --text, --image, --features and --embeddings. With none of them, it learns from every other column,
    less those that would leak or mislead. A second fit into the same folder reuses the first one's work.
    """
    from outgrow.cli import printing, reporting
    from outgrow.workflow.cluster import connected
    from outgrow.workflow.fitting import Request
    from outgrow.workflow.roles import Roles

    kinds = {
        "auto": options.listed(keep) + options.listed(features),
        "category": options.listed(category),
        "text": text or (),
        "image": image or (),
    }
    request = Request(
        data,
        out,
        Roles(tuple(teacher or ()), probabilities, teacher_confidence, gold, picked_gold, group),
        kinds={name: kind for kind, names in kinds.items() for name in names},
        only=bool(options.listed(features) or text or image or embeddings),
        ignore=options.listed(ignore),
        embeddings=embeddings,
        sheets=tuple(gold_file or ()),
        task=task.value if task else None,
        classes=options.listed(classes) if classes else None,
        metric=metric.replace("-", "_") if metric else None,
        confidence=confidence or 0.95,
        encoder=encoder,
        effort=effort.value,
        seed=seed,
        hints=options.hints(encoding, decimal, dates),
        device=device,
        remote=scheduler is not None,
        rows=not no_rows,
    )
    with connected(scheduler, [data, embeddings, out], printing.progress):
        _, summary = reporting.fit_and_report(request)
    if as_json:
        printing.print_json(summary)
    else:
        printing.print_fit(summary, out)
