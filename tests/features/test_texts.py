import pytest

from outgrow.features.texts import mostly_english
from outgrow.io.frames import to_arrow

from stages import featurize


def test_truncation_is_counted(tiny):
    notes = featurize(["a" * 46, "a" * 47, "b " * 5000, "c"], encoder=tiny).notes
    assert notes == ["Column 'text': 2 of 4 texts are truncated to the encoder's limit of 48 tokens."]


@pytest.mark.parametrize(
    ("texts", "english"),
    [
        (["The parcel came late", "great value", "Die hard fan of this"], True),
        (["problematic", "buzz", "die", "lamp", "river", "green"], True),
        (["Das Paket kam nicht an", "sehr gut", "ok"], False),
        (["el paquete llegó tarde", "muy bueno"], False),
        (["包裹迟到了", "очень хорошо", "fine"], False),
    ],
)
def test_language(texts, english):
    assert mostly_english(to_arrow(texts)) is english


def test_the_default_encoder_points_to_the_multilingual_one():
    assert "multilingual" in featurize(["Das Paket kam nicht an", "Ich bin sehr zufrieden"]).notes[0]


def test_an_encoder_with_no_text_is_pointed_out():
    assert "not used" in featurize({"a": [1, 2]}, encoder="multilingual").notes[0]
