"""outgrow demo: the whole job on scikit-learn's handwritten digits."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the data and outputs.")] = Path(
        "outgrow-demo"
    ),
) -> None:
    """Run the whole job on handwritten digits, and check it against the hidden truth."""
    from outgrow.cli import printing, reporting
    from outgrow.workflow.demo import GOLD_ROWS, TEACHER_ROWS, run_demo

    result = run_demo(out, reporting.fit_and_report)
    rows = result.summary["rows"]
    printing.print_lines(
        [
            f"A weak teacher, trained on {TEACHER_ROWS} handwritten digits, has labelled {rows:,} more.",
            f"outgrow sees their pixels, the teacher's labels, and the true digit for {GOLD_ROWS} of them.",
            "",
        ]
    )
    printing.print_verdicts(result.summary["verdict"])
    printing.print_lines(["", "The truth that outgrow never saw:", ""])
    printing.print_error_rates(result.errors)
    printing.print_lines(
        [
            "",
            f"See why in {out / 'report.html'}. The same fit from the command line:",
            f"  outgrow fit {printing.quoted(result.data)} --teacher teacher --gold gold --out {printing.quoted(out)}",
        ]
    )
