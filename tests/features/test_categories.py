import numpy as np
import pandas as pd
import pyarrow as pa

from stages import featurize


def test_spelling_is_set_aside_and_rare_values_share_the_place_of_unseen_ones():
    featurizer = featurize({"a": ["New York", " new  york "] * 50 + ["Lima"] * 60 + ["Oslo", None]})
    Z = featurizer.transform({"a": ["NEW YORK", "lima", "Oslo", "Quito", "", "N/A"]})
    np.testing.assert_array_equal(Z, np.eye(4)[[0, 1, 2, 2, 3, 3]])
    assert "oslo" not in str(featurizer.parts[0].values)


def test_a_value_is_the_same_in_any_type():
    featurizer = featurize({"a": [1, 12345678901], "b": [True, False]}, columns={"a": "category"})
    expected = featurizer.transform({"a": [1, 12345678901], "b": [True, False]})
    for other in ({"a": [1.0, 12345678901.0], "b": [1, 0]}, {"a": ["1.0", "12345678901"], "b": ["TRUE", "false"]}):
        np.testing.assert_array_equal(featurizer.transform(other), expected)


def test_numbers_declared_as_categories_are_categories():
    frame = pd.DataFrame({"a": pd.Categorical([1, 5, 26]), "b": [1, 5, 26]})
    assert featurize(frame).used == featurize(pa.table(frame)).used == {"a": "category", "b": "number"}


def test_thousands_of_values_stay_apart_in_a_narrow_block():
    values = [f"m{index}" for index in range(2000)]
    Z = featurize({"a": values * 4}).transform({"a": values})
    overlap = Z @ Z.T
    assert Z.shape[1] <= 200
    np.testing.assert_allclose(np.diag(overlap), 1, rtol=1e-6)
    assert np.abs(overlap - np.eye(2000)).max() < 0.75
