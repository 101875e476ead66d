"""Text: which encoders read it, and all the features that it gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow import limits
from outgrow.features.base import ColumnFeatures
from outgrow.features.encoders.builtin import DEFAULT, EFFORTS, FAST, SHORT_NAMES, TUNED
from outgrow.features.encoders.hub import locate
from outgrow.features.encoders.sentences import SentenceEncoder
from outgrow.features.languages import mostly_english
from outgrow.features.ngrams import MOST_TERMS, NgramFeatures
from outgrow.features.relations import MOST_COLUMNS, RelationFeatures
from outgrow.features.tuning import TunedFeatures
from outgrow.schema.cells import matching, spaced_out, without

_EXAMINED = 2000  # Texts behind a note's share: more is more exact, and tokenizes more before the work starts.
_FOREIGN_SHARE = 0.15  # Less text than this in other languages, as in a column of names, is not worth a weaker encoder.
_MENTIONED = 0.05  # Less would read more categories as text, and an idle one costs the student some 4% in error.
_COPIED_TOGETHER = 8192


@dataclass(frozen=True, eq=False)
class TextFeatures(ColumnFeatures):
    """The encoder's unit vectors, one for each layer that is read. A blank is the empty text."""

    encoder: SentenceEncoder
    kind = "text"

    @classmethod
    def fit(cls, name: str, values: pa.Array, encoder: str | None, notes: list[str]) -> TextFeatures:
        asked = encoder or DEFAULT
        files = locate(SHORT_NAMES.get(asked, asked))
        chosen = SentenceEncoder.of(files)
        limits.CELL_LENGTH.check(pc.max(pc.utf8_length(values)).as_py() or 0, f"a cell of column {name!r}")
        examined = spaced_out(values, _EXAMINED)
        if cut := chosen.too_long(examined.to_pylist()):
            exact = len(examined) == len(values)
            count = f"{cut:,} of {len(values):,}" if exact else f"about {100 * cut / len(examined):.2g}% of the"
            notes.append(
                f"Column {name!r}: {count} texts are over the encoder's limit of {chosen.tokens} tokens. It reads "
                "their beginnings and their ends."
            )
        if chosen.name in (DEFAULT, FAST) and not mostly_english(examined):
            notes.append(
                f"Column {name!r} is mostly not English, and {chosen.name} knows only English. "
                'If it matters, try encoder="multilingual" (--encoder multilingual).'
            )
        if any("Dense" in module.get("type", "") for module in files.settings("modules.json")):
            notes.append(f"Column {name!r} takes the pooled output of {chosen.name}, before its dense layer.")
        return cls(name, chosen)

    @property
    def widths(self) -> dict[str, int]:
        inner, width = len(self.encoder.inner), self.encoder.width
        return {"inner": inner * width, "last": width} if inner else {"embedding": width}

    def encode(self, values: pa.Array, out: np.ndarray, device: str | None) -> None:
        distinct = pc.dictionary_encode(values.fill_null(""))
        vectors = self.encoder.embed(distinct.dictionary.to_pylist(), device)
        index = distinct.indices.to_numpy()
        for start in range(0, len(index), _COPIED_TOGETHER):
            out[start : start + _COPIED_TOGETHER] = vectors[index[start : start + _COPIED_TOGETHER]]


def fit_texts(
    texts: Mapping[str, pa.Array],
    categories: Mapping[str, pa.Array],
    encoder: str | None,
    effort: str,
    classes: Sequence[object],
    notes: list[str],
) -> list[ColumnFeatures | RelationFeatures | TunedFeatures]:
    """All the features of a table's text: any that are tuned, each column by each encoder, relations, and n-grams."""
    first, *more = (encoder,) if encoder else choose_encoders(texts, effort, notes)
    topics = [name for name, keys in categories.items() if _is_mentioned(keys, texts.values())]
    read = {**texts, **{name: categories[name].fill_null("") for name in topics[: max(0, MOST_COLUMNS - len(texts))]}}
    tuned = TunedFeatures.plan(read, classes, TUNED[effort], notes) if effort in TUNED and not encoder else None
    embedded = [TextFeatures.fit(name, read[name], first, notes) for name in read]
    embedded += [TextFeatures.fit(name, read[name], other, []) for other in more for name in read]
    relations = [RelationFeatures(tuple(read)[:MOST_COLUMNS], embedded[0].encoder.layers)] if len(read) > 1 else []
    ngrams = [NgramFeatures.fit(name, texts[name], None, notes, MOST_TERMS // len(texts)) for name in texts]
    return [*filter(None, [tuned]), *embedded, *relations, *(part for part in ngrams if part.terms)]


def _is_mentioned(keys: pa.Array, texts: Iterable[pa.Array]) -> bool:
    """Whether the texts often name their row's value of a category, as reviews name an aspect such as "food"."""
    keys = spaced_out(keys, _EXAMINED)
    words = without(keys, ~matching(keys, r"\pL{4}|\p{Lo}{2}")).to_pylist()
    said = (pc.utf8_lower(spaced_out(column, _EXAMINED)).to_pylist() for column in texts)
    named = [bool(word) and any(word in text for text in row) for word, *row in zip(words, *said, strict=True)]
    return bool(np.mean(named) >= _MENTIONED)


def choose_encoders(columns: Mapping[str, pa.Array], effort: str, notes: list[str]) -> tuple[str, ...]:
    """The same for all the text columns, so that their vectors can be compared."""
    english, multilingual = EFFORTS[effort]
    samples = {name: spaced_out(values, _EXAMINED) for name, values in columns.items()}
    sizes = {name: pc.sum(pc.utf8_length(some)).as_py() for name, some in samples.items()}
    foreign = [name for name, some in samples.items() if not mostly_english(some)]
    if sum(sizes[name] for name in foreign) > _FOREIGN_SHARE * sum(sizes.values()):
        notes.append(f"Column {foreign[0]!r} is mostly not English, so text is read by {' and '.join(multilingual)}.")
        return multilingual
    return english
