"""outgrow suggest: write the rows to label next."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer


def suggest(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that fit wrote.")],
    out: Annotated[Path, typer.Option(metavar="SHEET", help="The label sheet to write: .csv or .xlsx.")],
    rows: Annotated[int, typer.Option(min=1, metavar="N", help="How many rows to label.")] = 100,
) -> None:
    """Write a sheet of the rows to label next.

    Fill its gold column, then run fit again with --gold-file SHEET.
    """
    from outgrow.cli import printing
    from outgrow.workflow.suggesting import run_suggest

    drawn, is_uniform, notes = run_suggest(folder, rows, out)
    how = "at random, " + ("spread over the data" if is_uniform else "favouring changed and doubtful rows")
    printing.print_lines(
        [
            f"Wrote {printing.count(drawn, 'row')} to label (drawn {how}): {out}",
            *notes,
            "Fill the gold column from the top, and stop anywhere. Skipped rows widen the verdict.",
            f"Then run the same fit again with --gold-file {printing.quoted(out)}",
        ]
    )
