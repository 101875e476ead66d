"""outgrow label: label rows in a local page."""

from __future__ import annotations

import threading
from contextlib import chdir, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from outgrow.errors import OutgrowError


def label(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that fit wrote.")],
    rows: Annotated[int, Option(min=1, metavar="N", help="The goal. You can finish earlier, or go on.")] = 100,
    instructions: Annotated[
        Path | None, Option(metavar="FILE", help="Text to keep in view. It replaces what DIR has kept.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65_535, metavar="N", help="The port on 127.0.0.1. Any free one by default.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
) -> None:
    """Label rows in a page in your browser.

    Every answer is saved at once, and the fit follows in the background. Finish on the page, or press Ctrl-C here, to
    write the outputs.
    """
    import webbrowser

    from outgrow.cli import printing
    from outgrow.labelling.serving import serve

    with serve(folder, rows, port or 0, instructions, refit) as page:
        with suppress(KeyboardInterrupt):
            print(page.address, flush=True)
            for note in page.refitter.sitting.pool.shown.notes:
                printing.progress(note)
            printing.progress("Every answer is saved at once. Finish on the page, or press Ctrl-C here.")
            if not no_browser:  # a browser's command may not return until it is closed
                threading.Thread(target=webbrowser.open, args=[page.address], daemon=True).start()
            while not page.finished.wait(0.5):  # on Windows, Ctrl-C cannot end a wait that has no limit
                pass
        kept = f"Every answer is saved, and the next outgrow fit or outgrow label in {folder} reads them."
        if not page.finished.is_set():
            printing.progress("Writing the outputs")
        try:
            summary = page.refitter.finish()
        except OutgrowError as error:
            raise OutgrowError(f"{error} {kept}") from error
        except KeyboardInterrupt:
            printing.progress(f"Stopped before the outputs were written. {kept}")
            raise
    printing.print_fit(summary, folder)


def refit(folder: Path) -> dict[str, Any]:
    """Run a folder's last fit again, quietly and from where it was run, and give its summary."""
    from outgrow.cli.reporting import fit_and_report
    from outgrow.workflow.request import read_last_fit

    last = read_last_fit(folder)
    last.check_data()
    with chdir(last.directory):
        return fit_and_report(last.request, say=lambda step: None)[1]
