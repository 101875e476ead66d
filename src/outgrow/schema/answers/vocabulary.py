"""Which classes there are, when the user has not listed them: all that gold or a teacher uses."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from outgrow import limits
from outgrow.errors import OutgrowError, quote, quote_some
from outgrow.schema.answers.column import Cells, Value, plain_values
from outgrow.schema.answers.matching import Matcher, may_be_slip
from outgrow.schema.answers.spelling import before_reason, doubts, is_sentence, key, refuses, strip_markup, unwrap
from outgrow.schema.cells import BLANKS

# An answer given this often is a habit, not an accident. Lower lets stray sentences in; higher loses long names.
_HABIT = 3
# A typo is this many times rarer than its class, and rarer still if it is a habit. Lower merges real neighbours
# (contact, contract); higher keeps typos as classes.
_TYPO_ODDS, _HABITUAL_TYPO_ODDS = 30, 1_000
# A class is common from this many answers on. Lower asks about small tables, where every class is rare.
_COMMON = 10
# Columns that are mostly different from row to row are named as a mistake from this many rows on.
_ENOUGH_ROWS = 20
# Fractions pass as classes (half stars) up to this many.
_MOST_FRACTIONS = 20
_REGIONS = {"emea", "apac", "latam", "eu"}

Spellings = dict[str, Counter[Value]]  # by key: how often each spelling was used


def spellings(columns: Sequence[Cells]) -> Spellings:
    """Every value in these columns, gathered by key. Blanks are left out."""
    totals: Counter[Value] = Counter()
    for cells in columns:
        totals.update(dict(zip(cells.values, cells.counts, strict=True)))
    by_key: Spellings = defaultdict(Counter)
    for value, count in totals.items():
        by_key[key(value)][value] = count
    return {name: used for name, used in by_key.items() if name not in BLANKS}


def check_labels(cells: Cells, listed: list[Value] | None) -> None:
    """Refuse a teacher that is not labels at all. Beside listed classes, one that seldom names any of them."""
    if listed is None or not any("." in str(value).removesuffix(".0") for value in listed):
        check_not_continuous(cells)
    if listed is not None and _mostly_distinct(cells):
        matcher, places = Matcher(listed), _sample(cells)
        if 10 * sum(matcher.answer(cells.values[place]) >= 0 for place in places) >= len(places):
            return
    _check_not_free_text(cells)


def _mostly_distinct(cells: Cells) -> bool:
    rows = sum(cells.counts)
    return rows >= _ENOUGH_ROWS and len(cells.values) > min(rows / 2, limits.CLASSES.most)


def _sample(cells: Cells) -> range:
    """About a thousand of the distinct values, evenly spaced."""
    return range(0, len(cells.values), 1 + len(cells.values) // 1_000)


def check_not_continuous(cells: Cells) -> None:
    """Refuse measurements, before any work is spent on each of their values."""
    if cells.numeric:
        numbers = cells.array[~cells.blank & (cells.array.dtype.kind == "f")]
        if np.isinf(numbers).any():
            infinite = cells.describe(np.isinf(cells.array) & ~cells.blank)
            raise OutgrowError(f"{infinite}: infinity, which is not a class. Correct it, or leave it blank.")
        fractions = numbers[numbers != np.rint(numbers)]
        rows, distinct, fractional = cells.count(~cells.blank), len(np.unique(fractions)), len(fractions)
    else:
        sample = zip(cells.values[: limits.CLASSES.most], cells.counts, strict=False)
        counts = {value: count for value, count in sample if re.fullmatch(r"\s*-?\d*[.,]\d*[1-9]\d*\s*", str(value))}
        rows, distinct, fractional = sum(cells.counts[: limits.CLASSES.most]), len(counts), sum(counts.values())
        if 2 * fractional < rows or distinct <= _MOST_FRACTIONS or 2 * distinct < fractional:
            return  # codes such as 250.01
    if distinct > _MOST_FRACTIONS or _HABIT * distinct > rows:
        raise OutgrowError(
            f"Unknown label type: {cells.where} is continuous, with {distinct:,} different fractions. For numbers "
            "use StudentRegressor (--task regression). For a probability p, pass one column a class: 1 - p and p. "
            "For a label's confidence, pass Confident(labels, confidence). If these are classes, list them in "
            "`classes`."
        )


def discover(teachers: Sequence[Cells], sure: Spellings) -> Spellings:
    """The classes that the teachers use. Those in `sure` (gold's) are classes whatever they look like."""
    said: Spellings = defaultdict(Counter)
    prose: Spellings = defaultdict(Counter)
    for name, used in spellings(teachers).items():
        for value, count in used.items():
            inner = unwrap(value) if isinstance(value, str) and name not in sure else value
            core = name if inner == value else key(inner)
            if core in sure or not isinstance(inner, str):
                said[core][inner] += count
            elif core not in BLANKS and not refuses(inner):
                framed = inner != str(value).strip()
                wordy = is_sentence(inner) or before_reason(inner) != inner or (framed and _hedges(inner))
                (prose if wordy else said)[core][strip_markup(inner) if framed else inner] += count
    limits.CLASSES.check(len(said), "the teachers' answers")

    classes = _without_slips(said, sure)
    _add_prose(classes, prose, sure)
    if len(teachers) > 1 and "-1" in classes and "-1" not in sure:
        others = (classes.keys() | sure.keys()) - {"-1"}
        if len(others) > 1 and not any(name.startswith("-") for name in others):
            del classes["-1"]  # how labelling functions abstain
    return classes


def _hedges(text: str) -> bool:
    """A bare "no" or "false" is an answer like any other."""
    return key(text) not in ("no", "0", "never", "incorrect") and doubts(text)


def _without_slips(said: Spellings, sure: Spellings) -> Spellings:
    """Drop rare typos, and rare answers that only deny a class or waver between two."""
    classes: Spellings = {}
    names = list(sure)
    matcher = Matcher(names)
    for name, used in sorted(said.items(), key=lambda item: (-item[1].total(), item[0])):
        if name not in sure:
            meant = matcher.typo(name)
            odds = _TYPO_ODDS if used.total() < _HABIT else _HABITUAL_TYPO_ODDS
            if meant >= 0 and used.total() * odds <= said.get(names[meant], Counter()).total():
                continue
            parts = [part for part in re.split(r"^not |^neither | nor | or |/", name) if part]
            wavers = parts and parts != [name] and all(matcher.exact(part) >= 0 for part in parts)
            if wavers and len(names) > 1 and used.total() < _HABIT:
                continue
            names.append(name)
            matcher.add(name)
        classes[name] = used
    return classes


def _add_prose(classes: Spellings, prose: Spellings, sure: Spellings) -> None:
    """Long answers give a class if they recur, whole or before a reason, and do not state another class."""
    matcher = Matcher([*sure, *(classes.keys() - sure.keys())])
    short = sum(used.total() for used in classes.values())
    heads: Spellings = defaultdict(Counter)
    unread = {name: used for name, used in prose.items() if matcher.stated(str(commonest(used))) < 0}
    long_names = sum(used.total() for used in unread.values() if used.total() >= _HABIT) > short
    for name, used in unread.items():
        text = str(commonest(used))
        head = before_reason(text)
        if used.total() >= _HABIT and (long_names or not text.rstrip().endswith((".", "!", "?"))):
            classes[name] = used
        elif head != text and not is_sentence(head) and not _hedges(head):
            heads[key(head)][strip_markup(head)] += used.total()
        elif long_names and not text.rstrip().endswith((".", "!", "?")):
            classes[name] = used
    classes.update({name: used for name, used in heads.items() if used.total() >= _HABIT and name not in classes})


def _check_not_free_text(cells: Cells) -> None:
    """Refuse text or identifiers: a column in which most rows say something that no other row says."""
    if not _mostly_distinct(cells):
        return
    values = [cells.values[place] for place in _sample(cells)]
    cores = [key(before_reason(unwrap(value)) if isinstance(value, str) else value) for value in values]
    if 2 * len(set(cores)) <= len(cores):
        return  # a few classes, each with reasons of its own
    rows, lone = sum(cells.counts), cells.counts.count(1)
    wordy = 2 * sum(len(core.split()) > 3 for core in cores) > len(cores)
    if (wordy and 2 * lone > rows) or (rows >= 5 * _ENOUGH_ROWS and lone > 0.9 * rows):
        raise OutgrowError(
            f"Unknown label type: {cells.where} has {len(cells.values):,} different values in {rows:,} rows, such as "
            f"{quote(values[0])}: free text, identifiers or continuous numbers. Pass the column of labels, use "
            "StudentRegressor (--task regression) for numbers, or list the classes in `classes`."
        )


def check_blanks(teachers: Sequence[Cells], gold: Sequence[Cells], names: set[str]) -> None:
    """Ask where a blank could be a class, or a class could be a blank."""
    columns = [cells for cells in gold if cells.dtype is not None]  # the others have no unlabelled rows to fill
    codes = [name for name in names if len(name) == 2 and name.isalpha() and name not in ("no", "ok")]
    if 2 * len(codes) > len(names) or names & _REGIONS:
        for cells in (*teachers, *gold):
            places = [place for place, value in enumerate(cells.values) if str(value).strip() in ("NA", "Na", "na")]
            filler = cells in columns and 2 * sum(cells.counts[place] for place in places) > len(cells)
            if places and not filler:
                raise OutgrowError(
                    f"{cells.first(places)}. Beside {quote_some(sorted(names), 3)}, is that a class or a blank? "
                    "List the classes in `classes` (--classes): with it if it is one, without it if it is a blank."
                )
    for cells in columns:
        for name in ("-1", "none", "?", "-"):
            count = sum(n for value, n in zip(cells.values, cells.counts, strict=True) if key(value) == name)
            if 2 * count > len(cells) >= _ENOUGH_ROWS and name not in spellings(teachers) and teachers:
                raise OutgrowError(
                    f"{count:,} of {len(cells):,} rows of {cells.where} are {quote(name)}, which no teacher says. If "
                    "that means unlabelled, leave those rows blank (None or NaN). If not, list it in `classes`."
                )


def check_zeros(in_gold: Spellings, said: Spellings) -> None:
    """Ask when gold has 7 and the teacher 007, or the reverse: a spreadsheet has probably dropped the zeros."""
    bare = {name.lstrip("0"): name for name in said.keys() - in_gold.keys() if name.isdigit()}
    for name in sorted(in_gold.keys() - said.keys()):
        if name.isdigit() and (other := bare.get(name.lstrip("0"))):
            raise OutgrowError(
                f"Gold has the class {quote(name)} where the teacher has {quote(other)}. If they are one class, "
                "read both columns as text and spell it one way. If they are two, list both in `classes`."
            )


def check_slips(gold: Sequence[Cells], in_gold: Spellings, said: Spellings, headers: Spellings) -> None:
    """Ask about a class that only gold has, once or twice, and that is one edit from a common class."""
    rare = [
        name for name, used in in_gold.items() if used.total() < _HABIT and name not in said and name not in headers
    ]
    used = {name: said.get(name, Counter()) + in_gold.get(name, Counter()) for name in (*said, *in_gold)}
    common = {name: spelt for name, spelt in used.items() if spelt.total() >= _COMMON} | headers
    for name in filter(str.islower, rare):
        if meant := next((other for other in common if may_be_slip(name, other)), None):
            for cells in gold:
                if places := [place for place, value in enumerate(cells.values) if key(value) == name]:
                    raise OutgrowError(
                        f"{cells.first(places)}, which no teacher says. Is it a slip for "
                        f"{quote(commonest(common[meant]))}? Correct it or, if it is a class of its own, list all "
                        "the classes in `classes` (--classes)."
                    )


def commonest(used: Counter[Value]) -> Value:
    """The most used spelling; among equals the barest, whatever the order of rows."""
    return min(used, key=lambda value: (-used[value], len(str(value)), str(value)))


def typed(sources: Sequence[Spellings], dtypes: Sequence[np.dtype]) -> np.ndarray:
    """The sorted classes in the user's type. Earlier sources and types are preferred.

    Floats come last, since a column of integers or booleans turns into floats as soon as it has a blank.
    """
    chosen: dict[str, Value] = {}
    for source in sources:
        for name, used in source.items():
            value = commonest(used)
            padded = re.fullmatch(r"-?\d+\.0+", str(chosen.get(name, "")))
            if name not in chosen or padded or (isinstance(value, str) and not isinstance(chosen[name], str)):
                chosen[name] = value.strip() if isinstance(value, str) else value

    lead = next((dtype for dtype in dtypes if dtype.kind != "f"), dtypes[0])
    numeric = all(re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d*[1-9])?(?:e-\d+)?", name) for name in chosen)
    if lead.kind in "OU" or not numeric:
        as_text = (name if isinstance(value, float) else str(value) for name, value in chosen.items())
        return np.array(sorted(as_text), str if any(dtype.kind == "U" for dtype in dtypes) else object)
    numbers = np.array(sorted(int(name) if name.lstrip("-").isdigit() else float(name) for name in chosen))
    width = [dtype for dtype in dtypes if dtype.kind == lead.kind or {dtype.kind, lead.kind} == {"i", "u"}][-1]
    narrowed = numbers.astype(width)  # the teacher's width, unless a class of gold's does not fit in it
    return (
        narrowed if [key(value) for value in plain_values(narrowed)] == [key(v) for v in numbers.tolist()] else numbers
    )


def given_types(columns: Sequence[Cells]) -> list[np.dtype]:
    """The user's types. A column with nothing but blanks says nothing about them."""
    filled = (cells for cells in columns if any(key(value) not in BLANKS for value in cells.values))
    return [cells.dtype for cells in filled if cells.dtype is not None]
