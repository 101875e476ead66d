"""Flan-T5 up to the first token of its answer, in plain torch, with low-rank adapters on the decoder.

The decoder sees one position, so it costs about as much as one more token of the prompt. That is what makes it cheap
to fine-tune on token states that the encoder has worked out once.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from outgrow.errors import OutgrowError
from outgrow.features.encoders.hub import ModelFiles

_SELF, _CROSS, _DENSE = "SelfAttention", "EncDecAttention", "DenseReluDense"
_ADAPTED = (f"1.{_CROSS}.q", f"1.{_CROSS}.o", f"2.{_DENSE}.wi_0", f"2.{_DENSE}.wi_1", f"2.{_DENSE}.wo")

Adapters = Mapping[str, Tensor]
"""For a matrix W, "NAME.down" (inputs, rank) and "NAME.up" (rank, outputs): x W becomes x W + x down up."""


class T5:
    """The frozen weights. Matrices are multiplied in bfloat16 where the hardware can, and their sums are float32."""

    def __init__(self, files: ModelFiles, device: str) -> None:
        config, path = files.settings("config.json"), files.folder / "model.safetensors"
        self.device, self.dtype = device, torch.bfloat16 if has_bfloat16(device) else torch.float32
        self.heads, self.depth, self.epsilon = config["num_heads"], config["num_layers"], config["layer_norm_epsilon"]
        self.farthest = config["relative_attention_max_distance"]
        try:
            with safe_open(path, "pt") as stored:
                self.weights = {name: stored.get_tensor(name).to(device, self.dtype) for name in sorted(stored.keys())}
        except SafetensorError as error:
            raise OutgrowError(f"{path} is damaged or incomplete ({error}). Fetch it again.") from error

    def encode(self, ids: Sequence[Sequence[int]]) -> Iterator[list[Tensor]]:
        """After each layer of the encoder, each prompt's token states (tokens, width). The last are normalised."""
        tokens, mask = self.pad([torch.tensor(row) for row in ids])
        x, bias = self.weights["shared.weight"][tokens].float(), self._position_bias(mask.shape[-1]) + mask[:, None]
        for layer in range(self.depth):
            at = f"encoder.block.{layer}.layer"
            h = self._norm(x, f"{at}.0.layer_norm")
            q, k, v = (self._times(h, f"{at}.0.{_SELF}.{role}").unflatten(2, (self.heads, -1)) for role in "qkv")
            h = functional.scaled_dot_product_attention(
                q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), bias, scale=1.0
            )
            x = self._feed_forward(x + self._times(h.transpose(1, 2).flatten(2), f"{at}.0.{_SELF}.o"), f"{at}.1", {})
            states = self._norm(x, "encoder.final_layer_norm") if layer == self.depth - 1 else x
            yield [row[: len(prompt)] for row, prompt in zip(states, ids, strict=True)]

    def decode(self, states: Sequence[Tensor], x: Tensor | None, layers: range, adapters: Adapters) -> list[Tensor]:
        """The first position (n, width) after each of the decoder's `layers`, from `x` before them or from the start.

        `states` are the encoder's last. Keys and values are never formed: with one query, it is far cheaper to move
        their matrices to the query's side.
        """
        memory, mask = self.pad(states)
        x, outputs = self.weights["shared.weight"][0].float().expand(len(states), -1) if x is None else x, []
        for layer in layers:
            at = f"decoder.block.{layer}.layer"
            h = self._times(self._norm(x, f"{at}.0.layer_norm"), f"{at}.0.{_SELF}.v")
            x = x + self._times(h, f"{at}.0.{_SELF}.o")
            k, v = (self.weights[f"{at}.1.{_CROSS}.{role}.weight"].unflatten(0, (self.heads, -1)) for role in "kv")
            q = self._times(self._norm(x, f"{at}.1.layer_norm"), f"{at}.1.{_CROSS}.q", adapters)
            q = (q.unflatten(1, (self.heads, -1)).transpose(0, 1) @ k).transpose(0, 1)
            h = (q @ memory.mT + mask).softmax(2) @ memory
            h = (h.transpose(0, 1) @ v.mT).transpose(0, 1).flatten(1)
            x = self._feed_forward(x + self._times(h, f"{at}.1.{_CROSS}.o", adapters), f"{at}.2", adapters)
            outputs.append(self._norm(x, "decoder.final_layer_norm").float() if layer == self.depth - 1 else x)
        return outputs

    def adaptable(self, layers: range) -> dict[str, torch.Size]:
        """The (outputs, inputs) of each matrix that takes an adapter in these layers of the decoder."""
        names = (f"decoder.block.{layer}.layer.{matrix}" for layer in layers for matrix in _ADAPTED)
        return {name: self.weights[f"{name}.weight"].shape for name in names}

    def pad(self, rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The rows padded to (n, tokens, ...), and a mask (n, 1, tokens) to add to attention scores."""
        mask = pad_sequence([torch.zeros(len(row)) for row in rows], batch_first=True, padding_value=-math.inf)
        return pad_sequence(list(rows), batch_first=True).to(self.device), mask[:, None].to(self.device, self.dtype)

    def _position_bias(self, tokens: int) -> Tensor:
        """(heads, tokens, tokens). Each direction has a bucket for each short distance, and wider ones for the long."""
        table = self.weights[f"encoder.block.0.layer.0.{_SELF}.relative_attention_bias.weight"]
        offsets, exact = torch.arange(tokens) - torch.arange(tokens)[:, None], len(table) // 4
        wide = exact + torch.log(offsets.abs().clamp(min=exact) / exact) / math.log(self.farthest / exact) * exact
        buckets = torch.where(offsets.abs() < exact, offsets.abs(), wide.long().clamp(max=2 * exact - 1))
        return table[buckets + 2 * exact * (offsets > 0)].permute(2, 0, 1).contiguous()

    def _feed_forward(self, x: Tensor, at: str, adapters: Adapters) -> Tensor:
        h = self._norm(x, f"{at}.layer_norm")
        gate, value = (self._times(h, f"{at}.{_DENSE}.wi_{half}", adapters) for half in (0, 1))
        return x + self._times(functional.gelu(gate, approximate="tanh") * value, f"{at}.{_DENSE}.wo", adapters)

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.rms_norm(x, x.shape[-1:], self.weights[f"{name}.weight"].float(), self.epsilon).to(self.dtype)

    def _times(self, x: Tensor, name: str, adapters: Adapters | None = None) -> Tensor:
        y = functional.linear(x, self.weights[f"{name}.weight"])
        return y + (x.float() @ adapters[f"{name}.down"] @ adapters[f"{name}.up"]).to(y.dtype) if adapters else y


def has_bfloat16(device: str) -> bool:
    """Whether the hardware multiplies in bfloat16, which is then over twice as fast. Emulated, it is far slower."""
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
