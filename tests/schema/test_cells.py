import pyarrow as pa

from outgrow.schema.cells import keys, spellings


def test_a_category_is_the_same_in_every_unicode_form_and_with_a_full_stop():
    found = keys(pa.array(["K\u00f6ln", "Ko\u0308ln", "Oslo", "\uff2f\uff53\uff4c\uff4f", "Oslo."], pa.large_string()))
    assert found.dictionary_encode().indices.to_pylist() == [0, 0, 1, 1, 1]


def test_each_key_is_shown_as_it_was_first_typed():
    found = spellings(pa.array([" S20", "s20", "NA", "Köln"], pa.large_string()))
    assert found.to_pylist() == ["S20", "S20", None, "Köln"]
