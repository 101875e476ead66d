"""Repeated trials with a simulated teacher: building it, drawing its labels, and averaging the runs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outgrow.errors import OutgrowError
from outgrow.theory.setting import Floats, Setting

NOISE_VARIANCE = 0.04


@dataclass(frozen=True)
class Trial:
    """What every experiment records of how it was run."""

    experiment: str
    noise: str
    runs: int
    seed: int
    training_rows: int
    test_rows: int
    teacher_risk: float


def noisy_setting(truth: ArrayLike, bias: ArrayLike, noise: str) -> Setting:
    """The paper's noise, either independent between labels or confined to the teacher's modes: it assumes both."""
    if noise == "iid":
        return Setting(truth, bias, iid_noise=NOISE_VARIANCE)
    if noise == "spectral":
        return Setting(truth, bias, spectral_noise=NOISE_VARIANCE)
    raise OutgrowError(f'The noise is "iid" or "spectral", not {noise!r}.')


def draw_labels(setting: Setting, design: Floats, rng: np.random.Generator) -> Floats:
    """One teacher's labels at inputs where the setting's modes take the values `design` (rows, modes)."""
    coefficients = rng.normal(setting.teacher, np.sqrt(setting.spectral_noise))
    return rng.normal(design @ coefficients, np.sqrt(setting.iid_noise))


def generators(seed: int, runs: int) -> list[np.random.Generator]:
    """An independent generator for each run, so that more runs extend an experiment without changing it."""
    if runs < 2 or seed < 0:
        raise OutgrowError(f"An experiment needs 2 or more runs and a seed of 0 or more, not {runs} and {seed}.")
    return np.random.default_rng(seed).spawn(runs)


def mean_and_error(measured: Floats) -> tuple[Floats, Floats]:
    """The mean over runs (the first axis), and its standard error."""
    return measured.mean(axis=0), measured.std(axis=0, ddof=1) / np.sqrt(len(measured))
