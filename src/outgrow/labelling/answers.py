"""Reading what a person typed as the next fit will, so that an answer which would stop it is refused at once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from outgrow.errors import OutgrowError, quote
from outgrow.schema.answers.amounts import read_amounts
from outgrow.schema.answers.classes import UnknownClassError
from outgrow.schema.answers.column import read_cells
from outgrow.student.tasks import TASKS
from outgrow.workflow import pipeline
from outgrow.workflow.drawing import Pool
from outgrow.workflow.entries import USED, Entry
from outgrow.workflow.layout import Layout

_LONGEST = 200  # characters of a new class or a number
_LARGEST = 1e18  # The fit squares numbers in single precision, which larger ones overflow.


def read_answer(typed: str, entry: Entry, others: Sequence[Entry], pool: Pool) -> str | float:
    """The label that `typed` gives the row of `entry`: a number, or a class as the fit spells it.

    `others` are the page's other answers, beside which a new class has to pass.
    """
    model, cells = pool.fit.model, read_cells([typed], "the answer")
    if typed in pool.classes:
        return typed
    if len(typed) > _LONGEST or not typed.isprintable():
        raise OutgrowError(f"An answer is one line of at most {_LONGEST} characters.")
    if not model.codec.labels:
        with suppress(OutgrowError):
            has_new_unit = not model.codec.unit and read_amounts(cells, ".").unit  # "12k" must not be read as 12
            if abs(number := float(model.codec.gold(cells)[0])) < _LARGEST and not has_new_unit:
                return number
        raise OutgrowError(f"{quote(typed)} is not a number that outgrow can read. Write it as in 1234.5.")
    try:
        codec, code = model.codec, model.codec.gold(cells)[0]
    except UnknownClassError:
        if model.codec.is_listed:
            raise OutgrowError(f"{quote(typed)} is not among the classes that the fit listed.") from None
        remembered = [e for e in pool.fit.ledger.having(USED) if e.stamp and e.source != entry.source]
        entries = [*remembered, *others, entry._replace(label=typed, status=USED)]
        codec = pipeline.read_answers(Layout(pool.run.roles, ())(pool.table), model.settings, entries).codec
        TASKS[model.settings.task].of(codec)  # grades have limits of their own
        code = codec.gold(cells)[0]
    if code < 0:
        raise OutgrowError(f"{quote(typed)} is read as a blank. Name the class another way, or skip the row.")
    return str(codec.labels[code])
