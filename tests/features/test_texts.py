import numpy as np
import pytest

from outgrow import OutgrowError, StudentRegressor, load
from outgrow.features.encoders.builtin import DEFAULT, EFFORTS, FAST, MULTILINGUAL, TUNED
from outgrow.features.languages import mostly_english
from outgrow.features.texts import choose_encoders
from outgrow.io.frames import to_arrow

from stages import featurize


def test_truncation_is_counted(tiny):
    notes = featurize(["a" * 46, "a" * 47, "b " * 5000, "c"], encoder=tiny).notes
    assert notes[0].startswith("Column 'text': 2 of 4 texts are over the encoder's limit of 48 tokens.")


@pytest.mark.parametrize(
    ("texts", "english"),
    [
        (["The parcel came late", "great value", "Die hard fan of this"], True),
        (["problematic", "buzz", "die", "lamp", "river", "green"], True),
        (["Das Paket kam nicht an", "sehr gut", "ok"], False),
        (["el paquete llegó tarde", "muy bueno"], False),
        (["包裹迟到了", "очень хорошо", "fine"], False),
        (["Balík dorazil pozdě", "Výborná kvalita", "ok"], False),
        (["Café latte, large", "Wireless mouse, black, USB receiver, 1600 DPI", "Red scarf", "Mug", "Desk lamp"], True),
    ],
)
def test_language(texts, english):
    assert mostly_english(to_arrow(texts)) is english


@pytest.mark.parametrize(("effort", "english"), [("default", DEFAULT), ("fast", FAST)])
def test_much_text_in_another_language_makes_the_encoder_multilingual(effort, english):
    columns = {"source": to_arrow(["The parcel came late"]), "translation": to_arrow(["Das Paket kam zu spät"])}
    assert choose_encoders({"source": columns["source"]}, effort, []) == (english,)
    assert choose_encoders(columns, effort, notes := []) == (MULTILINGUAL,)
    assert "'translation' is mostly not English" in notes[0]
    assert choose_encoders({"source": to_arrow(["The parcel came late " * 4]), "by": to_arrow(["李"])}, effort, []) == (
        english,
    )


def test_an_english_encoder_that_was_asked_for_is_used_with_a_note():
    fitted = featurize(["Das Paket kam nicht an", "Ich bin sehr zufrieden"], encoder="fast")
    assert (fitted.parts[0].encoder.name, "multilingual" in fitted.notes[0]) == (FAST, True)


def test_an_encoder_with_no_text_is_pointed_out():
    assert "not used" in featurize({"a": [1, 2]}, encoder="multilingual").notes[0]


def test_high_effort_reads_each_column_with_each_encoder_and_is_saved(make_encoder, sentences, monkeypatch, tmp_path):
    encoders = make_encoder("first"), make_encoder("second", seed=1)
    monkeypatch.setitem(EFFORTS, "high", (encoders, ()))
    monkeypatch.delitem(TUNED, "high")
    X = {"question": sentences, "answer": sentences[::-1]}
    model = StudentRegressor(effort="high", random_state=0).fit(X, [len(text) for text in sentences])
    read = [(part.name, part.encoder.name) for part in model.featurizer_.parts if part.kind == "text"]
    assert read == [(name, encoder) for encoder in encoders for name in X]
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").effort == "high"
    np.testing.assert_allclose(load(tmp_path / "model").predict(X), model.predict(X))


def test_an_unknown_effort_is_refused():
    with pytest.raises(OutgrowError, match=r"'fast', 'default'.*not 'max'"):
        StudentRegressor(effort="max").fit([[1], [2], [3]], [1, 2, 3])
