"""Several teachers: outgrow's labels beside their vote, Snorkel's label model and the best one by the same gold.

    python benchmarks/teachers.py TASKS NAME ...

The tasks are as for accuracy.py, with columns teacher_1... Figures are percent wrong on the training rows without
gold, over six draws of 100 gold rows. Where no teacher answers, the rivals give the commonest answer. Needs snorkel.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import Task
from snorkel.labeling.model import LabelModel, MajorityLabelVoter

import outgrow


def errors(task):
    classes = pd.Index(sorted(set(task.truth)))
    votes = np.column_stack([classes.get_indexer(task.panel[name]) for name in task.panel])[task.train]
    truth, usual = classes.get_indexer(task.truth)[task.train], np.bincount(votes[votes >= 0]).argmax()
    label_model = LabelModel(len(classes), verbose=False)
    label_model.fit(votes, n_epochs=500, seed=0, progress_bar=False)
    free = {"vote": MajorityLabelVoter(len(classes)).predict(votes), "Snorkel": label_model.predict(votes)}
    for draw in range(6):
        gold = np.isin(task.train, np.random.default_rng([100, draw]).choice(task.train, 100, replace=False))
        model = outgrow.StudentClassifier(random_state=draw)
        model.fit(task.rows(task.train), task.panel.iloc[task.train], gold=task.truth.iloc[task.train].where(gold))
        best = np.argmin(np.mean(np.where(votes < 0, usual, votes)[gold] != truth[gold, None], axis=0))
        found = {"outgrow": classes.get_indexer(model.labels_), **free, "best by gold": votes[:, best]}
        yield {name: 100 * np.mean((np.where(said < 0, usual, said) != truth)[~gold]) for name, said in found.items()}


if __name__ == "__main__":
    tasks = [Task(Path(sys.argv[1], name), raw=False) for name in sys.argv[2:]]
    print(pd.DataFrame({task.name: pd.DataFrame(errors(task)).mean() for task in tasks}).T.round(1))
