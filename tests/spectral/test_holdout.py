import numpy as np
import pytest

from outgrow.spectral.holdout import GroupHoldout, by_size


@pytest.mark.parametrize("seed", range(3))
def test_leaving_a_group_out_equals_refitting(seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(12), [1, 1, 1, 2, 2, 3, 3, 3, 4, 9, 9, 12]))
    design, targets, weights = rng.standard_normal((50, 5)), rng.standard_normal((50, 2)), rng.uniform(0, 2, 50)
    psi = design @ np.linalg.cholesky(np.linalg.inv(design.T * weights @ design + np.eye(5)))
    found = GroupHoldout.of(psi, weights, by_size(groups))((targets - psi @ psi.T * weights @ targets).T).T
    for group in range(12):
        weighted = design.T * weights * (groups != group)
        refit = design @ np.linalg.solve(weighted @ design + np.eye(5), weighted @ targets)
        np.testing.assert_allclose(found[groups == group], (targets - refit)[groups == group])
