import numpy as np
import pytest
import scipy.sparse as sp

from outgrow.errors import OutgrowError

from stages import featurize


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_array])
def test_a_narrow_matrix_is_kept_exactly(form):
    dense = np.random.default_rng(0).poisson(0.2, (30, 12))
    featurizer = featurize(form(dense))
    np.testing.assert_array_equal(featurizer.transform(form(dense)), dense)
    np.testing.assert_array_equal(featurizer.transform(dense), dense)


def test_a_wide_matrix_keeps_its_distances_and_its_state():
    X = sp.random_array((120, 3000), density=0.02, rng=0, format="csr")
    featurizer = featurize(X)
    Z = featurizer.transform(X)
    ours, theirs = (np.linalg.norm(rows[1:] - rows[0], axis=1) for rows in (Z, X.toarray()))
    np.testing.assert_allclose(ours / ours.mean(), theirs / theirs.mean(), rtol=2e-3)
    np.testing.assert_allclose(featurizer.transform(X[5:9]), Z[5:9], atol=1e-5)
    assert featurizer.spans[0][0] == "embedding"


def test_a_billion_columns_cost_only_the_filled_ones():
    X = sp.csr_array(([1.0, 1, 1, 5e4], ([0, 1, 2, 2], [7, 7, 10**9 - 1, 99])), shape=(3, 10**9))
    Z = featurize(X).transform(X)
    np.testing.assert_allclose(Z, [[1, 0, 0], [1, 0, 0], [0, 1, 1]])  # The column in other units is scaled down.


def test_inf_and_another_width_are_named():
    featurizer = featurize(sp.eye_array(4))
    with pytest.raises(OutgrowError, match="Column 2 of X holds infinity"):
        featurizer.transform(sp.diags_array([1, 1, np.inf, 1]))
    with pytest.raises(OutgrowError, match="X has 5 features"):
        featurizer.transform(sp.eye_array(5))
