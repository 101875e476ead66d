"""A saved model on new rows: `outgrow predict` and `outgrow evaluate`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from outgrow.cli.job.labelled import UNFAMILIAR
from outgrow.cli.job.roles import Roles, answer_reading, read_answers, read_groups
from outgrow.cli.job.saved import Saved
from outgrow.cli.job.seen import spaced, table_mark
from outgrow.cli.job.summary import strict, verdicts
from outgrow.cli.job.survey import open_data, survey
from outgrow.cli.job.writing import Labeller, write_labels
from outgrow.errors import OutgrowError, numbered
from outgrow.io.atomic import check_distinct
from outgrow.io.output import check_format
from outgrow.io.source import Hints
from outgrow.io.tables import PARQUET
from outgrow.io.written import check_replaceable
from outgrow.student.truth import known


def run_predict(
    saved: Saved,
    path: Path,
    out: Path,
    teachers: tuple[str, ...],
    embeddings: Path | None,
    hints: Hints,
    *,
    remote: bool = False,
) -> tuple[int, list[str]]:
    """Write the labelled rows; if `remote`, from Dask's current cluster. Returns their number, and notes."""
    check_format(out)
    if remote and out.suffix.lower() not in PARQUET:
        raise OutgrowError(f"A cluster writes a folder of Parquet parts. Give --out a name such as {out.stem}.parquet.")
    check_distinct([out], [path, saved.path, *filter(None, [embeddings])])
    check_replaceable(out, "labels")
    embeddings = embeddings.absolute() if embeddings and remote else embeddings
    data = open_data(path, hints, (*teachers, *saved.recipe.readings), embeddings, remote=remote)
    labeller = Labeller(saved, Roles(teachers).spelt_as_in(data.head), embeddings)
    unfamiliar = write_labels(data, labeller, out, "labels").unfamiliar
    note = f"{unfamiliar:,} of them lie far from the training rows, so trust those less: see the column {UNFAMILIAR}."
    return data.total, [*data.head.source.notes, *[note] * bool(unfamiliar)]


def run_evaluate(saved: Saved, path: Path, roles: Roles, embeddings: Path | None, hints: Hints) -> dict[str, Any]:
    """The verdicts on fresh gold. The fit's groups apply if the table has that column too."""
    if saved.recipe.roles.teachers or not saved.recipe.roles.probabilities:
        roles.check()
    codec, readings, group = saved.model.codec_, saved.recipe.readings, saved.recipe.roles.group
    data = open_data(path, hints, (*roles.named, *readings), embeddings)
    roles = replace(roles, group=roles.group or (group and data.head.lookup(group))).spelt_as_in(data.head)
    found = survey(data, Roles(gold=roles.gold), classes=codec.state().get("classes", ()))
    table = found.sample()
    X = saved.features(table, embeddings)
    if table_mark(saved.features(spaced(found.table), embeddings), readings) == saved.recipe.seen:
        raise OutgrowError(
            f"{path} holds the rows that the model was fitted on, which would flatter it. Give new rows; or, to judge "
            "with more gold for these, run fit again: its verdicts hold each gold row out."
        )
    with numbered(table.rows):
        answer_reading(table, roles, saved.model.task, saved.recipe.answers)
        truth = codec.gold(read_answers(table, str(roles.gold), saved.model.task, saved.recipe.answers))
        found.check_sought(table, known(truth))
        if not (given := int(known(truth).sum())):
            raise OutgrowError(f"Column {roles.gold!r} of {path} holds no gold. Label a random sample of new rows.")
        judged = saved.model.evaluation(X, saved.teachers(table, roles), codec.decode(truth), read_groups(table, roles))
    notes, fresh = list(table.source.notes), judged.fresh
    if fresh < given:
        notes.append(f"Set aside {given - fresh:,} of the {given:,} gold rows: the model was fitted on their labels.")
    summary = {"rows": data.total, "gold_rows": fresh, "random_gold_rows": fresh, "verdict": verdicts(judged.verdicts)}
    return strict({**summary, "notes": notes})
