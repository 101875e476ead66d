"""The pipeline's first stages on their own, for the tests of those stages."""

import json
from dataclasses import dataclass

import numpy as np

from outgrow.features.featurizer import Featurizer, as_rows
from outgrow.io.tables import Table
from outgrow.schema.answers.classes import ClassCodec
from outgrow.schema.answers.column import read_cells
from outgrow.schema.answers.numbers import NumberCodec
from outgrow.schema.leaks.byproducts import Known
from outgrow.schema.selection import infer_schema
from outgrow.workflow.formats import pack, unpack


def stored(record):
    """A record after being written to a model file and read back."""
    arrays = {}
    return unpack(json.loads(json.dumps(pack(record, arrays), allow_nan=False)), arrays)


def fit_classes(y, gold=None, picked_gold=None, classes=None):
    return ClassCodec.fit(y, _golds(gold=gold, picked_gold=picked_gold), classes)


def fit_numbers(y, gold=None):
    return NumberCodec.fit(y, _golds(gold=gold))


def read_gold(codec, column):
    return codec.gold(read_cells(column, "gold"))


def known(rows, teachers=None, gold=None):
    """What no feature may repeat, from the user's answers. With no teachers, nothing."""
    if teachers is None:
        return Known.of(NumberCodec((), ()), (), np.full(rows, np.nan))
    (first, *_) = teachers.values()
    fractions = isinstance(first, np.ndarray) and first.ndim == 1 and first.dtype.kind == "f"
    codec = (fit_numbers if fractions else fit_classes)(teachers, gold)
    return Known.of(codec, codec.teachers(teachers), read_gold(codec, [None] * rows if gold is None else gold))


@dataclass
class Featurized:
    """A fitted featurizer that takes rows in any container, and the notes of its fit."""

    featurizer: Featurizer
    notes: list

    def __getattr__(self, name):
        return getattr(self.featurizer, name)

    def transform(self, X):
        return self.featurizer.transform(self.featurizer.conform(X))


def featurize(X, columns=None, encoder=None, teachers=None, gold=None):
    X, notes = as_rows(X), []
    schema = infer_schema(X, columns or {}, known(len(X), teachers, gold), notes) if isinstance(X, Table) else None
    return Featurized(stored(Featurizer.fit(schema, schema.read(X) if schema else X, encoder, notes)), notes)


def _golds(**columns):
    return [read_cells(column, where) for where, column in columns.items() if column is not None]
