import pytest

from outgrow.schema.answers.matching import Matcher

CLASSES = ["positive", "negative", "neutral", "yes", "no", "card_arrival", "A", "1"]


@pytest.mark.parametrize(
    ("answer", "meant"),
    [
        ("**Label:** Positive", "positive"),
        ("Sentiment: **negative**.", "negative"),
        ("The answer is yes.", "yes"),
        ("The answer is no.", "no"),
        ("Final answer: (A)", "A"),
        ("Label:\nneutral", "neutral"),
        ("It is not negative at all.\nAnswer: positive", "positive"),
        ('```json\n{"sentiment": "neutral", "score": 0.4}\n```', "neutral"),
        ("{'label': 'yes'}", "yes"),
        ('{"spam": true}', "1"),
        ('["yes"]', "yes"),
        ("<think>maybe no</think>\nyes", "yes"),
        ("So: <answer>no</answer>", "no"),
        ("No, because it never arrived.", "no"),
        ("Negative - the writer is not happy", "negative"),
        ("positive (confidence 0.9)", "positive"),
        ("I think this review is clearly positive.", "positive"),
        ("I would classify this as negative.", "negative"),
        ("Card arrival", "card_arrival"),
        ("postive", "positive"),
        ("Label: negitive", "negative"),
        ("nuetral", "neutral"),
    ],
)
def test_an_answer_nearly_on_the_list(answer, meant):
    assert Matcher(CLASSES).answer(answer) == CLASSES.index(meant)


@pytest.mark.parametrize(
    "answer",
    [
        "not positive",
        "non-negative",
        "nonnegative",
        "The answer is not yes.",
        "It isn't positive.",
        "I don't think it is positive.",
        "I would never say it is positive",
        "It is far from being positive.",
        "I doubt this is negative.",
        "The answer is positive or negative.",
        "The start is positive and the end is negative.",
        "Positive, as I first thought, but really negative.",
        "Label: positive\nLabel: negative",
        '{"positive": false, "negative": true}',
        "Is it positive?",
        "No idea",
        "No, I cannot answer that.",
        "There is no way to tell.",
        "This is a mess.",
        "-1",
        "yet",
    ],
)
def test_nothing_is_read_through_a_negation_or_a_doubt(answer):
    assert Matcher(CLASSES).answer(answer) == -1


def test_a_typo_between_two_classes_is_neither():
    assert Matcher(["abduction", "adduction"]).answer("aduction") == -1
    assert Matcher(["abduction", "rotation"]).answer("aduction") == 0
