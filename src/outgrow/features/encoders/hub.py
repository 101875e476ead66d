"""An encoder's files, from a local folder or the Hugging Face hub. Only data is fetched: no code and no pickle."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from outgrow.errors import OutgrowError
from outgrow.features.encoders.builtin import REVISIONS, UNPOOLED
from outgrow.features.encoders.progress import say

ONNX = ("onnx/model.onnx", "model.onnx")
SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_SETTINGS = (
    "1_Pooling/config.json",
    "config_sentence_transformers.json",
    "preprocessor_config.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
)
_MODULES = "modules.json"
# The files that hold the weights of a main file: ONNX external data, or safetensors shards.
_SHARDS = {main: (f"{main}_data*", f"{main}.data*") for main in ONNX} | {SAFETENSORS[1]: ("model-*.safetensors",)}
_HUB_WAIT_S = 15  # A longer wait tolerates a slower hub, and delays the advice on working offline.


@dataclass(frozen=True)
class ModelFiles:
    """One version of an encoder on this disk. `revision` is the hub's commit, or a digest of a folder's files."""

    name: str
    revision: str
    folder: Path

    @property
    def is_bert(self) -> bool:
        """Whether it is plain enough for outgrow to build its graph from model.safetensors, with no torch."""
        config = self.settings("config.json")
        return (
            config.get("model_type") in ("bert", *ROBERTAS)
            and config.get("hidden_act", "gelu") == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not (config.get("is_decoder") or config.get("auto_map"))
        )

    @property
    def preferred(self) -> tuple[str, ...]:
        """The files of weights, best first. An ONNX file needs no torch, but shows only its last layer."""
        return SAFETENSORS[:1] if self.name in REVISIONS else SAFETENSORS[:1] * self.is_bert + ONNX + SAFETENSORS

    def first(self, candidates: tuple[str, ...]) -> str | None:
        return next((file for file in candidates if (self.folder / file).is_file()), None)

    def settings(self, file: str) -> Any:
        """The contents of a JSON file, or an empty dict if the model lacks that file."""
        if not self.first((file,)):
            return {}
        try:
            return json.loads((self.folder / file).read_bytes())
        except ValueError as error:
            raise OutgrowError(f"{self.folder / file} is damaged ({error}). Delete it and fetch it again.") from error


def locate(name: str, revision: str | None = None, *, weights: tuple[str, ...] = ()) -> ModelFiles:
    """Find an encoder with the first that it has of the `weights`, or of its preferred ones. Download it if need be."""
    folder = Path(name).expanduser()
    if revision and folder.is_absolute() and not folder.is_dir() and Path(folder.name).is_dir():
        folder = Path(folder.name).resolve()  # The folder was moved. Its digest is checked below.
    if folder.is_dir() and (folder.is_absolute() or not revision):
        files = ModelFiles(str(folder.resolve()), _digest(folder), folder.resolve())
        if revision not in (None, files.revision):
            raise OutgrowError(
                f"The encoder in {name} has changed since this model was fitted. Restore its files, or fit again."
            )
    elif folder.is_absolute() or name.startswith((".", "~")):
        raise OutgrowError(f"The encoder folder {name} does not exist. Put it there, or in the working directory.")
    else:
        files = _from_hub(name, revision, weights)
    weights = weights or tuple(dict.fromkeys(files.preferred))
    if not files.first(weights) or not files.first(("config.json",)):
        raise OutgrowError(
            f"The encoder {name} needs config.json and one of {', '.join(weights)}. "
            "Pickled weights (.bin, .pt) are never loaded: convert them to safetensors or ONNX."
        )
    return files


def _from_hub(name: str, revision: str | None, weights: tuple[str, ...]) -> ModelFiles:
    from huggingface_hub import errors

    cached, was_used, revision = None, revision is not None, revision or REVISIONS.get(name)
    try:
        cached = _cached(name, revision, weights)
        # Another program may have cached the weights alone. These files show that the settings are there too.
        if cached and (was_used or name in UNPOOLED or cached.first((_MODULES, "preprocessor_config.json"))):
            return cached
        return _download(name, revision, weights, announce=not cached)
    except Exception as error:  # The hub client lets its HTTP library's errors through, whichever library that is.
        if cached:
            say(f"The hub cannot be asked whether {name} has settings that are not cached. Going on with those here.")
            return cached
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
            raise OutgrowError(
                f"The encoder {name!r} is neither a folder nor a model that the Hugging Face hub gives you. "
                "Check the spelling; for a private or gated model, run `hf auth login`."
            ) from error
        command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
        raise OutgrowError(
            f"The encoder {name} is not on this machine and could not be downloaded ({type(error).__name__}). "
            f"Run once with a network connection. Or run `{command}` on a connected machine and copy its "
            "Hugging Face cache (HF_HOME) here, or give the model's folder as the encoder (--encoder FOLDER)."
        ) from error


def _cached(name: str, revision: str | None, weights: tuple[str, ...]) -> ModelFiles | None:
    from huggingface_hub import errors, snapshot_download

    try:
        # With no patterns, the hub client would require every file of the repository.
        folder = Path(snapshot_download(name, revision=revision, allow_patterns="config.json", local_files_only=True))
    except errors.LocalEntryNotFoundError:
        return None
    files = ModelFiles(name, folder.name, folder)
    needed = (("config.json",), weights or files.preferred, ("tokenizer.json", "preprocessor_config.json"))
    return files if all(map(files.first, needed)) else None


def _download(name: str, revision: str | None, weights: tuple[str, ...], *, announce: bool) -> ModelFiles:
    from huggingface_hub import model_info, snapshot_download

    # Patterns cannot express "the first of these that exists", and snapshot_download has no time limit of its own.
    listed = {file.rfilename for file in model_info(name, revision=revision, timeout=_HUB_WAIT_S).siblings or ()}
    if announce:
        say(f"Downloading the encoder {name} from the Hugging Face hub. This happens once.")
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=["config.json", *_SETTINGS]))
    files = ModelFiles(name, folder.name, folder)
    if main := next((file for file in weights or files.preferred if file in listed), ""):
        # The last two files mark a download as complete, so they are fetched after all the others.
        for patterns in filter(None, (_SHARDS.get(main), (main, _MODULES))):
            snapshot_download(name, revision=folder.name, allow_patterns=list(patterns))
    return files


def _digest(folder: Path) -> str:
    names = sorted(path.relative_to(folder).as_posix() for glob in ("*", "*/*") for path in folder.glob(glob))
    patterns = ("config.json", _MODULES, *_SETTINGS, *ONNX, *SAFETENSORS, *chain(*_SHARDS.values()))
    digest = hashlib.sha256()
    for name in names:
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            stat = (folder / name).stat()
            digest.update(_file_digest((folder / name).resolve(), (stat.st_size, stat.st_mtime_ns)))
    return digest.hexdigest()[:40]


@lru_cache(maxsize=256)
def _file_digest(path: Path, version: tuple[int, int]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
