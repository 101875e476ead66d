"""Gold on nearly every row that shows a slip. Beating the teacher on it would be a false claim."""

from __future__ import annotations

from typing import Any

import numpy as np

from outgrow.errors import OutgrowError


def check_gold_column(
    truth: np.ndarray, has_gold: np.ndarray, total: int, said: np.ndarray, answered: np.ndarray, codec: Any
) -> None:
    """Refuse gold that was swapped with the teacher, or whose blanks were saved as 0.

    The arrays are (n,), in the codec's codes or numbers: `said` is the first teacher's answer, and `answered` marks
    the rows where any teacher gave one.
    """
    if total < 200 or has_gold.sum() < 0.9 * total:
        return
    if answered.mean() < 0.1:
        raise OutgrowError(
            f"Gold is filled in on {has_gold.mean():.0%} of the rows and the teacher on {answered.mean():.0%}. "
            "They look swapped: the teacher is the column with many answers, and gold the one with few."
        )
    values, counts = np.unique(truth[has_gold], return_counts=True)
    common, share = values[counts.argmax()], counts.max() / len(truth)
    if str(codec.decode(np.array([common]))[0]).lower() not in ("0", "0.0", "false") or share <= 0.8 or len(values) < 2:
        return
    # A number is unlike 0 if it is nearer to the rest of the gold.
    unlike = (
        (said != common) & (said >= 0)
        if codec.labels
        else np.abs(said) > np.median(np.abs(truth[has_gold & (truth != 0)])) / 2
    )
    if unlike.mean() > 0.5 * share:
        raise OutgrowError(
            f"Gold is 0 on {share:.0%} of all rows, where the teacher mostly is not. If blanks were saved as 0, empty "
            "them. If these zeros are true, keep gold on a random half of the rows only."
        )
