"""Which columns a person sees while labelling: the row's content, and nothing that would sway them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from outgrow.io.tables import Table, as_text, is_opaque
from outgrow.schema import cells
from outgrow.schema.selection import judge_columns
from outgrow.workflow.formats import Run
from outgrow.workflow.model import Fit

_ROLES = {"model", "system", "llm", "lm", "generator", "checkpoint", "bot"}
_QUALIFIERS = {"name", "id", "version", "ai", "mt", "left", "right", "first", "second", "chosen", "rejected", "base"}
_QUALIFIERS |= {"answer", "response", "summary", "output", "source", "target", "candidate", "judge", "used"}
# A family counts only with a version, since llama, falcon and gemini are also plain words.
_MODEL = re.compile(
    r"(?<![a-z])(chatgpt|davinci|deepseek|o[134]-(mini|pro|preview)|(gpt|claude|gemini|gemma|(code|tiny)?llama|mi[sx]tral"
    r"|qwen|phi|grok|palm|vicuna|alpaca|falcon|bloom|pythia|olmo|zephyr|wizardlm|(chat)?glm|flan|command-r|dall-?e)"
    r"([-_. ][a-z]+){0,2}[-_. ]?[vt]?\d)",
    re.IGNORECASE,
)
_LONGEST_NAME = 4  # words. More would hide short prompts, and fewer would show names such as "Llama 3 70B Instruct"
_MODELS_SHARE = 1 / 3  # of a column's values. The others are baselines, people, and models that are not listed above


@dataclass(frozen=True)
class Shown:
    """The `columns` that are shown as text, the `images`, and why each column that is `withheld` would sway."""

    columns: tuple[str, ...]
    images: tuple[str, ...]
    withheld: dict[str, str]

    @property
    def notes(self) -> list[str]:
        return [f"Column {name!r} is not shown to whoever labels: {why}." for name, why in self.withheld.items()]


def choose_shown(table: Table, run: Run, fit: Fit) -> Shown:
    """The features, and beside them identifiers and text, less whatever the teacher or gold may have written."""
    featurizer = fit.model.featurizer
    hidden = {*run.roles.reasons(table), *run.ignored} - {run.roles.group}
    readable = [name for name in table.names if name not in hidden and not is_opaque(table.column(name).type)]
    content = {name: "auto" for name, kind in featurizer.used.items() if kind in ("text", "image") and name in readable}
    guesses = judge_columns(table.select(readable).take(table.locate(fit.work.rows)), content, fit.known)
    usable = {name: guess.kind for name, guess in guesses.items() if not guess.objection and guess.kind != "embedding"}
    wanted = {name for name, kind in usable.items() if name in featurizer.used or kind in ("text", "image")}
    wanted = (wanted or set(usable)) - featurizer.left_out.keys()
    columns = [name for name in readable if name in wanted or guesses[name].identifies]
    images = [name for name in table.names if featurizer.used.get(name, name in wanted and usable[name]) == "image"]
    has_work = bool(images) or "text" in map(usable.get, columns)
    asked, withheld = fit.model.settings.columns or {}, {}
    for name in columns:
        if name not in content and names_models(table, name, beside_work=has_work):
            withheld[name] = "it names a model"
        elif name not in asked and any(_is_raw_answer(name, teacher) for teacher in run.roles.teachers):
            withheld[name] = "it is named as the teacher's raw answer. If it is content, fit with it as --keep"
    return Shown(tuple(name for name in columns if name not in withheld), tuple(images), withheld)


def _is_raw_answer(name: str, teacher: str) -> bool:
    """As "llm_raw" is beside "llm". Its prose may give the answer away where no test of its cells shows that."""
    words = set(cells.name_words(name))
    return "raw" in words and words >= set(cells.name_words(teacher))


def names_models(table: Table, name: str, *, beside_work: bool) -> bool:
    """Whether a column says which model made a row: its cells are short, and either they or its name say so.

    The name counts only `beside_work` that a model could have made, a text or an image. A car's model is content.
    """
    values = as_text(table.column(name)[:2_000]).drop_null().unique().to_pylist()
    short = [value for value in values if 0 < len(value.split()) <= _LONGEST_NAME]
    if 2 * len(short) <= len(values):
        return False
    words = {word for word in cells.name_words(name) if len(word) > 1 and not word.isdigit()} - _QUALIFIERS
    known = sum(bool(_MODEL.search(value)) for value in short)
    return known >= _MODELS_SHARE * len(short) or (set() < words <= _ROLES and (beside_work or known > 0))
