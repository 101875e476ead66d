"""Categories and booleans."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.base import ColumnFeatures

_FEWEST_ROWS = 3  # Rarer values are pooled: they teach nothing, and would put single rows' cells in the model file.
_ONE_HOTS = 128  # More keeps more values exactly apart, and widens every row.
_CODE_WIDTH = 64  # Two codes overlap by about 1 / sqrt(width).
_MOST_VALUES = 20_000


@dataclass(frozen=True, eq=False)
class CategoryFeatures(ColumnFeatures):
    """A unit vector for each value, so that any two values lie about equally far apart.

    The commonest values get a feature each. The others that recur get a pseudo-random code of signs, which is nearly
    orthogonal to every other. Rare and unseen values share one feature, and blanks have one.
    """

    values: list[str]
    has_rare: bool
    has_blanks: bool
    kind = "category"

    @classmethod
    def fit(cls, name: str, values: pa.Array, encoder: str | None, notes: list[str]) -> CategoryFeatures:
        counts = pa.Table.from_struct_array(pc.value_counts(values.drop_null()))
        fewest = min(_FEWEST_ROWS, 2 + len(values) // 100)
        common = counts.filter(pc.field("counts") >= fewest).sort_by(
            [("counts", "descending"), ("values", "ascending")]
        )
        kept = common["values"][:_MOST_VALUES].to_pylist()
        return cls(name, kept, len(kept) < len(counts), values.null_count > 0)

    @property
    def widths(self) -> dict[str, int]:
        coded = _CODE_WIDTH if len(self.values) > _ONE_HOTS else 0
        return {"indicator": min(len(self.values), _ONE_HOTS) + coded + self.has_rare + self.has_blanks}

    def encode(self, values: pa.Array, out: np.ndarray, device: str | None) -> None:
        index = pc.index_in(values, self._known).fill_null(-1).to_numpy()
        blank = values.is_null().to_numpy(zero_copy_only=False)
        hot = np.flatnonzero((index >= 0) & (index < _ONE_HOTS))
        out[hot, index[hot]] = 1
        coded = np.flatnonzero(index >= _ONE_HOTS)
        if len(coded):
            out[coded, _ONE_HOTS : _ONE_HOTS + _CODE_WIDTH] = self._codes[index[coded] - _ONE_HOTS]
        if self.has_rare:
            out[:, -1 - self.has_blanks] = (index < 0) & ~blank
        if self.has_blanks:
            out[:, -1] = blank

    @cached_property
    def _known(self) -> pa.Array:
        return pa.array(self.values, pa.large_string())

    @cached_property
    def _codes(self) -> np.ndarray:
        digests = (hashlib.blake2b(value.encode(), digest_size=_CODE_WIDTH // 8) for value in self.values[_ONE_HOTS:])
        bits = np.unpackbits(np.frombuffer(b"".join(digest.digest() for digest in digests), np.uint8))
        return (2 * bits.reshape(-1, _CODE_WIDTH).astype(np.float32) - 1) / _CODE_WIDTH**0.5
