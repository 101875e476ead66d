"""What a fit did that its user should know, in sentences."""

from __future__ import annotations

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
        listed = ", ".join(str(row_number(row)) for row in rows[:10]) + " and others" * (len(rows) > 10)
        notes.append(f"The gold in row{'s' * (len(rows) > 1)} {listed} is far from both teacher and labels. Check it.")
    picked = len(outcome.stage.known) - len(outcome.verified)
    if picked and not outcome.final.fit.used_picked:
        notes.append(
            f"{picked:,} gold rows that are not random keep their labels and correct their near-copies. They change "
            "little else, as no random gold shows that more would help."
        )
    return tuple(notes)
