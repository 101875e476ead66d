"""Columns that the teacher wrote: its answers again, its probabilities, its confidence, its rationale.

New rows will not have them, and a student that reads them only imitates the teacher. What the teacher *read* is a
different matter: a rule or a formula may be an exact function of an honest feature, and that feature must stay.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.table import cells
from outgrow.features.table.copies import answer_keys, is_copy
from outgrow.features.table.frames import read_frame, to_arrow

_PROBABILITY, _CONFIDENCE = "one of the teacher's probabilities", "the teacher's confidence"
_RATIONALE, _COPY = "the teacher's rationale", "a copy of the teacher"
# Words that name a by-product on their own, and words that do so only beside a word for a model or a class.
_TELLING = {
    **dict.fromkeys(["prob", "probs", "proba", "probability", "probabilities", "logit", "logits"], _PROBABILITY),
    **dict.fromkeys(["confidence", "conf", "certainty", "uncertainty", "logprob", "logprobs"], _CONFIDENCE),
    **dict.fromkeys(["rationale", "reasoning", "explanation", "justification", "cot"], _RATIONALE),
}
_SUGGESTIVE = {
    **dict.fromkeys(["p", "pr", "score", "scores"], _PROBABILITY),
    **dict.fromkeys(["entropy", "margin"], _CONFIDENCE),
    **dict.fromkeys(["reason", "reasons", "why", "thought", "thoughts", "thinking"], _RATIONALE),
}
_MACHINES = {"teacher", "llm", "gpt", "chatgpt", "claude", "gemini", "llama", "weak", "pred", "predicted", "prediction"}
_MODELS = _MACHINES | {"model", "ai", "judge", "classifier", "label", "answer", "class", "output"}
_FILLERS = {"o", "mini", "of", "the", "for", "max", "top", "log", "raw", "level", "pct", "text", "chain", "response"}
_MEASUREMENTS = {"ratio", "share", "fraction", "frac", "rate", "x", "f", "feature", "feat", "col"}
_ROWS = 3000  # Enough to tell a copy from a strong feature, and quick for thousands of columns.
_MOST_TEACHERS = 32  # Of hundreds of rules, only the first are compared with every column by content.


@dataclass(frozen=True)
class Teachers:
    """The teachers' names, and on some of the sampled `rows` their answers and each of their probabilities."""

    names: list[str]
    rows: np.ndarray
    answers: list[pa.Array]
    probabilities: list[np.ndarray]

    @classmethod
    def of(cls, teachers: Any, sampled: np.ndarray) -> Teachers:
        rows = np.arange(0, len(sampled), 1 + len(sampled) // _ROWS)
        names = [str(name) for name in teachers] if isinstance(teachers, Mapping) else []
        answers, probabilities = [], []
        for teacher in list(teachers.values() if isinstance(teachers, Mapping) else teachers)[:_MOST_TEACHERS]:
            if getattr(teacher, "ndim", 1) == 2 or nw.dependencies.is_into_dataframe(teacher):
                frame = read_frame(teacher)
                columns = [frame.column(place).take(sampled[rows]) for place in range(len(frame.names))]
                matrix = np.nan_to_num(np.column_stack([cells.numbers(column)[0] for column in columns]))
                probabilities.append(matrix)
                classes = pa.array(frame.names if frame.named else range(len(frame.names)))
                answers.append(to_arrow(classes.take(pa.array(matrix.argmax(axis=1), mask=~matrix.any(axis=1)))))
            else:
                answers.append(to_arrow(teacher).take(sampled[rows]))
        return cls(names, rows, answers, probabilities)


def find_byproducts(
    sampled: Mapping[str, pa.Array], kinds: Mapping[str, str], teachers: Teachers, truth: pa.Array | None
) -> dict[str, str]:
    """The reason for each column of `kinds` that the teacher seems to have written."""
    values = {name: sampled[name].take(teachers.rows) for name, kind in kinds.items() if kind != "image"}
    numbers = {name: cells.numbers(values[name])[0] for name, kind in kinds.items() if kind == "number"}
    unit = {name: x for name, x in numbers.items() if _like_probability(x)}
    classes = [keys for keys in map(answer_keys, teachers.answers) if 2 <= len(pc.unique(keys)) <= len(keys) / 4]
    class_words = {
        word for keys in classes for key in pc.unique(keys).drop_null() for word in cells.name_words(str(key))
    }
    own_words = {word for name in teachers.names for word in cells.name_words(name)}
    found = {}
    for name in values:
        words = {word for word in cells.name_words(name) if not word.isdigit() or word in class_words}
        reason = _by_name(words, kinds[name], name in unit, own_words, class_words)
        if not reason and kinds[name] in ("number", "category", "text"):
            reason = _by_answers(words, values[name], kinds[name], teachers, own_words, classes)
        if reason:
            found[name] = reason
    matrices = list(teachers.probabilities)
    for keys in classes if unit else ():
        if group := _probability_columns(unit, keys):
            found |= dict.fromkeys(group, _PROBABILITY)
            matrices.append(np.nan_to_num(np.column_stack([unit[name] for name in group])))
    for matrix in matrices:
        found = _derived_from(matrix, unit) | found
    for name in (name for name, kind in kinds.items() if kind == "text" and name not in found):
        gold = None if truth is None else answer_keys(truth.take(teachers.rows))
        if any(_argues_for(values[name], keys, gold) for keys in classes):
            found[name] = _RATIONALE
    return found


def _by_name(words: set[str], kind: str, unit: bool, own_words: set[str], class_words: set[str]) -> str | None:
    """Every word must be accounted for: "llm_confidence" is a by-product, "consumer_confidence" is not."""
    owners = _MODELS | own_words | class_words
    meanings = {**(_SUGGESTIVE if words & owners else {}), **_TELLING}
    named = [meanings[word] for word in meanings if word in words and word not in own_words]
    accounted = words <= owners | _FILLERS | _TELLING.keys() | _SUGGESTIVE.keys()
    # "<anything>_confidence" between 0 and 1, and "<anything>_rationale", come from a model too.
    outright = (unit and "confidence" in words) or bool(words & {"rationale", "logprob", "logprobs"})
    if not named or not (accounted or outright):
        return None
    if named[0] == _RATIONALE:
        return _RATIONALE if kind in ("text", "category") else None
    if words.isdisjoint(_TELLING) and words.isdisjoint(_MODELS) and not unit:
        return None  # "spam_score" from 0 to 40 may be anyone's.
    return named[0] if kind != "text" else None


def _by_answers(
    words: set[str], values: pa.Array, kind: str, teachers: Teachers, own_words: set[str], classes: list[pa.Array]
) -> str | None:
    hinted = bool(words & (_MODELS - {"model", "class"} | own_words))
    # Other codes for the same answers are a copy only with such a name: the teacher may be a rule on this column.
    if any(is_copy(values, answers, hinted=hinted, recoded=hinted and _few(answers)) for answers in teachers.answers):
        return _COPY
    if words & _MACHINES and words <= _MODELS | _FILLERS | own_words and kind != "text":
        given = answer_keys(values).drop_null()
        if kind == "number" or any(pc.mean(pc.is_in(given, keys)).as_py() for keys in classes):
            return "another model's answers: give it as a teacher"
    return None


def _few(answers: pa.Array) -> bool:
    return len(pc.unique(answers)) <= len(answers) / 4


def _like_probability(x: np.ndarray) -> bool:
    x = x[~np.isnan(x)]
    return bool(len(x) and x.min() >= 0 and x.max() <= 1 and len(np.unique(x)) > 2)


def _probability_columns(unit: Mapping[str, np.ndarray], keys: pa.Array) -> list[str]:
    """Columns that sum to one and whose largest is the teacher's answer; for two classes, one that splits at 1/2."""
    answered = keys.is_valid().to_numpy(zero_copy_only=False)
    codes = pc.dictionary_encode(keys.drop_null()).indices.to_numpy()
    names, matrix = list(unit), np.nan_to_num(np.column_stack(list(unit.values()))[answered])
    if len(codes) < 20:
        return []
    hot = np.eye(codes.max() + 1, dtype=np.float32)[codes]
    lift = hot.T @ (matrix - matrix.mean(axis=0)) / hot.sum(axis=0)[:, None]
    best = lift.argmax(axis=1)
    chosen = matrix[:, best]
    is_largest = chosen[np.arange(len(codes)), codes] >= chosen.max(axis=1)
    if len(set(best)) == len(best) > 1 and is_largest.mean() >= 0.97 and _sums_to_one(chosen):
        # A class that the teacher never chose has a column too, named like the others.
        stem = _common_start([names[place] for place in best])
        return [name for place, name in enumerate(names) if place in best or (len(stem) > 1 and name.startswith(stem))]
    if len(best) != 2 or np.bincount(codes).min() < 5:
        return []
    sides = np.sign(matrix - 0.5) * (2.0 * codes - 1)[:, None]
    splits = np.minimum((sides > 0).mean(axis=0), (sides < 0).mean(axis=0)) <= 0.002
    splits &= (sides > 0).any(axis=0) | (sides < 0).any(axis=0)
    return [name for name, split in zip(names, splits, strict=True) if split and not _is_measurement(name)]


def _sums_to_one(matrix: np.ndarray) -> bool:
    totals = matrix.sum(axis=1)
    return bool(np.median(totals) > 0.9 and np.quantile(totals, 0.99) < 1.01 + 0.005 * matrix.shape[1] ** 0.5)


def _common_start(names: list[str]) -> str:
    first, last = min(names), max(names)
    return first[: next((place for place, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))]


def _is_measurement(name: str) -> bool:
    words = [word for word in cells.name_words(name) if not word.isdigit()]
    return not words or not _MEASUREMENTS.isdisjoint(words) or all(len(word) == 1 and word != "p" for word in words)


def _derived_from(probabilities: np.ndarray, unit: Mapping[str, np.ndarray]) -> dict[str, str]:
    """The columns that repeat one of these probabilities, their largest, or its lead over the next."""
    if probabilities.shape[1] == 1:
        probabilities = np.column_stack([probabilities, 1 - probabilities])
    ranked = np.sort(probabilities, axis=1)
    targets = np.column_stack([ranked[:, -1], ranked[:, -1] - ranked[:, -2], probabilities])
    found = {}
    for name, x in unit.items():
        x = np.nan_to_num(x)
        for place in np.flatnonzero(np.abs(x @ targets / (x @ x) - 1) < 0.02):
            if np.abs(targets[:, place] - x).max() <= min(0.011, x.std() / 4):
                found[name] = _CONFIDENCE if place < 2 else _PROBABILITY
    return found


def _argues_for(texts: pa.Array, keys: pa.Array, gold: pa.Array | None) -> bool:
    """Whether the texts name the teacher's answer and not the others, on nearly all rows or also where it is wrong."""
    top = pc.value_counts(keys.drop_null()).to_pylist()
    classes = [entry["values"] for entry in sorted(top, key=lambda entry: -entry["counts"])[:20]]
    lower = pc.replace_substring(pc.utf8_lower(pc.utf8_slice_codeunits(cells.texts(texts), 0, 2000)), "_", " ")
    patterns = (rf"(^|\PL){re.escape(key)}(\PL|$)" for key in classes)
    named = np.column_stack([pc.match_substring_regex(lower, pattern).to_numpy(False) for pattern in patterns])
    said = pc.index_in(keys, pa.array(classes, keys.type)).fill_null(-1).to_numpy()
    rows = np.flatnonzero((said >= 0) & cells.filled(texts))
    if len(rows) < 20 or len(classes) < 2:
        return False
    own = named[rows, said[rows]]
    others = (named[rows].sum(axis=1) - own) / (len(classes) - 1)
    if own.mean() - others.mean() < 0.5:
        return False
    wrong = (
        np.zeros(len(rows), bool) if gold is None else pc.not_equal(gold, keys).fill_null(False).to_numpy(False)[rows]
    )
    return bool(own[wrong].mean() >= 0.7 if wrong.sum() >= 5 else own.mean() >= 0.97)
