"""Labelling a file block by block, and writing it: as one file here, or as a folder of parts from a cluster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.io.atomic import replacing
from outgrow.io.blocks import Blocks
from outgrow.io.output import write_listing, write_part, write_table
from outgrow.io.source import name_key
from outgrow.io.tables import Table
from outgrow.student.task import Annotation
from outgrow.workflow.layout import Layout
from outgrow.workflow.model import Model

UNFAMILIAR = "outgrow_unfamiliar"
OUTPUTS = ("outgrow_label", "outgrow_expected", "outgrow_confidence", "outgrow_low", "outgrow_high", UNFAMILIAR)
_DIGITS = 6

Counts = Counter[str]
"""How many rows are "unfamiliar", and how many labels "changed" from the first teacher's answer."""


class UnflaggedError(Exception):
    """A block has unfamiliar rows, and the blocks already written have no column to mark them in."""


@dataclass(frozen=True)
class Labeller:
    """All that labelling a block takes; it travels to each worker. `fitted` is as in `Model.annotate`."""

    model: Model
    layout: Layout
    device: str | None
    fitted: tuple[np.ndarray, Annotation] | None = None
    flag: bool = False

    def __call__(self, block: Table) -> tuple[pa.Table, Counts]:
        data, scale = self.layout.without_gold()(block).read(self.model.codec), self.model.task.scale
        annotation = self.model.annotate(data, self.device, self.fitted)
        if self.fitted:
            said = scale.decide(data.teachers[0])
            counts = Counts(changed=int(np.sum(scale.known(said) & (said != annotation.labels))))
        else:
            counts = Counts(unfamiliar=int(annotation.unfamiliar.sum()))
        if counts["unfamiliar"] and not self.flag and len(block) < block.total:
            raise UnflaggedError
        return self._with_outputs(block, self.model.decode(annotation), self.flag or counts["unfamiliar"] > 0), counts

    def _with_outputs(self, block: Table, annotation: Annotation, flag: bool) -> pa.Table:
        """Every cell as typed, then the annotation; with `flag`, also which rows are unlike the training rows.

        An earlier run's outputs make way for the new ones. Any that this run read stays under another name.
        """
        cells = block.cells
        for position, name in reversed(list(enumerate(block.names))):
            if name_key(name) in OUTPUTS:
                column, cells = cells.column(position), cells.remove_column(position)
                if name in self.layout.roles.named or name in self.model.featurizer.used:
                    free = next(f"{name}_{n}" for n in count(1) if not block.lookup(f"{name}_{n}"))
                    cells = cells.add_column(position, free, column)
        expected, confidence = (
            None if column is None else np.round(np.asarray(column, np.float64), _DIGITS)
            for column in (annotation.expected, annotation.confidence)
        )
        values = (
            annotation.labels,
            expected,
            confidence,
            annotation.low,
            annotation.high,
            annotation.unfamiliar if flag else None,
        )
        for name, column in zip(OUTPUTS, values, strict=True):
            if column is not None:
                cells = cells.append_column(name, pa.array(column, from_pandas=True))
        return cells


def write_labels(data: Blocks, labeller: Labeller, out: Path, purpose: str | None = None) -> Counts:
    """Write every row, in order and atomically. Only if some row is unfamiliar is there a column that says so."""
    write = _write_parts if data.remote else _write_file
    try:
        return write(data, labeller, out, purpose)
    except UnflaggedError:
        pass
    return write(data, replace(labeller, flag=True), out, purpose)


def _write_file(data: Blocks, labeller: Labeller, out: Path, purpose: str | None) -> Counts:
    parts = data.parts().in_turn() if labeller.model.featurizer.encodes or labeller.device else data.parts()
    write_table(out, _counted(parts.each(labeller), counts := Counts()), purpose=purpose)
    return counts


def _write_parts(data: Blocks, labeller: Labeller, out: Path, purpose: str | None) -> Counts:
    with replacing(out, purpose, folder=True) as folder:
        written = data.spans().map(partial(_write_span, data, labeller, folder))
        write_listing(folder, {name: entry for part, _ in written for name, entry in part.items()})
    return sum((counts for _, counts in written), Counts())


def _write_span(data: Blocks, labeller: Labeller, folder: Path, span: range) -> tuple[dict[str, Any], Counts]:
    return write_part(folder, span.start, _counted(map(labeller, data.read(span)), counts := Counts())), counts


def _counted(results: Iterable[tuple[pa.Table, Counts]], counts: Counts) -> Iterator[pa.Table]:
    for cells, more in results:
        counts.update(more)
        yield cells
