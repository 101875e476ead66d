"""Whether texts are in English, which decides the encoder."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Frequent in English, and not a frequent word of another large language in Latin letters.
_ENGLISH = "the and of that it you this with for are have not be they but what my at from how your would can there"
_FOREIGN = (
    "de la el que los las una por con para es del muy pero le les des et est une pas je pour dans du il che di non "
    "per sono della und der das ist nicht ich ein eine mit sehr zu het een van niet ik voor não uma com muito um "
    "och att det är inte og ikke nie się jest na że bir ve bu çok için yang dan tidak ini dengan ja ei và không của"
)
# English prose of this many words nearly always has one of the words above. Fewer would catch titles and keywords.
_LONG = 15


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
    letters = count(r"\pL")
    unlisted = (english == 0) & ((count(r"\pL\pL+") >= _LONG) | (count("[a-z]") < letters))
    other = (2 * count(r"\p{Latin}") < letters) | (foreign > english) | unlisted
    return bool(other.sum() <= max((english[~other] > 0).sum(), 0.2 * len(texts)))
