import contextlib
import io
import json
import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from outgrow.cli import main
from outgrow.io import blocks
from outgrow.workflow import dataset


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def run_outgrow(line):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main(line.split())
    return Result(stop.value.code, out.getvalue(), err.getvalue())


def make_animals(rows, seed):
    """Two measurements decide the class. The teacher is wrong on a third of the rows, at random."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2)).round(2)
    truth = x.sum(axis=1) > 0
    names = np.array(["007", "None"])
    frame = pd.DataFrame({"id": [f"{row:04}" for row in range(rows)], "height": x[:, 0], "weight": x[:, 1]})
    frame["pen"] = rng.choice(["=1+1", "NA", "12"], rows)
    frame["llm"] = names[(truth ^ (rng.random(rows) < 1 / 3)).astype(int)]
    frame["llm_confidence"] = rng.uniform(0.5, 1, rows).round(2)
    frame["truth"] = np.where(rng.permutation(rows) < 100, names[truth.astype(int)], "")
    return frame.map(lambda cell: f"{cell:.2f}" if isinstance(cell, float) else cell), names[truth.astype(int)]


@pytest.fixture(scope="session")
def outgrow():
    return run_outgrow


@pytest.fixture(scope="session")
def animals():
    return make_animals


@pytest.fixture(scope="session")
def as_typed():
    return lambda path: pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="session")
def first_fit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    make_animals(300, 0)[0].to_csv(folder / "data.csv", index=False)
    with contextlib.chdir(folder):
        result = run_outgrow("fit data.csv --teacher llm --gold truth --out run")
    assert result.status == 0, result.err
    return folder, result


@pytest.fixture
def fitted(first_fit, tmp_path, monkeypatch):
    """A working directory with data.csv and its fit in run/. The value is what that fit printed."""
    shutil.copytree(first_fit[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return first_fit[1]


@pytest.fixture
def small_blocks(tmp_path, monkeypatch):
    """An empty working directory, in which a few hundred rows are a large table."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 256)
