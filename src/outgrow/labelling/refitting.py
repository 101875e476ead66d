"""When a sitting's folder is fitted again: now and then in the background, and once at the end."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from outgrow.errors import OutgrowError
from outgrow.labelling.sitting import Sitting

EVERY = 25  # Answers between refits. Fewer keep the draw and the verdict fresher, and keep a core busier.
_PAUSE = 0.25  # seconds between looks at the sitting and its folder


class Refitter:
    """Runs one `fit` at a time. `failure` says why the last one failed, and `summary` is the last good one's."""

    def __init__(self, sitting: Sitting, fit: Callable[[], dict[str, Any]]) -> None:
        self.sitting, self._fit = sitting, fit
        self.is_running, self.failure = False, ""
        self.summary: dict[str, Any] = {}
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._tried: int | None = None  # the journal's length when the last refit began
        self._left_over, self._met_goal = sitting.lines != sitting.last.lines, False

    def watch(self) -> None:
        """Refit whenever that is due, and follow what other commands do to the folder, until the finish."""
        while not self._stopped.wait(_PAUSE):
            with self._lock, suppress(OutgrowError):  # another command has the folder, or `failure` has the reason
                if self._is_due():
                    self._refit()
                self.sitting.refresh()

    def finish(self) -> dict[str, Any]:
        """The summary of a fit that has every answer. If that fit fails, the sitting goes on."""
        with self.sitting.lock:
            self.sitting.closed = True
        with self._lock:
            try:
                if self.failure or self._tried != self.sitting.lines:
                    self._refit()
            except OutgrowError:
                self.sitting.closed = False
                raise
            self._stopped.set()
        return self.summary

    def _is_due(self) -> bool:
        """It is after EVERY answers; and sooner for an earlier sitting's, at the goal, and when no row is left."""
        sitting = self.sitting
        new = sitting.lines - (sitting.last.lines if self._tried is None else self._tried)
        at_goal = sitting.done >= sitting.goal and not self._met_goal
        return not sitting.closed and (
            new >= EVERY or (new > 0 and (self._left_over or at_goal or not sitting.waiting))
        )

    def _refit(self) -> None:
        self._tried, self._left_over = self.sitting.lines, False
        self.is_running, self._met_goal = True, self.sitting.done >= self.sitting.goal
        try:
            self.summary, self.failure = self._fit(), ""
            with suppress(OutgrowError):  # `watch` tries again
                self.sitting.refresh()
        except OutgrowError as error:
            self.failure = str(error)
            raise
        finally:
            self.is_running = False
