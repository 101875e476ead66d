"""outgrow predict: label new rows."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from outgrow.cli import options


def predict(
    model: options.ModelPath,
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write. Its extension sets the format.")],
    teacher: options.TeacherColumns = None,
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
    from outgrow.workflow.applying import run_predict
    from outgrow.workflow.cluster import connected
    from outgrow.workflow.roles import Roles

    roles, hints = Roles(tuple(teacher or ())), options.hints(encoding, decimal, dates)
    with connected(scheduler, [data, embeddings, out], printing.progress):
        rows, notes = run_predict(model, data, out, roles, embeddings, hints, device, remote=scheduler is not None)
    how = "the student and the teacher's answers" if teacher else "the student"
    printing.print_lines([f"Labelled {printing.count(rows, 'row')} with {how}: {out}", *notes])
