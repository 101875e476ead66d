"""The report as one HTML file that asks for nothing outside itself."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from outgrow import __version__
from outgrow.io.atomic import PathLike, replacing
from outgrow.report import wording
from outgrow.report.content import read_content
from outgrow.report.facts import Facts
from outgrow.report.figures import figures_of
from outgrow.report.rows import find_changes, find_exhibits
from outgrow.report.svg import tag, theme
from outgrow.report.text import clip, count, some
from outgrow.report.wording import Commands

_MOST_NOTES, _LONGEST_NOTE, _MOST_GROUPS = 20, 500, 12


@dataclass(frozen=True)
class Page:
    """The report's `html`. A notebook displays it in a frame, apart from its own styles and scripts."""

    html: str = field(repr=False)

    def save(self, path: PathLike) -> None:
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width:100%;height:80vh;min-height:480px;border:0"
        return str(tag("iframe", srcdoc=self.html, sandbox="allow-scripts", title="outgrow report", style=style))


def write_report(
    model: Any,
    path: PathLike,
    *,
    data: Any = None,
    rows: bool = True,
    commands: Commands | None = None,
) -> None:
    """Write the page of `render_report`. An earlier file stays whole until the new one is."""
    render_report(model, data=data, rows=rows, commands=commands).save(path)


def render_report(
    model: Any,
    *,
    data: Any = None,
    rows: bool = True,
    commands: Commands | None = None,
) -> Page:
    """The report on a fitted model.

    `data` is any table of the fitted rows' content, in their order; without it, rows are shown by number. With
    `rows=False` the page holds no row, cell or category value: only figures and names of classes, columns and teachers.
    The next steps are given in Python, unless there are other `commands`.
    """
    facts = Facts.of(model, quoting=rows)
    changes = find_changes(facts)
    exhibits, content = [], {}
    if rows and data is not None:
        exhibits = find_exhibits(facts)
        shown = [row for exhibit in exhibits for listed in exhibit.lists.values() for row in listed]
        shown += [change.row for change in changes.sample]
        content = read_content(data, facts.total, shown, facts.columns)
    script = _asset("page.js")
    html = _template().render(
        facts=facts,
        headline=wording.headline(facts),
        summary=_summary(facts),
        cards=wording.cards(facts),
        caveats=wording.caveats(facts),
        steps=wording.steps(facts, commands),
        figures=figures_of(facts),
        changes=changes,
        exhibits=exhibits if any(content.values()) else [],
        content=content,
        has_content=any(content.values()),
        inputs=_inputs(facts),
        version=__version__,
        style=theme() + Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return Page(html)


def _summary(facts: Facts) -> list[str]:
    gold, random = facts.gold, facts.verdict.gold_rows
    return [
        count(facts.total, "row"),
        *([] if facts.classes is None else [count(len(facts.classes), "class", "classes")]),
        count(len(facts.assessment.teachers), "teacher"),
        count(random, "random gold row") if random else "no random gold",
        *([count(gold - random, "other gold row")] if gold > random else []),
    ]


def _inputs(facts: Facts) -> dict[str, list[str]]:
    """What was used, what was left out, and the fit's notes. Reasons and notes may quote cells."""
    featurizer, quoting = facts.fit.model.featurizer, facts.quoting
    used, left_out = _grouped(featurizer.used), featurizer.left_out
    notes = [clip(note, _LONGEST_NOTE) for note in facts.fit.notes[: _MOST_NOTES if quoting else 0]]
    if rest := len(facts.fit.notes) - len(notes):
        why = "" if quoting else ", since notes may quote the data"
        notes.append(f"{count(rest, 'note')} left out{why}. They are in the fit's summary, and in notes_.")
    return {
        "Used": used or [f"A matrix of {count(featurizer.columns, 'feature')}"],
        "Left out": _grouped(left_out) if quoting or not left_out else [some(list(left_out))],
        "Notes": notes,
    }


def _grouped(columns: dict[str, str]) -> list[str]:
    """The columns that share each kind or reason."""
    groups: dict[str, list[str]] = {}
    for name, about in columns.items():
        groups.setdefault(about, []).append(name)
    lines = [f"{some(names)} ({clip(about, 160)})" for about, names in groups.items()]
    return lines[:_MOST_GROUPS] + ["and others"] * (len(lines) > _MOST_GROUPS)


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(_asset("page.html"), {"count": count, "some": some})


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
