"""What each part of the gold stage is worth: the errors with that part switched off.

    python benchmarks/ablation.py [--prepared TASKS] [--llm TASK ...] [--gold 100] [--draws 6] [PART ...]

The folders are those of accuracy.py and llm.py, and the simulations are coverage.py's with random gold. Errors are
divided by the teacher's. Each task has one weak fit, and no folds are run, since no verdict is needed. Needs pandas.
"""

import argparse
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import accuracy
import coverage
import llm
import numpy as np
import pandas as pd

import outgrow
from outgrow.spectral.backend import HOST
from outgrow.student import averaging, crossfit, gold, posterior, priors, retrain
from outgrow.student.items import Items
from outgrow.student.predictor import Predictor
from outgrow.student.task import Task
from outgrow.student.tasks.classification import Classification
from outgrow.student.tasks.regression import NumberRule, Regression

FIRST_GUESS = priors.first_guess


def without(spans=(), families=()):
    """A prior that leaves no room for some spans of the residual, or for some families of bands."""

    def first_guess(*arguments):
        prior = FIRST_GUESS(*arguments)
        for span in spans:
            prior.spans[span] *= 1e-9
        prior.bands[np.isin(prior.family, families)] *= 1e-9
        return prior

    return [(priors, "first_guess", first_guess)]


PARTS = {
    "nothing": [],
    "the residual's kernels": without(spans=[slice(-3)]),
    "the constant": without(spans=[-2]),
    "the curve": without(spans=[-3]),
    "the bands": without(families=[2]),
    "learning the variances": [(posterior, "ROUNDS", 0)],
    "less residual for a faint blend": [(priors, "CLEAR", 1e-9)],
    "the residual's slower decay": [(Regression, "decay", 1.0)],
    "noise that follows the level": [(Regression, "precisions", Task.precisions)],
    "retraining": [(Classification, "refined", Task.refined)],
    "class shares in retraining": [(retrain, "_balance", lambda odds, shares, weights: np.ones_like(shares))],
    "the student without gold": [(crossfit, "_averaged", lambda stage, fit, plain: fit)],
    "caution towards the teacher": [(averaging, "CAUTION", -np.inf), (averaging, "DOUBT", 0.0)],
    "the floors for F1": [(averaging, "floors", lambda probabilities, *_: np.ones(probabilities.shape[1]))],
    "exact answers": [(NumberRule, "is_exact", lambda rule, terms: np.zeros(terms.own.shape, bool))],
}


@dataclass
class Case:
    """A fit with no gold, the features of new rows, and the `truth` and the teacher's answers at both kinds of row."""

    suite: str
    name: str
    model: object
    new: np.ndarray
    truth: tuple[np.ndarray, np.ndarray]
    said: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, suite, name, model, new, truth, said):
        codec, featurizer = model.model_.codec, model.model_.featurizer
        code = {label: place for place, label in enumerate(codec.labels)}
        truth, said = ([np.array([code.get(x, x) for x in each]) for each in pair] for pair in (truth, said))
        return cls(suite, name, model, featurizer.transform(featurizer.conform(new)), truth, said)

    def errors(self, rows):
        """The labels' and the student's, over the teacher's, with gold at these `rows`."""
        work, metric = self.model.fit_.work, self.model.model_.settings.metric
        task, truth = work.panel.task, self.truth[0][rows]
        known = rows, task.targets(truth), np.ones(len(rows)), len(rows), Items.find(work, rows, truth)
        stage = gold.GoldStage(work.weak(HOST), work.panel, work.teachers, work.consensus, *known)
        fit = next(crossfit.finish(stage, [(np.arange(len(rows)), rows[:0])], metric))
        student = Predictor.collapse(work.space, stage, fit).outputs(self.new, (), HOST)[0]
        labels, student = (task.scale.decide(task.predictions(x)) for x in (fit.rule.labels(fit.terms), student))
        labels, said, truth = (np.delete(each, rows) for each in (labels, self.said[0], self.truth[0]))
        error = lambda answers, truth: task.scale.loss(answers, truth, metric).mean()  # noqa: E731
        return error(labels, truth) / error(said, truth), error(student, self.truth[1]) / error(
            self.said[1], self.truth[1]
        )


def prepared(folder):
    for about in sorted(folder.glob("*/about.json")):
        task = accuracy.Task(about.parent, raw=False)
        model = outgrow.StudentRegressor() if task.numbers else outgrow.StudentClassifier()
        model.set_params(random_state=0, **({} if task.numbers else {"classes": sorted({*task.truth, *task.teacher})}))
        model.fit(task.rows(task.train), task.y.iloc[task.train])
        truth, said = ((each[task.train], each[task.test]) for each in (task.truth.to_numpy(), task.teacher))
        yield Case.of("prepared", task.name, model, task.rows(task.test), truth, said)


def from_text(folders):
    for task in map(llm.Task, folders):
        train, test = task.train, task.test
        model = outgrow.StudentRegressor() if task.numbers else outgrow.StudentClassifier()
        model.set_params(random_state=0, **({} if task.numbers else {"classes": sorted({*train.truth, *train.said})}))
        y = outgrow.Confident(train.teacher, train.confidence) if "confidence" in train else train.teacher
        model.fit(train[task.columns], y, groups=train.get(task.group))
        yield Case.of("LLM", task.name, model, test[task.columns], (train.truth, test.truth), (train.said, test.said))


def simulated():
    for scenario in coverage.SCENARIOS:
        plain = scenario.pick is coverage.at_random and scenario.rounds == 1 and scenario.metric != "balanced_error"
        for seed in range(3 * plain):
            rows, new = scenario.data(np.random.default_rng(seed))
            model = scenario.model(seed).fit(rows.X, rows.teacher, groups=rows.groups)
            yield Case.of(
                "simulated", scenario.name, model, new.X, (rows.truth, new.truth), (rows.teacher, new.teacher)
            )


def measure(cases, parts, count, draws):
    for case in cases:
        for part, changes in parts.items():
            with ExitStack() as stack:
                for change in changes:
                    stack.enter_context(patch.object(*change))
                for draw in range(draws):
                    rows = np.sort(
                        np.random.default_rng([count, draw]).choice(len(case.truth[0]), count, replace=False)
                    )
                    yield part, case.suite, case.name, *case.errors(rows)


def show(records):
    runs = pd.DataFrame(records, columns=["part", "suite", "task", "labels", "student"])
    tasks = runs.groupby(["part", "suite", "task"], sort=False).mean()
    means = np.exp(np.log(tasks).groupby(["part", "suite"], sort=False).mean())
    worst = tasks.labels.groupby(["part", "suite"], sort=False).max()
    print("Labels / student, and in brackets the labels on the worst task.\n")
    print("| Without |", " | ".join(runs.suite.unique()), "|\n|---" + "|---" * runs.suite.nunique() + "|")
    for part in runs.part.unique():
        cells = (
            f"{x.labels:.3f} / {x.student:.3f} ({worst[part, suite]:.2f})" for suite, x in means.loc[part].iterrows()
        )
        print(f"| {part} |", " | ".join(cells), "|")
    return tasks


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="switch off only the parts whose names contain one of these")
    parser.add_argument("--prepared", type=Path)
    parser.add_argument("--llm", type=Path, nargs="+", default=[])
    parser.add_argument("--gold", type=int, default=100)
    parser.add_argument("--draws", type=int, default=6)
    given = parser.parse_args()
    chosen = {name: PARTS[name] for name in PARTS if any(word in name for word in ["nothing", *(given.parts or [""])])}
    suites = from_text(given.llm), prepared(given.prepared) if given.prepared else (), simulated()
    show([record for cases in suites for record in measure(cases, chosen, given.gold, given.draws)])
