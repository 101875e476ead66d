"""Text, through a sentence encoder."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow import limits
from outgrow.features.base import ColumnFeatures
from outgrow.features.encoders.hub import locate
from outgrow.features.encoders.sentences import DEFAULT, SHORT_NAMES, SentenceEncoder
from outgrow.schema.cells import spaced_out

_EXAMINED = 2000  # Texts behind a note's share: more is more exact, and tokenizes more before the work starts.
_COPIED_TOGETHER = 8192
# Frequent in English, and not a frequent word of another large language in Latin letters.
_ENGLISH = "the and of that it you this with for are have not be they but what my at from how your would can there"
_FOREIGN = (
    "de la el que los las una por con para es del muy pero le les des et est une pas je pour dans du il che di non "
    "per sono della und der das ist nicht ich ein eine mit sehr zu het een van niet ik voor não uma com muito um "
    "och att det är inte og ikke nie się jest na że bir ve bu çok için yang dan tidak ini dengan ja ei và không của"
)


@dataclass(frozen=True, eq=False)
class TextFeatures(ColumnFeatures):
    """The encoder's unit vector. A blank is the empty text."""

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
                f"Column {name!r}: {count} texts are truncated to the encoder's limit of {chosen.tokens} tokens."
            )
        if chosen.name == DEFAULT and not mostly_english(examined):
            notes.append(
                f"Column {name!r} is mostly not English, and the default encoder knows only English. "
                'Try encoder="multilingual" (--encoder multilingual).'
            )
        if any("Dense" in module.get("type", "") for module in files.settings("modules.json")):
            notes.append(f"Column {name!r} takes the pooled output of {chosen.name}, before its dense layer.")
        return cls(name, chosen)

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": self.encoder.width}

    def encode(self, values: pa.Array, out: np.ndarray, device: str | None) -> None:
        distinct = pc.dictionary_encode(values)
        vectors = self.encoder.embed(distinct.dictionary.to_pylist(), device)
        index = distinct.indices.to_numpy()
        for start in range(0, len(index), _COPIED_TOGETHER):
            out[start : start + _COPIED_TOGETHER] = vectors[index[start : start + _COPIED_TOGETHER]]


def mostly_english(texts: pa.Array) -> bool:
    """False when most texts that show a language show another: by their script, or by their function words."""
    lower = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, 500))

    def count(pattern: str) -> np.ndarray:
        return pc.count_substring_regex(lower, pattern).to_numpy()

    words = pc.utf8_split_whitespace(pc.replace_substring_regex(lower, r"\PL+", " "))
    rows = pc.list_parent_indices(words).to_numpy()
    english, foreign = (
        np.bincount(rows, pc.is_in(words.flatten(), pa.array(some.split())).to_numpy(False), len(texts))
        for some in (_ENGLISH, _FOREIGN)
    )
    other = (2 * count(r"\p{Latin}") < count(r"\pL")) | (foreign > english)
    return bool(other.sum() <= max((english[~other] > 0).sum(), 0.2 * len(texts)))
