"""Whether verdicts hold: how often a 95% interval covers the fitted model's true gain, and "better" is false.

Each scenario draws gold 400 times, with new data every 20 draws. The true gain is measured on fresh rows, as is the
labels' error in percent of the teacher's. The exit status is 1 if a scenario misses a target by more than binomial
error.

Run: python benchmarks/coverage.py [--draws N] [--gold N] [--seed N] [--tasks DIR] [NAME ...]

DIR adds real data: DIR/TASK holds about.json (`kind`, `group`), table.parquet (`truth`, `teacher`, the group column)
and features.npz (`values`, `scale`, `offset`). Each task with a group is split by it, so fresh rows are of new groups.
"""

from __future__ import annotations

import argparse
import json
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy import stats
from sklearn import metrics

from outgrow import StudentClassifier, StudentRegressor

ROWS, FRESH, DRAWS_PER_FIT = 600, 4000, 20
SUBJECTS = ("labels", "student")
MOST_MISSED, MOST_FALSE, MOST_UNVERIFIED = 0.07, 0.025, 0.01
ERRORS = {
    "error": lambda truth, said: np.mean(truth != said),
    "balanced_error": lambda truth, said: 1 - metrics.balanced_accuracy_score(truth, said),
    "squared_error": lambda truth, said: np.mean((truth - said) ** 2),
    "absolute_error": lambda truth, said: np.mean(np.abs(truth - said)),
}
Generator = np.random.Generator


@dataclass(frozen=True)
class Rows:
    X: np.ndarray
    teacher: np.ndarray
    truth: np.ndarray
    groups: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray | slice) -> Rows:
        return Rows(*(None if (value := getattr(self, each.name)) is None else value[rows] for each in fields(self)))


def signal(X: np.ndarray) -> np.ndarray:
    return X[:, 0] + np.sin(1.5 * X[:, 1]) + 0.4 * X[:, 2] * X[:, 3]


def numbers(rng: Generator, count: int, *, tails: str = "normal") -> Rows:
    """A biased, noisy teacher. Its errors may be log-normal, or gross on 2% of rows."""
    X = rng.normal(size=(count, 5))
    truth, teacher = signal(X) + 0.4 * rng.normal(size=(2, count))
    if tails == "heavy":
        truth = truth + 0.5 * rng.lognormal(size=count)
        teacher = teacher + 0.8 + 0.3 * rng.standard_t(3, count)
    elif tails == "gross":
        teacher = teacher + 8 * rng.normal(size=count) * (rng.random(count) < 0.02)
    return Rows(X, teacher + 0.3 * X[:, 4] * (tails == "normal"), truth)


def classes(rng: Generator, count: int, *, cuts: tuple[float, ...] = (-0.5, 0.8), bias: float = 0.5) -> Rows:
    """Ordered classes, cut from a noisy score that the teacher sees with a bias."""
    X = rng.normal(size=(count, 5))
    truth, teacher = signal(X) + [[0.3], [0.5]] * rng.normal(size=(2, count))
    return Rows(X, np.searchsorted(cuts, teacher + bias * X[:, 4]), np.searchsorted(cuts, truth))


def unbeatable_numbers(rng: Generator, count: int) -> Rows:
    """The teacher is the truth's conditional mean, so no output gains, and a good one loses almost nothing."""
    X = rng.normal(size=(count, 5))
    teacher = signal(X) + 0.05 * rng.normal(size=count)
    return Rows(X, teacher, teacher + rng.normal(size=count))


def unbeatable_classes(rng: Generator, count: int) -> Rows:
    """The truth is a coin flip wherever the teacher is noisy, so the gain of any sensible output is 0."""
    X = rng.normal(size=(count, 5))
    chance = np.where(np.abs(X[:, 0]) < 0.8, 0.5, X[:, 0] > 0)
    return Rows(X, *(rng.random((2, count)) < chance).astype(int))


def noise(rng: Generator, count: int) -> Rows:
    """Features that say nothing, and a teacher that is right on 90% of rows."""
    truth = rng.integers(2, size=count)
    return Rows(rng.normal(size=(count, 5)), truth ^ (rng.random(count) < 0.1), truth)


def copies(rng: Generator, count: int) -> Rows:
    """Five near-copies of each row, undeclared. Their shared features predict little of a new row."""
    X, hidden = rng.normal(size=(count // 5, 20)), rng.normal(size=count // 5)
    truth = X[:, 0] + 0.6 * hidden
    rows = rng.permutation(count) // 5
    teacher = (truth + 0.6 * rng.normal(size=len(X)))[rows] + 0.4 * rng.normal(size=count)
    return Rows(X[rows] + 0.01 * rng.normal(size=(count, 20)), teacher, truth[rows])


def days(rng: Generator, count: int) -> Rows:
    """Ten rows a day share three features and most of the teacher's error, which those features give away."""
    day = np.arange(count) // 10
    X = np.column_stack([rng.normal(size=(count, 2)), rng.normal(size=(count // 10, 3))[day]])
    teacher = signal(X) + 0.2 * rng.normal(size=count)
    return Rows(X, teacher, signal(X) + rng.normal(size=count // 10)[day] + 0.2 * rng.normal(size=count), day)


def strong(rng: Generator, count: int) -> Rows:
    """A teacher that is wrong on 2% of rows, and right on the 6% that are exceptions to their cluster."""
    cluster = rng.integers(6, size=count)
    X = 3 * np.random.default_rng(0).normal(size=(6, 5))[cluster] + rng.normal(size=(count, 5))
    truth = cluster % 2 ^ (rng.random(count) < 0.06)
    return Rows(X, truth ^ (rng.random(count) < 0.02), truth)


def unbiased(rng: Generator, count: int) -> Rows:
    """A teacher whose mistakes, on 30% of rows, are pure noise. Many rows average them away with no gold."""
    X = rng.normal(size=(count, 5))
    truth = (signal(X) > 0).astype(int)
    return Rows(X, truth ^ (rng.random(count) < 0.3), truth)


def prices(rng: Generator, count: int, *, exact: bool = False, bias: float = 0.0) -> Rows:
    """Log-normal amounts, and a teacher within 10%; or an exact one, but for a slipped digit on 4% of rows."""
    X = rng.normal(size=(count, 5))
    truth = np.exp(4 + (0.5 if exact else 1.0) * X[:, 0] + 0.5 * rng.normal(size=count))
    slips = np.where(rng.random(count) < 0.04, rng.choice([10, 0.1], count), 1)
    return Rows(X, truth * (slips if exact else np.exp(bias * (1 + X[:, 1]) + 0.1 * rng.normal(size=count))), truth)


def grades(rng: Generator, count: int, *, bias: float = 0.6) -> Rows:
    """Grades from 0 to 4. The teacher sees most of what the features lack, and with a `bias` is also too generous."""
    X, hidden = rng.normal(size=(count, 5)), rng.normal(size=count)
    score = 2 + 0.7 * signal(X) + 0.5 * hidden
    said = score + bias * (1 + X[:, 4]) + 0.25 * rng.normal(size=count)
    return Rows(X, *(np.clip(np.rint(each), 0, 4).astype(int) for each in (said, score)))


def slips(rng: Generator, count: int) -> Rows:
    """Grades that the teacher gets exactly right, but for a slip of one on 15% of rows."""
    rows = grades(rng, count)
    return replace(rows, teacher=np.clip(rows.truth + (rng.random(count) < 0.15) * rng.choice([-1, 1], count), 0, 4))


def made(world: Callable[..., Rows], **options: object) -> Callable[[Generator], tuple[Rows, Rows]]:
    return lambda rng: (world(rng, ROWS, **options), world(rng, FRESH, **options))


def sorted_file(rng: Generator) -> tuple[Rows, Rows]:
    rows = classes(rng, ROWS)
    return rows[np.argsort(rows.truth, kind="stable")], classes(rng, FRESH)


def by_group(everything: Rows, rng: Generator) -> tuple[Rows, Rows]:
    """ROWS rows of a random half of the groups, and FRESH of the other half."""
    assert everything.groups is not None
    ours = rng.permutation(everything.groups.max() + 1)[everything.groups] <= everything.groups.max() // 2
    kept, fresh = (rng.permutation(np.flatnonzero(each)) for each in (ours, ~ours))
    return everything[np.sort(kept[:ROWS])], everything[fresh[:FRESH]]


def at_random(rng: Generator, rows: Rows, count: int) -> np.ndarray:
    return rng.choice(len(rows.X), count, replace=False)


def stretch(rng: Generator, rows: Rows, count: int, *, latest: float = 1.0) -> np.ndarray:
    return np.arange(count) + rng.integers(int(latest * (len(rows.X) - count)) + 1)


def equal_counts(rng: Generator, rows: Rows, count: int, *, of: str) -> np.ndarray:
    codes = getattr(rows, of)
    members = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    return np.concatenate([rng.permutation(each)[: count // len(members)] for each in members])


def corner(rng: Generator, rows: Rows, count: int) -> np.ndarray:
    return rng.choice(np.argsort(rows.X[:, 4])[: max(len(rows.X) // 4, count)], count, replace=False)


def doubtful(rng: Generator, rows: Rows, count: int) -> np.ndarray:
    """Rows where the teacher departs from its own linear trend."""
    design = np.column_stack([rows.X, np.ones(len(rows.X))])
    gaps = np.abs(rows.teacher - design @ np.linalg.lstsq(design, rows.teacher)[0])
    return rng.choice(np.argsort(-gaps)[: max(len(gaps) // 4, count)], count, replace=False)


def few_groups(rng: Generator, rows: Rows, count: int) -> np.ndarray:
    return np.argsort(rng.permutation(len(rows.X))[rows.groups], kind="stable")[:count]


@dataclass(frozen=True)
class Scenario:
    """Labelling stops at the first of the `rounds` that says "better"."""

    name: str
    data: Callable[[Generator], tuple[Rows, Rows]]
    metric: str
    gold: int = 60
    pick: Callable[[Generator, Rows, int], np.ndarray] = at_random
    random: bool = True
    rounds: int = 1
    ordered: bool = False

    def model(self, seed: int) -> StudentClassifier | StudentRegressor:
        if self.ordered or self.metric in ("error", "balanced_error"):
            return StudentClassifier(ordered=self.ordered, metric=self.metric, random_state=seed)
        return StudentRegressor(metric=self.metric, random_state=seed)


UNEVEN = made(classes, cuts=(1.0,))
SCENARIOS = [
    Scenario("no gain, classes", made(unbeatable_classes), "error", 100),
    Scenario("no gain, numbers", made(unbeatable_numbers), "squared_error"),
    Scenario("no gain, five rounds", made(unbeatable_classes), "error", 100, rounds=5),
    Scenario("no gain, noise features", made(noise), "error", 30),
    Scenario("30 gold, classes", made(classes), "error", 30),
    Scenario("30 gold, numbers", made(numbers), "absolute_error", 30),
    Scenario("a 5% class", made(classes, cuts=(2.1,)), "balanced_error"),
    Scenario("heavy tails", made(numbers, tails="heavy"), "squared_error"),
    Scenario("2% gross errors", made(numbers, tails="gross"), "squared_error"),
    Scenario("near-duplicates", made(copies), "squared_error"),
    Scenario("grouped rows", made(days), "squared_error"),
    Scenario("25 whole groups", made(days), "squared_error", 250, pick=few_groups),
    Scenario("20 gold, numbers", made(numbers), "squared_error", 20),
    Scenario("a strong teacher", made(strong), "error", 100),
    Scenario("skewed prices", made(prices), "squared_error", 100),
    Scenario("prices, a biased teacher", made(prices, bias=0.2), "squared_error", 100),
    Scenario("exact amounts", made(prices, exact=True), "squared_error", 100),
    Scenario("grades", made(grades), "absolute_error", 100, ordered=True),
    Scenario("grades, a fair teacher", made(grades, bias=0), "absolute_error", 100, ordered=True),
    Scenario("grades, a few slips", made(slips), "absolute_error", 100, ordered=True),
    Scenario("an unbiased teacher", made(unbiased), "error", 100),
    Scenario("stretch of a shuffled file", made(classes), "error", pick=stretch),
    Scenario("top of a sorted file", sorted_file, "error", pick=partial(stretch, latest=0.1), random=False),
    Scenario("equal counts per class", UNEVEN, "error", pick=partial(equal_counts, of="truth"), random=False),
    Scenario("equal counts per answer", UNEVEN, "error", pick=partial(equal_counts, of="teacher"), random=False),
    Scenario("one corner", made(numbers), "squared_error", pick=corner, random=False),
    Scenario("picked by disagreement", made(numbers), "squared_error", pick=doubtful, random=False),
    Scenario("a few groups", made(days), "squared_error", pick=few_groups, random=False),
]


def real_scenarios(folder: Path) -> Iterator[Scenario]:
    for about in sorted(folder.glob("*/about.json")):
        task = json.loads(about.read_text())
        if task.get("group") and task["kind"] == "regression":
            table, stored = pq.read_table(about.with_name("table.parquet")), np.load(about.with_name("features.npz"))
            groups = np.unique(table[task["group"]].to_numpy(), return_inverse=True)[1]
            X = stored["values"] * stored["scale"] + stored["offset"]
            rows = Rows(X, table["teacher"].to_numpy(), table["truth"].to_numpy(), groups)
            yield Scenario(f"{about.parent.name} by {task['group']}", partial(by_group, rows), "squared_error", 100)


def one_draw(scenario: Scenario, model, rows: Rows, fresh: Rows, rng: Generator) -> dict[str, float]:
    """What happened with one draw of gold. Figures that do not apply are left out."""
    for chosen in np.array_split(scenario.pick(rng, rows, scenario.gold), scenario.rounds):
        model = model.with_gold(np.where(np.isin(np.arange(len(rows.X)), chosen), rows.truth, np.nan))
        if any(verdict.outcome == "better" for verdict in model.verdict_.values()):
            break
    if model.verdict_["labels"].outcome == "unverified":
        return {"unverified": 1}
    found, error = {"unverified": 0.0}, ERRORS[scenario.metric]
    for subject in SUBJECTS:
        said, verdict = model.annotate(fresh.X, fresh.teacher if subject == "labels" else None), model.verdict_[subject]
        theirs, ours = error(fresh.truth, fresh.teacher), error(fresh.truth, said.labels)
        gain, found[f"{subject} ratio"] = theirs - ours, ours / theirs
        # Where no gain is possible, one measured on the fresh rows is noise.
        false = gain <= 0 or scenario.name.startswith("no gain")
        found[f"{subject} missed"] = not verdict.low <= gain <= verdict.high
        found[f"{subject} better"] = verdict.outcome == "better"
        found[f"{subject} false"] = verdict.outcome == "better" and false
        if said.low is not None:
            found[f"{subject} predicted"] = np.mean((said.low <= fresh.truth) & (fresh.truth <= said.high))
    corpus = model.assessment_.corpus
    figures = np.bincount(rows.truth) / len(rows.X) if len(corpus) > 1 else [rows.truth.mean()]
    found["corpus"] = np.mean([each.low <= figure <= each.high for each, figure in zip(corpus, figures, strict=True)])
    return found


def simulate(scenario: Scenario, draws: int, seed: int = 0) -> list[dict[str, float]]:
    found = []
    for start in range(0, draws, DRAWS_PER_FIT):
        rng = np.random.default_rng([zlib.crc32(scenario.name.encode()), start, seed])
        rows, fresh = scenario.data(rng)
        model = scenario.model(start).fit(rows.X, rows.teacher, groups=rows.groups)
        found += [one_draw(scenario, model, rows, fresh, rng) for _ in range(min(DRAWS_PER_FIT, draws - start))]
    return found


def report(scenario: Scenario, found: list[dict[str, float]]) -> bool:
    """Print the scenario's row, in percent of all its draws, and say whether it met every target."""

    def count(key: str) -> int:
        return int(sum(draw.get(key, 0) for draw in found))

    def mean(key: str) -> str:
        values = [draw[key] for draw in found if key in draw]
        return f"{100 * np.mean(values):.1f}" if values else "-"

    def both(cell: Callable[[str], str]) -> str:
        return " / ".join(cell(subject) for subject in SUBJECTS)

    targets = {f"{subject} missed": MOST_MISSED for subject in SUBJECTS}
    targets |= {f"{subject} false": MOST_FALSE for subject in SUBJECTS}
    targets |= {"unverified": MOST_UNVERIFIED} if scenario.random else {}
    failed = [key for key, most in targets.items() if stats.binom.sf(count(key) - 1, len(found), most) < 0.025]
    cells = [
        scenario.name,
        str(scenario.gold),
        both(lambda subject: f"{100 - 100 * count(f'{subject} missed') / len(found):.1f}"),
        both(lambda subject: f"{100 * count(f'{subject} false') / len(found):.1f}"),
        both(lambda subject: f"{100 * count(f'{subject} better') / len(found):.0f}"),
        mean("labels ratio"),
        mean("unverified"),
        mean("corpus"),
        both(lambda subject: mean(f"{subject} predicted")).replace("- / -", "-"),
    ]
    print("|", " | ".join(cells), "|", *(f"FAILED: {key}" for key in failed), flush=True)
    return not failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--gold", type=int, help="gold rows in every scenario, in place of its own number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", type=Path)
    parser.add_argument("names", nargs="*", help="run only the scenarios whose names contain one of these")
    arguments, started = parser.parse_args(), time.process_time()
    scenarios = [*SCENARIOS, *(real_scenarios(arguments.tasks) if arguments.tasks else ())]
    scenarios = [each for each in scenarios if any(name in each.name for name in arguments.names or [""])]
    print("Percent of draws, as labels / student. An unverified verdict claims nothing, and counts as covering.\n")
    print('| Scenario | Gold | Covered | False "better" | "Better" | Error | Unverified | Corpus | Prediction |')
    print("|---" * 9 + "|")
    scenarios = [replace(each, gold=arguments.gold or each.gold) for each in scenarios]
    passed = [report(each, simulate(each, arguments.draws, arguments.seed)) for each in scenarios]
    print(
        f"\n{sum(passed)} of {len(passed)} scenarios passed in {time.process_time() - started:.0f} processor seconds."
    )
    raise SystemExit(not all(passed))


if __name__ == "__main__":
    main()
