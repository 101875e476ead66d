"""What a fit did that its user should know, in sentences."""

from __future__ import annotations

from functools import reduce

import numpy as np

from outgrow.errors import row_number
from outgrow.student.outcome import Outcome
from outgrow.student.reader import Reader
from outgrow.student.truth import Codec
from outgrow.student.work import Work


def fit_notes(codec: Codec, reader: Reader, work: Work, outcome: Outcome) -> tuple[str, ...]:
    notes = [*codec.notes, *(reader.featurizer.notes if reader.featurizer else ())]
    copied = float(np.mean(np.bincount(work.copies)[work.copies] > 1))
    if copied >= 0.01:
        notes.append(f"{copied:.0%} of the rows have near-copies. Each is judged as if its copies had not been seen.")
    if rows := outcome.assessment.suspect_rows:
        notes.append(f"The gold in {_listed(rows)} is far from both teacher and labels. Check it.")
    if work.panel.classes is None:
        wild = reduce(np.logical_or, (np.abs(work.panel.matrix(one)) > work.panel.reach for one in work.teachers))
        if rows := tuple(np.flatnonzero(wild)[:11].tolist()):
            notes.append(
                f"The teacher's answer in {_listed(rows)} is far beyond all its others, so nothing was learnt from it. "
                "If it is a typo or a code for a blank, empty it."
            )
    truth, error = outcome.stage.truth[: len(outcome.verified)], outcome.assessment.verdicts["labels"].teacher_error
    numbers = work.panel.classes is None and outcome.assessment.verdicts["labels"].metric == "squared_error"
    if numbers and error and len(truth) > 10 and error > 4 * work.panel.unit**2 * max(float(truth.var()), 1.0):
        notes.append(
            "The teacher is far from the gold on nearly every row, so most of any gain is a change of scale. Check "
            "that both are in the same units: the outputs are in the gold's."
        )
    picked = len(outcome.stage.known) - len(outcome.verified)
    if picked and not outcome.final.fit.used_picked:
        notes.append(
            f"{picked:,} gold rows that are not random keep their labels and correct their near-copies. They change "
            "little else, as no random gold shows that more would help."
        )
    return tuple(notes)


def _listed(rows: tuple[int, ...]) -> str:
    shown = ", ".join(str(row_number(row)) for row in rows[:10])
    return f"row{'s' * (len(rows) > 1)} {shown}{' and others' * (len(rows) > 10)}"
