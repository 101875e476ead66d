"""The paper's three figures, redrawn from measurements, and one for the networks."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from outgrow import theory
from outgrow.experiments.neural import Networks
from outgrow.experiments.sweep import Sweep
from outgrow.io.atomic import replacing

# Okabe and Ito's colours, which stay apart under colour blindness. Line styles differ too, for print.
BLUE, SKY, ORANGE, RED, GREEN, GREY, INK = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#009E73", "#999999", "#222222"
STYLE: dict[Any, Any] = {
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
}
RISK = "Risk against the truth"
TITLES = {"synthetic": "Cosine modes", "cifar": "CIFAR-10 cats and dogs"}


def draw_sweep(sweep: Sweep) -> Figure:
    """Figures 2 and 3: the risk as modes are added, on a linear axis and on a logarithmic one."""
    modes = _column(sweep.rows, "modes")
    with _style():
        figure = Figure(figsize=(7.2, 3.5))
        linear, logarithmic = figure.subplots(1, 2)
        for axes in (linear, logarithmic):
            _measured(axes, modes, sweep.rows, color=INK, linestyle="none", label="Measured (± 2 standard errors)")
            axes.plot(modes, _column(sweep.rows, "predicted"), color=SKY, linewidth=2.2, label="Corrected theory")
            axes.plot(modes, _column(sweep.rows, "printed"), "--", color=RED, label="Equation 1 as printed")
            repaired = _column(sweep.rows, "printed_repaired")
            axes.plot(modes, repaired, ":", color=ORANGE, label="As printed, bias term repaired")
            _teacher(axes, sweep.teacher_risk)
            axes.set(xlabel="Student's modes, $m$", xticks=modes if len(modes) <= 10 else modes[1::2])
        linear.set(ylabel=RISK, title=f"(a) {TITLES[sweep.experiment]}, {sweep.noise} noise")
        logarithmic.set(yscale="log", title="(b) The same on a logarithmic axis")
        _legend(figure, linear)
    return figure


def draw_mode_costs(setting: theory.Setting, rows: int) -> Figure:
    """Figure 1, from the printed terms and from the corrected ones: each mode's costs, and their total as m grows."""
    modes = np.arange(1, len(setting.truth) + 1)
    students = [theory.Student(m) for m in modes]
    # A mode's variance is the one that it has when it is the last to be added.
    variance = [theory.mode_costs(setting, student, rows).kept_variance[k] for k, student in enumerate(students)]
    corrected = theory.ModeCosts(setting.truth**2, setting.bias**2, np.array(variance))
    printed = theory.printed_mode_costs(setting, students[-1])
    columns = [
        ("As printed", printed, [theory.printed_risk(setting, student) for student in students]),
        ("Corrected", corrected, [theory.ridgeless_risk(setting, student, rows) for student in students]),
    ]
    with _style():
        figure = Figure(figsize=(7.2, 5.2))
        grid = figure.subplots(2, 2, sharey="row")
        for (name, costs, risks), (each, total), letters in zip(columns, grid.T, ("ac", "bd"), strict=True):
            each.bar(modes - 0.2, costs.dropped, 0.38, color=GREY, label="Cost if dropped")
            each.bar(modes + 0.2, costs.kept_bias, 0.38, color=BLUE, label="Squared bias")
            each.bar(modes + 0.2, costs.kept_variance, 0.38, costs.kept_bias, color=ORANGE, label="Variance")
            each.set(title=f"({letters[0]}) {name}: dropped (left) or kept (right)", xlabel="Mode, $k$", xticks=modes)
            total.bar(modes, _column(risks, "squared_bias"), 0.6, color=BLUE)
            total.bar(modes, _column(risks, "variance"), 0.6, _column(risks, "squared_bias"), color=ORANGE)
            total.plot(modes, _column(risks, "total"), "o-", color=INK, clip_on=False, label="Student's risk")
            _teacher(total, setting.teacher_risk)
            total.set(
                title=f"({letters[1]}) {name}: keeping the first $m$", xlabel="Student's modes, $m$", xticks=modes
            )
        grid[0, 0].set_ylabel("Cost of the mode")
        grid[1, 0].set_ylabel(RISK)
        _legend(figure, *grid[:, 0], columns=5)
    return figure


def draw_networks(result: Networks) -> Figure:
    """The risk by stopping time: lazy networks of each width, then the one that learns features."""
    learning = result.feature_learning
    times, widths = _column(learning, "time"), sorted({row.width for row in result.rows})
    with _style():
        figure = Figure(figsize=(7.2, 3.7))
        lazy, rich = figure.subplots(1, 2, sharey=True)
        for axes in (lazy, rich):
            axes.plot(times, _column(learning, "predicted"), color=ORANGE, linewidth=3, label="Tangent kernel")
            _teacher(axes, result.teacher_risk)
            axes.set(xscale="log", yscale="log", xlabel="Stopping time, $T$")
            axes.set_xticks(times, [f"{time:g}" for time in times])
            axes.set_xticks([], minor=True)
        shades = mpl.colormaps["Blues"](np.linspace(1, 0.4, len(widths)))[::-1]
        for i, (width, shade) in enumerate(zip(widths, shades, strict=True)):
            risks = [row.measured for row in result.rows if row.width == width]
            lazy.plot(times, risks, marker="v^so"[i % 4], color=shade, linewidth=0.9, label=f"Width {width:,}")
        _measured(rich, times, learning, color=GREEN, linewidth=0.9, label="Learning features (± 2 s.e.)")
        lazy.set(ylabel=RISK, title="(a) Lazy networks, by width")
        rich.set(title=f"(b) Learning features, width {learning[0].width:,}")
        _legend(figure, lazy, rich, columns=4)
    return figure


def save(figure: Figure, stem: Path, purpose: str | None = None) -> list[Path]:
    """Write a PNG for the screen and a PDF for print. The same figure gives the same bytes."""
    paths = [stem.with_suffix(".png"), stem.with_suffix(".pdf")]
    for path, metadata in zip(paths, (None, {"CreationDate": None}), strict=True):
        with replacing(path, purpose) as draft, _style():
            figure.savefig(draft, dpi=200, metadata=metadata)
    return paths


def _style() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", STYLE])


def _column(rows: Sequence[object], name: str) -> np.ndarray:
    return np.array([getattr(row, name) for row in rows])


def _measured(axes: Axes, x: np.ndarray, rows: Sequence[object], **style: Any) -> None:
    spread = 2 * _column(rows, "standard_error")
    axes.errorbar(x, _column(rows, "measured"), spread, marker="o", elinewidth=0.9, zorder=3, **style)


def _teacher(axes: Axes, risk: float) -> None:
    axes.axhline(risk, color="#555555", linestyle="-.", linewidth=1, label=f"Teacher, {risk:.2f}")


def _legend(figure: Figure, *sources: Axes, columns: int = 3) -> None:
    entries = {
        label: handle for axes in sources for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)
