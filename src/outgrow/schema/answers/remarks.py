"""What both codecs tell the user about answers that were not taken as typed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from outgrow.errors import OutgrowError, quote, quote_some
from outgrow.schema.answers.column import Value

_SHOWN = 5
_MOST_NOTES = 12


def examples(counts: Counter[str]) -> str:
    """The commonest few, each with its count."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    rest = f" and {len(ranked) - _SHOWN:,} more" if len(ranked) > _SHOWN else ""
    return ", ".join(f"{text} ({count:,})" for text, count in ranked[:_SHOWN]) + rest


def abstentions(blanks: int, strays: Counter[Value], wanted: str, fix: str = "") -> list[str]:
    """Count the blanks, and show the answers that were not `wanted`."""
    notes = [f"Blank answers, counted as abstentions: {blanks:,}."] if blanks else []
    if strays:
        shown: Counter[str] = Counter()
        for value, count in strays.items():
            shown[quote(value)] += count
        notes.append(
            f"Answers that are not {wanted}, counted as abstentions: {strays.total():,}. "
            f"They are {examples(shown)}. {fix}".rstrip()
        )
    return notes


def all_blank(who: str, strays: Counter[Value], wanted: str) -> OutgrowError:
    """The error for teachers that never answer."""
    if not strays:
        return OutgrowError(f"Every answer of {who} is blank (None, NaN or empty). Pass the column with its answers.")
    return OutgrowError(
        f"Every answer of {who} is blank or is not {wanted}: {quote_some(value for value, _ in strays.most_common())}. "
        "Check that this is the right column, and the right task."
    )


def shortened(notes: Sequence[str]) -> tuple[str, ...]:
    """Hundreds of teachers must not make hundreds of notes. The last notes cover all teachers, so they stay."""
    extra = len(notes) - _MOST_NOTES
    half = _MOST_NOTES // 2
    return tuple(notes) if extra <= 1 else (*notes[:half], f"And {extra:,} more like these.", *notes[-half:])
