"""Whether the labelling loop's verdicts hold when `suggest` draws the gold and labelling stops at the first "better".

    python benchmarks/loop.py [--runs 200] [--rounds 20] [--batch 10] [--seed N] [NAME ...]

The worlds are coverage.py's, with 1,000 rows. The labels' true gain is measured on the rows left without gold, and the
student's on fresh rows. "Advice" is how often the count of labels that was asked for half way proved enough, among the
runs that had room for it. The exit status is 1 if a scenario misses a target by more than binomial error.
"""

import argparse
import zlib
from dataclasses import replace

import coverage
import numpy as np
import pandas as pd
from coverage import ERRORS, MOST_FALSE, MOST_MISSED, Rows, Scenario
from scipy import stats

ROWS, RUNS_PER_DATA = 1000, 5
TARGETS = {"missed": MOST_MISSED, "false": MOST_FALSE}


def in_groups(rng, count, *, shared):
    """Five similar rows a group. If their coin flips are `shared`, gold helps in its own group, and in no other."""
    group = np.arange(count) // 5
    rows = coverage.unbeatable_classes(rng, count // 5)[group]
    if not shared:
        rows = Rows(rows.X, *np.where(np.abs(rows.X[:, 0]) < 0.8, rng.integers(2, size=(2, count)), rows.truth))
    return replace(rows, X=rows.X + 0.3 * rng.normal(size=(count, 5)) * (np.arange(5) > 0), groups=group)


def trap(rng, count):
    """The teacher errs in one small corner. Elsewhere it knows more than the features, so other changes lose."""
    X = rng.normal(size=(count, 5))
    truth = (X[:, 0] + 0.8 * rng.normal(size=count) > 0).astype(int)
    wrong = rng.random(count) < np.where((X[:, 0] > 1) & (X[:, 1] > 0.5), 0.7, 0.12)
    return Rows(X, truth ^ wrong, truth)


def made(world, **options):
    return lambda rng: (world(rng, ROWS, **options), world(rng, coverage.FRESH, **options))


SCENARIOS = [
    Scenario("no gain, classes", made(coverage.unbeatable_classes), "error"),
    Scenario("no gain, numbers", made(coverage.unbeatable_numbers), "squared_error"),
    Scenario("no gain, classes in groups", made(in_groups, shared=False), "error"),
    Scenario("classes shared by a group", made(in_groups, shared=True), "error"),
    Scenario("no gain, hard rows skipped", made(coverage.unbeatable_classes), "error"),
    Scenario("numbers in groups", made(coverage.days), "squared_error"),
    Scenario("one small fault", made(trap), "error"),
    Scenario("a strong teacher", made(coverage.strong), "error"),
    Scenario("uneven classes", made(coverage.classes, cuts=(1.5,)), "balanced_error"),
    Scenario("skewed prices", made(coverage.prices), "squared_error"),
    Scenario("three classes", made(coverage.classes), "error"),
    Scenario("heavy tails", made(coverage.numbers, tails="heavy"), "squared_error"),
    Scenario("grades", made(coverage.grades), "absolute_error", ordered=True),
]


def one_run(scenario, model, rows, fresh, rng, rounds, batch):
    """What the last verdicts were worth. The hard rows that are skipped are a third of those the teacher got right."""
    is_skipped = ("skipped" in scenario.name) & (rows.teacher == rows.truth) & (rng.random(ROWS) < 1 / 3)
    is_gold, error, promised = np.zeros(ROWS, bool), ERRORS[scenario.metric], None
    for done in range(rounds):
        if done == rounds // 2 and (more := model.verdict_["labels"].more_labels):
            promised = is_gold.sum() + more
        new = np.isin(np.arange(ROWS), model.suggest(batch)) & ~is_skipped
        model, is_gold = model.with_gold(np.where(new, rows.truth, np.nan)), is_gold | new
        if any(verdict.outcome == "better" for verdict in model.verdict_.values()):
            break
    rest, found = rows[~is_gold], {"gold": is_gold.sum()}
    if promised and promised <= rounds * batch:
        found["advice"] = model.verdict_["labels"].outcome == "better" and is_gold.sum() <= promised
    for subject, on, said in (("labels", rest, model.labels_[~is_gold]), ("student", fresh, model.predict(fresh.X))):
        verdict, theirs, ours = model.verdict_[subject], error(on.truth, on.teacher), error(on.truth, said)
        better, false = verdict.outcome == "better", ours >= theirs or scenario.name.startswith("no gain")
        missed = verdict.low is not None and not verdict.low <= theirs - ours <= verdict.high
        found |= {f"{subject} missed": missed, f"{subject} better": better, f"{subject} false": better and false}
        found[f"{subject} ratio"] = ours / theirs if theirs else np.nan
    if model.verdict_["labels"].outcome != "unverified" and "skipped" not in scenario.name:
        corpus, (teacher,) = model.assessment_.corpus, model.assessment_.teachers
        figures = np.bincount(rows.truth) / ROWS if len(corpus) > 1 else [rows.truth.mean()]
        found["corpus"] = np.mean([one.low <= figure <= one.high for one, figure in zip(corpus, figures, strict=True)])
        its_error = ERRORS[scenario.metric.removeprefix("balanced_")](rows.truth, rows.teacher)
        found["teacher"] = teacher.low is None or teacher.low <= its_error <= teacher.high
    return found


def simulate(scenario, given):
    """Each run has its own seed for the draws, and there is new data every few runs."""
    for run in range(given.runs):
        if run % RUNS_PER_DATA == 0:
            rng = np.random.default_rng([zlib.crc32(scenario.name.encode()), run, given.seed])
            rows, fresh = scenario.data(rng)
        model = scenario.model(run).fit(rows.X, rows.teacher, groups=rows.groups)
        yield one_run(scenario, model, rows, fresh, rng, given.rounds, given.batch)


def report(name, runs):
    """Print the scenario's row, and say whether it met every target."""
    mean = 100 * runs.astype(float).mean()
    targets = {f"{subject} {key}": most for subject in coverage.SUBJECTS for key, most in TARGETS.items()}
    failed = [key for key, most in targets.items() if stats.binom.sf(runs[key].sum() - 1, len(runs), most) < 0.025]
    cells = [
        name,
        f"{mean['labels false']:.1f} / {mean['student false']:.1f}",
        f"{mean['labels better']:.0f} / {mean['student better']:.0f}",
        f"{100 - mean['labels missed']:.1f} / {100 - mean['student missed']:.1f}",
        f"{runs.gold.mean():.0f}",
        f"{mean['labels ratio']:.1f}",
        *(f"{mean[key]:.1f}" if key in mean else "-" for key in ("corpus", "teacher", "advice")),
    ]
    print("|", " | ".join(cells), "|", *(f"FAILED: {key}" for key in failed), flush=True)
    return not failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option, default in (("--runs", 200), ("--rounds", 20), ("--batch", 10), ("--seed", 0)):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("names", nargs="*", help="run only the scenarios whose names contain one of these")
    given = parser.parse_args()
    print("Percent of runs, as labels / student.\n")
    print('| Scenario | False "better" | "Better" | Covered | Gold | Error | Corpus | Teacher | Advice |')
    print("|---" * 9 + "|")
    chosen = [each for each in SCENARIOS if any(name in each.name for name in given.names or [""])]
    passed = [report(each.name, pd.DataFrame(simulate(each, given))) for each in chosen]
    raise SystemExit(not all(passed))
