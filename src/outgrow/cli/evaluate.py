"""outgrow evaluate: judge a saved model on fresh gold."""

from __future__ import annotations

from typing import Annotated

import typer

from outgrow.cli import options


def evaluate(
    model: options.ModelPath,
    data: options.Data,
    gold: Annotated[str, typer.Option(metavar="COL", help="True labels on a random sample of rows.")],
    teacher: options.TeacherColumns = None,
    group: options.Group = None,
    embeddings: options.Embeddings = None,
    confidence: options.Confidence = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
) -> None:
    """Judge a saved model against its teacher, on rows that it has not seen."""
    from outgrow.cli import printing
    from outgrow.workflow.applying import run_evaluate
    from outgrow.workflow.roles import Roles

    roles = Roles(tuple(teacher or ()), gold=gold, group=group)
    summary = run_evaluate(model, data, roles, embeddings, options.hints(encoding, decimal, dates), device, confidence)
    if as_json:
        printing.print_json(summary)
    else:
        printing.print_evaluation(summary)
