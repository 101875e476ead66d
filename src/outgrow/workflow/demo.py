"""The demo's data: scikit-learn's handwritten digits, labelled by a small decision tree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

from outgrow.io.output import write_table
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.fitting import Request
from outgrow.workflow.model import Fit
from outgrow.workflow.roles import Roles

TEACHER_ROWS, NEW_ROWS, GOLD_ROWS = 200, 397, 100


@dataclass(frozen=True)
class Demo:
    """The fit's summary and data file, and (rows scored, who, error rate) against the hidden truth."""

    summary: dict[str, Any]
    data: Path
    errors: list[tuple[str, str, float]]


def run_demo(out: Path, run_fit: Callable[[Request], tuple[Fit, dict[str, Any]]]) -> Demo:
    """The teacher's own training rows are dropped, so that it is as weak on the rest as on any new row."""
    pixels, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    dropped, new, given = np.split(rng.permutation(len(truth)), [TEACHER_ROWS, TEACHER_ROWS + NEW_ROWS])
    said = DecisionTreeClassifier(random_state=0).fit(pixels[dropped], truth[dropped]).predict(pixels)
    hidden = rng.permutation(len(given)) >= GOLD_ROWS

    def features(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {f"pixel_{place // 8}_{place % 8}": column for place, column in enumerate(pixels[rows].astype(int).T)}

    data = out / "digits.csv"
    table = pa.table({**features(given), "teacher": said[given], "gold": pa.array(truth[given], mask=hidden)})
    write_table(data, [table], purpose="demo")
    fit, summary = run_fit(Request(data, out, Roles(("teacher",), gold="gold"), task="classification"))

    model, unseen = fit.model, Dataset(fit.model.featurizer.conform(features(new)), len(new))
    labels = model.decode(fit.outcome.annotation).labels.astype(int)[hidden]
    student = model.decode(model.annotate(unseen, None)).labels.astype(int)
    errors = []
    for scored, rows, who, answers in (
        ("rows without gold", given[hidden], "labels", labels),
        ("new rows", new, "student", student),
    ):
        for name, labelled in (("teacher", said[rows]), (who, answers)):
            errors.append((f"{len(rows):,} {scored}", name, float(np.mean(labelled != truth[rows]))))
    return Demo(summary, data, errors)
