"""Score the default settings on a folder of tasks, beside the rivals' stored errors.

    python benchmarks/accuracy.py TASKS [--gold 0 30 100 300] [--draws 6] [--raw] [--loop] [NAME ...]

Each task is a folder. `table.parquet` has the columns `truth` and `teacher` (blank: abstained), perhaps
`teacher_p_CLASS` and `teacher_1`..., and the raw `text` or the columns that `about.json` lists as "features".
`about.json` gives the "kind", classification or regression. In `features.npz`, `values * scale + offset` is a prepared
matrix. An optional `rivals.json` holds the "ceiling" and, under "runs", rivals' errors by "GOLD/DRAW" and output.

Three quarters of the rows are for training, and a random few of those have gold. The student is scored on the other
quarter, and the labels on the training rows without gold. Errors are divided by the teacher's on the same rows, and
tasks are combined by geometric mean. With `--loop`, `suggest` draws the gold, 25 rows at a time. Needs pandas.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

import outgrow

OUTPUTS = ("student", "labels")


class Task:
    def __init__(self, folder, *, raw):
        self.name, table = folder.name, pd.read_parquet(folder / "table.parquet")
        about, stored = json.loads((folder / "about.json").read_text()), np.load(folder / "features.npz")
        self.numbers, self.truth = about["kind"] == "regression", table["truth"]
        self.train, self.test = np.split(np.random.default_rng(0).permutation(len(table)), [int(0.75 * len(table))])
        self.X = pd.DataFrame(stored["values"].astype(np.float32) * stored["scale"] + stored["offset"])
        columns = ["text"] if "text" in table else about.get("features")
        self.raw = raw and isinstance(columns, list)
        self.X = table[columns] if self.raw else self.X
        soft = table.filter(like="teacher_p_").rename(columns=lambda name: name.removeprefix("teacher_p_"))
        soft = soft if set(self.truth) <= set(soft) else None
        self.panel = table.filter(regex=r"^teacher_\d+$")
        self.y = table["teacher"] if soft is None else soft
        said = table["teacher"] if soft is None else soft.idxmax(axis=1)
        seen = said.iloc[self.train]
        self.teacher = said.fillna(seen.mean() if self.numbers else seen.mode()[0]).to_numpy()
        rivals = folder / "rivals.json"
        self.rivals = json.loads(rivals.read_text()) if rivals.exists() else {}

    def rows(self, rows):
        return self.X.iloc[rows] if self.raw else self.X.to_numpy()[rows]

    def error(self, predicted, rows):
        truth = self.truth.to_numpy()[rows]
        return float(np.mean((predicted - truth) ** 2 if self.numbers else predicted != truth))


def run(task, counts, draws, encoder, loop):
    """One record for each gold count, draw and output. A draw's gold counts share its weak stage."""
    for draw in range(draws):
        kind = outgrow.StudentRegressor if task.numbers else outgrow.StudentClassifier
        settings = {} if task.numbers else {"classes": sorted({*task.truth, *task.teacher})}
        weak = kind(random_state=draw, encoder=encoder, **settings).fit(task.rows(task.train), task.y.iloc[task.train])
        for count in counts:
            is_gold = np.isin(task.train, np.random.default_rng([count, draw]).choice(task.train, count, replace=False))
            model, drawn, is_gold = weak, np.flatnonzero(is_gold), np.zeros(len(is_gold), bool)
            while is_gold.sum() < count:
                new = model.suggest(min(25, count - int(is_gold.sum()))) if loop else drawn
                new = np.isin(np.arange(len(is_gold)), new)
                model, is_gold = model.with_gold(task.truth.iloc[task.train].where(new)), is_gold | new
            found = {
                "student": (model.predict(task.rows(task.test)), task.test),
                "labels": (model.labels_[~is_gold], task.train[~is_gold]),
            }
            for output, (predicted, rows) in found.items():
                verdict, error, teacher = (
                    model.verdict_[output],
                    task.error(predicted, rows),
                    task.error(task.teacher[rows], rows),
                )
                rivals = task.rivals.get("runs", {}).get(f"{count}/{draw}", {}).get(output, {})
                yield {
                    **{"task": task.name, "gold": count, "output": output, "error": error, "teacher": teacher},
                    "ceiling": task.rivals.get("ceiling", np.nan),
                    "covered": verdict.low is not None and verdict.low <= teacher - error <= verdict.high,
                    "better": verdict.outcome == "better",
                    "false": verdict.outcome == "better" and error >= teacher,
                    **{f"rival {name}": value for name, value in rivals.items()},
                }


def geometric(values):
    return np.exp(np.log(values).mean())


def show(runs):
    for (count, output), part in runs.groupby(["gold", "output"]):
        mean = part.groupby("task").mean(numeric_only=True)
        rivals = mean.filter(like="rival ").dropna(axis=1, how="all").div(mean.teacher, axis=0)
        table = pd.DataFrame({"outgrow": mean.error / mean.teacher})
        table["standard error"] = part.groupby("task").error.sem() / mean.teacher
        if rivals.size:
            table["best rival"], table["which"] = rivals.min(axis=1), rivals.idxmin(axis=1).str.removeprefix("rival ")
        if output == "student":
            gap = mean.teacher - mean.ceiling
            table["gap recovered"] = ((mean.teacher - mean.error) / gap).where(gap > 0.05 * mean.teacher)
        print(f"\n{output}, {count} gold rows: error over the teacher's\n{table.round(3).to_string()}")
        halves = ", ".join(f"{geometric(table.outgrow.iloc[start::2]):.3f}" for start in (0, 1) if len(table) > start)
        print(f"overall {geometric(table.outgrow):.3f} (odd and even tasks: {halves})")
        print(
            ", ".join(f"{name} {value:.3f}" for name, value in geometric(rivals.dropna(axis=1)).sort_values().items())
        )
        print(f"covered {part.covered.mean():.2f}, better {part.better.mean():.2f}, falsely {part['false'].sum()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--gold", type=int, nargs="+", default=[100])
    parser.add_argument("--draws", type=int, default=6)
    parser.add_argument("--raw", action="store_true", help="read the text or the columns, not the prepared matrix")
    parser.add_argument("--encoder")
    parser.add_argument("--loop", action="store_true")
    arguments = parser.parse_args()
    folders = sorted(path.parent for path in arguments.tasks.glob("*/about.json"))
    chosen = [folder for folder in folders if not arguments.names or folder.name in arguments.names]
    tasks = (Task(folder, raw=arguments.raw) for folder in chosen)
    show(
        pd.DataFrame(
            [
                record
                for task in tasks
                for record in run(task, arguments.gold, arguments.draws, arguments.encoder, arguments.loop)
            ]
        )
    )
