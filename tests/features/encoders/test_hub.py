import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub.constants
import pytest

from outgrow.errors import OutgrowError
from outgrow.features.encoders.hub import locate
from outgrow.features.featurizer import Featurizer

COMMIT = "a" * 40


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """A stand-in for the hub that serves one model into an empty cache, until `fails` names a file or is True."""
    home = tmp_path / "hub" / "models--some--encoder"
    state = SimpleNamespace(fetched=[], fails=None, error=ConnectionError())
    files = [path.name for path in Path(tiny).iterdir()] + ["pytorch_model.bin", "modeling.py"]

    def model_info(name, **options):
        if state.fails is True:
            raise state.error
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in files])

    def download(name, file, revision):
        if state.fails == file:
            raise state.error
        state.fetched.append(file)
        for folder in (home / "refs", home / "snapshots" / COMMIT):
            folder.mkdir(parents=True, exist_ok=True)
        (home / "refs" / "main").write_text(COMMIT)
        return shutil.copy(Path(tiny, file), home / "snapshots" / COMMIT)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(home.parent))
    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return state


def test_a_download_is_announced_once_and_fetches_only_data(hub, capsys):
    assert locate("some/encoder").revision == COMMIT
    assert "Downloading the encoder some/encoder" in capsys.readouterr().err
    assert {Path(file).suffix for file in hub.fetched} == {".json", ".safetensors"}
    locate("some/encoder")
    assert not capsys.readouterr().err


def test_a_cached_model_needs_no_network(hub):
    state = Featurizer.fit(["a cat", "a dog"], encoder="some/encoder").state()
    hub.fails = True
    assert Featurizer.from_state(*state).transform(["a cat"]).shape == (1, 16)
    assert Featurizer.fit(["a cat", "a dog"], encoder="some/encoder").state() == state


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
