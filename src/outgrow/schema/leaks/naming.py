"""What a column's name says about who wrote it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from outgrow.schema.cells import name_words

PROBABILITY = "one of the teacher's probabilities"
CONFIDENCE = "the teacher's confidence"
RATIONALE = "the teacher's rationale"

# Words that name a by-product on their own, and words that do so only beside a word for who wrote it.
_TELLING = {
    **dict.fromkeys(["rationale", "reasoning", "explanation", "justification"], RATIONALE),
    **dict.fromkeys(["confidence", "conf", "certainty", "logprob", "logprobs"], CONFIDENCE),
    **dict.fromkeys(["prob", "probs", "proba", "probability", "probabilities", "logit", "logits"], PROBABILITY),
}
_SUGGESTIVE = {
    **dict.fromkeys(["reason", "reasons", "why", "thought", "thoughts", "thinking", "cot"], RATIONALE),
    **dict.fromkeys(["entropy", "margin", "uncertainty", "std", "variance"], CONFIDENCE),
    **dict.fromkeys(["p", "pr", "score", "scores"], PROBABILITY),
}
_MACHINES = {"teacher", "llm", "gpt", "chatgpt", "claude", "gemini", "llama", "weak", "pred", "predicted", "prediction"}
_WRITERS = _MACHINES | {"model", "ai", "classifier"}
_ANSWERS = {"label", "answer", "class", "output", "response"}
_FILLERS = {"o", "mini", "of", "the", "for", "max", "top", "log", "raw", "level", "pct", "text", "chain"}
_MEASUREMENTS = {"ratio", "share", "fraction", "frac", "rate", "feature", "feat", "col", "column"}


@dataclass(frozen=True)
class Name:
    """The words of a column's name, less its digits; those of the teachers' names; and those of the classes."""

    words: set[str]
    teachers: set[str]
    classes: set[str]

    @classmethod
    def all(cls, names: Iterable[str], teachers: Iterable[str], classes: Iterable[str]) -> dict[str, Name]:
        # A single letter is too likely to be a column's own name: a teacher "y", or the classes "a" and "b".
        of_teachers, of_classes = ({word for word in _words(*some) if len(word) > 1} for some in (teachers, classes))
        return {name: cls(_words(name), of_teachers, of_classes) for name in names}

    def byproduct(self, kind: str, *, unit: bool) -> str | None:
        """What the teacher's this is, if anything. `unit` says that its values lie between 0 and 1.

        Every word must be accounted for: "llm_confidence" is a by-product, and "consumer_confidence" is not.
        """
        words = self.words - self.teachers
        owners = _WRITERS | _ANSWERS | self.teachers | self.classes
        owned = (
            bool(self.words & _WRITERS)
            or bool(self.words & owners and (unit or kind == "text"))
            or bool(self.words & self.teachers and "score" in words)
        )
        meanings = {**_TELLING, **(_SUGGESTIVE if owned else {})}
        meaning = next((meanings[word] for word in meanings if word in words), None)
        accounted = all(len(word) == 1 for word in words - owners - _FILLERS - _TELLING.keys() - _SUGGESTIVE.keys())
        outright = (unit and "confidence" in words) or bool(words & {"rationale", "logprob", "logprobs"})
        if not (accounted or outright):
            return None
        if meaning == RATIONALE:
            return meaning if kind != "number" else None
        return meaning if kind == "number" or (kind == "category" and "confidence" in words) else None

    @property
    def suggests_answers(self) -> bool:
        return bool(self.words & (_MACHINES | self.teachers | {"label", "answer", "output"}))

    @property
    def is_a_models(self) -> bool:
        """As "gpt4_label" and "teacher_2" are, and "teacher_salary" is not."""
        return bool(self.words & _MACHINES) and self.words <= _WRITERS | _ANSWERS | _FILLERS | self.teachers

    @property
    def is_a_measurement(self) -> bool:
        """As "debt_ratio" and "x3" are: a rule may well split these at one half."""
        return bool(self.words & _MEASUREMENTS) or all(len(word) == 1 and word != "p" for word in self.words)


def _words(*names: str) -> set[str]:
    return {word for name in names for word in name_words(name) if not word.isdigit()}
