"""outgrow evaluate: judge a saved model on fresh gold."""

from __future__ import annotations

from typing import Annotated

import typer

from outgrow.cli import options


def evaluate(
    model: options.Model,
    data: options.Data,
    gold: Annotated[str, typer.Option(metavar="COL", help="True labels on a random sample of rows.")],
    teacher: options.Teachers = None,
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
    from outgrow.cli.job.applying import run_evaluate
    from outgrow.cli.job.roles import Roles
    from outgrow.cli.job.saved import check_order, open_model

    check_order("evaluate", model, data)
    saved = open_model(model, device, confidence)
    roles = Roles(tuple(teacher or ()), gold=gold, group=group)
    summary = run_evaluate(saved, data, roles, embeddings, options.hints(encoding, decimal, dates))
    if as_json:
        printing.print_json(summary)
    else:
        printing.print_evaluation(summary)
