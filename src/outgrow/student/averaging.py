"""The guards against harm. A fit counts only as far as the held-out gold bears it out, against a plainer choice.

    student            the one that gold corrected, against the one that saw no gold
    numbers            the fitted label, against the teacher's answer
    classes and grades the same, but a label cannot go half way, so the teacher's answer gets a head start

The first two are pseudo-Bayesian model averaging (Geisser and Eddy, 1979), with leave-one-out likelihoods as evidence.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from outgrow.evidence import FEWEST_GOLD

PACE = 0.5
"""The power of the two students' likelihoods. At 1, chance decides between them too often."""
CAUTION = 1.0
"""The prior log odds that a teacher's numbers are best left alone. More protects a good teacher from a little unlucky
gold, and wastes a little good gold."""
DOUBT = 8.0
"""The same trade for classes and grades: the head start, in log odds, for each unit of relative variance."""


def student_share(fitted: float, plain: float, gold_rows: int) -> float:
    """The weight of the student that saw the gold, from the two log likelihoods. Too little gold counts in part."""
    return float(expit(PACE * (fitted - plain))) * min(gold_rows / FEWEST_GOLD, 1.0)


def change(fitted: float, teacher: float) -> float:
    """How far a number leaves the teacher, from the two log likelihoods: not at all, unless the fit is the likelier."""
    belief = float(expit(fitted - teacher - CAUTION))
    return belief if belief > 0.5 else 0.0


def head_start(changed: np.ndarray, wrong: np.ndarray) -> float:
    """From the rows (n,) that would be `changed` without one, and the gold rows (g,) on which the teacher is `wrong`.

    Gold meets about m = g * mean(changed) of the changes, so it knows their gain with a variance of about m + 1. That
    matters little beside many mistakes of the teacher and much beside few, so it is divided by their number squared.
    """
    return DOUBT * (len(wrong) * float(changed.mean()) + 1) / (int(wrong.sum()) + 1) ** 2
