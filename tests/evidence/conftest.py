from dataclasses import replace

import numpy as np
import pytest

from outgrow.evidence import Design, GoldCheck, Nominal, Numeric, Output, Sample, assess


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def corrupt(rng):
    """Class codes of which a `share` are replaced by another class."""

    def corrupted(truth, share, classes=2):
        wrong = (truth + rng.integers(1, classes, len(truth))) % classes
        return np.where(rng.random(len(truth)) < share, wrong, truth)

    return corrupted


@pytest.fixture
def sample_of():
    """A sample from the truth on all rows, one teacher or a dict of them, and the gold's positions."""

    def build(truth, teacher, gold, **more):
        teachers = teacher if isinstance(teacher, dict) else {"teacher": teacher}
        classes = more.pop("classes", int(truth.max()) + 1 if truth.dtype.kind == "i" else None)
        scale, gold = Numeric() if classes is None else Nominal(classes), np.asarray(gold, dtype=int)
        return Sample(scale, tuple(teachers.values()), tuple(teachers), gold, truth[gold], **more)

    return build


@pytest.fixture
def assessed():
    """The assessment of an output that never saw the gold, which is taken to be random."""

    def run(sample, output, metric=None, weights=None, look=1, **options):
        sample = replace(sample, design=sample.design or Design.uniform(sample.gold_rows, look))
        both = dict.fromkeys(("labels", "student"), Output(output, output[None, sample.gold_rows]))
        metric = metric or sample.scale.metrics[0]
        return assess(sample, GoldCheck(True, weights=weights), both, metric=metric, **options)

    return run
