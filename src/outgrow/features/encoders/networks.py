"""Runs an encoder's network, with ONNX Runtime on a plain install or with transformers from an extra."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError, install_extra
from outgrow.features.encoders.hub import ModelFiles
from outgrow.spectral.backend import full_precision

_CUDA = "CUDAExecutionProvider"
# Entries by which a config.json could make transformers fetch code or open a file other than the safetensors.
_UNTRUSTED = ("auto_map", "quantization_config", "transformers_weights")

Pool = Callable[[Sequence[Any], Any], Any]
"""Takes token states (n, tokens, width) for each of some layers and the mask (n, tokens), and gives (n, features)."""


@dataclass(frozen=True)
class Network:
    """`run` maps named input arrays to the output; `threads` calls may run at once, each on about `tokens` tokens."""

    run: Callable[[dict[str, np.ndarray]], np.ndarray]
    threads: int
    tokens: int
    on_gpu: bool = False


# Tokens in a batch. On a CPU the activations should fit in the cache, and a GPU needs large batches to stay busy.
_ONNX_TOKENS, _TORCH_TOKENS, _GPU_TOKENS = 512, 2048, 65_536


def is_cuda(device: str | None) -> bool:
    return device is not None and device.startswith("cuda")


def has_transformers() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers"))


def has_gpu() -> bool:
    """Whether transformers can run on a GPU here."""
    return has_transformers() and import_module("torch").cuda.is_available()


def need_transformers(name: str, extra: str) -> None:
    if not has_transformers():
        raise OutgrowError(f"The encoder {name} runs on torch and transformers. {install_extra(extra)}")


def onnx_has_cuda() -> bool:
    import onnxruntime

    return _CUDA in onnxruntime.get_available_providers()


def onnx_session(model: Path | bytes, device: str | None) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It plans memory for each shape, and nearly every batch has a new one.
    providers: list[Any] = ["CPUExecutionProvider"]
    if is_cuda(device):
        providers.insert(0, (_CUDA, {"device_id": str(device).partition(":")[2] or "0", "use_tf32": "0"}))
    try:
        return onnxruntime.InferenceSession(model, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise OutgrowError(f"The encoder's weights cannot be loaded. Fetch them again. ({error})") from error


def on_onnx(run: Callable[[dict[str, np.ndarray]], np.ndarray], session: Any) -> Network:
    """Size the work for the provider in use: ONNX Runtime falls back to the CPU silently if CUDA does not start."""
    on_gpu = _CUDA in session.get_providers()
    return Network(run, 1, _GPU_TOKENS, on_gpu) if on_gpu else Network(run, cores(), _ONNX_TOKENS)


def onnx_network(files: ModelFiles, weights: str, device: str | None, pool: Pool) -> Network:
    session = onnx_session(files.folder / weights, device)
    types = {given.name: np.int32 if given.type == "tensor(int32)" else np.int64 for given in session.get_inputs()}
    output = [session.get_outputs()[0].name]

    def run(inputs: dict[str, np.ndarray]) -> np.ndarray:
        if not types.keys() <= inputs.keys():
            raise OutgrowError(f"{files.name} is not a sentence encoder: it takes {', '.join(types)}. Choose another.")
        states = session.run(output, {name: inputs[name].astype(kind) for name, kind in types.items()})
        return pool(states, inputs["attention_mask"]) if states[0].ndim == 3 else states[0]

    return on_onnx(run, session)


def torch_network(
    files: ModelFiles, device: str | None, read: Callable[[Any, dict[str, Any]], Any], **options: Any
) -> Network:
    """A network built by transformers' own code. `read(output, inputs)` reduces its output while on the device."""
    import torch

    if is_cuda(device) and not torch.cuda.is_available():
        raise OutgrowError(f"The device {device!r} was asked for, but torch sees no GPU. Leave the device out.")
    model = _pretrained(files).to(device or "cpu").eval()
    accepted = inspect.signature(model.forward).parameters

    def run(inputs: dict[str, np.ndarray]) -> np.ndarray:
        tensors = {name: torch.as_tensor(array, device=model.device) for name, array in inputs.items()}
        given = {name: tensor for name, tensor in tensors.items() if name in accepted and name != "position_ids"}
        with torch.inference_mode(), full_precision(next(model.parameters()), convolutions=True):
            return read(model(**given, **options), tensors).cpu().numpy()

    return Network(run, 1, _GPU_TOKENS if is_cuda(device) else _TORCH_TOKENS, is_cuda(device))


def _pretrained(files: ModelFiles) -> Any:
    import torch
    import transformers

    settings = {
        key: value
        for key, value in files.settings("config.json").items()
        if key not in _UNTRUSTED and not key.startswith("_") and "implementation" not in key
    }
    bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.for_model(**settings)
        text_only = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING  # T5 without its decoder
        loader = transformers.AutoModelForTextEncoding if text_only else transformers.AutoModel
        safely: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False}
        model, loading = loader.from_pretrained(
            files.folder, config=config, dtype=torch.float32, output_loading_info=True, **safely
        )
    except Exception as error:  # The errors of transformers, torch and safetensors share no base class.
        raise OutgrowError(
            f"The encoder {files.name} cannot be built from transformers' own code and safetensors weights, and code "
            f"that comes with a model is never run. Choose another encoder. ({str(error)[:200]})"
        ) from error
    finally:
        if bars:
            transformers.logging.enable_progress_bar()
    # transformers initialises missing weights at random. Poolers and mask tokens are often absent, and unused.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key and "mask_token" not in key):
        raise OutgrowError(f"The weights of {files.name} lack {missing[0]}. Fetch them again, or use another encoder.")
    return getattr(model, "vision_model", model)


def cores() -> int:
    """The cores this process may use. OMP_NUM_THREADS lowers it, as it does for the linear algebra."""
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(asked)) if asked.isdecimal() and int(asked) else cpu_count()


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
