import dataclasses
import json
import re

import pytest
from safetensors import safe_open

import outgrow
from outgrow.workflow import formats


@pytest.mark.parametrize("name", formats.RECORDS)
def test_a_record_holds_every_field_of_its_class_but_the_notes(name):
    kind, listed = formats.RECORDS[name]
    fields = (
        kind._fields if issubclass(kind, tuple) else [field.name for field in dataclasses.fields(kind) if field.init]
    )
    assert {field.rpartition("=")[2] for field in listed.split()} == set(fields) - {"notes"}


def test_a_file_names_no_class_and_brings_back_the_settings(classes, tmp_path):
    data = classes(rows=100, gold=30)
    settings = {"classes": [2, 0, 1, 7], "random_state": 5, "confidence": 0.9, "metric": "balanced_error"}
    outgrow.StudentClassifier(**settings).fit(data.X, data.teacher, gold=data.gold).save_work(tmp_path / "work")
    assert outgrow.load(tmp_path / "work").get_params() == outgrow.StudentClassifier(**settings).get_params()
    document = json.dumps(json.loads(safe_open(tmp_path / "work", "numpy").metadata()["outgrow"])["meta"])
    assert not {kind.__name__ for kind, _ in formats.RECORDS.values()} & set(re.findall(r"\w+", document))


def test_only_listed_records_come_out_of_a_file(tmp_path):
    formats.write_container(tmp_path / "model", {"record": "Popen", "args": "true"}, {})
    with pytest.raises(outgrow.OutgrowError, match="damaged or is not an outgrow model"):
        outgrow.load(tmp_path / "model")
