"""Normalising a written answer: its case, quotes and markdown, a lead-in, a trailing reason, or a refusal.

Every function here looks at one answer alone, so a row is read the same way in any batch.
"""

from __future__ import annotations

import json
import re
import unicodedata

from outgrow.schema.answers.column import Value

# An answer is read this far. Past it there is only reasoning, and patterns would cost time.
_LONGEST = 2_000

_PAIRS = {"''", '""', "``", "**", "__", "\u2018\u2019", "\u201c\u201d", "«»", "「」", "()", "[]"}
_END = ".,;:!?。、 "
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:\.0+)?")
_JOINT = re.compile(r"(?<=[^\W\d_])[_-](?=[^\W\d_])")

_FIELD = r"answer|label|class|classification|category|sentiment|prediction|output|result|verdict|rating|score|intent"
_LEAD_IN = re.compile(
    rf"^[#*>\s]*(?:(?:so|thus|therefore|overall),? )?(?:(?:the|my) )?(?:(?:final|correct|best|predicted|overall) )?"
    rf"(?:{_FIELD})(?:\**\s*[:=](?:\*\*(?=\s))?| (?:is|would be)\b:?)\s*(?=\S)",
    re.IGNORECASE,
)
_BREAK = re.compile(r":[ \r]*\n\s*")
_TAG = re.compile(rf"<({_FIELD})>(.*?)</\1>", re.IGNORECASE | re.DOTALL)
_THOUGHTS = re.compile(r"^\s*<(think|thinking)>.*?</\1>", re.DOTALL)
_REASON = re.compile(
    r"[.!;:,]?\s*\n|,? (?=because\b|since\b)|(?:[.!;:,]| [-\u2013\u2014]) (?=(?:the|this|it|i|as|there|they|he|she)\b)"
    r"|[.!] (?=\S+ \S+ \S)|[.,;]? \(?(?=(?:confidence|reason|reasoning|explanation)\b)",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(r"\b(?:but|however|actually|wait|instead|wrong|incorrect|unless)\b", re.IGNORECASE)
_STATEMENT = re.compile(
    r"^((?:the|this|that|it|i|my|overall|based)\b.*?"
    r"(?:\b(?:is|as|be|say|seems|appears|looks|choose|pick|think|it|this)|'s):? )"
    r"(?:(?:clearly|definitely|probably|likely|most likely|mostly|about) )?",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"n['\u2019]t\b|\?|\b(?:not|no|non|never|neither|nor|cannot|nothing|hardly|barely|scarcely|without|far|opposite"
    r"|anything but|unlikely|doubt\w*|wrong|false|incorrect|if|whether|either|or|less|rather|except|unclear)\b",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"^(?:[?.]+|idk|unsure|not sure|no (?:idea|answer|response)|abstain(?:ed)?|refused|(?:do not|don't) know)$"
    r"|^(?:sorry,|i'm sorry|i am sorry|i apologi[sz]e|as an ai\b|as a language model|i have no (?:idea|way))"
    r"|^i(?: am|'m) (?:not sure|unsure|uncertain)|^i (?:do not|don't) (?:know|have enough)"
    r"|^i (?:cannot|can't|won't|refuse)$"
    r"|\b(?:cannot|can not|can't|won't|unable to|not able to|impossible to|not possible to|hard to|no way to) "
    r"(?:say|tell|determine|be determined|answer|classify|decide|judge|rate|assist|help with|comply|provide an?)\b"
)
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|does|seems?|appears?|would|could|should|might|depends|please|think|need)\b"
    r"|\b(?:it|that|i)['\u2019](?:s|m|d)\b",
    re.IGNORECASE,
)


def strip_markup(text: str) -> str:
    """Without outer spaces, end punctuation, and quotes or markdown in pairs: `C#`, `A*` and `.NET` stay whole."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("\u2212", "-").split())
    while True:
        bare = text.rstrip(_END)
        if len(bare) > 2 and bare[0] + bare[-1] in _PAIRS and not (bare[0] in "([" and "," in bare):
            bare = bare[1:-1].strip()
        if bare == text or not bare:
            return text
        text = bare


def key(value: Value) -> str:
    """What all spellings of one class share. 1, 1.0, "1" and True agree; "007" and 7 do not."""
    if not isinstance(value, str):
        return str(int(value)) if isinstance(value, int) or value.is_integer() else repr(value)
    text = strip_markup(value).casefold()
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return {"true": "1", "false": "0"}.get(text) or _JOINT.sub(" ", text).replace("\u2019", "'")


def shared_start(texts: list[str]) -> str:
    first, last = min(texts), max(texts)
    return first[: next((place for place, letter in enumerate(first) if letter != last[place]), len(first))]


def unwrap(text: str) -> str:
    """What stands after "Label:" or "The answer is", in a tag or in a JSON field; else the text itself."""
    text = _THOUGHTS.sub("", text).strip()
    if len(tagged := _TAG.findall(text[-_LONGEST:])) == 1:
        return tagged[0][1].strip()
    if "{" in text and (field := _json_field(text)) is not None:
        return field
    lines = [
        strip_markup(line) if line.startswith(("'", '"')) else line for line in _BREAK.sub(": ", text).splitlines()
    ]
    stated = {line[lead.end() :] for line in lines if (lead := _LEAD_IN.match(line))}
    return stated.pop() if len(stated) == 1 else text


def _json_field(text: str) -> str | None:
    snippet = text[text.index("{") : text.rfind("}") + 1]
    try:
        fields = json.loads(snippet if '"' in snippet else snippet.replace("'", '"'))
    except (ValueError, RecursionError):
        return None
    named = [value for name, value in fields.items() if re.fullmatch(rf"(?:\w+_)?(?:{_FIELD})", name.lower())]
    if len(named) > 1:  # {"label": "yes", "score": 0.9}
        named = [value for value in named if isinstance(value, str | bool)]
    values = named or [value for name, value in fields.items() if len(fields) == 1 and name.lower() != "error"]
    return str(values[0]) if len(values) == 1 and isinstance(values[0], Value) else None


def before_reason(text: str) -> str:
    """The "Yes" of "Yes, because ...", unless what follows takes it back."""
    reason = _REASON.search(text[:_LONGEST])
    return text[: reason.start()] if reason and reason.start() and not _SECOND_THOUGHT.search(text) else text


def claims(text: str) -> list[tuple[str, str]]:
    """Each way to cut "I think this review is positive" into a lead and a claim. No lead holds a doubt."""
    cuts: list[tuple[str, str]] = []
    text, done = "" if "?" in text else strip_markup(text[:_LONGEST]), 0
    while len(cuts) < 4 and (lead := _STATEMENT.match("it " * bool(done) + text[done:])):
        shift = done - 3 * bool(done)
        if _DOUBT.search(text[: shift + lead.end(1)]):
            break
        cuts.append((text[: shift + lead.end(1)], text[shift + lead.end() :]))
        done = shift + lead.end(1)
    return cuts


def doubts(text: str) -> bool:
    """Whether it negates, asks or hedges."""
    return bool(_DOUBT.search(text))


def refuses(text: str) -> bool:
    """Whether it declines to answer. "Cannot log in" and "unknown" do not: they may be classes."""
    return bool(_REFUSAL.search(key(text[:_LONGEST])))


def is_sentence(text: str) -> bool:
    """Whether it reads as prose or code rather than as a name, such as "Saint Vincent and the Grenadines"."""
    words = len(text.split())
    stops = text.rstrip("\"'*) ").endswith((".", "!", "?"))
    verb = bool(_VERB.search(text[:_LONGEST]))
    return words >= 9 or (words >= 5 and stops) or (verb and words + stops >= 4) or "。" in text[:-1] or '":' in text
