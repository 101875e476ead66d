"""What leaks is left out with its reason, and what is honest stays, however strong."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from outgrow.io.frames import read_frame
from outgrow.schema.answers.alignment import Confident
from outgrow.schema.selection import judge_columns

from stages import known

rng = np.random.default_rng(0)
N = 600
CLASSES = np.array(["billing", "delivery", "refund"], object)
CODES = rng.integers(0, 3, N)
TRUTH = CLASSES[CODES]
P = softmax(2 * np.eye(3)[CODES] + rng.normal(size=(N, 3)), axis=1)
TEACHER = CLASSES[P.argmax(axis=1)]
ON_GOLD = rng.permutation(N) < 100
GOLD = np.where(ON_GOLD, TRUTH, None)
X = rng.normal(size=N)
U = rng.random(N)
PROSE = np.array([f"my order number {row} has not come yet" for row in range(N)], object)


def left_out(extra, *, gold=GOLD, teacher=TEACHER, columns=None):
    frame = read_frame({"x": np.random.default_rng(1).normal(size=N), **extra})
    guesses = judge_columns(frame, columns or {}, known(N, {"intent": teacher}, gold))
    return {name: guess.objection for name, guess in guesses.items() if guess.objection}


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("a", TRUTH, "a copy of gold"),
        ("a", [f" {label.upper()}." for label in TRUTH], "a copy of gold"),
        ("a", (CODES + 1) % 3 * 10, "a copy of gold"),
        ("a", np.array(["B", "D", "R"])[CODES], "a copy of gold"),
        ("a", np.where(np.arange(N) == ON_GOLD.argmax(), "other", TRUTH), "a copy of gold"),
        ("is_refund", TRUTH == "refund", "a copy of gold"),
        ("a", np.where(ON_GOLD, X, np.nan), "filled only on gold rows"),
        ("a", np.where(ON_GOLD & (U < 0.2), PROSE, ""), "filled only on gold rows"),
        ("split", np.where(ON_GOLD, "test", "train"), "a mark of the gold rows"),
        ("a", [label.title() for label in TEACHER], "a copy of the teacher"),
        ("intent_code", P.argmax(axis=1), "a copy of the teacher"),
        ("gpt4o_label", rng.choice(CLASSES, N), "another model's answers"),
        ("confidence", rng.integers(1, 6, N), "the teacher's confidence"),
        ("LLM confidence", rng.choice(["low", "high"], N), "the teacher's confidence"),
        ("topic_confidence", U, "the teacher's confidence"),
        ("p_refund", U, "probabilities"),
        ("intent_score", X, "probabilities"),
        ("reasoning", PROSE, "the teacher's rationale"),
        ("gptReason", PROSE, "the teacher's rationale"),
        ("a", [f"It is {label} because of line {row} here." for row, label in enumerate(TEACHER)], "rationale"),
        ("outgrow_label", rng.choice(CLASSES, N), "an earlier output"),
        ("a", ["Same", " same"] * (N // 2), "the same on every row"),
        ("a", np.arange(N), "a row number"),
    ],
)
def test_leaks_are_named_unless_asked_for(name, values, reason):
    assert reason in left_out({name: values})[name]
    assert not left_out({name: values}, columns={name: "auto"})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a", np.where(U < 0.9, CODES, 0)),
        ("a", CODES + 0.1 * X),
        ("product", CODES * 4 + rng.integers(0, 4, N)),
        ("department", np.array(["b", "d", "r"])[P.argmax(axis=1)]),  # The teacher is a rule on it.
        ("body", [f"my {label} for order {row} is late again" for row, label in enumerate(TEACHER)]),  # A keyword rule.
        ("a", np.where(U < 0.1, X, np.nan)),
        ("consumer_confidence", 100 + X),
        ("rain_probability", U),
        ("credit_score", 600 + 50 * X),
        ("score", U),
        ("p1", U),
        ("reason", PROSE),
        ("llm_response", PROSE),
        ("teacher_salary", X),
        ("model", rng.choice(["Golf", "Polo"], N)),
        ("conf", rng.choice(["East", "West"], N)),
    ],
)
def test_honest_columns_stay(name, values):
    assert not left_out({name: values})


def test_probabilities_and_confidence_are_found_by_content():
    extra = {"a": P[:, 2].round(3), "b": P[:, 0].round(3), "c": P[:, 1].round(3), "d": P.max(axis=1).round(2), "e": U}
    found = left_out(extra)
    assert set(found) == set("abcd")
    assert found["d"] == "the teacher's confidence"
    some = {name: extra[name] for name in "ade"}
    assert set(left_out(some, teacher=P)) == set(left_out(some, teacher=pd.DataFrame(P, columns=CLASSES))) == set("ad")
    assert set(left_out(some, teacher=Confident(TEACHER, P.max(axis=1)))) >= {"d"}


def test_one_probability_of_two_classes_is_found_but_not_a_thresholded_measurement():
    assert set(left_out({"spamminess": U, "sureness": np.maximum(U, 1 - U)}, teacher=U > 0.5, gold=None)) == {
        "spamminess",
        "sureness",
    }
    assert not left_out({"debt_ratio": U, "x3": U, "noisy": U**2}, teacher=U > 0.5, gold=None)


def test_numbers_in_other_units_copy_gold_but_feed_a_teacher():
    truth = 20 + 5 * X
    gold = np.where(ON_GOLD, truth.round(2), np.nan)
    a, b = truth + rng.normal(0, 0.2, (2, N))
    extra = {"fahrenheit": (1.8 * truth + 32).round(1), "log": np.log(truth), "a": a, "b": b}
    assert left_out(extra, gold=gold, teacher=(a + b) / 2) == dict.fromkeys(["fahrenheit", "log"], "a copy of gold")
    assert not left_out({"a": a}, gold=gold, teacher=2 * a + 1)
    assert left_out({"a": a.astype("f")}, gold=gold, teacher=a) == {"a": "a copy of the teacher"}


@pytest.mark.parametrize("rows", [1, 3, 5, 12, 30])
def test_little_gold_drops_no_column_by_chance(rows):
    chance = np.random.default_rng(rows)
    extra = {f"flag{index}": chance.integers(0, 2, N) for index in range(100)}
    extra |= {f"rare{index}": chance.random(N) < 0.01 for index in range(20)}
    gold = np.where(chance.permutation(N) < rows, U > 0.5, np.nan)
    assert "gold" not in str(left_out(extra, gold=gold, teacher=X > 0))


@pytest.mark.parametrize("gold_rows", [ON_GOLD, np.arange(N) < 100, np.ones(N, bool)])
def test_repeated_rows_do_not_make_a_measurement_a_copy(gold_rows):
    first = np.arange(N) // 5
    extra = {"y": U[first], "output": (1e5 * U[first]).round(), "size": (300 * U[first]).round()}
    assert not left_out(extra, gold=np.where(gold_rows, X[first], np.nan), teacher=X[first] + U[first])


def test_three_gold_rows_give_away_a_column_named_as_the_truth():
    assert left_out({"true_label": TRUTH}, gold=np.where(np.arange(N) < 3, TRUTH, None))


def test_the_only_text_is_not_taken_for_a_rationale():
    guess = judge_columns(read_frame({"explanation": PROSE}), {}, known(N, {"a": TEACHER}, GOLD))["explanation"]
    assert (guess.kind, guess.objection) == ("text", None)
