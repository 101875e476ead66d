"""Between the user's class labels and the integer codes that the method works on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from outgrow import limits
from outgrow.errors import OutgrowError, quote, quote_some
from outgrow.schema.answers import vocabulary
from outgrow.schema.answers.column import Cells, Value, plain_values, read_cells
from outgrow.schema.answers.matching import Matcher
from outgrow.schema.answers.probabilities import (
    check_probabilities,
    class_headers,
    confidences,
    holds_probabilities,
    normalised,
    soften,
)
from outgrow.schema.answers.remarks import abstentions, all_blank, examples, shortened
from outgrow.schema.answers.spelling import key
from outgrow.schema.answers.teachers import SOLE, Answers, Grid, Labels, by_name, describe, split
from outgrow.schema.cells import BLANKS

# Gold and teacher that share no class in this many gold rows use different names; in fewer it may be chance.
_ENOUGH_GOLD = 10


class UnknownClassError(OutgrowError):
    """Gold holds a class that the codec lacks. A fit that is shown this gold would have it."""


@dataclass(frozen=True, eq=False)
class ClassCodec:
    """Reads teachers and gold as positions in `classes`, each row the same way at fit and ever after.

    classes    sorted, in the user's type
    order      the class of each column of a matrix without headers
    usual      per teacher, the confidence to assume for a label that has none; None if it gives only labels
    is_listed  whether the user gave the classes, and so their `order`
    notes      what the fit read other than as typed. They quote rows, and are not saved
    """

    names: tuple[str, ...]
    classes: np.ndarray
    order: tuple[int, ...]
    usual: tuple[float | None, ...]
    is_listed: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def fit(cls, y: Any, golds: Sequence[Cells] = (), classes: Any = None) -> ClassCodec:
        """Find the teachers and the classes, and refuse what cannot be either."""
        given = split(y)
        listed = None if classes is None else _listed(classes)
        if listed is None:
            for cells in golds:
                if len(cells.values) > 20:  # a few gold rows may all differ
                    vocabulary.check_not_continuous(cells)
        known = set(vocabulary.spellings(golds)) if listed is None else set(map(key, listed.tolist()))
        if isinstance(given, Grid):
            soft = holds_probabilities(given, known, listed=listed is not None)
            given = {SOLE: given} if soft else given.as_teachers()
        given = {name: _tallied(answers) for name, answers in given.items()}
        for answers in given.values():
            if isinstance(answers, Labels):
                vocabulary.check_labels(answers.cells, None if listed is None else plain_values(listed))
            else:
                check_probabilities(answers, known)

        ordered = _find_classes(given, golds) if listed is None else np.sort(listed)
        limits.CLASSES.check(len(ordered))
        order = np.arange(len(ordered)) if listed is None else np.searchsorted(ordered, listed)
        codec = cls(tuple(given), ordered, tuple(order.tolist()), tuple(map(_usual_confidence, given.values())))
        return replace(codec, is_listed=listed is not None, notes=codec._review(given, golds))

    def teachers(self, y: Any) -> tuple[np.ndarray, ...]:
        """Per teacher, in the form it had at fit: codes (n,) with -1, or probabilities (n, C) with NaN rows."""
        given = by_name(split(y), self.names)
        return tuple(self._encode(answers, usual) for answers, usual in zip(given.values(), self.usual, strict=True))

    def gold(self, cells: Cells) -> np.ndarray:
        """Codes (n,), -1 where blank. Only spelling is set aside: true labels are never guessed at."""
        codes = [self._matcher.exact(value) for value in cells.values]
        if strange := [p for p, code in enumerate(codes) if code < 0 and key(cells.values[p]) not in BLANKS]:
            raise UnknownClassError(
                f"{cells.first(strange)}, which is not among the classes ({quote_some(self.labels, 10)}). "
                "Correct it, or fit with that class in `classes` (--classes)."
            )
        return cells.spread(codes)

    def decode(self, codes: Any) -> np.ndarray:
        """The user's labels for these codes; None for -1."""
        codes = np.asarray(codes)
        labels = self.classes[codes]
        return np.where(codes < 0, np.array(None), labels) if (codes < 0).any() else labels

    @cached_property
    def labels(self) -> list[Value]:
        """The classes as Python's own values."""
        return plain_values(self.classes)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.labels)

    def _encode(self, answers: Labels | Grid, usual: float | None) -> np.ndarray:
        if isinstance(answers, Grid):
            matrix = self._probabilities(answers)[0]
            hard = usual is None
            return np.where(np.isnan(matrix[:, 0]), -1, matrix.argmax(axis=1)).astype(np.int32) if hard else matrix
        codes = answers.cells.spread([self._matcher.answer(value) for value in answers.cells.values])
        if usual is None:
            return codes
        sure = usual if answers.confidence is None else np.nan_to_num(confidences(answers.confidence), nan=usual)
        return soften(codes, sure, len(self.classes))

    def _probabilities(self, grid: Grid) -> tuple[np.ndarray, int]:
        matrix, rescaled = normalised(grid)
        headers = class_headers(grid, set(map(key, self.labels)))
        places = list(self.order) if headers is None else [self._matcher.exact(header) for header in headers]
        if headers is None and grid.width != len(places):
            raise _wrong_width(grid, self.labels)
        if headers is not None and (min(places) < 0 or len(set(places)) < len(places)):
            odd = next(h for h, place in zip(headers, places, strict=True) if place < 0 or places.count(place) > 1)
            raise OutgrowError(
                f"Column {quote(odd)} of {grid.where} is not a class of its own ({quote_some(self.labels, 10)}). "
                "Give one column of probabilities a class, named after it."
            )
        if places == list(range(len(self.classes))):
            return matrix, rescaled
        full = np.zeros((len(matrix), len(self.classes)), np.float32)
        full[:, places] = matrix
        full[np.isnan(matrix[:, 0])] = np.nan
        return full, rescaled

    def _review(self, given: Answers, golds: Sequence[Cells]) -> tuple[str, ...]:
        """Read everything once: refuse what leaves nothing to learn from, and say what was read other than as typed."""
        notes: list[str] = []
        said = np.zeros(len(self.classes), np.int64)
        respelt: Counter[tuple[Value, int]] = Counter()
        readings: dict[Value, int] = {}
        blanks, strays = 0, Counter[Value]()
        for answers in given.values():
            if isinstance(answers, Grid):
                matrix, rescaled = self._probabilities(answers)
                answered = ~np.isnan(matrix[:, 0])
                said += np.bincount(matrix.argmax(axis=1)[answered], minlength=len(said))
                blanks += int((~answered).sum())
                if rescaled:
                    notes.append(f"The probabilities of {answers.where} were scaled to sum to 1 in {rescaled:,} rows.")
                continue
            blanks += answers.cells.count(answers.cells.blank)
            for value, count in zip(answers.cells.values, answers.cells.counts, strict=True):
                if value not in readings:
                    readings[value] = self._matcher.answer(value)
                if (code := readings[value]) >= 0:
                    said[code] += count
                    respelt[value, code] += count
                elif isinstance(value, str) and not value.strip():
                    blanks += count
                else:
                    strays[value] += count
        self._check_answered(given, said, blanks, strays)

        checked = np.zeros(len(said), np.int64)
        for cells in golds:
            checked += np.bincount(self.gold(cells) + 1, minlength=len(said) + 1)[1:]
            for value, count in zip(cells.values, cells.counts, strict=True):
                respelt[value, self._matcher.exact(value)] += count
        if checked.sum() >= _ENOUGH_GOLD and (checked > 0).sum() > 1 and not (checked * said).any():
            raise OutgrowError(
                f"Gold ({self._some(checked > 0)}) and the teacher ({self._some(said > 0)}) share no class. "
                "Use the same names for the classes in both."
            )

        changed = Counter({
            f"{quote(value)} as {quote(self.labels[code])}": count
            for (value, code), count in respelt.items()
            if code >= 0 and isinstance(value, str) and value != str(self.labels[code])
        })  # fmt: skip
        if changed:
            notes.append(f"Read {changed.total():,} answers as a class spelt another way: {examples(changed)}.")
        notes += abstentions(blanks, strays, "a class", "To keep one as a class, list it in `classes` (--classes).")
        if checked.any() and (unchecked := (checked == 0) & (said > 0)).any():
            notes.append(f"Gold never checked these classes: {self._some(unchecked)}.")
        if (unsaid := (said == 0) & (checked > 0)).any():
            notes.append(f"No teacher ever answers with these classes of gold: {self._some(unsaid)}.")
        return shortened(notes)

    def _check_answered(self, given: Answers, said: np.ndarray, blanks: int, strays: Counter[Value]) -> None:
        who = describe(self.names[0]) if len(given) == 1 else "the teachers"
        if not said.any():
            raise all_blank(who, strays, f"a class ({self._some(said == 0)})" if len(said) else "a class")
        blanks += sum(count for value, count in strays.items() if key(value) in BLANKS)
        sole = len(given) == 1 and isinstance(given[self.names[0]], Labels)
        if sole and blanks and (said > 0).sum() == 1:
            raise OutgrowError(
                f"The only values of {who} are {self._some(said > 0)} and blank. Does blank mean the other class? "
                "If so, fill that class in: a blank is read as no answer, and one class alone teaches nothing."
            )
        if len(said) < 2:
            raise OutgrowError(
                f"There is only one class, {self._some(said > 0)}, in {who} and gold. Give rows of at least two."
            )

    def _some(self, chosen: np.ndarray) -> str:
        return quote_some([self.labels[code] for code in np.flatnonzero(chosen)], 10)


def _listed(classes: Any) -> np.ndarray:
    """The user's list of classes, in its own order and type."""
    cells = read_cells(sorted(classes) if isinstance(classes, set | frozenset) else classes, "`classes`")
    limits.CLASSES.check(len(cells), "`classes`")
    texts = [str(value) for value in cells.values]
    if len(set(texts)) != len(cells) or len(cells) < 2 or not all(text.strip() for text in texts):
        raise OutgrowError("`classes` must list at least two classes, each once, and no blank.")
    return cells.array if cells.numeric else np.array(texts, cells.dtype)[cells.distinct[1]]


def _tallied(answers: Labels | Grid) -> Labels | Grid:
    """The answers of all the rows, where there is a tally of them: it has the rare classes too."""
    return replace(answers, cells=answers.tally) if isinstance(answers, Labels) and answers.tally else answers


def _usual_confidence(answers: Labels | Grid) -> float | None:
    if isinstance(answers, Grid):
        return 1.0
    if answers.confidence is None:
        return None
    sure = confidences(answers.confidence)
    return float(np.nanmedian(sure)) if np.isfinite(sure).any() else 1.0


def _find_classes(given: Answers, golds: Sequence[Cells]) -> np.ndarray:
    """The union of what gold, the headers of probabilities and the teachers' labels name."""
    labels = [answers.cells for answers in given.values() if isinstance(answers, Labels)]
    grids = [answers for answers in given.values() if isinstance(answers, Grid)]
    in_gold = vocabulary.spellings(golds)
    headers = [class_headers(grid, in_gold) for grid in grids]
    headed = [read_cells(names, "the columns of probabilities") for names in headers if names is not None]
    in_headers = {key(value): Counter([value]) for cells in headed for value in cells.values}
    sources = [in_gold, in_headers, vocabulary.discover(labels, in_gold | in_headers)]
    vocabulary.check_zeros(in_gold, in_headers | sources[-1])
    names = set().union(*sources)
    if not any(header is None and grid.width == len(names) for grid, header in zip(grids, headers, strict=True)):
        vocabulary.check_slips(golds, in_gold, sources[-1], in_headers)
    if "na" not in names:
        vocabulary.check_blanks(labels, golds, names)

    dtypes = vocabulary.given_types([*golds, *headed, *labels])
    for grid, header in zip(grids, headers, strict=True):
        if header is None and grid.width != len(names):
            limits.CLASSES.check(grid.width, grid.where)
            numbered: vocabulary.Spellings = {str(code): Counter([code]) for code in range(grid.width)}
            if not names <= numbered.keys():
                raise _wrong_width(grid, vocabulary.typed(sources, dtypes).tolist())
            sources.append(numbered)
            names = set(numbered)
    if any(header is None for header in headers) and all(name.lstrip("-").isdigit() for name in names):
        dtypes = [dtype for dtype in dtypes if dtype.kind != "f"] or [np.dtype(np.int64)]
    return vocabulary.typed(sources, dtypes or [np.dtype(object)])


def _wrong_width(grid: Grid, classes: Sequence[Value]) -> OutgrowError:
    return OutgrowError(
        f"There are {grid.width} columns of probabilities in {grid.where}, but {len(classes)} known classes "
        f"({quote_some(classes, 10)}). List each column's class in `classes`, or pass a frame with classes as headers."
    )
