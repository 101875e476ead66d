import re
from itertools import combinations, pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outgrow import StudentClassifier, load
from outgrow.features.relations import RelationFeatures

from stages import featurize

TEXTS = st.lists(st.sampled_from(["cat", "Cat", "a", "żółw", "42", "?", ",", "\n"]), max_size=6).map(" ".join)


def by_hand(row):
    """The lengths and overlaps of one row's texts, with Python's sets."""
    tokens = [re.findall(r"\w+|\S", text.lower()) for text in row]
    spelt = [f" {' '.join(some)} ".encode() for some in tokens]
    sorts = (
        [{token for token in some if token.isalnum()} for some in tokens],
        [set(pairwise(some)) for some in tokens],
        [{raw[i : i + 4] for i in range(len(raw) - 3)} for raw in spelt],
    )
    features = [np.log1p(len(some)) for some in tokens]
    for a, b in combinations(range(len(row)), 2):
        features += [len(sets[a] & sets[b]) / max(len(sets[side]), 1) for sets in sorts for side in (a, b)]
        features.append(np.cos(a - b))
    return features


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=4))
def test_features_match_pythons_sets_row_by_row(rows):
    part = RelationFeatures(("a", "b", "c"), 1)
    texts = [pa.array(column, pa.large_string()) for column in zip(*rows, strict=True)]
    out = np.zeros((len(rows), part.widths["number"]))
    part.encode(texts, [np.tile([np.cos(angle), np.sin(angle)], (len(rows), 1)) for angle in range(3)], out)
    assert out == pytest.approx(np.array([by_hand(row) for row in rows]))


def test_a_category_is_related_to_a_text_only_if_the_texts_speak_of_it(tiny, sentences):
    X = {
        "review": [
            f"{word} {text}" for word, text in zip(["Food", "Noise", "Service", "Food"] * 50, sentences, strict=True)
        ],
        "aspect": ["food", "service", None, "noise", "food"] * 40,
        "city": ["Oslo", "Lima"] * 100,
        "grade": ["a", "b"] * 100,
    }
    fitted = featurize(X, encoder=tiny)
    assert [part.names for part in fitted.parts if part.kind == "relation"] == [("review", "aspect")]
    assert fitted.used["aspect"] == "category"
    alone = fitted.transform({name: column[2:3] for name, column in X.items()})
    assert alone == pytest.approx(fitted.transform(X)[2:3], abs=1e-5)


def test_a_student_learns_whether_an_answer_holds_its_reference_for_words_that_it_never_saw(tiny, tmp_path):
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(1500)]).reshape(3, 500)
    right = rng.random(500) < 0.5
    answers = np.char.add(np.where(right, words[0], words[1]), np.char.add(" ", words[2]))
    old, new = ({"reference": words[0, rows], "answer": answers[rows]} for rows in (slice(400), slice(400, None)))
    model = StudentClassifier(encoder=tiny, columns=dict.fromkeys(old, "text"), random_state=0)
    model.fit(old, right[:400] ^ (rng.random(400) < 0.2)).save(tmp_path / "model")
    assert np.mean(load(tmp_path / "model").predict(new) == right[400:]) > 0.97
