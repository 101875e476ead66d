"""The report's time and size: python benchmarks/report.py [ROWS CLASSES TEACHERS]

The time is that of the process's first report, with its imports, after a fit on 100 gold rows.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import outgrow


def main(rows: int = 4000, classes: int = 4, teachers: int = 1) -> None:
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    x = (3 * rng.normal(size=(classes, 8))[truth] + rng.normal(size=(rows, 8))).astype(np.float32)
    answers = {
        f"teacher {k}": np.where(rng.random(rows) < 0.3, rng.integers(classes, size=rows), truth)
        for k in range(teachers)
    }
    gold = np.where(np.arange(rows) < 100, truth, np.nan)
    data = pa.table({"text": [f"Row {row}: {'some words ' * 15}" for row in range(rows)]})
    model = outgrow.StudentClassifier(random_state=0).fit(x, answers, gold=gold)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "report.html"), time.process_time()
        outgrow.report.write_report(model, path, data=data)
        seconds = time.process_time() - start
        print(f"{rows:,} rows, {classes:,} classes, {teachers} teacher(s): ", end="")
        print(f"{seconds:.2f} s of CPU, {path.stat().st_size / 1000:.0f} KB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
