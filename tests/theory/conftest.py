import numpy as np
import pytest

from outgrow.theory import Setting


@pytest.fixture
def grid():
    """Five modes of truth, the first a little biased, then five of pure bias."""
    return Setting(1 / np.arange(1, 6), [-0.2, 0, 0, 0, 0] + [0.3] * 5, iid_noise=0.1)


@pytest.fixture
def random_setting():
    def draw(rng, size=6):
        noise = rng.uniform(0, 0.2, size) * rng.integers(0, 2, size)
        return Setting(rng.normal(size=size), rng.normal(size=size), iid_noise=rng.uniform(), spectral_noise=noise)

    return draw


@pytest.fixture
def cosines():
    return lambda x, size: np.sqrt(2) * np.cos(2 * np.pi * np.asarray(x)[..., None] * np.arange(1, size + 1))


@pytest.fixture
def simulate():
    """The risks of students trained by the normal equations, which share no code with the formulas."""

    def risks(setting, student, rows, runs, features=None, seed=0):
        rng = np.random.default_rng(seed)
        size = max(len(setting.truth), student.modes.max() + 1)
        f, b, q = (np.pad(v, (0, size - len(v))) for v in (setting.truth, setting.bias, setting.spectral_noise))
        phi = rng.normal(size=(runs, rows, size)) if features is None else features(rng, (runs, rows), size)
        labels = phi @ (f + b + np.sqrt(q) * rng.normal(size=(runs, size)))[..., None]
        labels += np.sqrt(setting.iid_noise) * rng.normal(size=labels.shape)
        root = np.sqrt(student.eigenvalues)
        z = phi[..., student.modes] * root
        penalty = rows * student.ridge * np.eye(min(z.shape[1:]))
        if len(root) <= rows:
            weights = np.linalg.solve(z.mT @ z + penalty, z.mT @ labels)
        else:
            weights = z.mT @ np.linalg.solve(z @ z.mT + penalty, labels)
        fitted = np.zeros((runs, size))
        fitted[:, student.modes] = weights[..., 0] * root
        return np.sum((fitted - f) ** 2, axis=1)

    return risks
