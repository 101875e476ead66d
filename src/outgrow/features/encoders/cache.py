"""Embeddings kept on disk, so that a second or an interrupted run does not compute them again.

One SQLite file maps a digest of (encoder settings, content) to a vector. SQLite's locks and journal make it safe for
several processes and across a kill. The texts and images themselves are not stored.
"""

from __future__ import annotations

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from outgrow.errors import OutgrowError
from outgrow.features.encoders.progress import progress, say

_DEFAULT_MB = 6144  # About a million texts, with the default encoder.
_MIN_ITEMS = 16  # Fewer items are embedded faster than a write reaches the disk.
_SAVE_EVERY_S = 2  # A kill loses this much work; each save waits for the disk.
_KEYS_PER_QUERY = 500

Batches = Iterable[tuple[np.ndarray, np.ndarray]]
"""Pairs of positions and their vectors, in any order."""


def digests(settings: str, contents: Iterable[bytes]) -> list[bytes]:
    secret = hashlib.sha256(settings.encode()).digest()
    return [hashlib.blake2b(content, digest_size=16, key=secret).digest() for content in contents]


def embed_once(
    keys: Sequence[bytes], width: int, compute: Callable[[np.ndarray], Batches], noun: str, tip: str = ""
) -> np.ndarray:
    """Vectors (len(keys), width). Those not in the cache come from `compute(positions)`, and are added to it."""
    vectors = np.empty((len(keys), width), np.float32)
    cache = Cache.from_environment(wanted=len(keys) >= _MIN_ITEMS)
    missing = np.flatnonzero(~cache.read(keys, vectors))
    unsaved: list[int] = []
    saved_at = time.monotonic()
    with progress(noun, len(missing), tip) as advance:
        try:
            for positions, batch in compute(missing) if len(missing) else ():
                if not np.isfinite(batch).all():
                    raise OutgrowError("The encoder gave numbers that are not finite. Choose another encoder.")
                vectors[positions] = batch
                unsaved.extend(positions)
                advance(len(positions))
                if time.monotonic() - saved_at > _SAVE_EVERY_S:
                    cache.write([keys[i] for i in unsaved], vectors[unsaved])
                    unsaved, saved_at = [], time.monotonic()
        finally:
            cache.write([keys[i] for i in unsaved], vectors[unsaved])
    return vectors


class Cache:
    """Holds about `most_bytes` of vectors, and evicts the oldest first. After an error it warns and turns off."""

    def __init__(self, path: Path, most_bytes: int) -> None:
        self.path, self.most_bytes = path, most_bytes

    @classmethod
    def from_environment(cls, *, wanted: bool = True) -> Cache:
        folder = Path(os.environ.get("OUTGROW_CACHE_DIR") or user_cache_path("outgrow"))
        megabytes = os.environ.get("OUTGROW_CACHE_MB") or str(_DEFAULT_MB)
        if not megabytes.isdecimal():
            raise OutgrowError(f"OUTGROW_CACHE_MB is {megabytes!r}. Give whole megabytes, or 0 for no cache.")
        return cls(folder / "embeddings.sqlite", int(megabytes) * 2**20 if wanted else 0)

    def read(self, keys: Sequence[bytes], out: np.ndarray) -> np.ndarray:
        """Fill the rows of `out` whose keys are stored, and return a boolean mask of those rows."""
        hits = np.zeros(len(keys), bool)
        if not self.most_bytes:
            return hits
        with self._disabled_on_error(), self._connect() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                batch = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(batch))})"
                stored = dict(database.execute(query, batch))
                for row, key in enumerate(batch, start):
                    if len(stored.get(key, b"")) == out[row].nbytes:
                        out[row], hits[row] = np.frombuffer(stored[key], "<f4"), True
        return hits

    def write(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        if not self.most_bytes or not keys:
            return
        with self._disabled_on_error(), self._connect() as database, database:
            rows = zip(keys, (vector.tobytes() for vector in vectors.astype("<f4")), strict=True)
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            oldest = "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY rowid LIMIT 64)"
            sizes = "pragma_page_count, pragma_freelist_count, pragma_page_size"
            used = f"SELECT (page_count - freelist_count) * page_size FROM {sizes}"
            while database.execute(used).fetchone()[0] > self.most_bytes and database.execute(oldest).rowcount:
                pass

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level="IMMEDIATE")) as database:
            # Large pages waste less of the space after a page's last vector; auto_vacuum lets the file shrink.
            database.executescript(
                "PRAGMA page_size = 16384; PRAGMA synchronous = NORMAL;"
                + ("" if self.path.stat().st_size else "PRAGMA auto_vacuum = FULL;")
                + "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE NOT NULL, vector BLOB NOT NULL)"
            )
            yield database

    @contextmanager
    def _disabled_on_error(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.most_bytes = 0
            say(f"Going on without the embedding cache {self.path} ({error}). Delete it, or set OUTGROW_CACHE_DIR.")
