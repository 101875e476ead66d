import pytest

from outgrow.student import weak
from outgrow.workflow import dataset


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 250)
    monkeypatch.setattr(weak, "LANDMARKS", 100)
