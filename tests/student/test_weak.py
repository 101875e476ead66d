import numpy as np
import pytest

from outgrow.spectral.backend import HOST
from outgrow.student.copies import find_copies, merge
from outgrow.student.weak import WeakStage, decompose_all


@pytest.mark.parametrize("size", [1, 4])
def test_the_blend_at_a_row_has_not_seen_its_group(size):
    """Changing a group's answers a little moves the other rows' blend, and not its own."""
    rng = np.random.default_rng(0)
    z = rng.standard_normal((120, 4), np.float32)
    targets, groups, weights = (
        np.sin(z[:, :1]) + 0.3 * rng.standard_normal((120, 1)),
        np.arange(120) // size,
        rng.uniform(0.5, 2, 120),
    )

    def stage(targets):
        spectra = decompose_all(
            z, 4, targets, weights, (np.arange(120), groups), rng=np.random.default_rng(0), backend=HOST
        )
        return WeakStage.fit(spectra, z, targets, weights, groups, HOST)

    before, after = stage(targets), stage(targets + 0.01 * (groups == 0)[:, None])
    moved = np.abs(after.bands[-1].values - before.bands[-1].values)[:, 0]
    assert moved[:size].max() < 1e-6 < 3e-5 < moved[size:].max()


def test_near_copies_are_found_and_ordinary_neighbours_are_not():
    rng = np.random.default_rng(0)
    for width in (2, 8, 100):
        z = rng.standard_normal((600, width), np.float32)
        assert find_copies(z, rng, embedded=False).max() > 590
    copies = np.repeat(z[:120], 5, axis=0) + 0.1 * z
    np.testing.assert_array_equal(find_copies(copies, rng, embedded=False), np.arange(600) // 5)


def test_rows_that_tie_because_columns_are_coarse_are_not_copies():
    rng = np.random.default_rng(0)
    z = np.eye(100, dtype=np.float32)[rng.integers(100, size=600)]
    assert find_copies(z, rng, embedded=False).max() == 599


def test_merged_groups_split_none():
    np.testing.assert_array_equal(merge(np.array([0, 0, 1, 2, 3]), np.array([9, 8, 8, 7, 7])), [0, 0, 0, 1, 1])
