"""The commands that the report gives as next steps."""

from __future__ import annotations

import shlex
from pathlib import Path

import outgrow
from outgrow.cli.job.record import MODEL
from outgrow.cli.job.roles import Roles
from outgrow.cli.printing import quoted, suggest_command


def report_commands(out: Path, labels: str, roles: Roles) -> outgrow.report.Commands:
    """The report may be shared, so a folder outside the working directory is not named: they run from within it."""
    place, here, enter = out.resolve(), Path.cwd().resolve(), ""
    if out.is_absolute():
        inside = place.is_relative_to(here)
        out, enter = (place.relative_to(here), "") if inside else (Path(), "  # in this report's folder")
    predict = f"outgrow predict {quoted(out / MODEL)} new-rows.csv --out labelled.csv"
    teachers = "".join(f" --teacher {shlex.quote(name)}" for name in roles.teachers)
    return outgrow.report.Commands(
        labels=f"They are the outgrow_label column of {labels}, beside this report.",
        predict=predict + enter,
        improve=predict + teachers + enter,
        suggest=suggest_command(out, "{rows}", place if enter else here) + enter,
        picked="--picked-gold",
    )
