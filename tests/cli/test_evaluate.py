import numpy as np
import pandas as pd
import pytest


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
    assert "rows that the model was fitted on" in result.err


def test_gold_that_the_model_learnt_from_is_set_aside(fitted, outgrow, animals, as_typed):
    old = as_typed("data.csv")
    old[::-1].to_csv("mixed.csv", index=False)
    line = "evaluate run mixed.csv --teacher llm --gold truth --json"
    assert "only gold that the model was fitted on" in outgrow(line).err
    pd.concat([old, animals(200, 1)[0]]).to_csv("mixed.csv", index=False)
    summary = outgrow(line).json
    assert (summary["gold_rows"], summary["notes"][0][:24]) == (100, "Set aside 100 of the 200")
