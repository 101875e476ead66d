"""SVG elements, their colours, and the finished figure.

Places across a figure are percentages and places down it are pixels. A figure therefore fills any width while its text
keeps its size, which scaling a fixed drawing would not do on a phone.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup, escape

from outgrow.errors import OutgrowError
from outgrow.io.atomic import PathLike, replacing

PALETTE = {
    "surface": ("#ffffff", "#181b21"),
    "ink": ("#1a1f2b", "#e9ecf2"),
    "muted": ("#5c6577", "#a0a9ba"),
    "rule": ("#e3e6ec", "#2f343f"),
    "teacher": ("#b35409", "#f2a65a"),
    "labels": ("#1f5fc4", "#79aefc"),
    "student": ("#8a3fa8", "#d5a0ef"),
    "better": ("#0b7351", "#55d0a0"),
    "worse": ("#bb2a35", "#ff8f94"),
}
"""Each role's colour on a light and on a dark page. Marks differ in shape too, so no colour has to be told apart."""

FONT = "Inter, system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
# A figure on its own: pixels, and the characters in a line of its caption.
_WIDTH, _MARGIN, _TITLE, _LEADING, _CAPTION = 640, 20, 50, 17, 96


@dataclass(frozen=True)
class Figure:
    """One of the report's figures. A notebook displays it, `svg` is its text, and `save` writes it.

    `caption` says how to read it, and what it does not show.
    """

    title: str
    caption: str
    height: int = field(repr=False)
    marks: Markup = field(repr=False)

    @property
    def svg(self) -> str:
        """A whole SVG document, on a light background. The caption goes with it, since it holds the caveats."""
        lines, top = textwrap.wrap(self.caption, _CAPTION), _TITLE + self.height + _MARGIN
        size = {"width": _WIDTH, "height": top + _LEADING * len(lines) + _MARGIN // 2}
        parts = [
            tag("title", self.title),
            tag("rect", **size, fill="surface"),
            text(self.title, _MARGIN, 32, fill="ink", font_size=16, font_weight=600),
            self._drawing(x=_MARGIN, y=_TITLE, width=_WIDTH - 2 * _MARGIN),
            *(text(words, _MARGIN, top + _LEADING * at, font_size=12) for at, words in enumerate(lines)),
        ]
        box = f"0 0 {size['width']} {size['height']}"
        return str(tag("svg", join(parts), xmlns="http://www.w3.org/2000/svg", viewBox=box, font_family=FONT, **size))

    def save(self, path: PathLike) -> None:
        if Path(path).suffix.lower() != ".svg":
            raise OutgrowError(f"A figure is saved as SVG, so {path} must end in .svg.")
        with replacing(path) as draft:
            draft.write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg

    def __html__(self) -> Markup:
        return self._drawing(width="100%", role="group", aria_label=self.title)

    def _drawing(self, **place: object) -> Markup:
        return tag("svg", self.marks, height=self.height, overflow="visible", font_size=12, **place)


def tag(name: str, content: str = "", /, **attributes: object) -> Markup:
    """An element. All but `Markup` is escaped, and a fill or stroke is a role of the palette."""
    written = ""
    for key, value in attributes.items():
        if key in ("fill", "stroke") and value != "none":
            value = PALETTE[str(value)][0]
        written += f' {key.replace("_", "-")}="{escape(round(value, 2) if isinstance(value, float) else value)}"'
    return Markup(f"<{name}{written}>{escape(content)}</{name}>")


def join(parts: Iterable[Markup]) -> Markup:
    return Markup("").join(parts)


def text(words: str, x: object, y: float, *, fill: str = "muted", anchor: str = "start", **style: object) -> Markup:
    return tag("text", words, x=x, y=y, fill=fill, text_anchor=anchor, **style)


def line(x1: object, y1: float, x2: object, y2: float, stroke: str, **style: object) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **style)


def marker(shape: str, colour: str, x: object, y: float, hint: str = "") -> Markup:
    """A dot, ring, diamond, square, dash, or arrow, at (x, y). A pointer resting on it shows the `hint`."""
    title = hint and tag("title", hint)
    if shape in ("dot", "ring"):
        fill, stroke = (colour, "surface") if shape == "dot" else ("surface", colour)
        return tag(
            "circle", title, cx=x, cy=y, r=5.5 if shape == "dot" else 4, fill=fill, stroke=stroke, stroke_width=1.5
        )
    outline = {
        "diamond": "M0-6L6 0L0 6L-6 0Z",
        "square": "M-4-4H4V4H-4Z",
        "dash": "M-7-1H-1V1H-7ZM1-1H7V1H1Z",
        "left": "M0 0L9-5V5Z",
        "right": "M0 0L-9-5V5Z",
        "up": "M0-5L5 4H-5Z",
        "down": "M0 5L5-4H-5Z",
    }[shape]
    return tag("svg", tag("path", title, d=outline, fill=colour), x=x, y=y, overflow="visible")


def theme() -> Markup:
    """CSS that names the palette's colours, and gives the figures' marks the dark ones on a dark screen."""
    light, dark = ("".join(f"--{role}:{pair[side]};" for role, pair in PALETTE.items()) for side in (0, 1))
    marks = "".join(
        f'[{paint}="{pair[0]}"]{{{paint}:var(--{role})}}'
        for role, pair in PALETTE.items()
        for paint in ("fill", "stroke")
    )
    return Markup(
        f":root{{{light}--font:{FONT}}}@media screen and (prefers-color-scheme:dark){{:root{{{dark}}}{marks}}}"
    )
