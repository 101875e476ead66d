"""Classes, grades or numbers? The choice that the command line makes when it is not told."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.schema.answers.amounts import read_amounts
from outgrow.schema.answers.column import Cells
from outgrow.schema.answers.spelling import key, refuses
from outgrow.schema.cells import spaced_out

# Up to this many whole numbers are classes, or grades if gold shows an order. Grades taken for classes lose a little;
# class numbers taken for amounts give nonsense.
_FEW = 20
_SAMPLE = 5_000  # rows that tell words from numbers: more cost time on free text
# Misses count as near at this share of the distance that chance gives, and this many standard errors below it.
_NEAR, _SURE = 0.85, 2.5


def choose_task(teachers: Sequence[Cells], gold: Cells | None) -> tuple[str, str | None]:
    """The task that the columns suggest, and unless that is plain, a sentence on why and how to choose the other."""
    if _is_words(teachers) or (gold and _is_words([gold])):
        return "classification", None
    try:
        task, reason = _choose(teachers, gold)
    except OutgrowError:  # 1,234 or inf: the task's own reader names the cell
        return "regression", None
    others = " or ".join(f"--task {name}" for name in ("classification", "ordinal", "regression") if name != task)
    return task, f"Chose {task}, because {reason}. Pass {others} to change that."


def _choose(teachers: Sequence[Cells], gold: Cells | None) -> tuple[str, str]:
    said = [read_amounts(cells) for cells in teachers]
    truth = read_amounts(gold, said[0].mark).numbers if gold else np.full(len(teachers[0]), np.nan)
    values = np.unique(np.concatenate([np.unique(truth), *(np.unique(amounts.numbers) for amounts in said)]))
    values = values[np.isfinite(values)]
    if (values != np.rint(values)).any():
        return "regression", "the answers are numbers with fractions"
    if len(values) <= 2:
        return "classification", "the answers take no more than two values"
    span = f"whole numbers from {values[0]:.0f} to {values[-1]:.0f}"
    if any(amounts.out_of.any() for amounts in said):
        return "regression", f"the answers are ratings, {span}"
    if len(said) > 1 and values[0] == -1 and not (truth == -1).any() and len(values) <= _FEW:
        return "classification", f"the answers are {span}, as from rules that abstain with -1"

    checked = np.isfinite(truth)
    answers = np.stack([amounts.numbers[checked] for amounts in said])
    near = _misses_are_near(answers, truth[checked])
    if near:
        task = (
            "ordinal" if len(values) <= _FEW and all(map(_is_plain, filter(None, [*teachers, gold]))) else "regression"
        )
        return task, f"the answers are {span} and the teacher's misses land near gold, as ratings do"
    agree = (answers == truth[checked]).sum() > 0.25 * np.isfinite(answers).sum()
    numbered = values[0] in (0, 1) and values[-1] < 1.05 * len(values) and 5 * len(values) <= len(truth)
    if len(values) <= _FEW or agree or (numbered and not checked.any()):
        return "classification", f"the answers are {span} and nothing shows that their order matters"
    return "regression", f"the answers are {len(values):,} different {span}"


def _is_words(columns: Sequence[Cells]) -> bool:
    """Whether most answers that are not refusals are something other than numbers, or any is a code such as 007."""
    words = numbers = 0
    for cells in columns:
        if not cells.numeric and len(cells) > _SAMPLE:
            cells = replace(
                cells, array=(some := spaced_out(cells.array.drop_null(), _SAMPLE)), blank=np.zeros(len(some), bool)
            )
        try:
            amounts = read_amounts(cells)
        except OutgrowError:  # 1,234 and inf are mistakes among numbers, and classes among words
            return 2 * sum(not re.search(r"\d", str(value)) for value in cells.values) > len(cells.values)
        numbers += int(np.isfinite(amounts.numbers).sum())
        if not cells.numeric:
            if any(re.fullmatch(r"0\d+", str(value)) for value in cells.values):
                return True
            words += sum(not refuses(text) for text in cells.array.filter(amounts.unread).to_pylist())
    return words > 0 and 3 * words > numbers


def grades(teachers: Sequence[Cells], gold: Cells | None) -> tuple[int, ...]:
    """The gold's whole numbers, and those of the teachers that continue its range. Others, such as 99, are codes."""
    truth, *said = (
        set(map(int, filter(np.isfinite, read_amounts(cells).numbers))) for cells in filter(None, [gold, *teachers])
    )
    found, low, high = truth.union(*said), min(truth), max(truth)
    while low - 1 in found and low != 0:  # -1 under a scale from 0 is a code too
        low -= 1
    while high + 1 in found:
        high += 1
    return tuple(sorted(value for value in found if low <= value <= high))


def _is_plain(cells: Cells) -> bool:
    """Whether nearly every answer that holds a number is that number alone, and so can name a class."""
    is_dressed = [not re.fullmatch(r"-?\d+|\D*", key(value)) for value in cells.values]
    return bool(np.dot(is_dressed, cells.counts) <= 0.02 * np.sum(cells.counts))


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
