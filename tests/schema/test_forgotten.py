import numpy as np
import pandas as pd
import pytest

from outgrow.io.readers import read_table

from stages import featurize

rng = np.random.default_rng(0)
X, NOISE = rng.normal(20, 3, (2, 400))
WORDS, FEW = np.where(X > 20, "warm", "cold"), rng.random(400) < 0.1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("teacher", "column", "rows", "forgotten"),
    [
        (WORDS, np.where(X + NOISE > 40, "Warm", "cold"), FEW, True),
        ((X > 20) * 1, (X + NOISE > 40) * 1.0, FEW, True),
        (X, X + NOISE / 4 - 4, FEW, True),
        (X, X + NOISE / 4 - 4, ~FEW, False),
        (X, NOISE, FEW, False),
        (X.round(), 100 * X, FEW, False),
        (WORDS, np.where(X > 20, "north", "south"), FEW, False),
        ((X > 20) * 1, np.ones(400), FEW, False),
    ],
)
def test_gold_without_its_option_is_no_feature(tmp_path, suffix, teacher, column, rows, forgotten):
    frame = pd.DataFrame({"x": NOISE, "model": teacher, "seen": pd.Series(column).where(rows)})
    getattr(frame, f"to_{suffix}")(tmp_path / f"data.{suffix}", index=False)
    table = read_table(tmp_path / f"data.{suffix}").select(["x", "seen"])
    fitted = featurize(table, teachers={"model": teacher})
    assert ("--gold" in fitted.left_out.get("seen", "")) == forgotten
    assert list(featurize(table, {"seen": "auto"}, teachers={"model": teacher}).used) == ["x", "seen"]
