"""Small fitted models whose teacher has a planted bias, and a reader of pages that shares no code with the report."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pytest

from outgrow import StudentClassifier, StudentRegressor

ROWS = 400
CLASSES = np.array(["<script>alert(1)</script>", "$x$ & {{ 7*7 }}", '"/></svg><img src=x>'], dtype=object)


@dataclass
class Job:
    """`data` holds the features, and a `remark` for each row that the model never saw."""

    model: StudentClassifier | StudentRegressor
    data: pa.Table
    teacher: np.ndarray
    truth: np.ndarray

    def gold(self, rows):
        column = np.full(len(self.truth), None, dtype=object)
        column[rows] = self.truth[rows]
        return column

    def with_gold(self, rows):
        return self.model.with_gold(self.gold(rows), forget=True)


@dataclass
class Reading(HTMLParser):
    """A page's elements, its visible text, and the cells of its table."""

    tags: list = field(default_factory=list)
    text: str = ""
    table: list = field(default_factory=list)
    inside: str = ""

    def __post_init__(self):
        HTMLParser.__init__(self)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.table.append([])
        if tag == "td":
            self.table[-1].append("")
        if tag in ("td", "style", "script"):
            self.inside = tag

    def handle_endtag(self, tag):
        if tag == self.inside:
            self.inside = ""

    def handle_data(self, data):
        if self.inside == "td":
            self.table[-1][-1] += data
        if self.inside not in ("style", "script"):
            self.text += " " + " ".join(data.split())


@pytest.fixture(scope="session")
def read():
    def read(page):
        reading = Reading()
        reading.feed(page.html)
        reading.table = [row for row in reading.table if row]
        return reading

    return read


@pytest.fixture(scope="session")
def classes():
    """The teacher gives the second class to every row of one shop, and once refuses to answer."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=ROWS)
    x = 4 * np.eye(3)[codes] + rng.normal(size=(ROWS, 3))
    shop = rng.choice(["secret-north", "secret-south", "secret-<b>east"], ROWS)
    teacher = CLASSES[np.where(shop == "secret-north", 1, codes)]
    teacher[7] = "I cannot say, as the secret is not mine to tell you about."
    features = pa.table({"shop": shop, "<i>a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "same": np.ones(ROWS)})
    remarks = [f"secret remark r{row}x </td><script>{'W' * 500 * (row % 2)}" for row in range(ROWS)]
    job = Job(StudentClassifier(random_state=0), features.add_column(0, "remark", [remarks]), teacher, CLASSES[codes])
    job.model.fit(features, teacher, gold=job.gold(rng.choice(ROWS, 120, replace=False)))
    return job


@pytest.fixture(scope="session")
def numbers():
    """Values near a million, of which the teacher doubles one feature's effect."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(ROWS, 2))
    truth = 1e6 + x[:, 0] + x[:, 1] + 0.1 * rng.normal(size=ROWS)
    job = Job(StudentRegressor(random_state=0), pa.table({"a": x[:, 0], "b": x[:, 1]}), truth + x[:, 0] + 1, truth)
    job.model.fit(x, job.teacher, gold=job.gold(rng.choice(ROWS, 80, replace=False)))
    return job


@pytest.fixture(scope="session")
def panel():
    """Thirteen teachers, each worse than the last and silent on a tenth of the rows."""
    rng = np.random.default_rng(2)
    truth = rng.integers(2, size=ROWS)
    teachers = np.array([np.where(rng.random(ROWS) < 0.1 + 0.03 * k, 1 - truth, truth) for k in range(13)], float)
    teachers[rng.random(teachers.shape) < 0.1] = np.nan
    x = truth[:, None] + rng.normal(size=(ROWS, 2))
    job = Job(StudentClassifier(random_state=0), pa.table({"a": x[:, 0]}), teachers, truth)
    named = {f"<judge {k}>": teacher for k, teacher in enumerate(teachers)}
    job.model.fit(x, named, gold=job.gold(rng.choice(ROWS, 80, replace=False)))
    return job
