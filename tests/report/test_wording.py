from dataclasses import replace
from itertools import product

import pytest

from outgrow.report import wording
from outgrow.report.facts import Facts

GAINS = {"better": (0.1, 0.02, 0.18), "inconclusive": (0.1, -0.03, 0.23), "worse": (-0.1, -0.18, -0.02)}
CLAIMS = {
    "better": ("About 10 fewer mistakes", "better by 2.0 to 18.0 points"),
    "inconclusive": ("Not shown to be better or worse", "from 3.0 points worse to 23.0 better"),
    "worse": ("About 10 more mistakes", "worse by 2.0 to 18.0 points"),
}


@pytest.mark.parametrize("outcomes", list(product(GAINS, repeat=2)))
def test_the_words_follow_each_verdict(classes, outcomes):
    facts = Facts.of(classes.model, quoting=True)
    verdicts = {
        name: replace(verdict, outcome=outcome, **dict(zip(("gain", "low", "high"), GAINS[outcome], strict=True)))
        for (name, verdict), outcome in zip(facts.assessment.verdicts.items(), outcomes, strict=True)
    }
    facts = replace(facts, assessment=replace(facts.assessment, verdicts=verdicts))
    for card, outcome in zip(wording.cards(facts), outcomes, strict=True):
        assert card.claim.startswith(CLAIMS[outcome][0])
        assert CLAIMS[outcome][1] in card.detail
    headline, actions = wording.headline(facts), " ".join(step.action for step in wording.steps(facts))
    assert ("beat" in headline, "worse" in headline) == ("better" in outcomes, "worse" in outcomes)
    assert ["Use the new labels" in actions, "with the student" in actions] == [each == "better" for each in outcomes]


@pytest.mark.parametrize(("student", "in_caveats", "on_cards"), [("inconclusive", 1, [0, 0]), ("better", 0, [1, 0])])
def test_a_note_is_a_caveat_only_if_it_holds_for_both(classes, student, in_caveats, on_cards):
    facts = Facts.of(classes.model, quoting=True)
    labels = replace(facts.verdict, outcome="inconclusive", gold_groups=3, answered_gain=0.1)
    verdicts = {"labels": labels, "student": replace(labels, subject="student", outcome=student, answered_gain=0.2)}
    facts = replace(facts, assessment=replace(facts.assessment, verdicts=verdicts))
    notes, cards = labels.notes_by_kind, wording.cards(facts)
    assert wording.caveats(facts).count(notes["gold_groups"]) == in_caveats
    assert [card.notes.count(notes["gold_groups"]) for card in cards] == on_cards
    assert [notes["answered_gain"] in card.notes for card in cards] == [True, False]
