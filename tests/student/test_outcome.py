"""What the verdict rests on: a held-out output has seen nothing of its own group's gold."""

from dataclasses import replace

import numpy as np
import pytest

from outgrow import StudentClassifier, StudentRegressor
from outgrow.student.crossfit import cross_fit
from outgrow.student.smoother import Smoother


@pytest.mark.parametrize("kind", [StudentClassifier, StudentRegressor])
def test_a_groups_gold_never_reaches_its_own_held_out_outputs(classes, kind):
    data = classes(rows=300, gold=0)
    groups, rows = np.arange(300) // 3, np.arange(300)
    gold = np.where((rows % 3 == 0) & (rows < 150), data.truth, np.nan)
    picked = np.where((rows % 3 == 1) & (rows < 240), data.truth, np.nan)
    model = kind(random_state=0).fit(data.X, data.teacher, groups=groups).with_gold(gold, picked)
    stage, folds = model.fit_.outcome.stage, np.arange(50)[None] % 5
    assert len(model.fit_.outcome.verified) == 50
    changed = stage.truth.copy()
    own = groups[stage.known] == 0
    changed[own] = np.roll(changed[own], 1, axis=1) + (changed.shape[1] == 1)
    before, after = (
        cross_fit(replace(stage, truth=truth), groups[stage.known], folds, model.metric)[1]
        for truth in (stage.truth, changed)
    )
    for name in ("labels", "student"):
        np.testing.assert_allclose(after[name][0, 0], before[name][0, 0], atol=1e-6)
        assert np.abs(after[name][0, 1:] - before[name][0, 1:]).max() > 1e-3


def test_the_smoother_never_hands_a_row_its_own_target():
    rng = np.random.default_rng(0)
    smoother = Smoother.fit(rng.standard_normal((40, 30), np.float32), np.ones(30), np.ones(40), [])
    found = smoother(np.eye(40))[0]
    assert np.abs(np.diag(found)).max() < 1e-4 < np.abs(found).max()
