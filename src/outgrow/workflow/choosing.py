"""Which of a fit's rows can be drawn next, and whether new labels came from such a draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.evidence import FEWEST_GOLD, Candidates, Design, Scale, Suggestion
from outgrow.evidence.suggestion import followed, spread_order
from outgrow.schema.answers.column import Cells
from outgrow.spectral.backend import HOST, Backend
from outgrow.student.task import Teachers
from outgrow.student.work import Work
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.entries import AWAY, DISPUTED, SKIPPED
from outgrow.workflow.ledger import Ledger
from outgrow.workflow.model import Fit, Model

_FEWEST_CHANGES = 125  # in a sample. With fewer, a batch of 25 cannot take its share of them.
_AHEAD = 100  # Rows of a recognised order that are taken to be away at the least, since more of them may come back.


class Changes(NamedTuple):
    """The `rows` whose label differs from the teacher's answer, and the `distances` between the two."""

    rows: np.ndarray
    distances: np.ndarray


def next_rows(
    fit: Fit, count: int, reserved: Sequence[int] = (), changes: Callable[[], Changes | None] = lambda: None
) -> Suggestion:
    """Up to `count` rows that have no label and are not `reserved`. Skipped rows come again only when no other is left.

    `changes` gives those of all the data's rows, if it can. It is called only if the fit's sample has too few.
    """
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise OutgrowError(f"Cannot suggest {count!r} rows. Ask for a whole number of them, 1 or more.")
    work, has_gold = fit.work, fit.model.task.scale.known(fit.gold.truth)
    taken = [*reserved, *work.rows[has_gold], *(entry.row for entry in fit.ledger.having(DISPUTED))]
    skipped = [entry.row for entry in fit.ledger.having(SKIPPED) if entry.among == work.total]
    free = work.drawn & ~np.isin(work.rows, taken)
    if (unseen := free & (work.weights > 0) & ~np.isin(work.rows, skipped)).any():
        free, taken = unseen, taken + skipped
    if (candidates := fit.outcome.candidates) is None or not free.any():
        return _uniform(work, free, int(count))
    candidates = candidates.only(free)
    if lacks_changes(fit) and (everywhere := changes()):
        candidates = _with_changes(candidates, everywhere, taken)
    # A fit with more gold draws afresh: the rows that an earlier order had put next are no likelier than the others.
    return candidates.draw(int(count), np.random.default_rng([work.seed, 4, int(has_gold.sum())]))


def lacks_changes(fit: Fit) -> bool:
    """Whether the fit's sample is of a larger table, and holds too few changed rows for a verdict that needs them."""
    if len(fit.work.rows) == fit.work.total or fit.model.verdicts["labels"].unchanged:
        return False
    if not (candidates := fit.outcome.candidates) or not candidates.staked:
        return False
    scale = fit.model.task.scale
    distances = _distances(scale, fit.work.teachers, fit.outcome.annotation.labels)
    return bool(np.count_nonzero(distances[~scale.known(fit.gold.truth)]) < _FEWEST_CHANGES)


def changes_of(model: Model, data: Dataset, labels: Cells) -> Changes:
    """Among the rows of `data`, which have been given these `labels`."""
    distances = _distances(model.task.scale, data.read(model.codec).teachers, model.codec.gold(labels))
    return Changes(data.numbers[distances > 0], distances[distances > 0])


def recognised(fit: Fit, data: Dataset) -> Ledger:
    """The fit's ledger, with its next rows as away if the new gold in `data` follows them and nobody recorded that.

    So it is when work was saved, and rows were then asked of the model that was still in memory.
    """
    known = [entry.row for entry in fit.ledger.entries if entry.label is not None or entry.status == AWAY]
    if data.gold is None or not len(batch := np.setdiff1d(np.flatnonzero(~data.gold.blank), known)):
        return fit.ledger
    depth = followed(batch, next_rows(fit, 2 * len(batch)).rows, fit.work.total - len(known))
    return fit.ledger.sending(next_rows(fit, max(2 * depth, _AHEAD)), fit.work.total) if depth else fit.ledger


def without_strays(design: Design, work: Work, backend: Backend, notes: list[str]) -> Design:
    """The design, less gold that is given as uniform and is plainly the later part of another fit's loop.

    Such gold comes together with the rows that this fit would suggest first. The others' chances were left behind.
    """
    together = design.rounds == design.rounds.min(initial=len(design.seen))
    given, strays = design.rows[together], together & ~design.suggested
    if not strays.any() or not FEWEST_GOLD < len(given) < 0.9 * work.drawn.sum():
        return design
    order = _first_order(work, backend)
    first = order[: followed(given, order[: 2 * len(given)], len(order))]
    strays, met = strays & ~np.isin(design.rows, first), np.isin(first, given)
    if not strays.any() or met.sum() < FEWEST_GOLD or met.mean() < 0.75:
        return design
    notes.append(
        f"{strays.sum():,} gold rows seem to come from later batches of `suggest`, whose chances this fit does not "
        "know, so they count as picked. Give them to the model or the folder that drew them, or give their sheets."
    )
    return design.only(~strays)


def _first_order(work: Work, backend: Backend) -> np.ndarray:
    """Positions in the sample, in the order of the uniform batches. It does not depend on the gold."""
    scale, rng = work.panel.task.scale, np.random.default_rng([work.seed, 3])
    answers = scale.vote([scale.decide(teacher[work.drawn]) for teacher in work.teachers])
    return np.flatnonzero(work.drawn)[spread_order(work.weak(backend).coordinates[work.drawn], answers, rng)]


def _uniform(work: Work, free: np.ndarray, count: int) -> Suggestion:
    order = _first_order(work, HOST)
    rows = work.rows[order[free[order]][:count]]
    ones, left = np.ones(len(rows)), free.sum() * work.total / work.drawn.sum()
    return Suggestion(rows, ones * len(rows) / max(left, 1), ones, ones)


def _with_changes(candidates: Candidates, changes: Changes, taken: Sequence[int]) -> Candidates:
    """Every changed row stands for itself, and the sample for the other rows."""
    others, free = candidates.only(~np.isin(candidates.rows, changes.rows)), ~np.isin(changes.rows, taken)
    return Candidates(
        np.r_[others.rows, changes.rows[free]],
        np.r_[others.stakes, changes.distances[free]],
        np.r_[others.doubts, np.zeros(free.sum())],
        np.r_[others.sizes, np.ones(free.sum())],
        candidates.staked,
    )


def _distances(scale: Scale, teachers: Teachers, labels: np.ndarray) -> np.ndarray:
    said = scale.vote([scale.decide(teacher) for teacher in teachers])
    return np.where(scale.known(said), scale.distance(said, labels), 0)
