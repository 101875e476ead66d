"""A fit with its report, whose next steps are given as commands."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from outgrow import report
from outgrow.cli.printing import progress, quoted, suggest_command
from outgrow.io.tables import Table
from outgrow.workflow.fitting import Say, run_fit
from outgrow.workflow.formats import MODEL
from outgrow.workflow.model import Fit
from outgrow.workflow.request import Request


def fit_and_report(request: Request, *, say: Say = progress) -> tuple[Fit, dict[str, Any]]:
    """If the request allows `rows`, the report shows the features of some rows as they were typed."""

    def write_report(fit: Fit, table: Table, path: Path) -> None:
        names = list(filter(table.lookup, fit.model.featurizer.used))
        report.write_report(
            fit, path, data=table.select(names) if names else None, rows=request.rows, commands=_commands(request)
        )

    return run_fit(request, write_report, say)


def _commands(request: Request) -> report.Commands:
    """The report may be shared, so a folder outside the working directory is not named: they run from within it."""
    out, place, here, enter = request.out, request.out.resolve(), Path.cwd().resolve(), ""
    if out.is_absolute():
        inside = place.is_relative_to(here)
        out, enter = (place.relative_to(here), "") if inside else (Path(), "  # in this report's folder")
    predict = f"outgrow predict {quoted(out / MODEL)} new-rows.csv --out labelled.csv"
    teachers = "".join(f" --teacher {shlex.quote(name)}" for name in request.roles.teachers)
    return report.Commands(
        labels=f"They are the outgrow_label column of {request.labels}, beside this report.",
        predict=predict + enter,
        improve=predict + teachers + enter,
        suggest=suggest_command(out, "{rows}", place if enter else here) + enter,
        picked="--picked-gold",
    )
