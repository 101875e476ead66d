"""Files written by a released version. They must open, whole, in every later one: never regenerate them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outgrow

FOLDER = Path(__file__).parent / "fixtures" / "format-1"
NEW = {
    "size": [1.0, 5.0, 9.0, None],
    "colour": ["red", "blue", "green", "red"],
    "day": ["2024-01-05", "2024-01-20", "2024-03-01", "2024-02-02"],
}


def test_a_format_1_classifier_predicts_as_it_did():
    model = outgrow.load(FOLDER / "classifier.outgrow")
    teachers = {"a": ["small", "large", "large", None], "b": ["small", "small", "large", None]}
    assert model.classes_.tolist() == ["large", "small"]
    np.testing.assert_allclose(model.predict_proba(NEW)[:, 0], [0.0, 0.94848, 1.0, 0.13543], atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(NEW, teachers)[:, 0], [0.0, 0.92133, 1.0, 0.15443], atol=1e-4)
    assert model.verdict_["labels"].gain == pytest.approx(0.11556, abs=1e-4)


def test_format_1_work_predicts_as_it_did_and_takes_more_gold():
    model = outgrow.load(FOLDER / "regressor-work.outgrow")
    np.testing.assert_allclose(model.predict(NEW), [1.21612, 5.10886, 9.08495, 5.6504], atol=1e-3)
    np.testing.assert_allclose(
        model.predict_interval(NEW, [2.0, 6.0, 10.0, 4.0])[:, 1], [2.07016, 6.0455, 10.03786, 6.28648], atol=1e-3
    )
    assert len(model.labels_) == 60
    more = np.full(60, np.nan)
    more[model.suggest(1)] = 5.0
    assert model.with_gold(more).verdict_["labels"].gold_rows == 31


def test_a_format_1_text_model_predicts_as_it_did():
    rows = pd.read_csv(FOLDER / "text" / "predicted.csv", keep_default_na=False)
    model = outgrow.load(FOLDER / "text" / "model.outgrow")
    np.testing.assert_allclose(model.predict_proba(rows[["review"]])[:, 0], rows.bad, atol=1e-4)


def test_a_format_2_text_model_predicts_as_it_did():
    rows = pd.read_csv(FOLDER.with_name("format-2") / "text" / "predicted.csv")
    model = outgrow.load(FOLDER.with_name("format-2") / "text" / "model.outgrow")
    np.testing.assert_allclose(model.predict_proba(rows[["thing", "review"]])[:, 1], rows.on_topic, atol=1e-3)
