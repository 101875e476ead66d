"""Time the engine and the default fit beside their peers, in one run. Each entry runs in a process of its own.

    python benchmarks/speed.py                  every CPU table
    python benchmarks/speed.py sweep default    some of them
    python benchmarks/speed.py gpu              on a CUDA device, beside plain torch

The `levels` table needs himalaya. The `waits` table is waits.py.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

TEST_ROWS, OUTPUTS, LEVELS = 5000, 10, 32


def problem(rows, width):
    """Features with a decaying spectrum, a smooth truth and a noisy teacher. The last TEST_ROWS rows are new."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows + TEST_ROWS, width), np.float32)
    spread = np.arange(1, width + 1, dtype=np.float32) ** -0.25
    X *= spread / np.sqrt(np.mean(spread**2))
    truth = np.sin(X @ (rng.standard_normal((width, OUTPUTS), np.float32) * np.float32(1.2 / width**0.5)))
    return X, truth, truth + 0.5 * rng.standard_normal(truth.shape, np.float32)


def student(X, Y, landmarks, **settings):
    from outgrow import KernelStudent

    return KernelStudent(gamma=0.5 / X.shape[1], landmarks=landmarks, random_state=0, **settings)


def nystroem(X, landmarks, ridge):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline

    return make_pipeline(Nystroem(gamma=0.5 / X.shape[1], n_components=landmarks, random_state=0), ridge)


class PlainTorch:
    """Nystrom features for all rows at once, then one decomposition: what a torch user would write."""

    def __init__(self, landmarks, level):
        self.landmarks, self.level = landmarks, level

    def features(self, X):
        import torch

        return torch.exp(-0.5 / X.shape[1] * torch.cdist(X, self.points) ** 2)

    def fit(self, X, Y):
        import torch

        self.points = X[: self.landmarks]
        values, vectors = torch.linalg.eigh(self.features(self.points).double())
        whiten = (vectors / values.clamp_min(1e-10).sqrt()).float()
        features = self.features(X) @ whiten
        values, vectors = torch.linalg.eigh((features.T @ features).double())
        cross = vectors.T @ (features.T @ torch.as_tensor(Y, device=X.device)).double()
        self.weights = whiten @ (vectors @ (cross / (values + self.level * len(X))[:, None])).float()
        return self

    def predict(self, X):
        return self.features(X) @ self.weights


def contender(name, X, Y, landmarks, level, device):
    from sklearn.linear_model import Ridge, RidgeCV

    alphas = len(X) * np.geomspace(1e-1, 1e-9, LEVELS)
    if name in ("outgrow", "outgrow float64"):
        return student(X, Y, landmarks, precision="auto" if name == "outgrow" else "float64", device=device)
    if name == "plain torch":
        return PlainTorch(landmarks, level)
    if name == "himalaya RidgeCV":
        from himalaya import ridge

        return nystroem(X, landmarks, ridge.RidgeCV(alphas, fit_intercept=True))
    ridges = {
        "Ridge": Ridge(level * len(X)),
        "RidgeCV": RidgeCV(alphas),
        "RidgeCV, 15": RidgeCV(np.logspace(-3, 4, 15)),
    }
    return nystroem(X, landmarks, ridges[name.removeprefix("scikit-learn ")])


def floor(X, landmarks):
    """2nMd + nM^2 operations at the measured float32 product rate, and one float64 eigendecomposition."""
    a = np.random.default_rng(0).standard_normal((4096, 2048), np.float32)
    rate = 2 * 4096 * 2048**2 / min(timed(lambda: a @ a[:2048].T)[0] for _ in range(4))
    gram = (a[:, :landmarks].T @ a[:, :landmarks]).astype(float)
    return len(X) * landmarks * (2 * X.shape[1] + landmarks) / rate + timed(lambda: np.linalg.eigh(gram))[0]


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def measure(name, rows, width, landmarks, level, device, on_host=False):
    X, truth, teacher = problem(rows, width)
    X, new, truth, known, teacher = X[:rows], X[rows:], truth[rows:], truth[:rows], teacher[:rows]
    if name == "floor":
        return {"seconds": floor(X, landmarks)}
    if name == "outgrow StudentClassifier":
        from outgrow import StudentClassifier

        gold = np.where(np.arange(rows) % (rows // 100) == 0, known.argmax(axis=1), np.nan)
        model = StudentClassifier(random_state=0, device=device)
        if device:
            model.fit(X[:3000], teacher[:3000].argmax(axis=1))  # the device loads its libraries on first use
        seconds, _ = timed(lambda: model.fit(X, teacher.argmax(axis=1), gold=gold))
        return {"seconds": seconds, "memory": peak(), "wrong": float(np.mean(model.predict(new) != truth.argmax(1)))}
    if name.endswith(" on the classes"):
        name, teacher = name.removesuffix(" on the classes"), np.eye(OUTPUTS, dtype=np.float32)[teacher.argmax(axis=1)]
        truth = np.eye(OUTPUTS)[truth.argmax(axis=1)]
    model, wait = contender(name, X, teacher, landmarks, level, device), lambda: None
    if device:
        import torch

        X, new = (X if on_host else torch.as_tensor(X, device=device)), torch.as_tensor(new, device=device)
        wait = torch.cuda.synchronize if device == "cuda" else wait
        model.fit(X[: 3 * landmarks], teacher[: 3 * landmarks])  # the device loads its libraries on first use
        wait()
    seconds, _ = timed(lambda: (model.fit(X, teacher), wait()))
    memory = torch.cuda.max_memory_allocated() / 1e9 if device == "cuda" else peak()
    predicted = model.predict(new)
    predicted = np.asarray(predicted.cpu() if device else predicted)
    error, wrong = np.mean((predicted - truth) ** 2), np.mean(predicted.argmax(axis=1) != truth.argmax(axis=1))
    level = getattr(model, "level_", level)
    return {"seconds": seconds, "memory": memory, "error": float(error), "wrong": float(wrong), "level": level}


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def table(rows, width, landmarks, names, repeats, device=None, on_host=False):
    """A single-level peer is given the level that outgrow's sweep chose, so that their errors can be equal."""
    print(f"\n{rows:,} x {width}, {landmarks:,} landmarks{f', on {device}' if device else ''}\n")
    print("| | Seconds | Against the first | Peak GB | MSE | Wrong class |")
    print("|---|---|---|---|---|---|")
    level, first = 1e-6, None
    for name in names:
        command = [
            sys.executable,
            __file__,
            "--one",
            json.dumps([name, rows, width, landmarks, level, device, on_host]),
        ]
        runs = [json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)]
        while len(runs) < repeats and runs[0]["seconds"] < 20:
            runs.append(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))
        best = min(runs, key=lambda run: run["seconds"])
        level, first = best.get("level", level) if first is None else level, first or best["seconds"]
        rest = [format(best[key], form) if key in best else "" for key, form in COLUMNS]
        print(f"| {name} | {best['seconds']:.2f} | {best['seconds'] / first:.2f}x | {' | '.join(rest)} |", flush=True)


COLUMNS = (("memory", ".2f"), ("error", ".5f"), ("wrong", ".3f"))
SWEEP = ["outgrow", "scikit-learn Ridge", "floor", "outgrow float64"]
TABLES = {
    "sweep": [(100_000, 384, 2048, SWEEP), (100_000, 16, 2048, SWEEP)],
    "levels": [(20_000, 384, 2048, ["outgrow", "scikit-learn RidgeCV", "himalaya RidgeCV"])],
    "default": [
        (6000, 384, 1500, ["outgrow StudentClassifier", "scikit-learn RidgeCV, 15 on the classes"]),
        (
            100_000,
            384,
            2048,
            ["outgrow on the classes", "outgrow StudentClassifier", "scikit-learn Ridge on the classes"],
        ),
    ],
    "shapes": [
        (rows, width, landmarks, SWEEP[:2])
        for rows, width, landmarks in ((2000, 64, 500), (30_000, 1536, 1024), (200_000, 4, 512), (500_000, 64, 512))
    ],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", default=[*TABLES, "waits"], help=f"{', '.join(TABLES)}, waits or gpu")
    parser.add_argument("--repeats", type=int, default=2, help="the best of this many runs is shown")
    parser.add_argument("--device", default="cuda", help="for the gpu table")
    parser.add_argument("--shrink", type=int, default=1, help="divide the gpu table's sizes by this, for a trial")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        print(json.dumps(measure(*json.loads(arguments.one))))
        raise SystemExit
    for choice in arguments.tables:
        for shape in TABLES.get(choice, ()):
            table(*shape, arguments.repeats)
        if choice == "waits":
            subprocess.run([sys.executable, str(Path(__file__).with_name("waits.py"))], check=True)
        if choice == "gpu":
            rows, landmarks = 1_000_000 // arguments.shrink**2, 4096 // arguments.shrink
            names = ["outgrow", "plain torch", "outgrow float64"]
            for width in (384, 16):
                table(rows, width, landmarks, names, arguments.repeats, arguments.device)
            table(10 * rows, 384, landmarks, ["outgrow"], 1, arguments.device, on_host=True)
            for device in (arguments.device, None):
                table(rows, 384, 1024, ["outgrow StudentClassifier"], 1, device, on_host=True)
