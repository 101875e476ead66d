"""Sentence encoders, which turn texts into unit vectors using the settings published with each model."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from outgrow.errors import OutgrowError, install_extra
from outgrow.features.encoders import builtin, conventions, networks
from outgrow.features.encoders.bert import bert_network
from outgrow.features.encoders.cache import Batches, digests, embed_once
from outgrow.features.encoders.hub import ONNX, SAFETENSORS, ModelFiles, locate
from outgrow.features.encoders.progress import say

DEPTHS = (0.5, 0.75, 1.0)
"""The layers that are read, as shares of the network's depth. The last has dropped much of the tone and the style."""
_FASTER = 'A fit with --effort fast (effort="fast") embeds in about half the time, for a little more error.'
_CHARACTERS_PER_TOKEN = 32  # Text past this many for each token allowed is not even tokenized.
_SORTED_TOGETHER = 8192  # More texts give tighter batches, and hold more token lists in memory.


@dataclass(frozen=True)
class SentenceEncoder:
    """The settings that determine a text's vectors. They are saved with a model, and are part of the cache's key.

    width      of one layer's vector
    inner      the layers, counted from 1, whose mean token states come before the published vector
    keeps_end  whether a text of more than `tokens` tokens loses its middle, and not its end
    lower      whether a text is put in lower case first
    uncased    whether BERT's normalizer puts it in lower case, where that is not left to tokenizer.json
    """

    name: str
    revision: str
    weights: str
    tokens: int
    pooling: str
    prefix: str
    width: int
    inner: tuple[int, ...] = ()
    keeps_end: bool = False
    lower: bool = False
    uncased: bool | None = None

    @classmethod
    def of(cls, files: ModelFiles) -> SentenceEncoder:
        """Read the settings from sentence-transformers' files; without them, use the model family's defaults."""
        if not files.first(("tokenizer.json",)):
            raise OutgrowError(f"The encoder {files.name} has no tokenizer.json. Choose a sentence encoder.")
        weights = files.first(files.preferred)
        assert weights
        if _needs_torch(files, weights):
            networks.need_transformers(files.name, "encoders")
        depth = 0 if weights in ONNX else conventions.depth(files)
        inner = tuple(sorted({int(share * depth) for share in DEPTHS} - {0, depth}))
        reading = conventions.token_limit(files), conventions.pooling(files), conventions.prefix(files)
        width, case = conventions.hidden_size(files), conventions.letter_case(files)
        return cls(files.name, files.revision, weights, *reading, width, inner, True, *case)

    @property
    def layers(self) -> int:
        return len(self.inner) + 1

    def embed(self, texts: Sequence[str], device: str | None = None) -> np.ndarray:
        """A unit vector for each layer, side by side: (n, layers * width). Pass distinct texts."""
        keys, width = digests(repr(self), (text.encode() for text in texts)), self.layers * self.width
        tip = _FASTER if self.name == builtin.DEFAULT else ""
        return embed_once(keys, width, lambda positions: self._batches(texts, positions, device), "texts", tip)

    def too_long(self, texts: Sequence[str]) -> int:
        """How many of these texts have more tokens than the encoder reads."""
        # A token is at least one byte, and a few are added at the ends.
        long = [text for text in texts if len((self.prefix + text).encode()) + 4 > self.tokens]
        return sum(len(ids) > self.tokens for ids in self.token_ids(long, self.tokens + 1)) if long else 0

    def token_ids(self, texts: Sequence[str], most: int) -> list[list[int]]:
        head = most // 2 if self.keeps_end else most
        start, end = head * _CHARACTERS_PER_TOKEN, (most - head) * _CHARACTERS_PER_TOKEN
        cut = [self.prefix + text[:start] + text[max(start, len(text) - end) :] for text in texts]
        encodings = _tokenizer(self, None if self.keeps_end else most)([*map(str.lower, cut)] if self.lower else cut)
        rows = (encoding.ids or [0] for encoding in encodings)
        return [ids[:head] + ids[max(head, len(ids) - most + head) :] for ids in rows]

    def _batches(self, texts: Sequence[str], positions: np.ndarray, device: str | None) -> Batches:
        if device is None and self.name in builtin.WORTH_A_GPU and networks.has_gpu():
            device = "cuda"
        network = _network(self, device)
        running: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()
        with ThreadPoolExecutor(network.threads) as pool:
            for start in range(0, len(positions), _SORTED_TOGETHER):
                window = positions[start : start + _SORTED_TOGETHER]
                ids = self.token_ids([texts[i] for i in window], self.tokens)
                for batch in batches_by_length(np.array([len(row) for row in ids]), network.tokens):
                    running.append((window[batch], pool.submit(self._vectors, network, [ids[i] for i in batch])))
                    if len(running) > 2 * network.threads:  # A short queue lets an interrupt end the run at once.
                        done, vectors = running.popleft()
                        yield done, vectors.result()
            yield from ((done, vectors.result()) for done, vectors in running)

    def _vectors(self, network: networks.Network, rows: list[list[int]]) -> np.ndarray:
        lengths = np.array([len(row) for row in rows])
        position_ids = np.tile(np.arange(lengths.max()), (len(rows), 1))
        mask = position_ids < lengths[:, None]
        ids = np.zeros_like(position_ids)
        ids[mask] = np.concatenate(rows)
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
        vectors = network.run({**inputs, "token_type_ids": np.zeros_like(ids), "position_ids": position_ids})
        if vectors.shape[1] != self.layers * self.width:
            raise OutgrowError(f"{self.name} does not give {self.width} numbers a text. Choose a sentence encoder.")
        return networks.unit_rows(vectors.reshape(len(rows), self.layers, -1)).reshape(vectors.shape)

    def pool(self, states: Sequence[Any], mask: Any) -> Any:
        """The inner layers' means and the last layer's published pooling, side by side."""
        poolings = ["mean"] * len(self.inner) + [self.pooling]
        pooled = [pool_tokens(layer, mask, pooling) for layer, pooling in zip(states, poolings, strict=True)]
        return array_namespace(mask).concat(pooled, axis=1)


def batches_by_length(lengths: np.ndarray, tokens: int) -> Iterator[np.ndarray]:
    """Batches of indices, longest texts first. A padded batch has at most `tokens` tokens, and at most 10% padding."""
    order = np.argsort(-lengths, kind="stable")
    descending = -lengths[order]
    start = 0
    while start < len(order):
        longest = -descending[start]
        stop = min(start + max(1, tokens // longest), int(np.searchsorted(descending, -0.9 * longest, side="right")))
        yield order[start:stop]
        start = stop


def pool_tokens(states: Any, mask: Any, pooling: str) -> Any:
    """Pool `states` (n, tokens, width) under `mask` (n, tokens) into (n, width), in NumPy or torch."""
    xp = array_namespace(states)
    if pooling == "cls":
        return states[:, 0]
    if pooling == "lasttoken":
        return states[list(range(len(states))), xp.sum(mask, axis=1) - 1]
    if pooling == "max":
        return xp.max(xp.where(mask[:, :, None] > 0, states, -xp.inf), axis=1)
    weights = xp.astype(mask, states.dtype)[:, None, :]
    return (weights @ states)[:, 0] / xp.sum(weights, axis=2)


def _needs_torch(files: ModelFiles, weights: str) -> bool:
    return weights not in ONNX and not (files.is_bert and weights == SAFETENSORS[0])


def _files(encoder: SentenceEncoder) -> ModelFiles:
    return locate(encoder.name, encoder.revision, weights=ONNX if encoder.weights in ONNX else SAFETENSORS)


@lru_cache(maxsize=4)
def _tokenizer(encoder: SentenceEncoder, most: int | None) -> Callable[[list[str]], list[Any]]:
    from tokenizers import Tokenizer

    # Truncation and padding are set in the JSON, which tokenizers 0.x and 1.x read alike; their methods differ.
    truncation = {"direction": "Right", "max_length": most, "strategy": "LongestFirst", "stride": 0}
    settings = {**_files(encoder).settings("tokenizer.json"), "truncation": most and truncation, "padding": None}
    if encoder.uncased is not None and (settings.get("normalizer") or {}).get("type") == "BertNormalizer":
        settings["normalizer"]["lowercase"] = encoder.uncased
    tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile().encode_batch if hasattr(tokenizer, "compile") else tokenizer.encode_batch_fast


@lru_cache(maxsize=2)
def _network(encoder: SentenceEncoder, device: str | None) -> networks.Network:
    def read(output: Any, inputs: dict[str, Any]) -> Any:
        states = [*(output.hidden_states[layer] for layer in encoder.inner), output.last_hidden_state]
        return encoder.pool(states, inputs["attention_mask"])

    def on_torch(files: ModelFiles) -> networks.Network:
        return networks.torch_network(files, device, read, output_hidden_states=bool(encoder.inner))

    def on_onnx(device: str | None) -> networks.Network:
        if encoder.weights in ONNX:
            return networks.onnx_network(files, encoder.weights, device, encoder.pool)
        return bert_network(files, device, (*encoder.inner, conventions.depth(files)), encoder.pool)

    files = _files(encoder)
    if _needs_torch(files, encoder.weights):
        networks.need_transformers(encoder.name, "encoders")
        return on_torch(files)
    if networks.is_cuda(device):
        if networks.onnx_has_cuda() and (network := on_onnx(device)).on_gpu:
            return network
        if networks.has_transformers() and (safetensors := _safetensors_files(encoder)):
            return on_torch(safetensors)
        needs = "an onnxruntime-gpu that can start CUDA, or transformers and safetensors weights"
        say(f"Text is embedded on the processor: the GPU needs {needs}. {install_extra('encoders')}")
    return on_onnx(None)


def _safetensors_files(encoder: SentenceEncoder) -> ModelFiles | None:
    """The encoder's weights in the format that torch loads, or None if they are not available."""
    try:
        return locate(encoder.name, encoder.revision, weights=SAFETENSORS)
    except OutgrowError:
        return None
