"""Features of the blend itself, through which gold can bend it: ramps for a number, or the classes' confusion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

RAMPS = 12
"""More bend more finely. Their prior is a random walk, so more do not overfit; they only cost time."""


@dataclass(frozen=True)
class Curve:
    """(features - mean) * scale, of total variance 1. A number's ramps rise between neighbouring `knots`."""

    knots: np.ndarray
    mean: np.ndarray
    scale: float

    @classmethod
    def fit(cls, blend: np.ndarray) -> Curve:
        knots = np.zeros(0)
        if blend.shape[1] == 1:
            knots = np.unique(np.quantile(blend, np.linspace(0, 1, RAMPS + 1)).round(6))
        raw = cls(knots, np.zeros(1), 1.0)(blend)
        return cls(knots, raw.mean(axis=0), 1 / max(float(np.sqrt(raw.var(axis=0).sum())), 0.05))

    def __call__(self, blend: np.ndarray) -> np.ndarray:
        if len(self.knots):
            widths = np.diff(self.knots)
            blend = np.clip(blend - self.knots[:-1], 0, widths) / np.sqrt(widths)
        return ((blend - self.mean) * self.scale).astype(np.float32)
