import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.experiments import cifar


def images(count, pixels=30):
    spread = np.geomspace(40, 4, pixels)
    return np.random.default_rng(0).normal(128, spread, (count, pixels)).clip(0, 255).astype(np.uint8)


def test_the_curve_at_the_papers_size():
    sweep = cifar.run(images(12_000), runs=20)
    rows = [sweep.rows[m - 1] for m in (1, 2, 3, 4, 5, 6, 7, 8, 20)]
    predicted = [1.5530, 0.9131, 0.4231, 0.0629, 0.00046, 0.2502, 0.2901, 0.3301, 0.3302]
    assert (sweep.teacher_risk, sweep.training_rows, sweep.notes) == (pytest.approx(0.37), 4000, ())
    assert [row.printed for row in rows] == pytest.approx(
        [1.9225, 1.3225, 0.8725, 0.5525, 0.53, 0.57, 0.61, 0.65, 0.65]
    )
    assert [row.predicted for row in rows] == pytest.approx(predicted, abs=5e-5)
    assert [row.measured for row in rows] == pytest.approx(predicted, rel=0.02, abs=0.00025)
    assert [row.modes for row in sweep.rows if row.printed_repaired < 0.37] == [4, 5]


def test_modes_are_the_whitened_leading_components():
    data = images(500)
    left = np.linalg.svd(data - data.mean(axis=0), full_matrices=False)[0][:, :20]
    np.testing.assert_allclose(np.abs(left.T @ cifar.principal_modes(data)) / 500**0.5, np.eye(20), atol=1e-3)


def test_fewer_images_than_the_paper_are_mentioned():
    assert "has 66 images" in cifar.run(images(66), runs=2).findings[-1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (images(65), "needs 66 or more"),
        (np.tile(images(1), (100, 1)), "fewer than 20 directions"),
        (np.tile(images(5), (20, 1)), "fewer than 20 directions"),
    ],
)
def test_too_little_data_is_refused(data, message):
    with pytest.raises(OutgrowError, match=message):
        cifar.run(data)
