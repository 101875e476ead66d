"""Time to read teachers' answers, at a usual size and at ten times that in rows, classes and teachers.

Run: python benchmarks/answers.py
"""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from outgrow.schema.answers.classes import ClassCodec


def cases(times: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    names = np.array([f"intent number {code}" for code in range(1_000)], object)
    return {
        "500,000 rows of 1,000 classes, as text": names[rng.integers(0, 1_000, 500_000 * times)],
        "100 classes, probabilities for 50,000 rows": rng.dirichlet(np.ones(100 * times), 50_000).astype(np.float32),
        "50 teachers on 100,000 rows": rng.integers(-1, 2, (100_000, 50 * times), dtype=np.int8),
        "5,000 answers, each with its own reason": [
            f"{'Yes' if row % 2 else 'No'}. The review number {row} says so." for row in range(5_000 * times)
        ],
    }


def seconds(y: Any) -> float:
    start = time.process_time()
    ClassCodec.fit(y).teachers(y)
    return time.process_time() - start


if __name__ == "__main__":
    usual, large = ({name: seconds(y) for name, y in cases(times).items()} for times in (1, 10))
    print(f"{'processor seconds to fit and encode':<45}{'as given':>10}{'first figure x 10':>20}")
    for name in usual:
        print(f"{name:<45}{usual[name]:>10.2f}{large[name]:>20.2f}")
