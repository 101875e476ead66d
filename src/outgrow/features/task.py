"""Classes or numbers? The choice that the command line makes when it is not told."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.features.answers import Column, Table, read_gold, split
from outgrow.features.reading.cells import Cells, read_cells
from outgrow.features.reading.numerals import read_numerals
from outgrow.features.reading.probabilities import holds_probabilities
from outgrow.features.reading.spelling import refuses

Task = Literal["classification", "regression"]

# Up to this many whole numbers are classes unless gold shows an order. Ratings taken for classes lose a little;
# class numbers taken for amounts give nonsense.
_FEW = 20
_SAMPLE = 5_000  # rows that tell words from numbers: more cost time on free text
# Misses count as near at this share of the distance that chance gives, and this many standard errors below it.
_NEAR, _SURE = 0.85, 2.5


def choose_task(teachers: Any, gold: Any = None) -> tuple[Task, str]:
    """The task that the columns suggest, and a sentence that says why and how to choose the other."""
    task, reason = _choose(teachers, gold)
    other = "regression" if task == "classification" else "classification"
    return task, f"Chose {task}, because {reason}. Pass --task {other} to change that."


def _choose(teachers: Any, gold: Any) -> tuple[Task, str]:
    given = split(teachers)
    if isinstance(given, Table):
        if holds_probabilities(given, ()) and _rows_are_shares(given):
            return "classification", "the teacher gives probabilities"
        given = given.as_teachers()
    columns = [a.cells for a in given.values() if isinstance(a, Column) and a.confidence is None]
    if len(columns) < len(given):
        return "classification", "a teacher gives probabilities or a confidence"
    truths = read_gold(gold, None, len(columns[0]))
    if any(_is_words(group) for group in (columns, truths)):
        return "classification", "the answers are words or codes"

    said = [read_numerals(cells) for cells in columns]
    truth = read_numerals(truths[0]).numbers if truths else np.full(len(columns[0]), np.nan)
    values = np.unique(np.concatenate([np.unique(truth), *(np.unique(numerals.numbers) for numerals in said)]))
    values = values[np.isfinite(values)]
    if (values != np.rint(values)).any():
        return "regression", "the answers are numbers with fractions"
    if len(values) <= 2:
        return "classification", "the answers take no more than two values"
    span = f"whole numbers from {values[0]:.0f} to {values[-1]:.0f}"
    if any(numerals.out_of.any() for numerals in said):
        return "regression", f"the answers are ratings, {span}"
    if len(said) > 1 and values[0] == -1 and not (truth == -1).any() and len(values) <= _FEW:
        return "classification", f"the answers are {span}, as from rules that abstain with -1"

    checked = np.isfinite(truth)
    answers = np.stack([numerals.numbers[checked] for numerals in said])
    near = _misses_are_near(answers, truth[checked])
    if near:
        return "regression", f"the answers are {span} and the teacher's misses land near gold, as ratings do"
    agree = (answers == truth[checked]).sum() > 0.25 * np.isfinite(answers).sum()
    numbered = values[0] in (0, 1) and values[-1] < 1.05 * len(values) and 5 * len(values) <= len(truth)
    if len(values) <= _FEW or agree or (numbered and not checked.any()):
        return "classification", f"the answers are {span} and nothing shows that their order matters"
    return "regression", f"the answers are {len(values):,} different {span}"


def _rows_are_shares(table: Table) -> bool:
    sums = sum(
        np.nan_to_num(read_numerals(a.cells).numbers) for a in table.as_teachers().values() if isinstance(a, Column)
    )
    return any(np.mean(np.isclose(sums, total, rtol=0.05) | (sums == 0)) > 0.9 for total in (1, 100))


def _is_words(columns: Sequence[Cells]) -> bool:
    """Whether most answers that are not refusals are something other than numbers, or any is a code such as 007."""
    words = numbers = 0
    for cells in columns:
        if not cells.numeric and len(cells.values) > _SAMPLE:  # free text is told from its first rows
            cells = read_cells(
                [cells.values[place] for place in cells.distinct[1][~cells.blank][:_SAMPLE]], cells.where
            )
        try:
            numerals = read_numerals(cells)
        except OutgrowError:  # 1,234 and inf are mistakes among numbers, and classes among words
            return 2 * sum(not re.search(r"\d", str(value)) for value in cells.values) > len(cells.values)
        numbers += int(np.isfinite(numerals.numbers).sum())
        if not cells.numeric:
            if any(re.fullmatch(r"0\d+", str(value)) for value in cells.values):
                return True
            unread = np.unique(cells.distinct[1][numerals.unread]).tolist()
            words += sum(cells.counts[place] for place in unread if not refuses(str(cells.values[place])))
    return words > 0 and 3 * words > numbers


def _misses_are_near(answers: np.ndarray, truth: np.ndarray) -> bool:
    """Whether wrong answers (teachers x gold rows) are closer to gold than a wrong answer from another row is."""
    missed = np.isfinite(answers) & (answers != truth)
    if missed.sum() < 5:
        return False
    wrong, right = answers[missed][:2_000], np.broadcast_to(truth, answers.shape)[missed][:2_000]
    pool = np.quantile(answers[np.isfinite(answers)], np.linspace(0.005, 0.995, 100), method="nearest")
    distances = np.ma.masked_equal(np.abs(right[:, None] - pool), 0)
    chance, spread, seen = (
        distances.mean(axis=1).sum(),
        np.sqrt(distances.var(axis=1).sum()),
        np.abs(wrong - right).sum(),
    )
    return bool(seen < _NEAR * chance and seen < chance - _SURE * spread)
