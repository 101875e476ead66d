"""Detecting a text file's encoding, and naming the line at which decoding fails."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from outgrow.errors import OutgrowError

# What spreadsheets and editors write. Each further candidate makes a wrong guess likelier on a table of few words.
_CANDIDATES = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949")
_SAMPLE_BYTES = 200_000


def find_encoding(path: Path, stated: str | None) -> tuple[str, tuple[str, ...]]:
    """The file's encoding, and a note if it is a code page: those can only be guessed."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(), b"")
        sample = b"" if stated else next((block for block in blocks if not block.isascii()), b"")
    guess = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_CANDIDATES, prefer_superset=True)
    try:
        name = codecs.lookup(stated or guess["encoding"] or "utf-8").name
    except LookupError:
        raise OutgrowError(f"There is no encoding {stated!r}. Give one such as utf-8 or cp1252.") from None
    if stated or name.startswith("utf"):
        return "utf-8-sig" if name == "utf-8" else name, ()
    words = re.split(r"[,;|\s]", sample.decode(name, "replace"), flags=re.ASCII)  # do not split at a no-break space
    word = next((word for word in words if not word.isascii()), "")
    return name, (f"Read {path.name} as {name}, which gives {word[:30]!r}. If that is garbled, use --encoding.",)


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a file with its line ends untouched. Bytes that `encoding` does not allow are named by their line."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        with path.open(encoding=encoding, errors="replace") as file:
            line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
        raise OutgrowError(
            f"{path}, line {line}: this is not {encoding.removesuffix('-sig')} text. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        ) from error
