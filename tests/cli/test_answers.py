"""Answers and rows as people's files hold them, through the whole command."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

X, NOISE = np.random.default_rng(0).normal(size=(2, 90)).round(2)
TRUTH = (5000 + 900 * X + 200 * np.sin(np.arange(90))).round().astype(int)
SAID = TRUTH + (40 * NOISE).astype(int)
FIT = "fit data.csv --teacher llm --gold truth --out run --json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(said, truth, name="data.csv", x=X):
    pd.DataFrame({"x": x, "llm": said, "truth": [*truth[:40], *[""] * 50]}).to_csv(name, index=False)


def dotted(numbers):
    return [f"{number:,}".replace(",", ".") for number in numbers]


def test_the_decimal_option_holds_beside_a_refusal_in_a_sheet_and_in_predict(outgrow, as_typed):
    write([*dotted(SAID[:-1]), "I don't know"], dotted(TRUTH))
    verdict = outgrow(f"{FIT} --decimal comma").json["verdict"]["labels"]
    assert verdict["teacher_error"] == pytest.approx(np.mean((SAID - TRUTH)[:40] ** 2), rel=0.3)
    outgrow("suggest run --rows 5 --out sheet.csv")
    sheet = as_typed("sheet.csv")
    rows = sheet.outgrow_row.astype(int)
    sheet.assign(gold=dotted(TRUTH[rows])).to_csv("sheet.csv", index=False)
    assert outgrow(f"{FIT} --decimal comma --gold-file sheet.csv").json["gold_rows"] == 45
    np.testing.assert_array_equal(pd.read_csv("run/labels.csv").outgrow_label[rows], TRUTH[rows])
    Path("new.csv").write_text("x,llm\n0,5.020\n")
    outgrow("predict run new.csv --teacher llm --out out.csv")
    assert pd.read_csv("out.csv").outgrow_label[0] == pytest.approx(5000, abs=150)


def test_whole_numbers_with_a_unit_are_amounts_in_that_unit_alone(outgrow):
    grams, kilos = [f"{number} g" for number in SAID], [f"{number / 1000:.2f} kg" for number in TRUTH]
    write(grams, kilos)
    assert "is in kg, and other answers are in g" in outgrow(FIT).err
    write([*grams[:-1], "No idea"], [f"{number} g" for number in TRUTH])
    assert outgrow(FIT).json["task"] == "regression"
    write(kilos, kilos, "new.csv", x=X + 0.001)
    for command in ("predict run new.csv --out out.csv", "evaluate run new.csv --gold truth"):
        assert "is in kg, and other answers are in g" in outgrow(f"{command} --teacher llm").err


@pytest.mark.parametrize("gold", [True, False])
def test_empty_rows_are_data_if_they_have_embeddings(outgrow, gold):
    said = np.where(np.arange(90) % 10 == 9, "", np.where(X > 0, "yes", "no"))
    Path("data.csv").write_text("".join(f"{a}{f',{b}' * gold}\n" for a, b in [("llm", "b"), *((a, "") for a in said)]))
    np.save("x.npy", np.c_[X, NOISE])
    line = "fit data.csv --teacher llm --embeddings x.npy --out run --json"
    assert outgrow(line).json["rows"] == 90
    assert np.mean((pd.read_csv("run/labels.csv").outgrow_label == "yes") == (X > 0)) > 0.9
    np.save("x.npy", np.c_[X, NOISE][:85])
    assert "81 rows with something in them and 9 empty ones" in outgrow(line).err


WITHOUT_PANDAS = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
from outgrow.cli import main
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as stop:
        print("status", stop.code)
"""


def test_nanoseconds_need_no_pandas():
    ticks = 1_700_000_000_000_000_001 + np.random.default_rng(0).permutation(90) * 10**14
    when = pa.array(ticks, pa.timestamp("ns"))
    times = {"when": when, "seldom": pa.array(ticks, when.type, mask=X < 1), "took": pa.array(ticks, pa.duration("ns"))}
    nested = {"all": pa.ListArray.from_arrays(np.arange(91), when), "one": pa.StructArray.from_arrays([when], ["at"])}
    answers = {"llm": X + NOISE > 0, "truth": pa.array(X > 0, mask=np.arange(90) >= 40)}
    pq.write_table(pa.table({"x": X, **times, **nested, **answers}), "data.parquet")
    lines = [FIT.replace(".csv", ".parquet"), "suggest run --rows 5 --out sheet.csv"]
    lines += [f"predict run data.parquet --out out.{suffix}" for suffix in ("jsonl", "csv")]
    done = subprocess.run([sys.executable, "-c", WITHOUT_PANDAS, *lines], capture_output=True, text=True)
    assert done.stdout.count("status 0") == 4, done.stderr
    assert Path("out.jsonl").read_text().count('.000000001"') >= 3 * 90
