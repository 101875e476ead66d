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

    drawn, picked, notes = run_suggest(folder, rows, out)
    how = f"{drawn:,} drawn at random, for the verdict; {f'{picked:,}' if picked else 'none'} picked as doubtful"
    printing.print_lines(
        [
            f"Wrote {printing.count(drawn + picked, 'row')} to label ({how}): {out}",
            *notes,
            "Fill the gold column from the top, without skipping hard rows.",
            f"Then run the same fit again with --gold-file {printing.quoted(out)}",
        ]
    )
