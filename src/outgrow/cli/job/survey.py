"""The rows that a command holds: all of a small table; of a large one, a uniform sample and the rows with gold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.cli.job.roles import Roles
from outgrow.cli.job.seen import spaced_rows
from outgrow.cli.job.tally import Tally, comparable
from outgrow.errors import OutgrowError
from outgrow.features.reading.spelling import BLANKS, key
from outgrow.io.blocks import Blocks, open_blocks
from outgrow.io.columns import BLANK_CELLS
from outgrow.io.embeddings import count_vectors, read_embeddings
from outgrow.io.fingerprint import fingerprint
from outgrow.io.source import Hints
from outgrow.io.tables import Table, is_list, plain_cells
from outgrow.limits import GOLD_ROWS
from outgrow.student import work
from outgrow.student.arguments import seed_from

_FILLERS = BLANKS | set(map(key, BLANK_CELLS)) | {"-1"}  # what may stand for "no gold", and may also be a label


@dataclass(frozen=True)
class Survey:
    """`table` holds the `drawn` rows, those with gold, and any that were asked for.

    The `tallies` of the teachers and the `digest` cover all rows. `unsought` tallies, for each gold column, the values
    that were taken to mean no gold.
    """

    table: Table
    drawn: np.ndarray | None = None
    tallies: dict[str, Tally] = field(default_factory=dict)
    unsought: dict[str, Tally] = field(default_factory=dict)
    digest: int = 0

    def sample(self, labelled: Iterable[int] = ()) -> Table:
        """The drawn rows and those with gold, to which sheets add the `labelled` ones."""
        if self.drawn is None:
            return self.table
        wanted = np.union1d(self.drawn, np.fromiter(labelled, np.int64))
        return self.table.take(_chosen(self.table, wanted, self.unsought))

    def check_sought(self, sample: Table, has_gold: np.ndarray) -> None:
        """Refuse a value that was too common to be gold, if it has turned out to be gold."""
        labelled = sample.take(np.flatnonzero(has_gold))
        for name, tally in self.unsought.items():
            used = pc.is_in(tally.values, comparable(labelled.column(name)).combine_chunks()).to_numpy()
            common = used & (tally.counts > GOLD_ROWS.most) & ~_blank(tally, BLANKS)
            GOLD_ROWS.check(int(tally.counts[common].sum()), f"column {name!r}")


@dataclass(frozen=True)
class _Found:
    """Some rows, their numbers, and the sum of the hashes of the blocks that they were taken from."""

    cells: pa.Table
    rows: np.ndarray
    digest: int

    def __add__(self, other: _Found) -> _Found:
        cells = pa.concat_tables([self.cells, other.cells]).combine_chunks() if len(other.rows) else self.cells
        return _Found(cells, np.r_[self.rows, other.rows], self.digest + other.digest)


def open_data(
    path: Path, hints: Hints, expected: tuple[str, ...], embeddings: Path | None, *, remote: bool = False
) -> Blocks:
    """Open a table that should have the `expected` columns. Parquet streams once a sample would not be all of it.

    Empty rows are data if there are `embeddings` for them.
    """
    hints = replace(hints, expected=expected)
    opened = partial(open_blocks, path, most_held=work.SAMPLE_ROWS, beside=embeddings, remote=remote)
    data = opened(hints)
    vectors = count_vectors(embeddings) if embeddings else None
    if vectors is None or vectors <= data.total:
        return data
    whole = opened(replace(hints, keep_empty=True))
    if whole.total not in (vectors, data.total):
        raise OutgrowError(
            f"{path} has {data.total:,} rows with something in them and {whole.total - data.total:,} empty ones, and "
            f"{embeddings} has {vectors:,} rows. Add a column of row numbers, so that no row of data is empty."
        )
    return whole


def survey(
    data: Blocks,
    roles: Roles,
    *,
    seed: int = 0,
    asked: Sequence[int] = (),
    classes: Sequence[Any] = (),
    embeddings: Path | None = None,
) -> Survey:
    """Two passes: one over the answers alone, which shows what a blank looks like in gold, and one to take the rows.

    The draw is the one that `Model.fit` would make with this seed.
    """
    if data.held:
        return Survey(data.head)
    labels = (name for name in roles.teachers if not is_list(data.head.column(name).type))  # lists are probabilities
    names = (*labels, *roles.truths)
    sums = data.select(names).parts().sum(partial(_tally, names)) if names else ()
    tallies = dict(zip(names, sums, strict=True))
    unsought = {name: _unsought(tallies.pop(name), name, data.total, classes) for name in roles.truths}
    drawn, _ = work.draw_sample(data.total, np.zeros(0, np.int64), seed_from(seed))
    wanted = np.unique(np.array([*drawn, *spaced_rows(data.total), *(r for r in asked if r < data.total)], np.int64))
    found = data.parts().sum(partial(_find, wanted, unsought, embeddings))
    return Survey(replace(data.head, cells=found.cells, rows=found.rows), drawn, tallies, unsought, found.digest)


def _tally(names: Sequence[str], block: Table) -> np.ndarray:
    return np.array([Tally.of(block, name) for name in names])  # an array of objects, so that they add


def _unsought(gold: Tally, name: str, total: int, classes: Sequence[Any]) -> Tally:
    """The blanks of a gold column, and the fillers that are too many to be gold."""
    fillers = _blank(gold, _FILLERS)
    GOLD_ROWS.check(total - int(gold.counts[fillers].sum()), f"column {name!r}")
    blank = _blank(gold, BLANKS - set(map(key, classes)))
    return Tally(gold.entries.filter(blank | (fillers & (gold.counts > GOLD_ROWS.most))))


def _blank(tally: Tally, keys: frozenset[str]) -> np.ndarray:
    values = plain_cells(tally.values)
    return np.array([value is None or value != value or key(str(value)) in keys for value in values], bool)


def _find(wanted: np.ndarray, unsought: Mapping[str, Tally], embeddings: Path | None, block: Table) -> _Found:
    """The hash leaves gold out: more of it does not undo the weak stage."""
    chosen = block.take(_chosen(block, wanted, unsought))
    content = {name: block.column(name) for name in block.names if name not in unsought}
    vectors = embeddings and read_embeddings(embeddings, block.total, block.rows)
    return _Found(chosen.cells, chosen.numbers, int(fingerprint(int(block.numbers[0]), content, vectors), 16))


def _chosen(table: Table, wanted: np.ndarray, unsought: Mapping[str, Tally]) -> np.ndarray:
    chosen = np.isin(table.numbers, wanted)
    for name, tally in unsought.items():
        chosen |= ~pc.is_in(comparable(table.column(name)), tally.values.combine_chunks()).to_numpy()
    return np.flatnonzero(chosen)
