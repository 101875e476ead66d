"""Columns that the teacher wrote: its answers again, its probabilities, its confidence, its rationale.

New rows will not have them, and a student that reads them only imitates the teacher. What the teacher *read* is a
different matter: a rule or a formula may be an exact function of an honest feature, and that feature must stay.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.io.tables import Table
from outgrow.schema import cells
from outgrow.schema.answers.spelling import shared_start
from outgrow.schema.leaks.copies import Candidate, is_copy
from outgrow.schema.leaks.naming import CONFIDENCE, PROBABILITY, RATIONALE, Name

_ROWS = 3000  # Enough to tell a copy from a strong feature, and quick for thousands of columns.
_MOST_TEACHERS = 32  # Of hundreds of rules, only the first are compared with every column by content.
_FEWEST_ROWS = 20
_ARGUING = (
    r"\b(because|therefore|hence|thus|since|so it|indicat\w+|suggest\w+|impl(y|ies)|convey\w*|express\w+|classif\w+"
    r"|label\w*|answer|the (text|review|message|tweet|row|author|comment))\b"
)


@dataclass(frozen=True)
class Known:
    """What columns must not repeat, at the rows of the table that they are in.

    names          of all the teachers
    answers        the first teachers' labels or numbers, null where blank
    probabilities  matrices (n, classes) of those teachers that give them
    gold           the true labels, null where blank
    """

    names: list[str]
    answers: list[pa.Array]
    probabilities: list[np.ndarray]
    gold: pa.Array

    @classmethod
    def of(cls, codec: Any, teachers: Sequence[np.ndarray], gold: np.ndarray) -> Known:
        """From teachers and gold as the `codec` has read them."""
        labels = codec.labels

        def decoded(read: np.ndarray) -> pa.Array:
            read = read if read.ndim == 1 else np.where(np.isnan(read[:, 0]), -1, read.argmax(axis=1))
            if not labels:
                return pa.array(read, from_pandas=True)
            return cells.plain(pa.array(labels).take(pa.array(read, mask=read < 0)))

        first = teachers[:_MOST_TEACHERS]
        return cls(
            list(codec.names), list(map(decoded, first)), [read for read in first if read.ndim == 2], decoded(gold)
        )


def find_byproducts(table: Table, kinds: Mapping[str, str], known: Known) -> dict[str, str]:
    """The reason for each column of `kinds` that the teacher seems to have written."""
    rows = np.arange(0, len(table), 1 + len(table) // _ROWS)
    read = [name for name, kind in kinds.items() if kind in ("number", "category", "text")]
    columns = {name: Candidate(cells.plain(table.column(name).take(rows))) for name in read}
    teachers, gold = [Candidate(answers.take(rows)) for answers in known.answers], Candidate(known.gold.take(rows))
    unit = {name: columns[name].numbers for name in read if kinds[name] == "number" and _in_unit(columns[name])}
    classes = [answers for answers in teachers if answers.are_classes]
    names = Name.all(read, known.names, [key for answers in classes for key in answers.coded[0]])
    rich = sum(kind in ("text", "image", "embedding") for kind in kinds.values())
    reasons = {}
    for name, column in columns.items():
        reason = names[name].byproduct(kinds[name], unit=name in unit)
        reason = reason or _as_answers(names[name], column, kinds[name], teachers)
        if not reason and kinds[name] == "text":
            reason = _as_rationale(names[name], column, classes, gold, alone=rich == 1)
        if reason:
            reasons[name] = reason
    matrices = [np.nan_to_num(matrix[rows]) for matrix in known.probabilities]
    for answers in classes if unit else ():
        if group := _probability_columns(unit, answers.coded[1], names):
            reasons |= dict.fromkeys(group, PROBABILITY)
            matrix = np.nan_to_num(np.column_stack([unit[name] for name in group]))
            matrices += [matrix] if len(group) == 1 or _sums_to_one(matrix) else []
    for matrix in matrices:
        reasons = _derived_from(matrix, unit) | reasons
    return reasons


def _as_answers(name: Name, column: Candidate, kind: str, teachers: list[Candidate]) -> str | None:
    # Other codes for the same answers are a copy only under such a name: the teacher may be a rule on this column.
    named = name.suggests_answers
    if any(is_copy(column, answers, named, recoded=named and answers.are_classes) for answers in teachers):
        return "a copy of the teacher"
    if name.is_a_models and kind != "text":
        in_classes = any((column.codes_in(answers)[column.filled] >= 0).mean() > 0.5 for answers in teachers)
        if kind == "number" or in_classes:
            return "another model's answers (give it as a teacher)"
    return None


def _in_unit(column: Candidate) -> bool:
    x = column.numbers[~np.isnan(column.numbers)]
    return bool(len(x) and x.min() >= 0 and x.max() <= 1 and len(np.unique(x)) > 2)


def _probability_columns(unit: Mapping[str, np.ndarray], codes: np.ndarray, read: Mapping[str, Name]) -> list[str]:
    """Columns that sum to one and whose largest is the teacher's answer; for two classes, one that splits at 1/2."""
    names, matrix = list(unit), np.nan_to_num(np.column_stack(list(unit.values()))[codes >= 0])
    codes = codes[codes >= 0]
    if len(codes) < _FEWEST_ROWS:
        return []
    means = np.array([matrix[codes == code].mean(axis=0) for code in range(codes.max() + 1)])
    best = (means - matrix.mean(axis=0)).argmax(axis=1)
    chosen = matrix[:, best]
    is_largest = chosen[np.arange(len(codes)), codes] >= chosen.max(axis=1)
    if len(set(best)) == len(best) > 1 and is_largest.mean() >= 0.97 and _sums_to_one(chosen):
        # A class that the teacher never chose has a column too, named like the others.
        stem = shared_start([names[place] for place in best])
        alike = [place for place, name in enumerate(names) if place in best or (stem and name.startswith(stem))]
        return [names[place] for place in (alike if _sums_to_one(matrix[:, alike]) else best)]
    if len(best) != 2 or np.bincount(codes).min() < 5:
        return []
    sides = np.sign(matrix - 0.5) * (2.0 * codes - 1)[:, None]
    shares = np.sort([(sides > 0).mean(axis=0), (sides < 0).mean(axis=0)], axis=0)
    splits = (shares[0] <= 0.002) & (shares[1] > 0.8)
    return [name for name, split in zip(names, splits, strict=True) if split and not read[name].is_a_measurement]


def _sums_to_one(matrix: np.ndarray) -> bool:
    totals = matrix.sum(axis=1)
    return bool(np.median(totals) > 0.8 and np.quantile(totals, 0.99) < 1.01 + 0.005 * matrix.shape[1] ** 0.5)


def _derived_from(probabilities: np.ndarray, unit: Mapping[str, np.ndarray]) -> dict[str, str]:
    """The columns that repeat one of these probabilities, their largest, or its lead over the next."""
    if probabilities.shape[1] == 1:
        probabilities = np.column_stack([probabilities, 1 - probabilities])
    ranked = np.sort(probabilities, axis=1)
    targets = np.column_stack([ranked[:, -1], ranked[:, -1] - ranked[:, -2], probabilities])
    reasons = {}
    for name, x in unit.items():
        x = np.nan_to_num(x)
        for place in np.flatnonzero(np.abs(x @ targets - x @ x) < 0.02 * (x @ x))[::-1]:
            if np.abs(targets[:, place] - x).max() <= min(0.011, x.std() / 4):
                reasons[name] = CONFIDENCE if place < 2 else PROBABILITY
    return reasons


def _as_rationale(
    name: Name, column: Candidate, classes: list[Candidate], gold: Candidate, *, alone: bool
) -> str | None:
    """A keyword rule's input names the answer too. So the text must also read as an argument, or have such a name, or
    stand beside other text that a teacher which never abstains could have read."""
    lower = pc.replace_substring(pc.utf8_lower(pc.utf8_slice_codeunits(cells.texts(column.values), 0, 2000)), "_", " ")
    plausible = name.suggests_answers or cells.share_matching(lower, _ARGUING) >= 0.5
    for answers in classes:
        if (plausible or (not alone and answers.filled.mean() > 0.98)) and _sides_with(lower, answers, gold):
            return RATIONALE
    return None


def _sides_with(texts: pa.Array, answers: Candidate, gold: Candidate) -> bool:
    """Whether the texts name the teacher's answer and not the others: also where it is wrong, or on nearly all rows."""
    keys, codes = answers.coded
    common = np.argsort(-np.bincount(codes[codes >= 0]))[:20]
    rows = np.flatnonzero(np.isin(codes, common) & cells.filled(texts))
    if len(rows) < _FEWEST_ROWS or len(common) < 2:
        return False
    patterns = (rf"(^|[^\pL\pN]){re.escape(keys[code])}([^\pL\pN]|$)" for code in common)
    named = np.column_stack([pc.match_substring_regex(texts, pattern).to_numpy(False)[rows] for pattern in patterns])
    echoed = named[codes[rows, None] == common]
    if echoed.mean() - (named.sum(axis=1) - echoed).mean() / (len(common) - 1) < 0.5:
        return False
    wrong = (gold.filled & (gold.codes_in(answers) != codes))[rows]
    return bool(echoed[wrong].mean() >= 0.7 if wrong.sum() >= 5 else echoed.mean() >= 0.97)
