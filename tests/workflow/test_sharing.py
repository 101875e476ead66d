"""A model from `save` gives no row away."""

import numpy as np
import pandas as pd
import pytest

import outgrow
from outgrow import StudentClassifier
from outgrow.spectral.kernels import scaled_distances
from outgrow.spectral.landmarks import averaged_landmarks


@pytest.mark.parametrize("width", [6, 2100])
def test_no_landmark_is_a_row_even_among_copies(width, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, width))[rng.integers(60, size=180)]
    model = StudentClassifier(random_state=0).fit(X, X[:, 0] > 0)
    model.save(tmp_path / "model.outgrow")
    loaded, z = outgrow.load(tmp_path / "model.outgrow"), model.fit_.work.z.astype(float)
    for view in loaded.model_.predictor.views:
        assert scaled_distances(view.expansion.landmarks + view.expansion.origin, z).min() > 0.01
    np.testing.assert_allclose(loaded.predict_proba(X), model.predict_proba(X), atol=1e-6)


def test_no_row_is_in_two_landmarks():
    means = averaged_landmarks(
        np.eye(50, dtype=np.float32), np.arange(50), np.arange(50) // 3, 100, np.random.default_rng(0)
    )
    assert (means > 0).sum(axis=1).tolist() == [3] * 16
    assert (means > 0).sum(axis=0).max() == 1
    assert np.mean([len(set(np.flatnonzero(mean) // 3)) > 1 for mean in means]) > 0.9


def test_no_single_cell_is_written(tmp_path):
    X = pd.DataFrame({"x": np.arange(30.0) % 7, "town": ["a", "b"] * 14 + ["a", "secret-town"]})
    model = StudentClassifier(random_state=0).fit(X.assign(photo=[f"secret-{i}.png" for i in range(30)]), X.x > 3)
    assert "secret" in model.featurizer_.left_out["photo"]
    model.save(tmp_path / "model.outgrow")
    assert b"secret" not in (tmp_path / "model.outgrow").read_bytes()
