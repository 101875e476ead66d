import numpy as np
import pandas as pd
import pytest

from outgrow import StudentClassifier


def test_the_gain_is_what_the_predictions_show(fitted, outgrow, animals, as_typed):
    frame, _ = animals(200, 1)
    frame.to_csv("new.csv", index=False)
    outgrow("predict run new.csv --out out.csv")
    gold = as_typed("out.csv").query("truth != ''")
    gain = np.mean(gold.llm != gold.truth) - np.mean(gold.outgrow_label != gold.truth)
    line = "evaluate run/model.outgrow new.csv --teacher llm --gold truth --json --confidence"
    narrow, wide = (outgrow(f"{line} {level}").json["verdict"]["student"] for level in (0.8, 0.99))
    assert narrow["gain"] == pytest.approx(gain)
    assert wide["low"] < narrow["low"] < gain < narrow["high"] < wide["high"]


def test_the_training_rows_are_refused(fitted, outgrow):
    result = outgrow("evaluate run run/labels.csv --teacher llm --gold truth")
    assert result.status == 2
    assert "only gold that the model was fitted on" in result.err


def test_gold_that_the_model_learnt_from_is_set_aside(fitted, outgrow, animals, as_typed):
    old = as_typed("data.csv")
    old[::-1].to_csv("mixed.csv", index=False)
    line = "evaluate run mixed.csv --teacher llm --gold truth --json"
    assert "only gold that the model was fitted on" in outgrow(line).err
    pd.concat([old, animals(200, 1)[0]]).to_csv("mixed.csv", index=False)
    summary = outgrow(line).json
    assert (summary["gold_rows"], summary["notes"][0][:24]) == (100, "Set aside 100 of the 200")


def test_a_model_saved_from_python_knows_its_gold(fitted, outgrow):
    frame = pd.read_csv("data.csv", dtype={"llm": str, "truth": str, "pen": str}, keep_default_na=False)
    X = frame[["height", "weight", "pen"]].astype({"height": "float32"})
    StudentClassifier(random_state=0).fit(X, frame.llm, gold=frame.truth).save("own.outgrow")
    result = outgrow("evaluate own.outgrow data.csv --teacher llm --gold truth")
    assert "only gold that the model was fitted on" in result.err


def test_a_teacher_of_probabilities_alone(outgrow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, noise = np.random.default_rng(0).normal(size=(2, 160))
    p = 1 / (1 + np.exp(-x - noise))
    frame = pd.DataFrame({"x": x, "p_no": 1 - p, "p_yes": p, "truth": np.where(x > 0, "yes", "no")})
    frame[:80].to_csv("old.csv", index=False)
    frame[80:].to_csv("new.csv", index=False)
    outgrow("fit old.csv --probabilities p_ --gold truth --out run")
    verdict = outgrow("evaluate run new.csv --gold truth --json").json["verdict"]["student"]
    assert verdict["teacher_error"] == pytest.approx(np.mean(((p > 0.5) != (x > 0))[80:]))
    frame[80:][["x", "truth"]].to_csv("new.csv", index=False)
    assert "--probabilities p_" in outgrow("evaluate run new.csv --gold truth").err
