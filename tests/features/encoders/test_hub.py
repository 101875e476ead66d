from pathlib import Path
from types import SimpleNamespace

import huggingface_hub.constants
import pytest
from huggingface_hub.utils import filter_repo_objects

from outgrow.errors import OutgrowError
from outgrow.features.encoders.hub import locate

from stages import featurize

COMMIT = "a" * 40


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """A stand-in for the hub that serves one model into an empty cache, until `fails` names a file or is True."""
    home = tmp_path / "hub" / "models--some--encoder"
    files = [path.name for path in Path(tiny).iterdir()] + ["pytorch_model.bin", "modeling.py", "2_Dense/config.json"]
    state = SimpleNamespace(files=files, fetched=[], fails=None, error=ConnectionError())
    from_cache, folder = huggingface_hub.snapshot_download, home / "snapshots" / COMMIT

    def model_info(name, **options):
        if state.fails is True:
            raise state.error
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in state.files])

    def snapshot_download(name, **options):
        if options.get("local_files_only"):
            return from_cache(name, **options)
        (home / "refs").mkdir(parents=True, exist_ok=True)
        (home / "refs" / "main").write_text(COMMIT)
        wanted = list(filter_repo_objects(state.files, allow_patterns=options["allow_patterns"]))
        for file in set(wanted) - {state.fails}:  # Files come in parallel, so one failure does not stop the others.
            state.fetched.append(file)
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(Path(tiny, file).read_bytes() if Path(tiny, file).exists() else b"{}")
        if state.fails in wanted:
            raise state.error
        return str(folder)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(home.parent))
    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return state


def test_a_download_is_announced_once_and_fetches_only_data(hub, capsys):
    assert locate("some/encoder").revision == COMMIT
    assert "Downloading the encoder some/encoder" in capsys.readouterr().err
    assert {Path(file).suffix for file in hub.fetched} == {".json", ".safetensors"}
    locate("some/encoder")
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("weights", "others"),
    [
        (
            ["onnx/model.onnx", "onnx/model.onnx_data"],
            ["onnx/model_O4.onnx", "model.onnx", "model.safetensors.index.json"],
        ),
        (["model.safetensors"], ["onnx/model.onnx", "model.safetensors.index.json", "model-1-of-1.safetensors"]),
        (["model.safetensors.index.json", "model-1-of-2.safetensors", "model-2-of-2.safetensors"], ["model.bin"]),
    ],
)
def test_only_one_set_of_weights_is_fetched(hub, weights, others):
    settings = ["config.json", "tokenizer.json", "modules.json"]
    hub.files = settings + weights + others
    locate("some/encoder")
    assert sorted(hub.fetched) == sorted(settings + weights)


def test_the_offline_advice_names_a_saved_models_revision(hub):
    hub.fails = True
    with pytest.raises(OutgrowError, match=f"`hf download some/encoder --revision {COMMIT}`"):
        locate("some/encoder", COMMIT)


def test_a_cached_model_needs_no_network(hub):
    fitted = featurize(["a cat", "a dog"], encoder="some/encoder")
    hub.fails = True
    assert fitted.transform(["a cat"]).shape == (1, 32)
    assert featurize(["a cat", "a dog"], encoder="some/encoder").parts[0].encoder == fitted.parts[0].encoder


@pytest.mark.parametrize("fails", [True, "tokenizer.json", "model.safetensors"])
def test_no_network_says_what_to_do_and_leaves_nothing_that_looks_whole(hub, fails):
    hub.fails = fails
    for _ in range(2):
        with pytest.raises(OutgrowError, match=r"Run once with a network connection.*--encoder FOLDER"):
            locate("some/encoder")


def test_an_unknown_name_is_not_blamed_on_the_network(hub):
    hub.fails, hub.error.response = True, SimpleNamespace(status_code=404)
    with pytest.raises(OutgrowError, match="Check the spelling"):
        locate("some/typo")


def test_a_folder_that_changed_is_gone_or_holds_a_pickle_is_refused(make_encoder, tmp_path):
    files = locate(make_encoder())
    with pytest.raises(OutgrowError, match="has changed"):
        locate(make_encoder(seed=1), files.revision)
    with pytest.raises(OutgrowError, match="does not exist"):
        locate(str(tmp_path / "gone"))
    (files.folder / "model.safetensors").rename(files.folder / "pytorch_model.bin")
    with pytest.raises(OutgrowError, match="never loaded"):
        locate(files.name)


def test_cached_weights_alone_do_not_pass_for_the_whole_encoder(hub):
    folder = locate("some/encoder").folder
    (folder / "sentence_bert_config.json").unlink()
    (folder / "model.onnx").touch()
    assert locate("some/encoder").settings("sentence_bert_config.json") == {"max_seq_length": 48}
