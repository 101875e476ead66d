"""The arguments and options that several commands share."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from outgrow.io.source import Hints


class Mark(StrEnum):
    point = "point"
    comma = "comma"


class Order(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


def _share(value: float | None) -> float | None:
    if value is not None and not 0.5 <= value < 1:
        raise typer.BadParameter("give a number from 0.5 up to 1, such as 0.95.")
    return value


Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table: CSV, TSV, Parquet (file or folder), JSON, JSON Lines or xlsx.")
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.outgrow file, or the folder that fit wrote.")]
TeacherColumns = Annotated[
    list[str] | None, typer.Option("--teacher", metavar="COL", help="The teacher's answers. Repeat for several.")
]
Group = Annotated[
    str | None, typer.Option(metavar="COL", help="Rows that share its value (a day, a patient) are not independent.")
]
Embeddings = Annotated[Path | None, typer.Option(metavar="FILE.npy", help="A matrix of features, one row a data row.")]
Confidence = Annotated[
    float | None, typer.Option(metavar="LEVEL", callback=_share, help="The confidence of intervals, such as 0.95.")
]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="Where to compute, such as cuda.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster, whose workers see DATA and --out.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The file's encoding, if it is guessed wrongly.")]
Decimal = Annotated[Mark | None, typer.Option(help="The decimal mark, if 1,234 is ambiguous.")]
Dates = Annotated[Order | None, typer.Option(help="The order of dates, if 01/02/2024 is ambiguous.")]


def hints(encoding: str | None, decimal: Mark | None, dates: Order | None) -> Hints:
    """What the options say about how the data file is written."""
    from outgrow.io.source import Hints

    mark = {None: None, Mark.point: ".", Mark.comma: ","}[decimal]
    return Hints(encoding=encoding, decimal=mark, dates=dates.value if dates else None)


def listed(values: list[str] | None) -> tuple[str, ...]:
    """The items of comma-separated lists. An item that holds a comma goes in double quotes, as in CSV."""
    import csv

    rows = csv.reader(values or (), skipinitialspace=True)
    return tuple(item.strip() for row in rows for item in row if item.strip())
