"""Fine-tuning of a T5's decoder with low-rank adapters (Hu et al., LoRA), on what its frozen part has read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from outgrow.features.encoders.t5 import T5, Adapters

RANK = 8
"""Higher can learn more from many rows, and the saved model grows in step."""
EPOCHS, BATCH = 3, 32
"""More passes fit the teacher more closely, its mistakes too, and take longer."""
RATE, HEAD_RATE = 4e-3, 1e-2
"""Adam's peak steps. Lower leaves a few hundred rows half learnt, and higher forgets what the network knew."""


class Reading(NamedTuple):
    """A prompt through the frozen part: the encoder's `states` (tokens, width), and the decoder's `middle` (width,)."""

    states: Tensor
    middle: Tensor


def read(network: T5, ids: Sequence[Sequence[int]], layers: Sequence[int]) -> tuple[list[Reading], np.ndarray]:
    """The readings, and the untuned states (n, 2 * layers, width): the encoder's means, then the decoder's."""
    encoded = [states for layer, states in enumerate(network.encode(ids), 1) if layer in layers]
    decoded = network.decode(encoded[-1], None, range(network.depth), {})
    vectors = [torch.stack([row.float().mean(0) for row in states]) for states in encoded]
    vectors += [decoded[layer - 1] for layer in layers]
    readings = [Reading(*pair) for pair in zip(encoded[-1], decoded[_tuned_layers(network).start - 1], strict=True)]
    return readings, torch.stack(vectors, 1).cpu().numpy()


def fine_tune(
    network: T5,
    readings: Sequence[Reading],
    targets: np.ndarray,
    weights: np.ndarray,
    answers: Sequence[int],
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Adapters and a linear head for `targets` (n, outputs): probabilities, or one column of standardised numbers.

    The head starts as the network's own for the first tokens of the `answers`, or at zero if there are none.
    """
    start = {"head": np.zeros((targets.shape[1], network.weights["lm_head.weight"].shape[1]))}
    if answers:
        start["head"] = network.weights["lm_head.weight"][list(answers)].float().cpu().numpy()
    start["bias"] = np.zeros(targets.shape[1])
    for name, (outputs, inputs) in network.adaptable(_tuned_layers(network)).items():
        start[f"{name}.down"] = rng.normal(0, inputs**-0.5, (inputs, RANK))
        start[f"{name}.up"] = np.zeros((RANK, outputs))
    learnt = as_tensors(network, start)
    if len(readings):
        # The network favours some words whatever the text, and Adam's small steps would take long to undo that.
        learnt["bias"] -= _scores(network, [readings[i] for i in rng.permutation(len(readings))[:BATCH]], learnt).mean(
            0
        )
        _descend(network, readings, as_tensors(network, {"y": targets, "w": weights / weights.mean()}), learnt, rng)
    return {name: tensor.detach().cpu().numpy().astype(np.float16) for name, tensor in learnt.items()}


def predict(network: T5, readings: Sequence[Reading], adapters: Adapters) -> np.ndarray:
    """Probabilities (n, classes), or numbers (n, 1)."""
    scores = _scores(network, readings, adapters)
    return (scores.softmax(1) if scores.shape[1] > 1 else scores).cpu().numpy()


def as_tensors(network: T5, arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array, dtype=torch.float32, device=network.device) for name, array in arrays.items()}


@torch.enable_grad()
def _descend(
    network: T5, readings: Sequence[Reading], data: Adapters, learnt: Adapters, rng: np.random.Generator
) -> None:
    head, bias, *adapters = (tensor.requires_grad_() for tensor in learnt.values())
    optimizer = torch.optim.AdamW(adapters, RATE, fused=True)
    optimizer.add_param_group({"params": [head, bias], "lr": HEAD_RATE})
    count = len(readings)
    batches = [rows for _ in range(EPOCHS) for rows in np.array_split(rng.permutation(count), max(1, count // BATCH))]
    steps = len(batches)
    # The rate rises through the first tenth of the steps, and falls to 0 through the others.
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda i: min(10 * (i + 1), (steps - i) / 0.9) / steps)
    for rows in batches:
        scores, targets = _scores(network, [readings[i] for i in rows], learnt), data["y"][rows]
        if scores.shape[1] > 1:
            losses = functional.cross_entropy(scores, targets, reduction="none")
        else:
            losses = functional.huber_loss(scores, targets, reduction="none")[:, 0]
        (losses * data["w"][rows]).mean().backward()
        torch.nn.utils.clip_grad_norm_(learnt.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def _scores(network: T5, readings: Sequence[Reading], adapters: Adapters) -> Tensor:
    states, middles = zip(*readings, strict=True)
    last = network.decode(states, torch.stack(middles), _tuned_layers(network), adapters)[-1]
    return functional.linear(last, adapters["head"], adapters["bias"])


def _tuned_layers(network: T5) -> range:
    """The decoder's upper half. The lower is run once for all the folds and epochs."""
    return range(network.depth // 2, network.depth)
