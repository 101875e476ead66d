"""Whole fits against outputs recorded from release 0.1.0, so that a change of structure changes no result.

After a change of the method that is meant to move them, record them anew: python tests/test_recorded_outputs.py
"""

import contextlib
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outgrow import Confident, StudentClassifier, StudentRegressor
from outgrow.cli import main

RECORD = Path(__file__).parent / "fixtures" / "recorded-outputs.json"
SHOWN = 60


def parcels(rows):
    """Mixed columns, a true number and class, a biased and noisy score, and which rows have gold."""
    rng = np.random.default_rng(rows)
    a, b, c, noise = rng.normal(size=(4, rows))
    X = pd.DataFrame(
        {
            "weight": np.where(rng.random(rows) < 0.05, np.nan, 70 + 9 * a).round(3),
            "price": np.exp(b).round(3),
            "depot": np.array(["north", "south", "west"])[np.digitize(c, [-0.5, 0.5])],
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=rows), "D")).astype(str),
        }
    )
    truth = (a + np.sin(b)).round(3)
    return X, truth, (truth + 0.6 * c + 0.4 * noise).round(3), rng.permutation(rows) < 80


def grade(numbers):
    return np.array(["low", "mid", "top"], object)[np.digitize(numbers, [-0.5, 0.5])]


def outputs(model, X):
    sure = model.annotation_.high if model.annotation_.confidence is None else model.annotation_.confidence
    columns = {"labels": model.labels_, "sure": sure, "student": model.predict(X[:SHOWN])}
    return figures(columns, {name: verdict.to_dict() for name, verdict in model.verdict_.items()})


def figures(columns, verdicts):
    bounds = [verdict[name] for verdict in verdicts.values() for name in ("gain", "low", "high", "gold_rows", "look")]
    cells = {name: np.asarray(column)[:SHOWN].tolist() for name, column in columns.items()} | {"verdicts": bounds}
    return {name: [round(x, 5) if isinstance(x, float) else x for x in column] for name, column in cells.items()}


def numbers_in_groups():
    X, truth, score, gold = parcels(400)
    X = X[["weight", "price"]].to_numpy()
    model = StudentRegressor(random_state=0).fit(X, score, np.where(gold, truth, np.nan), groups=np.arange(400) // 2)
    return outputs(model, X)


def several_teachers_and_picked_gold():
    X, truth, score, gold = parcels(401)
    teachers = {
        "a": np.where(score > 2, None, grade(score)),
        "b": grade(np.roll(score, 1) / 2 + truth),
        "c": grade(-score),
    }
    picked = np.where(~gold & (np.abs(score) < 0.1), grade(truth), None)
    return outputs(StudentClassifier(random_state=1).fit(X, teachers, np.where(gold, grade(truth), None), picked), X)


def confidence_weights_and_a_second_look():
    X, truth, score, gold = parcels(402)
    teacher = Confident(grade(score), 0.5 + np.tanh(np.abs(score)) / 2)
    first = np.where(gold & (np.arange(402) % 2 > 0), grade(truth), None)
    model = StudentClassifier(metric="balanced_error", random_state=2)
    model.fit(X, teacher, first, sample_weight=1 + np.arange(402) % 3)
    return outputs(model.with_gold(np.where(gold, grade(truth), None)), X)


def command(table, name):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        getattr(table, f"to_{name}")(f"data.{name}", index=False)
        with pytest.raises(SystemExit, match="0"):
            main(f"fit data.{name} --teacher llm --gold truth --out run".split())
        labels = getattr(pd, f"read_{name}")(f"run/labels.{name}").filter(like="outgrow_")
        return figures(dict(labels.items()), json.loads(Path("run/summary.json").read_text())["verdict"])


def an_untidy_csv():
    X, truth, score, gold = parcels(403)
    X = X.assign(weight=X.weight.map("{} kg".format, "ignore"), day=pd.to_datetime(X.day).dt.strftime("%d.%m.%Y"))
    said = [f" {label.upper()}." if row % 7 else "I cannot say" for row, label in enumerate(grade(score))]
    return command(X.assign(id=range(403), llm=said, truth=np.where(gold, grade(truth), "")), "csv")


def streamed_parquet():
    X, truth, score, gold = parcels(17_000)
    return command(X.assign(llm=score, truth=np.where(gold, truth, np.nan)), "parquet")


FITS = [numbers_in_groups, several_teachers_and_picked_gold, confidence_weights_and_a_second_look]
FITS += [an_untidy_csv, streamed_parquet]


@pytest.mark.parametrize("fit", FITS)
def test_a_fit_gives_the_recorded_outputs(fit):
    recorded, now = json.loads(RECORD.read_text())[fit.__name__], fit()
    assert now.keys() >= recorded.keys()
    for name, column in recorded.items():
        assert now[name] == pytest.approx(column, abs=2e-3), name


if __name__ == "__main__":
    RECORD.write_text(json.dumps({fit.__name__: fit() for fit in FITS}) + "\n")
