"""The rows of a file that a command holds: all of a small one; of a large one, a uniform sample and those with gold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.io.blocks import Blocks, open_blocks
from outgrow.io.embeddings import count_vectors, read_embeddings
from outgrow.io.fingerprint import fingerprint
from outgrow.io.source import Hints
from outgrow.io.tables import Table
from outgrow.schema.answers.spelling import key
from outgrow.schema.answers.teachers import Labels, describe
from outgrow.schema.cells import BLANKS, NO_VALUE
from outgrow.spectral.chunks import Parts
from outgrow.workflow import dataset
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.layout import Layout
from outgrow.workflow.tally import Tally, comparable

_MOST_RARE_ANSWERS = 200_000  # More serve larger tables with a rare teacher, and take more memory.


@dataclass(frozen=True)
class _Taken:
    """Some rows, their numbers, and the sum of the hashes of the blocks that they were taken from."""

    cells: pa.Table
    rows: np.ndarray
    digest: int

    def __add__(self, other: _Taken) -> _Taken:
        cells = pa.concat_tables([self.cells, other.cells]).combine_chunks() if len(other.rows) else self.cells
        return _Taken(cells, np.r_[self.rows, other.rows], self.digest + other.digest)


def open_data(
    path: Path, hints: Hints, expected: tuple[str, ...], embeddings: Path | None, *, remote: bool = False
) -> Blocks:
    """Open a table that should have the `expected` columns. Parquet streams once a sample would not be all of it.

    Empty rows are data if there are `embeddings` for them.
    """
    hints = replace(hints, expected=expected)
    opened = partial(open_blocks, path, most_held=dataset.SAMPLE_ROWS, beside=embeddings, remote=remote)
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
    blocks: Blocks, layout: Layout, seed: int, classes: Sequence[Any] = (), asked: Sequence[int] = ()
) -> tuple[Table, Dataset]:
    """The rows to hold, as typed and as a dataset. Of a stream they are the sample, the gold and the rows `asked` for.

    If the teachers answer so rarely that the sample may need topping up, all their rows are held too.

    A stream takes two passes: one over the answers alone, which finds every class and shows what a blank looks like in
    gold, and one to take the rows.
    """
    roles = layout.roles
    if blocks.held:
        is_sampled = blocks.total > dataset.SAMPLE_ROWS
        return blocks.head, replace(layout(blocks.head), digest=_digest(layout, blocks.head) if is_sampled else 0)
    names = (*(name for name in roles.teachers if not blocks.head.column(name).type.num_fields), *roles.truths)
    tallies = dict(zip(names, blocks.select(names).parts().sum(partial(_tally, names)) if names else (), strict=True))
    unsought = {name: _unsought(tallies[name], name, blocks.total, classes) for name in roles.truths}
    wanted = np.union1d(dataset.draw_sample(blocks.total, seed), np.array([r for r in asked if r < blocks.total], int))
    blanks = {name: tally.where(_is_blank(tally, classes)) for name, tally in tallies.items() if name in roles.teachers}
    answered = sum(blocks.total - int(tally.counts.sum()) for tally in blanks.values())
    is_rare = answered < min(_MOST_RARE_ANSWERS, 1.3 * dataset.FEWEST_ANSWERS * blocks.total / dataset.SAMPLE_ROWS)
    taken = blocks.parts().sum(partial(_take, layout, wanted, unsought | blanks if is_rare else unsought))
    table = replace(blocks.head, cells=taken.cells, rows=taken.rows)
    data = layout(table)
    answers = {
        name: replace(given, tally=tallies[name].cells(describe(name)))
        if isinstance(given, Labels) and name in tallies
        else given
        for name, given in data.answers.items()
    }
    left = tuple(tally.cells(f"column {name!r}") for name, tally in unsought.items())
    return table, replace(
        data, answers=answers, stream=partial(_stream, blocks, layout), unsought=left, digest=taken.digest
    )


def _stream(blocks: Blocks, layout: Layout, features: Sequence[str]) -> Parts:
    layout = layout.without_gold(features)
    return blocks.select([*layout.features, *layout.roles.reasons(blocks.head)]).parts().then(layout)


def _tally(names: Sequence[str], block: Table) -> np.ndarray:
    return np.array([Tally.of(block, name) for name in names])  # an array of objects, so that they add


def _unsought(gold: Tally, name: str, total: int, classes: Sequence[Any]) -> Tally:
    """The blanks of a gold column, and the words that may stand for one, if they are too many to be gold."""
    is_filler = np.isin(gold.keys, list(map(key, NO_VALUE))) & (gold.counts > limits.GOLD_ROWS.most)
    unsought = _is_blank(gold, classes) | is_filler
    limits.GOLD_ROWS.check(total - int(gold.counts[unsought].sum()), f"column {name!r}")
    return gold.where(unsought)


def _is_blank(tally: Tally, classes: Sequence[Any]) -> np.ndarray:
    return np.isin(tally.keys, list(BLANKS - set(map(key, classes))))


def _take(layout: Layout, wanted: np.ndarray, unsought: Mapping[str, Tally], block: Table) -> _Taken:
    chosen = np.isin(block.numbers, wanted)
    for name, tally in unsought.items():
        chosen |= ~pc.is_in(comparable(block.column(name)), tally.values.combine_chunks()).to_numpy()
    rows = block.take(np.flatnonzero(chosen))
    return _Taken(rows.cells, rows.numbers, _digest(layout, block))


def _digest(layout: Layout, block: Table) -> int:
    """It leaves gold out: more of that does not undo the weak stage."""
    names = (*layout.features, *layout.without_gold().roles.reasons(block))
    vectors = layout.embeddings and read_embeddings(layout.embeddings, block.total, block.rows)
    return int(fingerprint(int(block.numbers[0]), {name: block.column(name) for name in names}, vectors), 16)
