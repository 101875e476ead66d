"""Builds an ONNX graph from the safetensors weights of a BERT-like model, so that most encoders need no torch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.features.encoders import networks
from outgrow.features.encoders.hub import ROBERTAS, ModelFiles

_FILE = "model.safetensors"
_FUSED = "com.microsoft"  # ONNX Runtime's own operators.


def bert_network(files: ModelFiles, device: str | None, layers: Sequence[int], pool: networks.Pool) -> networks.Network:
    """A network that pools the token states after each of these `layers`, which count from 1.

    Token vectors are looked up in NumPy, which keeps the vocabulary, most of the weights, out of the graph.
    """
    import onnx  # Importing it also registers bfloat16, which some weights use, with NumPy.
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    config = files.settings("config.json")
    try:
        weights = {_plain_name(name): array for name, array in load_file(files.folder / _FILE).items()}
        words, positions, token_types = (
            weights[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position", "token_type")
        )
        graph = _graph(config, layers, lambda name: weights[name].astype(np.float32, copy=False))
    except (KeyError, SafetensorError) as error:
        raise OutgrowError(f"{files.folder / _FILE} is damaged or incomplete ({error}). Fetch it again.") from error
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid(_FUSED, 1)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    session = networks.onnx_session(model.SerializeToString(), device)
    first_position = config.get("pad_token_id", 1) + 1 if config["model_type"] in ROBERTAS else 0
    positions = positions[first_position:].astype(np.float32) + token_types[0].astype(np.float32)

    def run(inputs: dict[str, np.ndarray]) -> np.ndarray:
        ids = inputs["input_ids"]
        tokens = words[ids].astype(np.float32, copy=False) + positions[: ids.shape[1]]
        mask = inputs["attention_mask"]
        return pool(session.run(None, {"tokens": tokens, "lengths": mask.sum(1, np.int32)}), mask)

    return networks.on_onnx(run, session)


def _plain_name(name: str) -> str:
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _graph(config: dict[str, Any], layers: Sequence[int], weight: Callable[[str], np.ndarray]) -> Any:
    """x <- norm(x + attention(x) W), then x <- norm(x + gelu(x U) V), once for each layer."""
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants: list[Any] = []
    epsilon = config.get("layer_norm_eps", 1e-12)

    def node(operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output = f"{operator}{len(nodes)}"
        names = [given if isinstance(given, str) else f"{output}.{index}" for index, given in enumerate(inputs)]
        pairs = zip(inputs, names, strict=True)
        constants.extend(numpy_helper.from_array(given, name) for given, name in pairs if not isinstance(given, str))
        nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def norm(name: str) -> tuple[np.ndarray, np.ndarray]:
        return weight(f"{name}.LayerNorm.weight"), weight(f"{name}.LayerNorm.bias")

    def project_and_add(hidden: str, x: str, name: str) -> str:
        projected, bias = node("MatMul", hidden, weight(f"{name}.dense.weight").T), weight(f"{name}.dense.bias")
        return node("SkipLayerNormalization", projected, x, *norm(name), bias, epsilon=epsilon, domain=_FUSED)

    states = [x := node("LayerNormalization", "tokens", *norm("embeddings"), epsilon=epsilon)]
    for layer in (f"encoder.layer.{index}" for index in range(max(layers))):
        matrix, bias = (
            np.concatenate([weight(f"{layer}.attention.self.{role}.{part}") for role in ("query", "key", "value")])
            for part in ("weight", "bias")
        )
        attended = node(
            "Attention", x, matrix.T, bias, "lengths", num_heads=config["num_attention_heads"], domain=_FUSED
        )
        x = project_and_add(attended, x, f"{layer}.attention.output")
        widened = node("MatMul", x, weight(f"{layer}.intermediate.dense.weight").T)
        activated = node("BiasGelu", widened, weight(f"{layer}.intermediate.dense.bias"), domain=_FUSED)
        states.append(x := project_and_add(activated, x, f"{layer}.output"))
    shape = ["texts", "positions", config["hidden_size"]]
    names = ("tokens", *(states[layer] for layer in layers))
    tokens, *outputs = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names)
    lengths = helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"])
    return helper.make_graph(nodes, "bert", [tokens, lengths], outputs, constants)
