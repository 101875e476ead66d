"""Labels that are one of C unordered classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from outgrow.evidence.scale import PRIOR_ROWS, Scale
from outgrow.evidence.traits import ranks

_TALLY_CELLS = 2**22


@dataclass(frozen=True)
class Nominal(Scale):
    """Answers are integer codes. Predictions are codes, or float probabilities along a last axis, NaN where blank."""

    classes: int
    metrics: ClassVar[tuple[str, ...]] = ("error", "balanced_error")
    blank = -1

    def known(self, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values[..., 0]) if _soft(values) else values >= 0

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        return np.where(self.known(predictions), predictions.argmax(-1), -1) if _soft(predictions) else predictions

    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first != second).astype(float)

    def columns(self, values: np.ndarray) -> np.ndarray:
        return values if _soft(values) else (values[:, None] == np.arange(self.classes)).astype(np.float32)

    def usual(self, answers: np.ndarray, weights: np.ndarray) -> int:
        """The weighted mode."""
        return int(np.bincount(answers + 1, weights, self.classes + 1)[1:].argmax())

    def vote(self, answers: Sequence[np.ndarray]) -> np.ndarray:
        """The plurality. A tie goes to the class given most often overall."""
        rows, width = len(answers[0]), self.classes + 1  # an abstention, -1, lands in column 0
        overall = sum((np.bincount(codes + 1, minlength=width) for codes in answers), np.zeros(width))[1:]
        order = np.argsort(-overall, kind="stable")
        winners = np.empty(rows, dtype=np.int32)
        step = max(1, _TALLY_CELLS // max(width, len(answers)))
        for start in range(0, rows, step):
            block = np.stack([codes[start : start + step] for codes in answers])
            cells = block + (1 + width * np.arange(block.shape[1]))
            tally = np.bincount(cells.ravel(), minlength=width * block.shape[1]).reshape(-1, width)[:, 1 + order]
            winners[start : start + step] = np.where(tally.any(1), order[tally.argmax(1)], -1)
        return winners

    def agreement(self, first: np.ndarray, second: np.ndarray) -> float:
        return float(np.mean(first == second))

    def recalibrate(
        self, answers: np.ndarray, answered: np.ndarray, truth: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The mode of each row of the (sparse) confusion matrix, in which abstention has a row of its own."""
        classes = self.classes
        said = np.where(answered, answers, classes).astype(np.int64)
        kinds, first, kind = np.unique(said, return_index=True, return_inverse=True)
        pairs = np.append(said, kinds) * classes + np.append(truth, answers[first])
        cells, cell = np.unique(pairs, return_inverse=True)
        counts = np.bincount(cell, np.append(weights, np.full(len(kinds), PRIOR_ROWS)))
        order = np.lexsort((-counts, cells // classes))
        return (cells % classes)[order[np.searchsorted(cells // classes, kinds)]][kind]

    def answer_ranks(self, answers: np.ndarray, weak: np.ndarray | None) -> np.ndarray:
        return ranks(np.column_stack([answers, np.bincount(answers)[answers]]))

    def doubt_traits(
        self, answers: np.ndarray, teachers: Sequence[np.ndarray], weak: np.ndarray | None
    ) -> list[np.ndarray]:
        confidences = [np.nan_to_num(teacher.max(1)) for teacher in teachers if _soft(teacher)]
        traits = [np.sum(confidences, axis=0)] if confidences else []
        if weak is not None:
            traits += [weak.max(1), weak.argmax(1) != answers, weak[np.arange(len(weak)), answers]]
        return traits


def _soft(values: np.ndarray) -> bool:
    return values.dtype.kind == "f"
