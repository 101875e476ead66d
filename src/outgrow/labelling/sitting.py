"""One sitting at the page: the row on screen, the rows ahead, and the answers so far. All tabs share it."""

from __future__ import annotations

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.io.atomic import replacing
from outgrow.io.folder import WORK, open_folder
from outgrow.labelling.answers import read_answer
from outgrow.labelling.cards import Card, make_cards
from outgrow.workflow import journal
from outgrow.workflow.drawing import Pool
from outgrow.workflow.entries import BLANK, DECIDED, SKIPPED, USED
from outgrow.workflow.formats import RUN
from outgrow.workflow.request import LastFit, read_last_fit

INSTRUCTIONS = f"{WORK}/instructions.txt"
AHEAD = 200  # Rows drawn at once. More outlast a slower refit, and take longer to stamp.
RECENT = 50  # Answers that can be changed. More lengthen every reply to the browser.


class StaleError(OutgrowError):
    """A tab asked for a change to something that it no longer sees as it is."""


class Sitting:
    """Every change is on the disk before it is made here, and must name the `turn` that its tab last saw.

    answers  the cards that have a label or were skipped, by slot, the latest last
    waiting  the card on screen, then those that were shown and are without an answer
    ahead    cards that nobody has seen, which the next fit replaces
    lines    the length of the journal
    """

    def __init__(self, folder: Path, goal: int) -> None:
        self.folder, self.goal, self.turn, self.closed = folder, goal, 0, False
        self.lock = threading.RLock()
        self.pool, self.last, self._seen = _read_folder(folder)
        self.last.check_data()
        path = journal.own_file(folder, INSTRUCTIONS)
        self.instructions = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        self._resume()
        self._follow(self._draw(self.pool, self.last))

    def refresh(self) -> None:
        """Take up the folder's fit and sheets if they have changed. The reading and the drawing hold up no answer."""
        if _version(self.folder) == self._seen:
            return
        pool, last, seen = _read_folder(self.folder)
        ahead = self._draw(pool, last)
        with self.lock:
            is_other = (last.digest, pool.fit.model.task.name) != (self.last.digest, self.pool.fit.model.task.name)
            self.pool, self.last, self._seen = pool, last, seen
            if is_other:
                self._resume()
                ahead = self._draw(pool, last)
            self._follow(ahead)

    def answer(self, turn: int, name: str, typed: str | None) -> None:
        """Label the card on screen or an answered one; with nothing `typed`, skip it."""
        with self.lock:
            self._check(turn)
            card = self.card(name)
            if card is None or not (card in self.waiting[:1] or card.slot in self.answers):
                raise StaleError("That row is no longer on screen, so this answer was not saved.")
            if typed is None:  # a dispute that is passed over stays open
                self._record(card.answered(None, BLANK if card.entry.source == DECIDED else SKIPPED))
            else:
                others = [other.entry for other in self.answers.values() if other.slot != card.slot]
                limits.GOLD_ROWS.check(len({card.entry.row, *self._labelled()}))
                self._record(card.answered(read_answer(typed, card.entry, others, self.pool), USED))
            if card in self.waiting:
                self.waiting.remove(card)
            self._show_next()

    def undo(self, turn: int) -> None:
        """Withdraw the last answer, and show its row again."""
        with self.lock:
            self._check(turn)
            if self.answers:
                card = next(reversed(self.answers.values())).answered(None, BLANK)
                self._record(card)
                self.waiting.insert(0, self.answers.pop(card.slot))
                self._earlier.discard(card.slot)

    def instruct(self, text: str, was: str) -> None:
        """Replace the instructions, provided that they are still what the writer saw."""
        with self.lock:
            if self.instructions not in (was, text):
                raise StaleError("The instructions were changed in another tab. Save again to replace them with yours.")
            with replacing(journal.own_file(self.folder, INSTRUCTIONS)) as draft:
                draft.write_text(text, encoding="utf-8", errors="replace")
            self.instructions = text

    def card(self, name: str) -> Card | None:
        """A card that has been shown."""
        with self.lock:
            return next((card for card in (*self.waiting, *self.answers.values()) if card.name == name), None)

    @property
    def done(self) -> int:
        """How many rows were labelled in this sitting."""
        with self.lock:
            return sum(card.entry.status == USED and slot not in self._earlier for slot, card in self.answers.items())

    def view(self) -> dict[str, Any]:
        """All that the page shows, as JSON values."""
        with self.lock:
            model, answers = self.pool.fit.model, list(self.answers.values())
            verdict = model.verdicts["labels"]
            return {
                "turn": self.turn,
                "title": self.last.request.data.name,
                "card": self.waiting[0].whole() if self.waiting else None,
                "recent": [card.brief() for card in reversed(answers[-RECENT:])],
                "classes": self._classes,
                "open": bool(model.codec.labels) and not model.codec.is_listed,
                "done": self.done,
                "goal": self.goal,
                "labelled": len(self._labelled()),
                "skipped": sum(card.entry.status == SKIPPED for card in answers),
                "unfitted": max(self.lines - self.last.lines, 0),
                "verdict": {"outcome": verdict.outcome, "sentence": str(verdict), "notes": verdict.notes},
                "instructions": self.instructions,
            }

    def _resume(self) -> None:
        """Start from the journal. A row whose answer was withdrawn comes first, since it has been seen."""
        lines = journal.read_journal(self.folder)
        cards = make_cards(journal.standing(lines, self.pool.table, self.pool.run.roles), self.pool, self.last)
        taken = {e.row for e in (*self.pool.fit.ledger.having(USED), *self.pool.away) if e.source != journal.PAGE}
        blank = [card for card in cards if card.entry.status == BLANK and card.entry.source == journal.PAGE]
        self.answers = {card.slot: card for card in cards if card.entry.status != BLANK}
        self.waiting = [card for card in reversed(blank) if card.entry.row not in taken]
        self.waiting[:0] = self._disputes()
        self.lines, self.turn, self._earlier = len(lines), self.turn + 1, set(self.answers)
        self._classes: list[str] = []

    def _follow(self, ahead: list[Card]) -> None:
        """Go on with the current fit's rows and classes. Unless it is a grade, a class keeps its place and key."""
        model, shown = self.pool.fit.model, self._shown_rows()
        self.ahead = [*self._disputes(), *(card for card in ahead if card.entry.row not in shown)]
        given = [str(card.entry.label) for card in self.answers.values() if card.entry.status == USED]
        classes = (
            [*self.pool.classes, *given] if model.codec.labels and not model.codec.is_listed else self.pool.classes
        )
        kept = [] if model.task.name == "ordinal" else [name for name in self._classes if name in classes]
        self._classes = list(dict.fromkeys([*kept, *classes]))
        self._show_next()

    def _draw(self, pool: Pool, last: LastFit) -> list[Card]:
        reserved = {*self._shown_rows(), *(entry.row for entry in pool.away), *pool.fit.ledger.disputes()}
        return make_cards(pool.draw(AHEAD, reserved, journal.PAGE), pool, last)

    def _disputes(self) -> list[Card]:
        """A card for each dispute that has not been put up yet. Its entry is one of the disputed ones, with a stamp."""
        seen, cards = {*self.answers, *(card.slot for card in self.waiting)}, []
        for row, entries in self.pool.fit.ledger.disputes().items():
            if (DECIDED, row) not in seen:
                entry = next((entry for entry in entries if entry.stamp), None) or self.pool.stamp(entries)[0]
                (card,) = make_cards([entry._replace(source=DECIDED, label=None)], self.pool, self.last)
                cards.append(replace(card, disputed=tuple(sorted({str(entry.label) for entry in entries}))))
        return cards

    def _show_next(self) -> None:
        if not self.waiting:
            self.ahead = self.ahead or self._draw(self.pool, self.last)
            self.waiting, self.ahead = self.ahead[:1], self.ahead[1:]

    def _shown_rows(self) -> set[int]:
        with self.lock:
            return {card.entry.row for card in (*self.answers.values(), *self.waiting)}

    def _labelled(self) -> set[int]:
        """The rows that have a true label from any source."""
        fitted = {entry.row for entry in self.pool.fit.ledger.having(USED) if entry.source != journal.PAGE}
        return fitted | {card.entry.row for card in self.answers.values() if card.entry.status == USED}

    def _check(self, turn: int) -> None:
        if self.closed:
            raise StaleError("The sitting is being finished, so that was not saved.")
        if turn != self.turn:
            raise StaleError("Another tab has moved on, so that was not saved. This is where the labelling stands.")

    def _record(self, card: Card) -> None:
        journal.append(self.folder, card.entry)
        self.answers[card.slot], self.lines, self.turn = card, self.lines + 1, self.turn + 1
        if isinstance(label := card.entry.label, str) and label not in self._classes:
            self._classes.append(label)


def _read_folder(path: Path) -> tuple[Pool, LastFit, tuple[int, int]]:
    with open_folder(path) as folder:
        return Pool.read(folder), read_last_fit(path), _version(path)


def _version(folder: Path) -> tuple[int, int]:
    """What changes with every fit and every sheet. It is zero in the moment when a fit replaces the run's record."""
    try:
        status = (folder / RUN).stat()
    except OSError:
        return 0, 0
    return status.st_ino, status.st_mtime_ns
