"""outgrow predict: label new rows."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from outgrow.cli import options


def predict(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write. Its extension sets the format.")],
    teacher: options.Teachers = None,
    embeddings: options.Embeddings = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
) -> None:
    """Label new rows with a saved model.

    The student needs features alone. With --teacher, it improves the teacher's answers for the new rows instead.
    """
    from outgrow.cli import printing
    from outgrow.cli.job.applying import run_predict
    from outgrow.cli.job.cluster import connected
    from outgrow.cli.job.saved import check_order, open_model

    check_order("predict", model, data)
    hints = options.hints(encoding, decimal, dates)
    saved, remote = open_model(model, device), scheduler is not None
    with connected(scheduler, [data, embeddings, out], printing.progress):
        rows, notes = run_predict(saved, data, out, tuple(teacher or ()), embeddings, hints, remote=remote)
    how = "the student and the teacher's answers" if teacher else "the student"
    printing.print_lines([f"Labelled {printing.count(rows, 'row')} with {how}: {out}", *notes])
