"""Time a first `outgrow fit` on text, and a refit with more gold: python benchmarks/refit.py [ROWS]"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from outgrow.io.output import write_table

WORDS = {
    "good": ["love", "great", "quick", "friendly", "works", "recommend", "happy", "solid"],
    "bad": ["broken", "slow", "rude", "refund", "awful", "missing", "angry", "cheap"],
}
FILLER = "the a it was and but my order arrived after week with box phone kettle shop they said really so we"
FIT = "-m outgrow fit data.csv --teacher teacher --gold gold --text text --out run"


def write_reviews(path: Path, rows: int, gold: int) -> None:
    """Reviews of 15 to 40 words. Only the amount of gold differs between calls."""
    rng = np.random.default_rng(0)
    truth = rng.choice(list(WORDS), rows)
    texts = [" ".join(rng.choice(FILLER.split() + WORDS[label], rng.integers(15, 41))) for label in truth]
    teacher = np.where(rng.random(rows) < 0.4, rng.choice(list(WORDS), rows), truth)
    known = pa.array(truth, mask=rng.permutation(rows) >= gold)
    write_table(path, [pa.table({"text": texts, "teacher": teacher, "gold": known})])


def main(rows: int) -> None:
    command = [sys.executable, *FIT.split()]
    with tempfile.TemporaryDirectory() as folder:
        for name, gold in (("first fit", 100), ("refit", 150)):
            write_reviews(Path(folder, "data.csv"), rows, gold)
            start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            environment = {**os.environ, "OUTGROW_CACHE_DIR": folder}
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
            print(f"{name:10}{rows:,} texts: {time.perf_counter() - start:5.1f} s, {used:5.1f} processor seconds")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
