"""How a published encoder is meant to be run, read from its files as sentence-transformers reads them."""

from __future__ import annotations

import re

from outgrow.errors import OutgrowError
from outgrow.features.encoders.hub import ModelFiles

_MOST_TOKENS = 512  # For models that state no limit of their own. Attention's cost grows with its square.
_NO_LIMIT = 10**6  # A tokenizer with no limit states one far above this.
_POOLINGS = ("mean", "cls", "max", "lasttoken")
_POOLING_NAMES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"}


def hidden_size(files: ModelFiles) -> int:
    if size := _configured(files, "hidden_size", "dim", "d_model", "n_embd"):
        return size
    raise OutgrowError(f"The config.json of {files.name} gives no hidden_size. Choose a sentence encoder.")


def depth(files: ModelFiles) -> int:
    """The number of layers, or 0 if the files do not say."""
    return _configured(files, "num_hidden_layers", "n_layers", "num_layers", "n_layer")


def token_limit(files: ModelFiles) -> int:
    if limit := files.settings("sentence_bert_config.json").get("max_seq_length"):
        return limit
    stated = int(files.settings("tokenizer_config.json").get("model_max_length") or _NO_LIMIT)
    is_meant = stated < _NO_LIMIT and files.first(("modules.json",))  # version 6 keeps the limit with the tokenizer
    limit = stated if is_meant else min(stated, _MOST_TOKENS)
    return min(limit, _configured(files, "max_position_embeddings") or limit)


def pooling(files: ModelFiles) -> str:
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
    if not settings.get("include_prompt", True) and prefix(files):
        raise OutgrowError(
            f"The encoder {files.name} leaves its prompt out of the pooling (include_prompt), which outgrow cannot. "
            "Choose another encoder, or embed the texts yourself and pass the vectors."
        )
    if settings:
        return modes[0] if modes else "mean"
    config = files.settings("config.json")
    if (config.get("architectures") or [""])[0].endswith("ForCausalLM") and config.get("is_causal", True):
        return "lasttoken"
    return "cls" if _family(files) & {"bge", "arctic"} else "mean"


def prefix(files: ModelFiles) -> str:
    settings = files.settings("config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    prompt = prompts.get(settings.get("default_prompt_name")) or prompts.get("classification")
    return prompt or ("query: " if "e5" in _family(files) else "")


def letter_case(files: ModelFiles) -> tuple[bool, bool | None]:
    """Whether the text is put in lower case first; and whether BERT's normalizer does so, if a file overrides it."""
    first = bool(files.settings("sentence_bert_config.json").get("do_lower_case"))
    return first, files.settings("tokenizer_config.json").get("do_lower_case")


def _configured(files: ModelFiles, *names: str) -> int:
    config = files.settings("config.json")
    return next((config[name] for name in names if config.get(name)), 0)


def _family(files: ModelFiles) -> set[str]:
    """The words of the model's name. In the hub's cache that is the folder above `snapshots`."""
    folder = files.folder.parents[1] if files.folder.parent.name == "snapshots" else files.folder
    names = f"{folder.name.split('--')[-1]} {files.settings('config.json').get('_name_or_path')}"
    return set(re.split(r"[^a-z0-9]+", names.lower()))
