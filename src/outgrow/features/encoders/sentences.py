"""Sentence encoders, which turn texts into unit vectors using the settings published with each model."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from outgrow.errors import OutgrowError, install_extra
from outgrow.features.encoders import networks
from outgrow.features.encoders.bert import bert_network, is_bert
from outgrow.features.encoders.cache import Batches, digests, embed_once
from outgrow.features.encoders.hub import ONNX, SAFETENSORS, ModelFiles, locate
from outgrow.features.encoders.progress import say

DEFAULT = "intfloat/e5-small-v2"  # Twice the time of "fast", for a clearly lower error: see docs/accuracy.md.
SHORT_NAMES = {
    "fast": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_FASTER = 'A fit with --encoder fast (encoder="fast") embeds in about half the time, for a little more error.'
_MOST_TOKENS = 512  # For models that state no limit of their own. Attention's cost grows with its square.
_CHARACTERS_PER_TOKEN = 32  # Text past this many for each token allowed is not even tokenized.
_SORTED_TOGETHER = 8192  # More texts give tighter batches, and hold more token lists in memory.
_POOLINGS = ("mean", "cls", "max", "lasttoken")
_POOLING_NAMES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"}


@dataclass(frozen=True)
class SentenceEncoder:
    """The settings that determine a text's vector. They are saved with a model, and are part of the cache's key."""

    name: str
    revision: str
    weights: str
    tokens: int
    pooling: str
    prefix: str
    width: int

    @classmethod
    def of(cls, files: ModelFiles) -> SentenceEncoder:
        """Read the settings from sentence-transformers' files; without them, use the model family's defaults."""
        if not files.first(("tokenizer.json",)):
            raise OutgrowError(f"The encoder {files.name} has no tokenizer.json. Choose a sentence encoder.")
        weights = files.first(ONNX + SAFETENSORS)
        assert weights
        if weights not in ONNX and not is_bert(files):
            networks.need_transformers(files.name, "encoders")
        config = files.settings("config.json")
        family = set(re.split(r"[^a-z0-9]+", f"{files.name.split('/')[-1]} {config.get('_name_or_path')}".lower()))
        width = config.get("hidden_size") or config.get("dim") or config.get("d_model") or config.get("n_embd")
        if not width:
            raise OutgrowError(f"The config.json of {files.name} gives no hidden_size. Choose a sentence encoder.")
        pooling, prefix = _pooling(files, family), _prefix(files, family)
        return cls(files.name, files.revision, weights, _token_limit(files), pooling, prefix, width)

    def embed(self, texts: Sequence[str], device: str | None = None) -> np.ndarray:
        """Unit vectors (n, width). Pass distinct texts: each one is looked up in the cache, or computed."""
        keys = digests(repr(self), (text.encode() for text in texts))
        tip = _FASTER if self.name == DEFAULT else ""
        return embed_once(keys, self.width, lambda positions: self._batches(texts, positions, device), "texts", tip)

    def too_long(self, texts: Sequence[str]) -> int:
        """How many of these texts have more tokens than the encoder reads."""
        # A token is at least one byte, and a few are added at the ends.
        long = [text for text in texts if len((self.prefix + text).encode()) + 4 > self.tokens]
        return sum(len(ids) > self.tokens for ids in self._token_ids(long, self.tokens + 1)) if long else 0

    def _token_ids(self, texts: Sequence[str], most: int) -> list[list[int]]:
        cut = [self.prefix + text[: most * _CHARACTERS_PER_TOKEN] for text in texts]
        return [encoding.ids or [0] for encoding in _tokenizer(self, most)(cut)]

    def _batches(self, texts: Sequence[str], positions: np.ndarray, device: str | None) -> Batches:
        network = _network(self, device)
        running: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()
        with ThreadPoolExecutor(network.threads) as pool:
            for start in range(0, len(positions), _SORTED_TOGETHER):
                window = positions[start : start + _SORTED_TOGETHER]
                ids = self._token_ids([texts[i] for i in window], self.tokens)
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
        output = network.run({**inputs, "token_type_ids": np.zeros_like(ids), "position_ids": position_ids})
        vectors = pool_tokens(output, inputs["attention_mask"], self.pooling) if output.ndim == 3 else output
        if vectors.shape[1] != self.width:
            raise OutgrowError(f"{self.name} does not give {self.width} numbers a text. Choose a sentence encoder.")
        return networks.unit_rows(vectors)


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


def _token_limit(files: ModelFiles) -> int:
    return files.settings("sentence_bert_config.json").get("max_seq_length") or min(
        int(files.settings("tokenizer_config.json").get("model_max_length") or _MOST_TOKENS),
        files.settings("config.json").get("max_position_embeddings") or _MOST_TOKENS,
        _MOST_TOKENS,
    )


def _pooling(files: ModelFiles, family: set[str]) -> str:
    settings = files.settings("1_Pooling/config.json")
    named = settings.get("pooling_mode") or [
        flag.removeprefix("pooling_mode_") for flag, on in settings.items() if on and flag.startswith("pooling_mode_")
    ]
    modes = [_POOLING_NAMES.get(mode, mode) for mode in ([named] if isinstance(named, str) else named)]
    if len(modes) > 1 or not set(modes) <= set(_POOLINGS):
        raise OutgrowError(
            f"The encoder {files.name} pools its tokens by {' and '.join(modes)}, and outgrow by one of "
            f"{', '.join(_POOLINGS)}. Choose another encoder, or embed the texts yourself and pass the vectors."
        )
    if not settings.get("include_prompt", True) and _prefix(files, family):
        raise OutgrowError(
            f"The encoder {files.name} leaves its prompt out of the pooling (include_prompt), which outgrow cannot. "
            "Choose another encoder, or embed the texts yourself and pass the vectors."
        )
    return modes[0] if modes else "cls" if not settings and family & {"bge", "arctic"} else "mean"


def _prefix(files: ModelFiles, family: set[str]) -> str:
    settings = files.settings("config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    prompt = prompts.get(settings.get("default_prompt_name")) or prompts.get("classification")
    return prompt or ("query: " if "e5" in family else "")


def _files(encoder: SentenceEncoder) -> ModelFiles:
    return locate(encoder.name, encoder.revision, weights=ONNX if encoder.weights in ONNX else SAFETENSORS)


@lru_cache(maxsize=4)
def _tokenizer(encoder: SentenceEncoder, most: int) -> Callable[[list[str]], list[Any]]:
    from tokenizers import Tokenizer

    # Truncation and padding are set in the JSON, which tokenizers 0.x and 1.x read alike; their methods differ.
    truncation = {"direction": "Right", "max_length": most, "strategy": "LongestFirst", "stride": 0}
    settings = {**_files(encoder).settings("tokenizer.json"), "truncation": truncation, "padding": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile().encode_batch if hasattr(tokenizer, "compile") else tokenizer.encode_batch_fast


@lru_cache(maxsize=2)
def _network(encoder: SentenceEncoder, device: str | None) -> networks.Network:
    def read(output: Any, inputs: dict[str, Any]) -> Any:
        return pool_tokens(output.last_hidden_state, inputs["attention_mask"], encoder.pooling)

    def on_onnx(device: str | None) -> networks.Network:
        exported = encoder.weights in ONNX
        return networks.onnx_network(files, encoder.weights, device) if exported else bert_network(files, device)

    files = _files(encoder)
    if encoder.weights not in ONNX and not is_bert(files):
        networks.need_transformers(encoder.name, "encoders")
        return networks.torch_network(files, device, read)
    if networks.is_cuda(device):
        if networks.onnx_has_cuda() and (network := on_onnx(device)).on_gpu:
            return network
        if networks.has_transformers() and (safetensors := _safetensors_files(encoder)):
            return networks.torch_network(safetensors, device, read)
        needs = "an onnxruntime-gpu that can start CUDA, or transformers and safetensors weights"
        say(f"Text is embedded on the processor: the GPU needs {needs}. {install_extra('encoders')}")
    return on_onnx(None)


def _safetensors_files(encoder: SentenceEncoder) -> ModelFiles | None:
    """The encoder's weights in the format that torch loads, or None if they are not available."""
    try:
        return locate(encoder.name, encoder.revision, weights=SAFETENSORS)
    except OutgrowError:
        return None
