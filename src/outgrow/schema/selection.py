"""Which columns become features, and why the others do not."""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from outgrow import limits
from outgrow.errors import OutgrowError, quote_some
from outgrow.io.source import name_key
from outgrow.io.tables import Table, is_text
from outgrow.schema import cells
from outgrow.schema.dates import AmbiguousDatesError
from outgrow.schema.fields import KINDS, NARROW, Field, Schema
from outgrow.schema.kinds import BLANK, Guess, guess_kind, is_code, missing_images, named_as_id, names_images
from outgrow.schema.leaks.byproducts import Known, find_byproducts
from outgrow.schema.leaks.copies import GoldColumn
from outgrow.schema.leaks.forgotten import forgotten_gold
from outgrow.schema.numbers import parse_numbers

ITEM_ID = "names an item that has several rows, which are held out together"
_FEWEST_ITEMS, _MOST_ROWS_AN_ITEM = 20, 10  # Fewer or larger ones are a category, such as a shop, which new rows share.
_NO_REPEATS = 0.95


def is_output(name: str) -> bool:
    """Whether outgrow wrote this column."""
    return name_key(name).startswith("outgrow_")


def infer_schema(
    table: Table, columns: Mapping[str, str], known: Known, notes: list[str], whole: Table | None = None
) -> Schema:
    """Type and choose the columns of a sample of rows. Narrow kinds come first, which is the order of the features.

    The user's `columns` are features whatever they look like. Each has its kind, or "auto" to leave that to a guess.
    If the `whole` table is given, its numbers and dates show how those columns are written.
    """
    guesses = judge_columns(table, columns, known)
    forced, fields = _forced(table, columns), []
    left_out = {name: guess.objection for name, guess in guesses.items() if guess.objection}
    for name, guess in sorted(guesses.items(), key=lambda item: item[1].kind not in NARROW):
        if guess.kind is None or guess.objection:
            continue
        guessed = forced.get(name, "auto") == "auto"
        try:
            shown = whole if whole is not None and guess.kind in ("number", "date") else table
            fields.append(Field.fit(shown, name, guess.kind, notes, guessed=guessed))
        except AmbiguousDatesError as error:
            if table.source.is_file or not guessed:  # a data frame has no option to answer with
                raise
            fields.append(Field(name, "category"))
            notes.append(f"Column {name!r} is read as a category, and not as dates. {error}")
        if forced.get(name) == "text" and names_images(cells.plain(table.column(name))):
            notes.append(
                f"Column {name!r} holds paths of images, and as text only their spelling is read. "
                "Did you mean the kind 'image' (--image), which looks at the pictures?"
            )
    if not fields:
        reasons = "; ".join(f"{name!r} ({reason})" for name, reason in list(left_out.items())[:12])
        raise OutgrowError(
            f"No column can serve as a feature: {reasons}. Add features, or name a column to keep it "
            "(columns={name: 'auto'}; --keep or --text on the command line)."
        )
    return Schema(tuple(fields), tuple(table.names), table.named, left_out)


def judge_columns(table: Table, columns: Mapping[str, str], known: Known) -> dict[str, Guess]:
    """Each column's kind, with the reason to leave it out if there is one."""
    limits.COLUMNS.check(len(table.names), "X")
    forced, truth = _forced(table, columns), GoldColumn.of(known.gold)
    guesses = {}
    for name in table.names:
        if name in forced:
            guesses[name] = _as_asked(table, name, forced[name])
            continue
        values = cells.plain(table.column(name))
        if is_output(name):
            guesses[name] = Guess(None, "an earlier output of outgrow")
        elif reason := forgotten_gold(name, values, known):
            guesses[name] = Guess(None, reason)
        else:
            guesses[name] = _objected(_guess(table, name), name, values, None if table.lone else truth)
    if table.lone:
        return guesses
    kinds = {name: guess.kind for name, guess in guesses.items() if guess.kind and not guess.objection}
    if len(kinds) > 1 and (item := _item_id(table, kinds, forced)):
        guesses[item] = Guess(kinds.pop(item), ITEM_ID, identifies=True)
    suspects = {name: why for name, why in find_byproducts(table, kinds, known).items() if name not in forced}
    if len(suspects) == len(kinds):  # With nothing else left, a text is what the teacher read, not what it wrote.
        suspects = {name: why for name, why in suspects.items() if kinds[name] != "text"}
    return guesses | {name: Guess(kinds[name], why) for name, why in suspects.items()}


def _item_id(table: Table, kinds: Mapping[str, str], forced: Mapping[str, str]) -> str | None:
    """A category with many values on a few rows each, within which no other category, such as the worker, repeats.

    It must look like a code, or fix some other column as an item fixes its text. With no worker, its name must say so.
    """

    def distinct(*names: str) -> int:
        columns = {name: cells.plain(table.column(name)) for name in names}
        return len(pa.table(columns).group_by(list(columns)).aggregate([]))

    counts = {name: distinct(name) for name, kind in kinds.items() if kind == "category"}
    item = max(counts.keys() - forced.keys(), key=lambda name: (counts[name], name), default=None)
    if item is None or not max(_FEWEST_ITEMS, len(table) / _MOST_ROWS_AN_ITEM) <= counts[item] <= len(table) / 1.5:
        return None
    if len(counts) == 1:
        return item if named_as_id(cells.name_words(item)) else None
    content = (name for name, kind in kinds.items() if kind not in ("category", "embedding"))
    is_id = is_code(item, table.column(item)) or any(distinct(item, name) == counts[item] for name in content)
    return item if is_id and distinct(*counts) > _NO_REPEATS * len(table) else None


def _forced(table: Table, kinds: Mapping[str, str]) -> dict[str, str]:
    """The user's kinds, under the table's own spelling of each name. Columns with no names go by position."""
    if not isinstance(kinds, Mapping):
        raise OutgrowError("columns must map names to kinds, such as {'review': 'text'}.")
    numbered = {} if table.named else {str(position): name for position, name in enumerate(table.names)}
    forced = {numbered.get(str(name)) or table.find(str(name), "given as a feature"): kinds[name] for name in kinds}
    for name, kind in forced.items():
        if kind not in ("auto", *KINDS):
            choices = quote_some(["auto", *KINDS], 12)
            raise OutgrowError(f"Column {name!r} cannot be of the kind {kind!r}. Choose from {choices}.")
    return forced


def _as_asked(table: Table, name: str, kind: str) -> Guess:
    if kind == "image" and is_text(table.column(name)) and (missing := missing_images(table, name)):
        raise OutgrowError(f"Column {name!r} holds {missing}. Correct the paths, or move the images.")
    if kind != "auto":
        return Guess(kind)
    if (guess := _guess(table, name)).kind is None:
        raise OutgrowError(f"Column {name!r} cannot be a feature ({guess.objection}).")
    return Guess(guess.kind)


def _guess(table: Table, name: str) -> Guess:
    """Words given on their own are text, however often they repeat."""
    guess = guess_kind(table, name)
    is_words = guess.kind in ("text", "category") and guess is not BLANK
    return Guess("text") if table.lone and is_words and is_text(cells.plain(table.column(name))) else guess


def _objected(guess: Guess, name: str, values: pa.Array, gold: GoldColumn | None) -> Guess:
    if guess.kind is None or guess is BLANK:
        return guess
    if guess.kind == "number" and is_text(values):  # numbers are compared many times faster than their spellings
        values = pa.array(parse_numbers(values).values("."), from_pandas=True)
    if _is_constant(values):
        return Guess(guess.kind, "the same on every row")
    leak = gold.leak(name, values, guess.kind) if gold else None
    return Guess(guess.kind, leak) if leak else guess


def _is_constant(values: pa.Array) -> bool:
    if pa.types.is_nested(values.type):
        return False
    tidy = cells.keys if is_text(values) else lambda some: some
    return all(pc.count_distinct(tidy(some), mode="all").as_py() == 1 for some in (values[:64], values))
