"""The answers given on the labelling page, as a file that only grows. Every fit into the folder reads it.

A line is {"version": 1, "entry": a ledger entry}. The latest line for a row stands, and a blank one withdraws what came
before it. A decision on a dispute stands beside the row's own answer, so that withdrawing it loses no label.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.io.atomic import writing
from outgrow.io.folder import WORK
from outgrow.io.tables import Table
from outgrow.workflow.entries import BLANK, USED, Entry
from outgrow.workflow.formats import pack, unpack
from outgrow.workflow.ledger import Ledger
from outgrow.workflow.roles import Roles
from outgrow.workflow.sheets import verify

JOURNAL, VERSION = f"{WORK}/journal.jsonl", 1
PAGE = "the labelling page"
"""The source of a label that was given there."""


def own_file(folder: Path, name: str) -> Path:
    """A file in a run folder's work. The folder may be someone else's, so a link, which could lead out, is refused."""
    for path in (folder / WORK, folder / name):
        if path.is_symlink():
            raise OutgrowError(f"{path} is a link, which outgrow will not follow. Put what it leads to in its place.")
    return folder / name


def read_journal(folder: Path) -> list[Entry]:
    """Every whole line, in order. A last line without its end was cut short, and was never confirmed to anyone."""
    if not os.path.lexists(folder / JOURNAL):
        return []
    path, entries = own_file(folder, JOURNAL), []
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
        entry, is_newer = None, False
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(line)
            is_newer = record["version"] > VERSION
            entry = unpack(record["entry"], {})
        if is_newer:
            raise OutgrowError(f"{path} was written by a newer outgrow. Upgrade outgrow to read it.")
        if not isinstance(entry, Entry):
            raise OutgrowError(f"{path}, line {number} is damaged. It holds one answer: repair or delete that line.")
        entries.append(entry)
    return entries


def append(folder: Path, entry: Entry) -> None:
    """Add a line, in place of any that was cut short, and return once it is on the disk. There is one writer."""
    path, line = own_file(folder, JOURNAL), json.dumps({"version": VERSION, "entry": pack(entry, {})}).encode()
    with writing(path), path.open("a+b") as file:
        file.seek(max((size := file.tell()) - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
        file.write(line + b"\n")
        file.flush()
        os.fsync(file.fileno())
    if not size:  # a new file's name must reach the disk too
        with suppress(OSError):  # Windows cannot open a folder, and has no need to
            descriptor = os.open(path.parent, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)


def standing(journal: Sequence[Entry], table: Table, roles: Roles) -> list[Entry]:
    """The latest line for each row that was drawn from `table`, blank ones too, in the order of writing."""
    held = list(compress(journal, np.isin([entry.row for entry in journal], table.numbers)))
    ours = list(compress(held, verify(held, table, gold=roles.truths)))
    latest = {(entry.source, entry.row): at for at, entry in enumerate(ours)}
    return [ours[at] for at in sorted(latest.values())]


def gather_journal(
    journal: Sequence[Entry], table: Table, roles: Roles, history: Sequence[Ledger], notes: list[str]
) -> tuple[list[Entry], list[Ledger], list[Ledger]]:
    """This data's labels and skips; the `history` less what was withdrawn; and that less all of the journal.

    The last has the labels that only a ledger remembers, which are those of sheets.
    """

    def without(lines: Sequence[Entry]) -> list[Ledger]:
        gone = {(entry.source, entry.stamp) for entry in lines}
        return [
            replace(ledger, entries=tuple(e for e in ledger.entries if (e.source, e.stamp) not in gone))
            for ledger in history
        ]

    ours = standing(journal, table, roles)
    rows = {entry.row for entry in ours}
    latest = {entry.stamp: entry for entry in journal}.values()
    counts = {
        "Read {} from the labelling page.": sum(entry.status == USED for entry in ours),
        "Set aside {} from the labelling page: they were made for other data, or their rows have moved or changed. "
        "They come back when you fit that data into this folder.": sum(
            entry.status == USED and entry.row not in rows for entry in latest
        ),
    }
    notes += [note.format(f"{n:,} label{'s' * (n != 1)}") for note, n in counts.items() if n]
    withdrawn = [entry for entry in ours if entry.status == BLANK]
    return [entry for entry in ours if entry.status != BLANK], without(withdrawn), without(journal)
