"""A teacher's class probabilities: telling them from label columns, checking them, and building them."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from outgrow.errors import OutgrowError, quote
from outgrow.schema.answers.amounts import check_all_read, read_amounts
from outgrow.schema.answers.column import Cells, Value, read_cells
from outgrow.schema.answers.spelling import key, shared_start
from outgrow.schema.answers.teachers import Grid

_ROUNDING = 1e-3  # how far outside [0, 1] arithmetic may have pushed a probability
_MOST_SUM = 1.25  # a language model's stated probabilities overshoot this far; independent scores go further


def numbers_in(grid: Grid) -> np.ndarray:
    """The table as float32, NaN where blank."""
    if isinstance(grid.source, np.ndarray) and grid.source.dtype.kind in "biuf":
        return np.ma.filled(grid.source.astype(np.float32), np.nan)
    matrix = np.empty((grid.width, len(grid)), np.float32)
    for place, column in enumerate(grid.columns):
        cells = read_cells(column, f"column {quote(grid.headers[place] if grid.headers else place)} of {grid.where}")
        amounts = read_amounts(cells)
        check_all_read(cells, amounts.unread)
        matrix[place] = amounts.numbers
    return matrix.T


def class_headers(grid: Grid, known: Collection[str]) -> list[Value] | None:
    """The classes that head the columns, less a shared prefix such as `p_`. None if the columns are only numbered."""
    headers = grid.headers
    if headers is None or headers == [f"column_{place}" for place in range(grid.width)]:
        return None
    names = set(map(key, headers))
    if headers == list(range(grid.width)) and not names >= set(known):
        return None
    if names.isdisjoint(known):
        prefix = shared_start([str(header) for header in headers])
        for cut in range(len(prefix), 0, -1):
            bare: list[Value] = [str(header)[cut:] for header in headers]
            if not prefix[cut - 1].isalnum() and any(key(header) in known for header in bare):
                return bare
    return headers


def holds_probabilities(grid: Grid, known: Collection[str], *, listed: bool = False) -> bool:
    """Whether a bare table is one teacher's probabilities rather than one teacher a column.

    `known` are the keys of the classes that gold uses or, if `listed`, of all classes. Fractions are probabilities.
    Whole numbers are too if classes head them, or if every row adds up to 100, or is one-hot: teachers who vote
    0 or 1 would sometimes agree on 1, or all say 0.
    """
    try:
        matrix = numbers_in(grid)
    except OutgrowError:  # words
        return False
    blank = np.isnan(matrix)
    matrix = np.where(blank, 0, matrix)
    if (matrix != np.rint(matrix)).any():
        return True
    headers = class_headers(grid, known)
    numbered = grid.headers == list(range(grid.width))
    if headers and not numbered and len(set(map(key, headers)) & set(known)) >= max(len(known) / 2, 1):
        words = not all(key(header).isdigit() for header in headers)
        if words or headers == grid.headers:  # rule_0 and rule_1 are not the classes 0 and 1
            return True
    sums = matrix.sum(axis=1)[~blank.all(axis=1)]
    if not len(sums) or matrix.min() < 0 or blank[~blank.all(axis=1)].any():
        return False
    if matrix.max() > 1 and (np.abs(sums - 100) <= 5).all():
        return True
    binary = bool(known) and set(known) <= {"0", "1"}
    if (sums == 1).all():
        return not (binary and len(known) == 2 and ((listed and grid.width > 2) or not (numbered or headers is None)))
    return bool(sums.max() == 1 and not binary and len(known) == grid.width)


def check_probabilities(grid: Grid, known: Collection[str]) -> None:
    """Refuse several teachers' scores or votes, unless classes head the columns: scaling would disguise them."""
    headers = class_headers(grid, known)
    if not len(grid) or (headers and grid.headers != list(range(grid.width)) and set(map(key, headers)) & set(known)):
        return
    matrix = np.nan_to_num(numbers_in(grid), copy=False)
    if matrix.min() < 0:
        return  # logits, which `normalised` names
    sums = matrix.sum(axis=1, dtype=np.float64)
    whole = headers is None and (matrix == np.rint(matrix)).all()
    over = (sums > _MOST_SUM) & (np.abs(sums - 100) > 5 if whole else matrix.max(axis=1) <= 1)
    if over.mean() > 0.1:
        row = int(over.argmax())
        raise OutgrowError(
            f"{grid.describe(row)} adds up to {sums[row]:.3g}, so it is not class probabilities. "
            "If the columns are classes, divide each row by its sum. If they are teachers, pass a dict with an entry "
            "for each; for a label and its confidence, pass Confident(labels, confidence)."
        )


def normalised(grid: Grid) -> tuple[np.ndarray, int]:
    """Rows that sum to 1, NaN where the teacher abstained; and how many rows were more than 1% off.

    A blank beside numbers is 0, as when only the likeliest classes are reported. A row of zeros is an abstention.
    """
    matrix = np.nan_to_num(numbers_in(grid), copy=False, nan=0, posinf=np.inf, neginf=-np.inf)
    sums = matrix.sum(axis=1, dtype=np.float64)
    wrong = (matrix.min(axis=1) < -_ROUNDING) | ~np.isfinite(sums)
    large = (matrix.max(axis=1) > 1 + _ROUNDING) & ((sums < 50) | (sums > 110))
    if large.any() and (matrix != np.rint(matrix)).any():  # whole numbers are counts of votes
        wrong |= large
    if wrong.any():
        row = int(wrong.argmax())
        raise OutgrowError(
            f"{grid.describe(row)} runs from {matrix[row].min():.3g} to {matrix[row].max():.3g}, "
            "so it is not probabilities. Put logits or log-probabilities through a softmax first. If each column is a "
            "teacher, pass a dict of columns; if they are continuous values, use StudentRegressor (--task regression)."
        )
    np.maximum(matrix, 0, out=matrix)
    sums = matrix.sum(axis=1, dtype=np.float64)
    matrix /= np.where(sums > 0, sums, np.nan)[:, None]
    return np.ascontiguousarray(matrix), int(((sums > 0) & (np.abs(sums - 1) > 0.01)).sum())


def confidences(cells: Cells) -> np.ndarray:
    """A confidence column as probabilities, NaN where blank. A value above 1 is a percentage."""
    amounts = read_amounts(cells)
    check_all_read(cells, amounts.unread)
    numbers, bare = amounts.numbers, amounts.out_of == 0
    percent = numbers > 1 + _ROUNDING
    if (percent & bare).any() and np.nanmax(numbers) <= 10:
        raise OutgrowError(
            f"The largest value in {cells.where} is {np.nanmax(numbers):g}, so its scale is unclear. "
            "Give probabilities from 0 to 1, or percentages."
        )
    percent |= (numbers == 1) & (2 * percent.sum() > np.isfinite(numbers).sum())
    shares = numbers / np.where(bare, np.where(percent, 100, 1), amounts.out_of)
    if (wrong := (shares < 0) | (shares > 1 + _ROUNDING)).any():
        raise OutgrowError(
            f"{cells.describe(wrong)}. Give probabilities from 0 to 1, or percentages; take the exponential of "
            "log-probabilities."
        )
    return np.minimum(shares, 1)


def soften(codes: np.ndarray, confidence: np.ndarray | float, classes: int) -> np.ndarray:
    """p(label) = confidence, p(other) = (1 - confidence) / (classes - 1). The label always stays the likeliest."""
    chosen = np.broadcast_to(np.maximum(confidence, 1.01 / classes), codes.shape)
    matrix = np.repeat(((1 - chosen) / (classes - 1)).astype(np.float32)[:, None], classes, axis=1)
    matrix[np.arange(len(codes)), codes] = chosen
    matrix[codes < 0] = np.nan
    return matrix
