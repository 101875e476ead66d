from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests, and the processes that they start, out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OUTGROW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def _gold(truth, count, rng):
    gold = np.full(len(truth), np.nan)
    rows = rng.choice(len(truth), count, replace=False)
    gold[rows] = truth[rows]
    return gold


@pytest.fixture
def numbers():
    """A smooth truth, and a teacher with a smooth bias and its own noise. The last 1,500 rows are new."""

    def make(rows=500, gold=100, seed=0, bias=0.8, noise=0.5, hidden=0.0):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((rows + 1500, 8))
        truth = X[:, 0] + np.sin(X[:, 1]) + 0.5 * X[:, 2] + hidden * rng.standard_normal(len(X))
        teacher = truth + bias * (X[:, 3] + 0.5) + noise * rng.standard_normal(len(X))
        return SimpleNamespace(
            X=X[:rows], teacher=teacher[:rows], truth=truth[:rows], gold=_gold(truth[:rows], gold, rng),
            new=X[rows:], new_teacher=teacher[rows:], new_truth=truth[rows:], rng=rng,
        )  # fmt: skip

    return make


@pytest.fixture
def classes():
    """Overlapping clusters, and a teacher that gives a random class on a share of the rows."""

    def make(rows=600, gold=100, seed=0, shares=(1 / 3,) * 3, wrong=0.4, apart=2.5):
        rng = np.random.default_rng(seed)
        truth = rng.choice(len(shares), rows + 1500, p=shares)
        X = rng.standard_normal((len(truth), 12)) + apart * np.eye(12)[truth]
        teacher = np.where(rng.random(len(X)) < wrong, rng.choice(len(shares), len(X), p=shares), truth)
        return SimpleNamespace(
            X=X[:rows], teacher=teacher[:rows], truth=truth[:rows], gold=_gold(truth[:rows], gold, rng),
            new=X[rows:], new_teacher=teacher[rows:], new_truth=truth[rows:], rng=rng,
        )  # fmt: skip

    return make
