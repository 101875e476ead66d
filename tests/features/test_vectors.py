import numpy as np
import pandas as pd
import pytest

from outgrow.errors import OutgrowError

from stages import featurize


@pytest.mark.parametrize(
    "cells",
    [
        [[1.0, 2], None, [3.0, None], [5.0, 4], []],
        [np.array([1.0, 2]), np.nan, np.array([3, np.nan]), np.array([5.0, 4]), None],
        ["[1, 2]", "", "[3, NaN]", "[5.  4.]", "NA"],
    ],
)
def test_blanks_take_the_mean(cells):
    frame = pd.DataFrame({"a": cells})
    Z = featurize(frame).transform(frame)
    np.testing.assert_array_equal(Z, [[1, 2], [3, 3], [3, 3], [5, 4], [3, 3]])


@pytest.mark.parametrize(
    ("cell", "message"), [([1.0], "not a list of 2"), ("[1, ...]", "not a list of 2"), ([1, np.inf], "holds a number")]
)
def test_a_bad_list_is_named(cell, message):
    with pytest.raises(OutgrowError, match=f"row 2: .* {message}"):
        featurize({"a": [[1.0, 2], [3, 4]]}).transform({"a": [[1.0, 2], None, cell]})
