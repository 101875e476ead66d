"""Verdicts on a finished model, from gold that it has never seen."""

from __future__ import annotations

import numpy as np

from outgrow import evidence
from outgrow.errors import OutgrowError
from outgrow.schema.identity import row_ids, sample_id
from outgrow.spectral.backend import Backend, to_host
from outgrow.student.panel import rows_of
from outgrow.student.subspace import leading_directions
from outgrow.student.weak import COORDINATES
from outgrow.student.work import find_groups
from outgrow.workflow.dataset import Dataset, draw_sample
from outgrow.workflow.labels import resolve
from outgrow.workflow.model import Model


def evaluate(model: Model, data: Dataset, device: str | None) -> tuple[dict[str, evidence.Verdict], int, int]:
    """Both verdicts; how many gold rows they rest on; and how many were set aside because the model learnt from them.

    A sample of the rows without gold shows whether the gold is a random part of the data.
    """
    task, predictor, featurizer, settings = model.task, model.predictor, model.featurizer, model.settings
    data, drawn, backend = (
        data.read(model.codec),
        draw_sample(data.total, settings.seed),
        Backend.choose(data.X, device),
    )
    truth = resolve(data, task.scale, (), (), [])[1]
    rows = np.union1d(drawn, data.numbers[task.scale.known(truth)])
    at = data.locate(rows)
    X, teachers, truth = data.features_at(at), rows_of(data.teachers, at), truth[at]
    given = gold = np.flatnonzero(task.scale.known(truth))
    if model.seen and len(given):
        ids = row_ids(featurizer.schema, featurizer.schema.read(X) if featurizer.schema else X)
        gold = given[~model.seen.learnt(ids[given], rows[given], sample_id(ids[np.isin(rows, drawn)]))]
        if not len(gold):
            raise OutgrowError(
                "These rows hold only gold that the model was fitted on, and it would be flattered by what it learnt "
                "from. Label a random sample of new rows."
            )
    features, rng = to_host(featurizer.transform(X, device)), np.random.default_rng(0)
    z = predictor.space(features)[:, : predictor.space.main]
    groups = find_groups(z, featurizer.spans, data.groups_at(at), rng)[1]
    centred = z - z.mean(axis=0)
    student = task.predictions(predictor.outputs(features, (), backend)[0])
    sample = evidence.Sample(
        task.scale,
        teachers,
        model.codec.names,
        gold,
        truth[gold],
        groups=groups if groups.max() + 1 < len(groups) else None,
        coordinates=(centred @ leading_directions(centred, COORDINATES, rng)).astype(np.float64),
        weak=student,
        unlabelled=data.total - len(given),
    )
    outputs = {
        "labels": predictor.annotate(features, teachers, backend).labels,
        "student": task.scale.decide(student),
    }
    verdicts = evidence.compare(sample, outputs, metric=settings.metric, confidence=settings.confidence)
    return verdicts, len(gold), len(given) - len(gold)
