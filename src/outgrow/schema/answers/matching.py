"""Which class on a known list an answer means, if it means exactly one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from outgrow.schema.answers.column import Value
from outgrow.schema.answers.spelling import (
    before_reason,
    claims,
    key,
    refuses,
    shared_start,
    strip_markup,
    unwrap,
)
from outgrow.schema.cells import BLANKS

# Shorter words are too often one letter from another word (Iran, Iraq); longer bounds miss real slips.
_SHORTEST_SLIPPED = 5
_SHORTEST_MISTYPED = 7  # for one letter in place of another, which makes another word more often still
# The shortest words that are asked about, by the kind of edit. Shorter ones are often real pairs: AB, BA; AA, AAA.
_ASKED_SWAPPED, _ASKED_DROPPED, _ASKED_CHANGED = 3, 4, 6
_LONGEST_TYPO = 80  # characters: bounds the index of shortened spellings, which grows with the square


class Matcher:
    """Looks answers up in a list of classes. Each method gives a position in the list, or -1."""

    def __init__(self, classes: Iterable[Value]) -> None:
        self._keys: list[str] = []
        self._typed: dict[Value, int] = {}
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._shortened: dict[str, set[int]] = defaultdict(set)
        for value in classes:
            self.add(value)

    def add(self, value: Value) -> None:
        code, name = len(self._keys), key(value)
        self._keys.append(name)
        self._typed[value] = code
        self._by_key[name].append(code)
        for variant in _less_one_letter(name):
            self._shortened[variant].add(code)

    def exact(self, value: Value) -> int:
        """By spelling alone. Classes that differ only in case or punctuation must be spelt as listed."""
        if value in self._typed:
            return self._typed[value]
        codes = self._by_key.get(key(value), ())
        if len(codes) > 1 and isinstance(value, str):
            return self._typed.get(value.strip(), self._typed.get(strip_markup(value), -1))
        return codes[0] if len(codes) == 1 else -1

    def stated(self, text: str) -> int:
        """Through a lead-in, a JSON field, a reason or a plain statement; never through a negation."""
        inner = unwrap(text)
        head = before_reason(inner)
        for part in (inner, head):
            if (code := self.exact(part)) >= 0:
                return -1 if part.endswith("?") or (part != inner and refuses(inner)) else code
        if not refuses(inner):
            for lead, claim in claims(head):
                code = self.exact(claim)
                others = {self.exact(word) for word in re.findall(r"\w{3,}", lead)} - {-1, code}
                if code >= 0 and not others:
                    return code
        return -1

    def typo(self, text: str) -> int:
        """The only class that is one slip of the hand away."""
        name = key(text)
        near = set().union(*(self._shortened.get(variant, ()) for variant in _less_one_letter(name)))
        code = near.pop() if len(near) == 1 else -1
        return code if code >= 0 and _is_slip(name, self._keys[code]) else -1

    def answer(self, value: Value) -> int:
        """All three in turn: how a teacher's answer is read."""
        code = self.exact(value)
        if code >= 0 or not isinstance(value, str) or key(value) in BLANKS:
            return code
        code = self.stated(value)
        return code if code >= 0 else self.typo(unwrap(value))


def _less_one_letter(name: str) -> list[str]:
    """Two words within one edit share one of these, so no pair of classes is ever compared."""
    if not _SHORTEST_SLIPPED <= len(name) <= _LONGEST_TYPO:
        return []
    return [name, *(name[:place] + name[place + 1 :] for place in range(len(name)))]


def _is_slip(typed: str, meant: str) -> bool:
    """One letter dropped, added, swapped or changed, past the start of a long word ("atypical" is no slip)."""
    if typed.count(" ") != meant.count(" "):
        return typed.replace(" ", "") == meant.replace(" ", "") and typed.replace(" ", "").isalpha()
    differing = [(a, b) for a, b in zip(typed.split(), meant.split(), strict=True) if a != b]
    if len(differing) != 1:
        return False
    a, b = differing[0]
    same = len(shared_start([a, b]))
    if not (a + b).isalpha() or not (a + b).isascii() or same == 0 or min(len(a), len(b)) < _SHORTEST_SLIPPED:
        return False
    if len(a) != len(b):
        return True
    if a[same + 1 :] == b[same + 1 :]:
        return same >= 2 and len(a) >= _SHORTEST_MISTYPED
    return a[same : same + 2] == b[same : same + 2][::-1] and a[same + 2 :] == b[same + 2 :]


def may_be_slip(typed: str, meant: str) -> bool:
    """Whether two keys are one edit apart, in a word too long to be a code. Enough to ask about, and not to assume."""
    if abs(len(typed) - len(meant)) > 1:
        return False
    if typed.count(" ") != meant.count(" "):
        return _is_slip(typed, meant)
    differing = [(a, b) for a, b in zip(typed.split(), meant.split(), strict=True) if a != b]
    if len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    same = len(shared_start([short, long]))
    if not ((short + long).isalpha() and long.islower()):
        return False
    if len(short) < len(long):
        return len(long) >= _ASKED_DROPPED and short[same:] == long[same + 1 :]
    if short[same + 1 :] == long[same + 1 :]:
        return len(long) >= _ASKED_CHANGED
    swapped = short[same : same + 2] == long[same : same + 2][::-1] and short[same + 2 :] == long[same + 2 :]
    return swapped and len(long) >= _ASKED_SWAPPED
