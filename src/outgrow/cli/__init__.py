"""The command line. Each command imports what it computes with when it runs, so that --help is instant."""

from __future__ import annotations

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from outgrow import __version__
from outgrow.cli.demo import demo
from outgrow.cli.evaluate import evaluate
from outgrow.cli.experiment import experiment
from outgrow.cli.fit import fit
from outgrow.cli.label import label
from outgrow.cli.predict import predict
from outgrow.cli.suggest import suggest
from outgrow.errors import OutgrowError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command(short_help="See the whole job on handwritten digits.")(demo)
app.command(short_help="Improve a teacher's labels, train a student, and judge both.")(fit)
app.command(short_help="Label new rows with a saved model.")(predict)
app.command(short_help="Judge a saved model on fresh gold.")(evaluate)
app.command(short_help="Label rows in a page in your browser.")(label)
app.command(short_help="Write a sheet of the rows to label next.")(suggest)
app.command(short_help="Run one of the paper's experiments.")(experiment)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"outgrow {__version__}")
        raise typer.Exit


@app.callback()
def _outgrow(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Better labels, a student model and an honest verdict, from a weak teacher and a few true labels."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake gives one message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class's name need not fit the terminal's encoding
    try:
        app(arguments, prog_name="outgrow")
    except OutgrowError as error:
        from outgrow.cli.printing import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
