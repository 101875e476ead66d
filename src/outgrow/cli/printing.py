"""What the commands show: results on stdout, progress on stderr. The data's text is never read as markup."""

from __future__ import annotations

import itertools
import json
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from outgrow.evidence.verdict import FIRST_BATCH

_STYLES = {"Better": "bold green", "Worse": "bold red", "Inconclusive": "bold yellow", "Unverified": "bold yellow"}
_MARGIN = 14
_WIDEST = 110
_MOST_NAMES = 8  # summary.json has the rest
_BAR = 30


def printable(text: str) -> str:
    """Text whose control characters a terminal shows rather than obeys."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def quoted(path: Path) -> str:
    """A path as it would be typed in a command."""
    return shlex.quote(str(path))


def suggest_command(folder: Path, rows: str, here: Path) -> str:
    """The command for the next sheet, under a name that nothing `here` has yet."""
    names = itertools.chain(["sheet.xlsx"], (f"sheet-{number}.xlsx" for number in itertools.count(2)))
    return f"outgrow suggest {quoted(folder)} --rows {rows} --out {next(n for n in names if not (here / n).exists())}"


def progress(step: str) -> None:
    print(printable(step), file=sys.stderr, flush=True)


def print_json(summary: Mapping[str, Any]) -> None:
    print(json.dumps(summary, indent=2))


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def print_fit(summary: Mapping[str, Any], out: Path) -> None:
    """The verdicts first, then what they rest on, then where to look."""
    used, left_out = summary["columns"]["used"], summary["columns"]["left_out"]
    changed = summary["changed_rows"]
    print_verdicts(summary["verdict"])
    print()
    _print_fields(
        [
            ("Data", _describe_rows(summary)),
            ("Changed", "" if changed is None else f"{count(changed, 'label')} ({changed / summary['rows']:.1%})"),
            ("Features", _grouped(used)),
            ("Left out", _grouped(left_out)),
            *(("Note", note) for note in summary["notes"]),
            ("Wrote", f"{', '.join(summary['files'])} in {out}"),
        ]
    )
    verdict = summary["verdict"]["labels"]
    wanted = FIRST_BATCH if verdict["outcome"] == "unverified" else verdict["more_labels"] or 0
    if rows := min(wanted, summary["rows"] - summary["gold_rows"]):
        print_lines(["", f"To label more rows: outgrow label {quoted(out)}"])
        print_lines([f"Or, in a sheet: {suggest_command(out, str(rows), Path())}"])


def print_evaluation(summary: Mapping[str, Any]) -> None:
    print_verdicts(summary["verdict"])
    print()
    _print_fields([("Data", _describe_rows(summary)), *(("Note", note) for note in summary["notes"])])


def print_verdicts(verdicts: Mapping[str, Mapping[str, Any]]) -> None:
    """Each sentence under its outcome."""
    fields = []
    for verdict in verdicts.values():
        sentence = verdict["sentence"].removeprefix(f"{verdict['outcome'].capitalize()}: ")
        within = filter(None, [verdict["close_behind"], verdict["kappa_sentence"]])
        fields.append((verdict["outcome"].capitalize(), " ".join([sentence[0].upper() + sentence[1:], *within])))
    _print_fields(fields)


def print_error_rates(rows: Sequence[tuple[str, str, float]]) -> None:
    """A bar for each (rows scored, who, error rate)."""
    console, largest = Console(highlight=False), max(error for *_, error in rows) or 1
    block = "#" if console.options.ascii_only else "\u2588"
    width, previous = max(len(scored) for scored, *_ in rows), ""
    for scored, who, error in rows:
        bar = (block * round(_BAR * error / largest), "dim" if who == "teacher" else "green")
        line = Text.assemble(f"  {scored * (scored != previous):{width}}  {who:8}{error:6.1%} wrong  ", bar)
        console.print(line, soft_wrap=True)
        previous = scored


def _print_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Headings down the left. On a terminal the text wraps beside them; in a log each stays on one line."""
    console = Console(highlight=False)
    if not console.is_terminal:
        print_lines(f"{name:{_MARGIN}}{text}" for name, text in fields if text)
        return
    width = max(min(console.width, _WIDEST) - _MARGIN, 20)
    for name, text in fields:
        for number, line in enumerate(Text(printable(text)).wrap(console, width) if text else ()):
            heading = f"{'' if number else name:{_MARGIN}}", _STYLES.get(name, "dim")
            console.print(Text.assemble(heading, line), soft_wrap=True)


def _describe_rows(summary: Mapping[str, Any]) -> str:
    gold, picked = summary["gold_rows"], summary["gold_rows"] - summary["random_gold_rows"]
    classes = f", {len(summary['classes']):,} classes" if summary.get("classes") else ""
    given = f"{gold:,} with gold" + (f" ({picked:,} of them picked)" if picked else "") if gold else "no gold"
    return f"{count(summary['rows'], 'row')}, {given}{classes}"


def _grouped(columns: Mapping[str, str]) -> str:
    """The columns by kind or reason, as in: a, b (number); c (text)."""
    groups: dict[str, list[str]] = {}
    for name, about in columns.items():
        groups.setdefault(about, []).append(name)
    return "; ".join(
        ", ".join(names[:_MOST_NAMES])
        + (f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else "")
        + f" ({about})"
        for about, names in groups.items()
    )
