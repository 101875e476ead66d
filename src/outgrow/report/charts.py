"""Two kinds of chart, which know nothing of models: labelled rows on one axis, and series over a row of bins."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from markupsafe import Markup

from outgrow.report.svg import join, line, marker, tag, text
from outgrow.report.text import number

# What fits across a phone: pixels, and characters of a row's label and its value together.
_NARROWEST, _LINE = 300, 46
_PLOT_HEIGHT, _GUTTER = 150, 13.0


@dataclass(frozen=True)
class Key:
    """What a mark stands for, and how it is drawn."""

    name: str
    colour: str
    shape: str = "dot"


@dataclass(frozen=True)
class Track:
    """One row of a chart: `marks` over a `span` in the first one's colour. `value` is written after the `label`."""

    label: str
    value: str
    marks: Sequence[tuple[Key, float]] = ()
    span: tuple[float, float] | None = None
    strong: bool = False


@dataclass(frozen=True)
class Axis:
    """An axis from its first tick to its last, whose ticks are round numbers."""

    ticks: tuple[float, ...]
    unit: str

    @classmethod
    def over(cls, values: Sequence[float], unit: str = "") -> Axis:
        """The axis that holds all the values. With a `unit` of "%" or " pts" they are shares."""
        values = [value for value in values if math.isfinite(value)] or [0]
        low, high = min(values), max(values)
        if high - low <= 1e-12 * abs(high):
            low, high = low - abs(low) / 10, high + (abs(high) / 10 or 1)
        power = 10.0 ** math.floor(math.log10((high - low) / 4))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= (high - low) / 4.001)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls(tuple(step * index for index in range(first, last + 1)), unit)

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return min(max((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 0.0), 1.0)

    def across(self, value: float) -> str:
        return f"{100 * self.share(value):.2f}%"

    def mark(self, key: Key, value: float, x: str, y: float, arrows: tuple[str, str]) -> Markup:
        """The key's marker or, for a value that is off the axis, one of two arrows."""
        slack = 1e-6 * (self.ticks[1] - self.ticks[0])
        shape = (
            arrows[0] if value < self.ticks[0] - slack else arrows[1] if value > self.ticks[-1] + slack else key.shape
        )
        return marker(shape, key.colour, x, y, f"{key.name}: {self.label(value)}")

    def label(self, tick: float) -> str:
        factor = 100 if self.unit else 1
        return number(factor * tick, factor * (self.ticks[1] - self.ticks[0])) + self.unit * bool(tick)


def row_chart(
    rows: Sequence[Track],
    axis: Axis,
    *,
    keys: Sequence[Key] = (),
    reference: float | None = None,
    sides: tuple[str, str] | None = None,
) -> tuple[int, Markup]:
    """The height and the marks of rows that share an axis, each crossed by a `reference` with its two `sides` named."""
    y, parts = _legend(keys)
    for row in rows:
        weight = 600 if row.strong else 400
        for words in _wrapped(row.label, len(row.value) + 2):
            parts.append(text(words, 0, y + 13, fill="ink", font_size=13, font_weight=weight))
            y += 16
        parts.append(text(row.value, "100%", y - 3, anchor="end", fill="ink" if row.strong else "muted"))
        y += 3 * (len(row.marks) == 3)
        parts.append(_track(row, axis, y + 11, reference))
        y += 30
    labels = [axis.label(tick) for tick in axis.ticks]
    crowded = max(map(len, labels)) * len(labels) > _LINE - 8
    for index, (tick, words) in enumerate(zip(axis.ticks, labels, strict=True)):
        anchor = "start" if index == 0 else "end" if index == len(labels) - 1 else "middle"
        parts.append(line(axis.across(tick), y - 5, axis.across(tick), y, "muted"))
        if anchor != "middle" or not crowded or tick == 0:
            parts.append(text(words, axis.across(tick), y + 13, anchor=anchor, font_size=11))
    if sides:
        y += 18
        parts += [text(f"← {sides[0]}", 0, y + 13), text(f"{sides[1]} →", "100%", y + 13, anchor="end")]
    return y + 18, join(parts)


def bin_chart(
    names: Sequence[str],
    bin_title: str,
    axis: Axis,
    *,
    bars: Sequence[tuple[Key, Sequence[float]]] = (),
    curves: Sequence[tuple[Key, Sequence[float]]] = (),
) -> tuple[int, Markup]:
    """The height and the marks of bars and curves, with a value or NaN for each named bin. A "dash" curve is level."""
    top, parts = _legend([key for key, _ in (*bars, *curves)])
    bottom, width = max(top, 44) + 12 + _PLOT_HEIGHT, (100 - _GUTTER) / len(names)
    centres = [f"{_GUTTER + (index + 0.5) * width:.2f}%" for index in range(len(names))]

    def down(value: float) -> float:
        return bottom - _PLOT_HEIGHT * axis.share(value)

    for tick in axis.ticks:
        parts.append(line(0, down(tick), "100%", down(tick), "rule"))
        parts.append(text(axis.label(tick), 0, down(tick) - 4, font_size=11))
    for key, values in bars:
        for index, value in enumerate(values):
            place = {"x": f"{_GUTTER + (index + 0.12) * width:.2f}%", "width": f"{0.76 * width:.2f}%"}
            parts.append(tag("rect", **place, y=down(value), height=bottom - down(value), rx=1.5, fill=key.colour))
    for key, values in curves:
        if key.shape == "dash":
            y = down(values[0])
            parts.append(line(f"{_GUTTER}%", y, "100%", y, key.colour, stroke_width=1.5, stroke_dasharray="5 3"))
            continue
        known = [(x, value) for x, value in zip(centres, values, strict=True) if not math.isnan(value)]
        places = [(x, down(value)) for x, value in known]
        parts += [line(*start, *stop, key.colour, stroke_width=1.75) for start, stop in pairwise(places)]
        parts += [axis.mark(key, value, x, down(value), ("down", "up")) for x, value in known]
    every = -(-len(names) // 7)
    for index in range(len(names) - 1, -1, -every):
        parts.append(text(names[index], centres[index], bottom + 16, anchor="middle", font_size=11))
    parts.append(text(bin_title, f"{50 + _GUTTER / 2}%", bottom + 34, anchor="middle"))
    return bottom + 40, join(parts)


def _track(row: Track, axis: Axis, y: float, reference: float | None) -> Markup:
    parts = [line(0, y, "100%", y, "rule", stroke_width=2, stroke_linecap="round")]
    if row.span:
        low, high = map(axis.across, row.span)
        style = {"stroke_width": 12 if row.strong else 8, "stroke_opacity": 0.4}
        parts.append(line(low, y, high, y, row.marks[0][0].colour, **style))
    if reference is not None:
        parts.append(line(axis.across(reference), y - 8, axis.across(reference), y + 8, "ink", stroke_width=1.5))
    for place, (key, value) in reversed(list(enumerate(row.marks))):
        shift = 6 * (place - 1) * (len(row.marks) == 3)  # or equal values would hide one another
        parts.append(axis.mark(key, value, axis.across(value), y + shift, ("left", "right")))
    return join(parts)


def _legend(keys: Sequence[Key]) -> tuple[int, list[Markup]]:
    x, y, parts = 0.0, 0, []
    for key in keys:
        width = 30 + 6.2 * len(key.name)
        if x and x + width > _NARROWEST:
            x, y = 0.0, y + 18
        parts += [marker(key.shape, key.colour, x + 6, y + 8), text(key.name, x + 18, y + 12)]
        x += width
    return (y + 26 if keys else 0), parts


def _wrapped(label: str, room: int) -> list[str]:
    """Lines, of which the last leaves `room` for the value. If one is too few, they break first at newlines."""
    if len(label) + room <= _LINE:
        return [label.replace("\n", " ")]
    lines = [words for part in label.split("\n") for words in textwrap.wrap(part, _LINE - 4)] or [""]
    return lines + [""] * (len(lines[-1]) + room > _LINE)
