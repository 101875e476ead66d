"""Score outgrow on real LLM labels, from raw text.

    python benchmarks/llm.py TASK ... [--effort high] [--gold 100] [--draws 6] [--loop] [--one-fit | --fine-tune]

Each task is a folder. `table.parquet` has the columns `truth` and `teacher` (blank: abstained), perhaps `confidence`,
and texts. `about.json` gives the "kind", and may name the "text_columns" (by default `text`) and a "group".

Three quarters of the rows, or of the groups, are for training, and a random few of those rows have gold. The student is
scored on the other quarter, and the labels on the training rows without gold. Errors are divided by the teacher's on
the same rows; "all rows" counts the gold too. With `--loop`, `suggest` draws the gold, 25 rows at a time.
Each draw has its own seed, unless `--one-fit` gives all the draws of gold to one fit, which spares
high effort from fine-tuning for each. `--fine-tune` scores the usual rival instead: the default encoder with a linear
head, trained on the teacher's answers with the gold in their place. Needs pandas, and for high effort or the rival,
torch and transformers.
"""

import argparse
import json
import time
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

import outgrow
from outgrow.features.encoders.builtin import DEFAULT

EPOCHS, BATCH, RATE, ROUND = 3, 16, 5e-5, 25


class Task:
    def __init__(self, folder):
        about, table = json.loads((folder / "about.json").read_text()), pd.read_parquet(folder / "table.parquet")
        self.name, self.numbers = folder.name, about["kind"] != "classification"
        self.columns, self.group = about.get("text_columns", ["text"]), about.get("group")
        codes = pd.factorize(table[self.group] if self.group else table.index)[0]
        shuffled = np.random.default_rng(0).permutation(codes.max() + 1)
        seen = np.isin(codes, shuffled[: len(shuffled) * 3 // 4])
        usual = table.teacher[seen].mean() if self.numbers else table.teacher[seen].mode()[0]
        table = table.assign(said=table.teacher.fillna(usual))
        self.train, self.test = (table[rows].reset_index(drop=True) for rows in (seen, ~seen))

    def ratio(self, predicted, rows):
        """The error of these predictions over the teacher's."""
        errors = [(x - rows.truth) ** 2 if self.numbers else x != rows.truth for x in (predicted, rows.said)]
        return errors[0].mean() / errors[1].mean()


@lru_cache(maxsize=1)
def without_gold(task, seed, effort):
    train = task.train
    model = outgrow.StudentRegressor() if task.numbers else outgrow.StudentClassifier()
    if not task.numbers:
        model.set_params(classes=sorted({*train.truth, *train.said}))
    y = outgrow.Confident(train.teacher, train.confidence) if "confidence" in train else train.teacher
    return model.set_params(effort=effort, random_state=seed).fit(train[task.columns], y, groups=train.get(task.group))


def with_outgrow(task, drawn, seed, options):
    """The labels, the student's predictions, which rows have gold, and whether the verdict on the labels is better."""
    model, index, has_gold = without_gold(task, seed, options.effort), task.train.index, task.train.index < 0
    while has_gold.sum() < len(drawn):
        new = index.isin(model.suggest(min(ROUND, len(drawn) - int(has_gold.sum()))) if options.loop else drawn)
        model, has_gold = model.with_gold(task.train.truth.where(new)), has_gold | new
    return model.labels_, model.predict(task.test[task.columns]), has_gold, model.verdict_["labels"].outcome == "better"


def with_fine_tuning(task, drawn, seed, options):
    import torch
    import transformers

    torch.manual_seed(seed)
    has_gold = task.train.index.isin(drawn)
    targets = task.train.truth.where(has_gold, task.train.said)
    codes, classes = (targets.to_numpy(np.float32), [0]) if task.numbers else pd.factorize(targets)
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(DEFAULT, num_labels=len(classes))

    def inputs(rows):
        texts = "query: " + rows[task.columns].fillna("").agg(" [SEP] ".join, axis=1)
        return tokenizer(texts.tolist(), padding=True, truncation=True, max_length=256, return_tensors="pt")

    order = np.concatenate([torch.randperm(len(codes)).numpy() for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)
    optimizer = torch.optim.AdamW(network.train().parameters(), RATE)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for batch in batches:
        network(**inputs(task.train.iloc[batch]), labels=torch.tensor(codes[batch])).loss.backward()
        optimizer.step(), schedule.step(), optimizer.zero_grad()

    @torch.inference_mode()
    def predict(rows):
        logits = torch.cat([network.eval()(**inputs(rows[i : i + BATCH])).logits for i in range(0, len(rows), BATCH)])
        return logits[:, 0].numpy() if task.numbers else np.asarray(classes)[logits.argmax(1).numpy()]

    return predict(task.train), predict(task.test), has_gold, False


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--gold", type=int, default=100)
    parser.add_argument("--draws", type=int, default=6)
    parser.add_argument("--effort", default="default")
    parser.add_argument("--loop", action="store_true")
    parser.add_argument("--one-fit", action="store_true")
    parser.add_argument("--fine-tune", action="store_true")
    options, means = parser.parse_args(), []
    method = with_fine_tuning if options.fine_tune else with_outgrow
    print('| Task | Labels | All rows | Student | "Better" | Seconds |\n' + "|---" * 6 + "|")
    for task in map(Task, options.tasks):
        runs, started = [], time.monotonic()
        for draw in range(options.draws):
            drawn = np.random.default_rng([options.gold, draw]).choice(len(task.train), options.gold, replace=False)
            labels, predicted, has_gold, better = method(task, drawn, 0 if options.one_fit else draw, options)
            rest, every = task.ratio(labels[~has_gold], task.train[~has_gold]), task.ratio(labels, task.train)
            runs.append((rest, every, task.ratio(predicted, task.test), better))
        means.append(np.mean(runs, axis=0))
        cells = [task.name, *(f"{mean:.2f}" for mean in means[-1]), f"{time.monotonic() - started:.0f}"]
        print("|", " | ".join(cells), "|", flush=True)
    ratios, better = np.exp(np.log(np.array(means)[:, :3]).mean(axis=0)), np.mean(means, axis=0)[3]
    print("| Overall | {:.3f} | {:.3f} | {:.3f} | {:.3f} | |".format(*ratios, better))


if __name__ == "__main__":
    main()
