"""A table's rows with outgrow's columns after them: what fit and predict write."""

from __future__ import annotations

from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.cli.job.record import Recipe
from outgrow.cli.job.roles import Roles
from outgrow.io.source import name_key
from outgrow.io.tables import Table
from outgrow.student.predictor import Annotation

UNFAMILIAR = "outgrow_unfamiliar"
OUTPUTS = ("outgrow_label", "outgrow_confidence", "outgrow_low", "outgrow_high", UNFAMILIAR)
_CONFIDENCE_DIGITS = 6


def labelled(table: Table, annotation: Annotation, recipe: Recipe, roles: Roles, *, flag: bool = False) -> pa.Table:
    """Every cell as typed, then the annotation; with `flag`, also which rows are unlike the training rows.

    An earlier run's outputs make way for the new ones. Any that this run read, as a feature or in one of its
    `roles`, stays under another name.
    """
    cells = table.cells
    for position, name in reversed(list(enumerate(table.names))):
        if name_key(name) in OUTPUTS:
            column = cells.column(position)
            cells = cells.remove_column(position)
            if name in roles.named or name in recipe.readings:
                free = next(f"{name}_{n}" for n in count(1) if not table.lookup(f"{name}_{n}"))
                cells = cells.add_column(position, free, column)
    sure = annotation.confidence
    confidence = None if sure is None else np.round(np.asarray(sure, np.float64), _CONFIDENCE_DIGITS)
    labels = pa.array(annotation.labels)
    labels = labels.cast(recipe.label_type) if recipe.label_type else labels
    values = (labels, confidence, annotation.low, annotation.high, annotation.unfamiliar if flag else None)
    for name, column in zip(OUTPUTS, values, strict=True):
        if column is not None:
            cells = cells.append_column(name, pa.array(column))
    return cells


def label_type(table: Table, roles: Roles, classes: list[Any] | None) -> str:
    """A Parquet teacher's own type, where its probabilities' headers have turned the classes into text."""
    if not (classes and roles.teachers and roles.probabilities):
        return ""
    dtype = table.column(roles.teachers[0]).type
    try:
        pa.array(classes).cast(dtype)
    except pa.ArrowException:
        return ""
    return str(dtype) if pa.types.is_primitive(dtype) else ""
