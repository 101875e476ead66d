"""The one line that Python and the command line both run.

    dataset -> answers -> gold -> sample -> schema -> features -> weak stage -> gold stage -> verdicts -> model

It imports nothing of scikit-learn, so that the command line starts quickly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np

import outgrow
from outgrow.errors import OutgrowError, list_rows
from outgrow.features.featurizer import Featurizer
from outgrow.io.fingerprint import fingerprint
from outgrow.io.tables import Table
from outgrow.schema import cells
from outgrow.schema.answers.slips import check_gold_column
from outgrow.schema.identity import row_ids, sample_id
from outgrow.schema.leaks.byproducts import Known
from outgrow.schema.selection import ITEM_ID, infer_schema
from outgrow.spectral.backend import Backend, one_thread_if, to_host
from outgrow.student.crossfit import SMALL_ROWS
from outgrow.student.outcome import Gold, Outcome
from outgrow.student.panel import Panel, rows_of
from outgrow.student.space import Space
from outgrow.student.task import Task
from outgrow.student.tasks import TASKS
from outgrow.student.work import Work, find_groups, fit_work
from outgrow.workflow.choosing import without_strays
from outgrow.workflow.dataset import FEWEST_ANSWERS, Dataset, draw_sample
from outgrow.workflow.entries import KEPT, Entry
from outgrow.workflow.labels import as_columns, resolve
from outgrow.workflow.ledger import Ledger
from outgrow.workflow.model import Fit, Model, Settings, run_gold_stage
from outgrow.workflow.seen import Seen

FEWEST_ROWS = 3
_MOST_SLICED_COLUMNS = 40


def read_answers(data: Dataset, settings: Settings, entries: Sequence[Entry] = ()) -> Dataset:
    """`data` with a codec that has seen its teachers, its gold columns and the labels of the `entries`."""
    columns = [*filter(None, (data.gold, data.picked_gold)), *(cells for _, cells in as_columns(entries, data.hints))]
    return data.read(TASKS[settings.task].codec.fit(data.answers, columns, settings.classes))


def fit(
    data: Dataset,
    settings: Settings,
    *,
    earlier: Sequence[Entry] = (),
    returned: Sequence[Entry] = (),
    history: Sequence[Ledger] = (),
    reusable: Fit | None = None,
    contents: Callable[[list[int]], list[str]] = lambda rows: [""] * len(rows),
    device: str | None = None,
    say: Callable[[str], None] = lambda step: None,
) -> tuple[Fit, list[Ledger]]:
    """Fit data whose answers have been read. Also gives the ledgers of the `history` that are about other data.

    `earlier` labels stand unless the data's columns or the `returned` sheets replace them. The work of a `reusable`
    fit is taken over if nothing that it depends on has changed. `contents` hashes the cells of a file's rows.
    """
    codec = data.codec
    notes = [note + " (Counted in part of the rows.)" * data.is_partly_counted for note in codec.notes]
    task, backend = TASKS[settings.task].of(codec), Backend.choose(data.X, device)
    entries, truth = resolve(data, task.scale, earlier, returned, notes)
    has_gold = task.scale.known(truth)
    if data.answers is not None:
        said = task.scale.decide(data.teachers[0])
        check_gold_column(truth, has_gold, data.total, said, _answered(task, data), codec)
    # A table is read again, since new gold may show that a column leaks it. A matrix has no columns to leave out.
    is_current = reusable and reusable.model.codec is codec and (data.answers is None or not isinstance(data.X, Table))
    if reusable and is_current and np.isin(data.numbers[has_gold], reusable.work.rows).all():
        featurizer, work, ids, mark = reusable.model.featurizer, reusable.work, reusable.ids, reusable.fingerprint
    elif data.answers is not None:
        # Rows that were drawn and have no label may turn out to be skipped, and the verdict then needs them.
        drawn = [e.row for e in chain(entries, *(past.entries for past in history)) if e.draw and e.status != KEPT]
        sample = _sample(task, data, has_gold | np.isin(data.numbers, drawn), settings.seed)
        featurizer, work, ids, mark = _weak_fit(data, settings, sample, truth, reusable, device, say, notes)
    else:
        raise OutgrowError("Some gold lies outside the sample of rows that this model kept. Fit it again.")

    table, at = sample_id(ids[work.drawn]), data.locate(work.rows)
    id_of = dict(zip(work.rows.tolist(), ids.tolist(), strict=True))
    hashes = contents([entry.row for entry in entries])
    entries = [e._replace(id=id_of.get(e.row, 0), content=cells) for e, cells in zip(entries, hashes, strict=True)]
    related = [ledger for ledger in history if ledger.is_about(entries, table)]
    ledger = Ledger.continued(related, entries, table, id_of)
    gold = Gold(truth[at], without_strays(ledger.design(work.rows, data.total, notes), work, backend, notes))

    outcome = run_gold_stage(work, gold, codec, settings, backend)
    if settings.classes is not None:  # in a form that can be saved
        settings = replace(settings, classes=tuple(codec.labels[code] for code in codec.order))
    seen = Seen.of(ids, work.rows, has_gold[at], work.drawn) if ids.any() else None
    model = Model(settings, codec, featurizer, outcome.predictor, outcome.assessment.verdicts, seen)
    fitted = Fit(model, work, gold, ledger, ids, mark, (*notes, *_notes(data, work, outcome)))
    vars(fitted)["outcome"] = outcome
    return fitted, [ledger for ledger in history if ledger not in related]


def _weak_fit(
    data: Dataset,
    settings: Settings,
    sample: tuple[np.ndarray, np.ndarray],
    truth: np.ndarray,
    reusable: Fit | None,
    device: str | None,
    say: Callable[[str], None],
    notes: list[str],
) -> tuple[Featurizer, Work, np.ndarray, str]:
    """The featurizer and the work on a sample, the ids of its rows, and the fingerprint of all that they rest on."""
    task, backend = TASKS[settings.task].of(data.codec), Backend.choose(data.X, device)
    (rows, drawn), at = sample, data.locate(sample[0])
    X, teachers, groups = data.features_at(at), rows_of(data.teachers, at), data.groups_at(at)
    weights, schema = np.ones(len(at)) if data.weights is None else data.weights[at], None
    if isinstance(X, Table):
        whole = None if X.source.is_file else data.X  # a file's numbers are text, and slow to read once more
        schema = infer_schema(X, settings.columns or {}, Known.of(data.codec, teachers, truth[at]), notes, whole)
        item = next((name for name, reason in schema.left_out.items() if reason == ITEM_ID), None)
        if item is not None and groups is None:
            notes.append(
                f"Column {item!r} looks like the id of an item in a table in long format, so it is no feature. To "
                "learn from it, name it in `columns` (--keep). To treat workers as teachers, give a column for each."
            )
            groups = replace(data, groups=X.column(item)).groups_at(np.arange(len(X)))
    typed = schema.read(X) if schema else X
    ids = row_ids(schema, typed)
    featurizer = Featurizer.fit(schema, typed, settings.encoder, notes, settings.effort, data.codec.labels)
    fields = [astuple(field) for field in schema.fields] if schema else None
    rest_digest = data.digest if len(rows) < data.total else 0
    encoders = [repr(part.encoder) for part in featurizer.parts if hasattr(part, "encoder")]
    encoders += [repr(featurizer.tunable)] if featurizer.tunable else []
    made_with = [outgrow.__version__, settings.seed, encoders, fields, repr(task), rest_digest]
    mark = fingerprint(made_with, rows, ids, weights, groups, *teachers)
    if reusable and reusable.fingerprint == mark:
        say("Reusing the earlier fit's work")
        return replace(reusable.model.featurizer, schema=schema), reusable.work, ids, mark

    say(f"Fitting {data.total:,} rows")
    names = [name for name, kind in featurizer.used.items() if kind == "category"][:_MOST_SLICED_COLUMNS]
    spelt = {name: cells.spellings(cells.plain(X.column(name))).fill_null("") for name in names}
    features = None
    if featurizer.tunable:
        targets, apart = Panel.fit(teachers, task).consensus(teachers), partial(_groups_of, groups, settings.seed)
        featurizer, features = featurizer.tune(X, typed, targets, weights, apart, settings.seed, device)
    rest = partial(_sum_rest, data, featurizer, rows, backend, device) if len(rows) < data.total else None
    with one_thread_if(data.total <= SMALL_ROWS):
        work = fit_work(
            task,
            to_host(featurizer.transform(X, device, typed)) if features is None else features,
            featurizer.spans,
            teachers,
            weights,
            groups,
            rest=rest,
            seed=settings.seed,
            backend=backend,
            total=data.total,
            rows=rows,
            drawn=drawn,
            categories={name: column.to_numpy(zero_copy_only=False) for name, column in spelt.items()},
        )
    return featurizer, work, ids, mark


def _groups_of(groups: np.ndarray | None, seed: int, x: np.ndarray, spans: list[tuple[str, int, int]]) -> np.ndarray:
    """The user's `groups` joined to the near-copies among the features `x`."""
    space = Space.fit(x, spans)
    return find_groups(space(x)[:, : space.main], spans, groups, np.random.default_rng([seed, 1]))[1]


def _sample(task: Task, data: Dataset, wanted: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted numbers of a uniform sample and of the `wanted` rows; and which of them were drawn."""
    if data.total < FEWEST_ROWS:
        raise OutgrowError(
            f"X has {data.total} sample(s). A fit needs at least {FEWEST_ROWS} rows, and hundreds to help."
        )
    drawn, answered = draw_sample(data.total, seed), _answered(task, data)
    rows = np.union1d(drawn, data.numbers[wanted])
    if answered[data.locate(rows)].sum() < FEWEST_ANSWERS:
        rows = np.union1d(rows, np.random.default_rng(seed).permutation(data.numbers[answered])[:FEWEST_ANSWERS])
    return rows, np.isin(rows, drawn)


def _answered(task: Task, data: Dataset) -> np.ndarray:
    return reduce(np.logical_or, map(task.scale.known, data.teachers))


def _sum_rest(
    data: Dataset,
    featurizer: Featurizer,
    sampled: np.ndarray,
    backend: Backend,
    device: str | None,
    term: Callable[..., Any],
) -> Any:
    """The sum of term(features, teachers, weights) over all the rows that are not `sampled`."""
    blocks = data.blocks(list(featurizer.used))
    blocks = blocks.in_turn() if featurizer.encodes or device else blocks
    return blocks.sum(partial(_sum_block, featurizer, sampled, backend, device, term))


def _sum_block(
    featurizer: Featurizer,
    sampled: np.ndarray,
    backend: Backend,
    device: str | None,
    term: Callable[..., Any],
    block: Dataset,
) -> Any:
    X, teachers = block.X, block.teachers
    weights = np.where(np.isin(block.numbers, sampled), 0.0, 1.0 if block.weights is None else block.weights)
    if featurizer.encodes:  # rows that count for nothing are not worth embedding
        wanted = np.union1d(np.flatnonzero(weights), [0])
        X, teachers, weights = X.take(wanted), rows_of(teachers, wanted), weights[wanted]
    return featurizer.chunks(X, backend, device).sum(term, teachers, weights)


def _notes(data: Dataset, work: Work, outcome: Outcome) -> list[str]:
    """What the two stages found that the user should know."""
    notes, assessment, verified = [], outcome.assessment, len(outcome.verified)
    copied = float(np.mean(np.bincount(work.copies)[work.copies] > 1))
    if copied >= 0.01:
        notes.append(f"{copied:.0%} of the rows have near-copies. Each is judged as if its copies had not been seen.")
    if outcome.stage.items.pools:
        notes.append("A group's answers are pooled into one label, since that was clearly better on the gold.")
    if assessment.suspect_rows:
        notes.append(f"The gold in {list_rows(assessment.suspect_rows)} is far from both teacher and labels. Check it.")
    teachers, rows = (data.teachers, data.numbers) if data.teachers else (work.teachers, work.rows)
    notes += work.panel.task.notes(teachers, rows, outcome.stage.truth[:verified], assessment.verdicts["labels"])
    if verified and assessment.check_reason:
        notes.append(f"{assessment.check_reason[0].upper()}{assessment.check_reason[1:]}.")
    picked = len(outcome.stage.known) - verified
    if picked and not outcome.final.correction.used_picked:
        notes.append(
            f"{picked:,} gold rows that are not random keep their labels and correct their copies. They change "
            "little else, as no random gold shows that more would help."
        )
    return notes
