import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outgrow.labelling.refitting import Refitter
from outgrow.labelling.server import make_app
from outgrow.labelling.sitting import Sitting
from outgrow.workflow.fitting import run_fit
from outgrow.workflow.request import Request, read_last_fit
from outgrow.workflow.roles import Roles


def fit_request(request):
    """A fit whose report is empty, which is several times faster."""
    return run_fit(request, lambda fit, table, path: path.touch(), lambda step: None)[1]


def fit_frame(folder, frame, **options):
    frame.to_csv(folder / "data.csv", index=False)
    return fit_request(Request(folder / "data.csv", folder / "run", Roles(("llm",)), **options))


def make_pets(classes=("kitten", "puppy"), rows=120):
    """The weight decides the class. A pet's id is its row, and its pen looks like markup."""
    rng = np.random.default_rng(0)
    weight = rng.permutation(rows)
    frame = pd.DataFrame({"id": [f"p{row}" for row in range(rows)], "weight": weight / 4 + 0.1})
    frame["pen"] = rng.choice(["<img src=x onerror=alert(1)>", "<b>north</b>"], rows)
    frame["model"] = rng.choice(["gpt-4o", "llama-3"], rows)
    return frame.assign(llm=np.array(classes)[weight * len(classes) // rows])


class Tab:
    """A browser's tab on a new sitting, or beside another tab. It keeps the last state that it was sent."""

    def __init__(self, folder="run", beside=None):
        folder = Path(folder)
        self.refitter = beside.refitter if beside else Refitter(Sitting(folder, 100), partial(self.fit, folder))
        self.sitting, self.client = self.refitter.sitting, make_app(self.refitter, "token", lambda: None).test_client()
        self.load()

    @staticmethod
    def fit(folder):
        return fit_request(read_last_fit(folder).request)

    def load(self):
        self.state = self.client.get("/token/state").json
        return self.state

    def post(self, path, **fields):
        card = self.state["card"] and self.state["card"]["name"]
        reply = self.client.post(f"/token/{path}", json={"turn": self.state["turn"], "card": card, **fields})
        self.state = reply.json
        return self.state.get("error")

    @property
    def row(self):
        return int(dict(self.state["card"]["texts"])["id"][1:])

    def label(self, *labels):
        """The rows that were given these labels, or were skipped for None."""
        rows = []
        for label in labels:
            rows.append(self.row)
            assert (self.post("skip") if label is None else self.post("answer", label=label)) is None
        return rows


@pytest.fixture(scope="session")
def first_pets(tmp_path_factory):
    fit_frame(folder := tmp_path_factory.mktemp("pets"), make_pets())
    return folder


@pytest.fixture
def run(first_pets, tmp_path, monkeypatch):
    """A run folder that has been copied with its data into the working directory."""
    shutil.copytree(first_pets, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Path("run")


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(fit_frame, tmp_path)


@pytest.fixture
def pets():
    return make_pets


@pytest.fixture
def open_tab():
    return Tab
