"""outgrow experiment: run one of the paper's experiments."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from outgrow.errors import OutgrowError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from outgrow.experiments.neural import Networks
    from outgrow.experiments.sweep import Sweep

_PURPOSE = "experiment"


class Experiment(StrEnum):
    synthetic = "synthetic"
    cifar = "cifar"
    neural = "neural"


class Noise(StrEnum):
    iid = "iid"
    spectral = "spectral"


def experiment(
    name: Annotated[Experiment, typer.Argument(help="synthetic is the paper's section 6.1, and cifar its 6.2.")],
    noise: Annotated[Noise, typer.Option(help="Independent between labels, or in the teacher's modes.")] = Noise.iid,
    data: Annotated[
        Path | None, typer.Option(help="For cifar: cifar-10-binary.tar.gz, or a Parquet table of image and label.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the figures and the numbers.")] = Path("outgrow-figures"),
    runs: Annotated[int | None, typer.Option(min=2, help="Runs to average: 50 by default, 5 for neural.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same numbers.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Run one of the paper's experiments, and set the measured risk beside the printed and the corrected theory."""
    from outgrow.experiments.figures import save
    from outgrow.io.atomic import replacing
    from outgrow.io.written import check_replaceable

    if data is not None and name != Experiment.cifar:
        raise OutgrowError(f"The {name} experiment makes its own data. Leave out --data, which is for cifar.")
    stem = name.value if noise == Noise.iid else f"{name}-{noise}"
    for ending in (".json", ".png", ".pdf", *(("-modes.png", "-modes.pdf") if name == Experiment.synthetic else ())):
        check_replaceable(out / f"{stem}{ending}", _PURPOSE)
    result, figures = _run(name, data, noise=noise.value, seed=seed, **({} if runs is None else {"runs": runs}))

    written = [path for suffix, figure in figures.items() for path in save(figure, out / f"{stem}{suffix}", _PURPOSE)]
    text = json.dumps(asdict(result), indent=2)
    with replacing(out / f"{stem}.json", _PURPOSE) as draft:
        draft.write_text(text + "\n", encoding="utf-8")

    if as_json:
        typer.echo(text)
    else:
        _print_table(f"{name}, {noise} noise: risk against the truth, mean of {result.runs} runs", result.rows)
        if learning := getattr(result, "feature_learning", None):
            _print_table("A network that learns features", learning)
        typer.echo("\n".join(result.findings))
    typer.echo(f"Wrote {', '.join(path.name for path in written)} and {stem}.json in {out}", err=True)


def _run(name: Experiment, data: Path | None, **options: Any) -> tuple[Sweep | Networks, dict[str, Figure]]:
    """The result, and its figures by the ending of their file names."""
    from outgrow.experiments import cifar, cifar_data, figures, neural, synthetic

    if name == Experiment.neural:
        networks = neural.run(progress=lambda done, total: typer.echo(f"Run {done} of {total}", err=True), **options)
        return networks, {"": figures.draw_networks(networks)}
    if name == Experiment.cifar:
        sweep = cifar.run(cifar_data.read_cats_and_dogs(data), **options)
        return sweep, {"": figures.draw_sweep(sweep)}
    sweep = synthetic.run(**options)
    costs = figures.draw_mode_costs(synthetic.setting(sweep.noise), sweep.training_rows)
    return sweep, {"": figures.draw_sweep(sweep), "-modes": costs}


def _print_table(title: str, rows: Sequence[Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for column in asdict(rows[0]):
        table.add_column(column.replace("_", " "), justify="right", overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:.5f}" if isinstance(cell, float) else f"{cell:,}" for cell in asdict(row).values()))
    Console().print(table)
