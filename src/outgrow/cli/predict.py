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
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
) -> None:
    """Label new rows with a saved model.

    The student needs features alone. With --teacher, it improves the teacher's answers for the new rows instead.
    """
    from outgrow.cli import printing
    from outgrow.cli.job.applying import open_model, run_predict

    hints = options.hints(encoding, decimal, dates)
    rows, notes = run_predict(open_model(model, device), data, out, tuple(teacher or ()), embeddings, hints)
    how = "the student and the teacher's answers" if teacher else "the student"
    printing.print_lines([f"Labelled {printing.count(rows, 'row')} with {how}: {out}", *notes])
