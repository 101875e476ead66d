"""Labelling a table block by block, and writing it: as one file here, or as a folder of parts from a cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.cli.job.labelled import labelled
from outgrow.cli.job.roles import Roles
from outgrow.cli.job.saved import Saved
from outgrow.errors import numbered
from outgrow.io.atomic import replacing
from outgrow.io.blocks import Blocks
from outgrow.io.output import write_listing, write_part, write_table
from outgrow.io.tables import Table
from outgrow.student.predictor import Annotation


class UnflaggedError(Exception):
    """A block has unfamiliar rows, and the blocks already written have no column to mark them in."""


@dataclass
class Counts:
    """Rows that lie far from the training rows, and labels that differ from a sole teacher's class."""

    unfamiliar: int = 0
    changed: int = 0

    def add(self, other: Counts) -> None:
        self.unfamiliar += other.unfamiliar
        self.changed += other.changed


@dataclass(frozen=True)
class Labeller:
    """All that labelling a block takes. It travels to each worker, so the model is one without its work.

    A fit gives the rows that it `held` and their annotation, which knows their gold.
    """

    saved: Saved
    roles: Roles
    embeddings: Path | None
    held: tuple[np.ndarray, Annotation] | None = None
    flag: bool = False

    def __call__(self, block: Table) -> tuple[pa.Table, Counts]:
        with numbered(block.rows):
            taught = self.roles.teachers or self.roles.probabilities
            answers = self.saved.teachers(block, self.roles) if taught else None
            annotation = self._annotate(block, answers)
            if self.held:
                counts = Counts(changed=_changed(self.saved.model.codec_, answers, annotation.labels))
            else:
                counts = Counts(unfamiliar=int(annotation.unfamiliar.sum()))
        if counts.unfamiliar and not self.flag and len(block) < block.total:
            raise UnflaggedError
        flag = self.flag or bool(counts.unfamiliar)
        return labelled(block, annotation, self.saved.recipe, self.roles, flag=flag), counts

    def _annotate(self, block: Table, answers: Any) -> Annotation:
        if self.held and len(self.held[0]) == len(block) == block.total:
            return self.held[1]
        annotation = self.saved.model.annotate(self.saved.features(block, self.embeddings), teacher=answers)
        if not self.held:
            return annotation
        rows, own = self.held
        within = slice(*np.searchsorted(rows, [block.numbers[0], block.numbers[-1] + 1]))
        own = replace(own, **{name: column[within] for name, column in vars(own).items() if column is not None})
        return annotation.patched(block.locate(rows[within]), own)


def write_labels(data: Blocks, labeller: Labeller, out: Path, purpose: str | None = None) -> Counts:
    """Write every row, in order and atomically. Only if some row is unfamiliar is there a column that says so."""
    write = _write_parts if data.remote else _write_file
    try:
        return write(data, labeller, out, purpose)
    except UnflaggedError:
        pass
    return write(data, replace(labeller, flag=True), out, purpose)


def _write_file(data: Blocks, labeller: Labeller, out: Path, purpose: str | None) -> Counts:
    counts, model = Counts(), labeller.saved.model
    parts = data.parts().in_turn() if model.reader_.encodes or model.device else data.parts()
    write_table(out, _counted(parts.each(labeller), counts), purpose=purpose)
    return counts


def _write_parts(data: Blocks, labeller: Labeller, out: Path, purpose: str | None) -> Counts:
    counts, listing = Counts(), {}
    with replacing(out, purpose, folder=True) as folder:
        for entry, own in data.spans().map(partial(_write_span, data, labeller, folder)):
            listing.update(entry)
            counts.add(own)
        write_listing(folder, listing)
    return counts


def _write_span(data: Blocks, labeller: Labeller, folder: Path, span: range) -> tuple[dict[str, Any], Counts]:
    counts = Counts()
    return write_part(folder, span.start, _counted(map(labeller, data.read(span)), counts)), counts


def _counted(results: Iterable[tuple[pa.Table, Counts]], counts: Counts) -> Iterator[pa.Table]:
    for cells, own in results:
        counts.add(own)
        yield cells


def _changed(codec: Any, answers: Any, labels: np.ndarray) -> int:
    if not hasattr(codec, "classes") or len(codec.names) > 1:
        return 0
    (said,) = codec.teachers(answers)
    codes = said if said.ndim == 1 else np.where(np.isnan(said[:, 0]), -1, said.argmax(axis=1))
    return int(np.sum(codec.decode(codes[codes >= 0]) != labels[codes >= 0]))
