import json
import string

import numpy as np
import pytest
from safetensors.numpy import save_file

WIDTH = 16


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTGROW_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("OUTGROW_CACHE_MB", raising=False)
    return tmp_path / "cache"


def write_encoder(folder, *, model_type="bert", seed=0, files=None, **settings):
    """A two-layer BERT with random weights, whose tokens are single letters and which reads 48 of them."""
    rng = np.random.default_rng(seed)
    vocabulary = [
        "[CLS]",
        "[PAD]",
        "[SEP]",
        "[UNK]",
        *string.ascii_lowercase,
        *(f"##{c}" for c in string.ascii_lowercase),
    ]
    shapes = {
        "embeddings.word_embeddings.weight": (len(vocabulary), WIDTH),
        "embeddings.position_embeddings.weight": (64, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    modules = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            modules[f"{layer}.attention.{name}"] = (WIDTH, WIDTH)
        modules |= {f"{layer}.intermediate.dense": (32, WIDTH), f"{layer}.output.dense": (WIDTH, 32)}
        modules |= {f"{layer}.attention.output.LayerNorm": (WIDTH,), f"{layer}.output.LayerNorm": (WIDTH,)}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = {name: rng.normal("Norm.weight" in name, 0.3, shape).astype("f") for name, shape in shapes.items()}
    config = {"model_type": model_type, "vocab_size": len(vocabulary), "hidden_size": WIDTH, "intermediate_size": 32}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 64, "pad_token_id": 1}
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 2], "cls": ["[CLS]", 0]},
        "model": {**model, "max_input_chars_per_word": 100, "vocab": {word: i for i, word in enumerate(vocabulary)}},
    }
    contents = {"config.json": config | settings, "tokenizer.json": tokenizer}
    for name, content in {**contents, "sentence_bert_config.json": {"max_seq_length": 48}, **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return str(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def make_encoder(tmp_path):
    return lambda name="encoder", **options: write_encoder(tmp_path / name, **options)


@pytest.fixture(scope="session")
def sentences():
    rng = np.random.default_rng(0)
    words = ["the", "a", "cat", "dog", "ran", "sat", "on", "my", "red", "mat", "why", "not", "it", "is", "so", "big"]
    return [" ".join(rng.choice(words, rng.integers(5, 10))) + rng.choice([".", "?", "!"]) for _ in range(200)]
