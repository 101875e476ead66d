"""Everything else that a user waits for, in Python and on the command line: `python benchmarks/waits.py`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import outgrow


def problem(rows, width=128, classes=10, gold=100):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    X = rng.standard_normal((rows, width), np.float32) + 0.4 * rng.standard_normal((classes, width), np.float32)[truth]
    teacher = np.where(rng.random(rows) < 0.3, rng.integers(classes, size=rows), truth)
    return X, teacher, np.where(rng.permutation(rows) < gold, truth, np.nan)


def fit(X, teacher, gold):
    return outgrow.StudentClassifier(random_state=0).fit(X, teacher, gold=gold)


def show(name, work, *arguments, repeats=1):
    started = time.perf_counter()
    for _ in range(repeats):
        found = work(*arguments)
    print(f"| {name} | {(time.perf_counter() - started) / repeats:.3g} |", flush=True)
    return found


def command(*words):
    subprocess.run([sys.executable, "-m", "outgrow", *map(str, words)], check=True, capture_output=True)


def in_python(folder):
    X, teacher, gold = problem(6000)
    show("First fit in a process, 200 rows, imports included", fit, X[:200], teacher[:200], gold[:200])
    show("Fit, 200 rows", fit, *problem(200, gold=30))
    model = show("Fit, 6,000 x 128, 10 classes, 100 gold", fit, X, teacher, gold)
    show("... ten times the rows", fit, *problem(60_000))
    show("... ten times the columns", fit, *problem(6000, width=1280))
    show("... 77 classes", fit, *problem(6000, classes=77))
    show("... 1,000 classes", fit, *problem(6000, classes=1000))
    show("... 1,000 gold", fit, *problem(6000, gold=1000))
    show("... 3,000 gold", fit, *problem(6000, gold=3000))
    show("... 60,000 rows, 20,000 gold", fit, *problem(60_000, gold=20_000))
    show("`with_gold`, 100 more", model.with_gold, problem(6000, gold=200)[2])
    show("`suggest(100)`", model.suggest, 100)
    show("`write_report`", outgrow.report.write_report, model, folder / "report.html")
    show("`save`", model.save, folder / "model.outgrow")
    show("`load`", outgrow.load, folder / "model.outgrow")
    show("`predict`, one row", model.predict, X[:1], repeats=100)
    show("`predict`, a million rows", model.predict, problem(1_000_000)[0])
    modes = np.arange(1.0, 100_001)
    setting, student = (
        outgrow.theory.Setting(truth=1 / modes, iid_noise=0.1),
        outgrow.theory.Student(len(modes), modes**-2, ridge=1e-3),
    )
    show("`theory.forecast`, 100,000 modes", outgrow.theory.forecast, setting, student, 1000)


def on_the_command_line(folder):
    X, teacher, gold = problem(1_000_000)
    table = pa.table({f"x{i}": column for i, column in enumerate(np.asfortranarray(X).T)})
    pyarrow.parquet.write_table(table, folder / "million.parquet")
    pyarrow.csv.write_csv(table[:1], folder / "one.csv")
    gold = pa.array(problem(6000)[2], from_pandas=True)
    X, teacher, _ = problem(6000)
    data = pa.table({f"x{i}": column for i, column in enumerate(X.T)} | {"teacher": teacher, "gold": gold})
    pyarrow.csv.write_csv(data, folder / "data.csv")
    run = folder / "run"
    fitting = ("fit", folder / "data.csv", "--teacher", "teacher", "--gold", "gold", "--out", run)
    show("`outgrow --help`", command, "--help")
    show("`outgrow demo`", command, "demo", "--out", folder / "demo")
    show("`outgrow fit`, the 6,000 rows as CSV", command, *fitting)
    show("`outgrow suggest`", command, "suggest", run, "--rows", 100, "--out", folder / "sheet.xlsx")
    show("`outgrow predict`, one row", command, "predict", run, folder / "one.csv", "--out", folder / "out.csv")
    many = ("predict", run, folder / "million.parquet", "--out", folder / "out.parquet")
    show("`outgrow predict`, a million rows of Parquet", command, *many)


def main():
    print("\n| Wait | Seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        in_python(Path(folder))
        on_the_command_line(Path(folder))


if __name__ == "__main__":
    main()
