"""Verdicts on a finished model, from gold that it has never seen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow import evidence
from outgrow.errors import OutgrowError
from outgrow.spectral.backend import Backend
from outgrow.student.arguments import check_groups
from outgrow.student.copies import find_copies, merge
from outgrow.student.intake import Inputs, read_teachers
from outgrow.student.panel import rows_of
from outgrow.student.predictor import Predictor
from outgrow.student.reader import Reader
from outgrow.student.seen import Seen, row_marks
from outgrow.student.truth import Codec, Gold, known
from outgrow.student.weak import COORDINATES
from outgrow.student.work import draw_sample

LEARNT = (
    "These rows hold only gold that the model was fitted on, and it would be flattered by what it learnt from. "
    "Label a random sample of new rows."
)


@dataclass(frozen=True)
class Evaluation:
    """The verdicts, and how many gold rows remained once those that the model learnt from were set aside."""

    verdicts: dict[str, evidence.Verdict]
    fresh: int


def evaluate(
    predictor: Predictor,
    reader: Reader,
    codec: Codec,
    inputs: Inputs,
    truth: np.ndarray,
    seen: Seen | None,
    *,
    metric: str,
    confidence: float,
    backend: Backend,
) -> Evaluation:
    """On the gold rows and a bounded sample of the others, which shows whether the gold is a random part of them."""
    rows, _ = draw_sample(len(truth), np.flatnonzero(known(truth)), 0)
    teachers = rows_of(read_teachers(codec, inputs.y, len(truth)), rows)
    groups, truth = check_groups(inputs.groups, len(truth)), truth[rows]
    features = reader.sample(inputs.X, rows, backend)
    if seen is not None and len(labelled := np.flatnonzero(known(truth))):
        learnt = labelled[seen.learnt(row_marks(reader, inputs.X, rows[labelled]))]
        if len(learnt) == len(labelled):
            raise OutgrowError(LEARNT)
        truth[learnt] = Gold.none(codec, len(learnt)).random
    z = predictor.space(features)[:, : predictor.space.main]
    rng = np.random.default_rng(0)
    copies = find_copies(z, rng, embedded=any(kind == "embedding" for kind, _, _ in reader.blocks))
    groups = copies if groups is None else merge(copies, groups[rows])
    student = predictor.outputs(features, None, backend)[0]
    sample = evidence.Sample(
        evidence.Numeric() if predictor.panel.classes is None else evidence.Nominal(predictor.panel.classes),
        teachers,
        codec.names,
        np.flatnonzero(known(truth)),
        truth[known(truth)],
        groups=groups if groups.max() + 1 < len(groups) else None,
        coordinates=_leading_directions(z - z.mean(axis=0), rng),
        weak=predictor.panel.numbers(student) if predictor.panel.classes is None else student,
    )
    outputs = {
        name: predictor.annotate(features, given, backend).labels
        for name, given in (("labels", teachers), ("student", None))
    }
    return Evaluation(evidence.compare(sample, outputs, metric=metric, confidence=confidence), len(sample.gold_rows))


def _leading_directions(centred: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Roughly the first principal components, by two steps of the power method."""
    directions = rng.standard_normal((centred.shape[1], COORDINATES), np.float32)
    for _ in range(2):
        directions = np.linalg.qr(centred.T @ (centred @ directions))[0]
    return (centred @ directions).astype(np.float64)
