"""Verdicts on a finished model, from gold that it has never seen."""

from __future__ import annotations

import numpy as np

from outgrow import evidence
from outgrow.spectral.backend import Backend
from outgrow.student.arguments import check_groups
from outgrow.student.copies import find_copies, merge
from outgrow.student.intake import Inputs, read_teachers
from outgrow.student.panel import rows_of
from outgrow.student.predictor import Predictor
from outgrow.student.reader import Reader
from outgrow.student.truth import Codec, known
from outgrow.student.weak import COORDINATES
from outgrow.student.work import draw_sample


def evaluate(
    predictor: Predictor,
    reader: Reader,
    codec: Codec,
    inputs: Inputs,
    truth: np.ndarray,
    *,
    metric: str,
    confidence: float,
    backend: Backend,
) -> dict[str, evidence.Verdict]:
    """On the gold rows and a bounded sample of the others, which shows whether the gold is a random part of them."""
    rows, _ = draw_sample(len(truth), np.flatnonzero(known(truth)), 0)
    teachers = rows_of(read_teachers(codec, inputs.y, len(truth)), rows)
    groups, truth = check_groups(inputs.groups, len(truth)), truth[rows]
    features = reader.sample(inputs.X, rows, backend)
    z = predictor.space(features)[:, : predictor.space.main]
    rng = np.random.default_rng(0)
    copies = find_copies(z, rng, embedded=any(kind == "embedding" for kind, _, _ in reader.blocks))
    groups = copies if groups is None else merge(copies, groups[rows])
    student = predictor.outputs(features, None, backend)[0]
    sample = evidence.Sample(
        predictor.panel.classes,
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
    return evidence.compare(sample, outputs, metric=metric, confidence=confidence)


def _leading_directions(centred: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Roughly the first principal components, by two steps of the power method."""
    directions = rng.standard_normal((centred.shape[1], COORDINATES), np.float32)
    for _ in range(2):
        directions = np.linalg.qr(centred.T @ (centred @ directions))[0]
    return (centred @ directions).astype(np.float64)
