from dataclasses import replace

import numpy as np
import pytest

from outgrow.errors import OutgrowError
from outgrow.features.encoders import networks, sentences
from outgrow.features.encoders.builtin import DEFAULT, FAST, REVISIONS
from outgrow.features.encoders.hub import locate
from outgrow.features.encoders.sentences import SentenceEncoder, batches_by_length

TEXTS = ["the cat sat on my mat", "the cat sat on a mat", "", "why?", "long " * 99]


def oracle(folder, texts, pooling):
    """transformers' own forward pass, one text at a time: the first layer's mean and the second's pooling."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json")
    model = transformers.AutoModel.from_pretrained(folder).eval()
    reduce = {
        "mean": lambda x: x.mean(0),
        "cls": lambda x: x[0],
        "max": lambda x: x.max(0),
        "lasttoken": lambda x: x[-1],
    }
    vectors = []
    for ids in map(tokenizer.encode, texts):
        with torch.no_grad():
            read = torch.tensor([ids if len(ids) <= 48 else ids[:24] + ids[-24:]])
            _, first, second = model(read, output_hidden_states=True).hidden_states
        vectors.append([first[0].numpy().mean(0), reduce[pooling](second[0].numpy())])
    return networks.unit_rows(np.array(vectors)).reshape(len(texts), -1)


def test_the_default_encoder_follows_its_model_card_and_ranks_by_meaning():
    encoder = SentenceEncoder.of(locate(DEFAULT))
    assert (encoder.tokens, encoder.width, encoder.pooling, encoder.prefix) == (512, 384, "mean", "query: ")
    assert (encoder.inner, encoder.weights, encoder.revision) == ((6, 9), "model.safetensors", REVISIONS[DEFAULT])
    vectors = encoder.embed(["The weather is lovely.", "It's so sunny!", "He drove to the stadium."])
    weather, sun, stadium = vectors[:, -384:]
    assert weather @ sun > max(weather @ stadium, sun @ stadium) + 0.03


def test_the_fast_encoder_gives_its_published_similarities():
    encoder = SentenceEncoder.of(locate(FAST))
    # The example of the sentence-transformers quickstart.
    vectors = encoder.embed(["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."])
    vectors = vectors[:, -384:]
    np.testing.assert_allclose((vectors @ vectors.T)[np.triu_indices(3, 1)], [0.6660, 0.1046, 0.1411], atol=1e-4)
    assert (encoder.tokens, encoder.width, len(encoder.revision)) == (256, 384, 40)


@pytest.mark.parametrize("pooling", ["mean", "cls", "max", "lasttoken"])
@pytest.mark.parametrize("settings", [{}, {"model_type": "roberta"}, {"hidden_act": "relu"}])  # The last needs torch.
def test_each_route_and_pooling_matches_transformers(make_encoder, settings, pooling):
    prompts = {"prompts": {"q": "ask "}, "default_prompt_name": "q"}
    files = {"1_Pooling/config.json": {"pooling_mode": pooling}, "config_sentence_transformers.json": prompts}
    folder = make_encoder(files=files, **settings)
    expected = oracle(folder, [f"ask {text}" for text in TEXTS], pooling)
    np.testing.assert_allclose(SentenceEncoder.of(locate(folder)).embed(TEXTS), expected, atol=1e-5)


def test_a_family_with_no_settings_gets_its_custom(make_encoder):
    e5, bge = (SentenceEncoder.of(locate(make_encoder(name))) for name in ("e5-small", "bge-small"))
    assert (e5.prefix, e5.pooling, bge.prefix, bge.pooling) == ("query: ", "mean", "", "cls")


def test_a_snapshot_folder_keeps_its_models_name(make_encoder):
    assert SentenceEncoder.of(locate(make_encoder("models--some--e5-small/snapshots/abc"))).prefix == "query: "


def test_a_causal_model_is_pooled_at_its_last_token(make_encoder):
    assert SentenceEncoder.of(locate(make_encoder(architectures=["BertForCausalLM"]))).pooling == "lasttoken"


@pytest.mark.parametrize(("modules", "tokens"), [({"modules.json": []}, 1024), ({}, 512)])
def test_sentence_transformers_6_keeps_its_limit_with_the_tokenizer(make_encoder, modules, tokens):
    files = {"sentence_bert_config.json": {}, "tokenizer_config.json": {"model_max_length": 1024}, **modules}
    assert SentenceEncoder.of(locate(make_encoder(files=files, max_position_embeddings=2048))).tokens == tokens


@pytest.mark.parametrize(
    ("in_tokenizer", "files", "alike"),
    [
        (False, {}, False),
        (False, {"sentence_bert_config.json": {"do_lower_case": True}}, True),
        (False, {"tokenizer_config.json": {"do_lower_case": True}}, True),
        (True, {"tokenizer_config.json": {"do_lower_case": False}}, False),
    ],
)
def test_two_files_override_the_tokenizers_letter_case(make_encoder, tiny, in_tokenizer, files, alike):
    normalizer = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "strip_accents": None}
    tokenizer = locate(tiny).settings("tokenizer.json") | {"normalizer": normalizer | {"lowercase": in_tokenizer}}
    encoder = SentenceEncoder.of(locate(make_encoder(files={"tokenizer.json": tokenizer, **files})))
    assert np.allclose(*encoder.embed(["The Cat", "the cat"]), atol=1e-6) == alike


@pytest.mark.parametrize("filler", [100, 5000])
def test_a_long_text_loses_its_middle_and_not_its_end(tiny, filler):
    encoder, some = SentenceEncoder.of(locate(tiny)), "x " * filler
    texts = [f"a {some} b {some} c", f"a {some} z {some} c", f"a {some} b {some} z"]
    first, other_middle, other_end = encoder.embed(texts)
    assert np.allclose(first, other_middle, atol=1e-6)
    assert not np.allclose(first, other_end, atol=1e-3)
    assert np.allclose(*replace(encoder, keeps_end=False).embed(texts[::2]), atol=1e-6)  # as in format 1


def test_batches_cover_every_text_with_little_padding():
    lengths = np.random.default_rng(0).integers(1, 700, 3000)
    batches = list(batches_by_length(lengths, 512))
    assert sorted(np.concatenate(batches)) == list(range(3000))
    assert all(len(batch) == 1 or len(batch) * lengths[batch].max() <= 512 for batch in batches)
    assert all(lengths[batch].min() >= 0.9 * lengths[batch].max() for batch in batches)


def test_code_that_comes_with_a_model_is_not_run(make_encoder, tmp_path):
    pytest.importorskip("transformers")
    folder = make_encoder(model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    (tmp_path / "encoder" / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(OutgrowError, match="never run"):
        SentenceEncoder.of(locate(folder)).embed(TEXTS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("activation", ["gelu", "relu"])
def test_missing_weights_are_not_made_up(make_encoder, activation):
    pytest.importorskip("transformers")
    with pytest.raises(OutgrowError, match=r"encoder\.layer\.2"):
        SentenceEncoder.of(locate(make_encoder(num_hidden_layers=3, hidden_act=activation))).embed(TEXTS)


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("cuda_is_listed", [False, True])  # If it is, ONNX Runtime falls back to the CPU by itself.
def test_with_no_route_to_the_gpu_bert_runs_on_the_cpu_and_says_so(make_encoder, monkeypatch, capsys, cuda_is_listed):
    monkeypatch.setattr(networks, "has_transformers", lambda: False)
    monkeypatch.setattr(networks, "onnx_has_cuda", lambda: cuda_is_listed)
    encoder = SentenceEncoder.of(locate(make_encoder()))
    np.testing.assert_array_equal(encoder.embed(TEXTS, "cuda:99"), encoder.embed(TEXTS))
    assert "on the processor" in capsys.readouterr().err
    assert sentences._network(encoder, "cuda:99").tokens == sentences._network(encoder, None).tokens


def test_without_torch_a_network_other_than_bert_names_the_extra(make_encoder, monkeypatch):
    monkeypatch.setattr(networks, "has_transformers", lambda: False)
    with pytest.raises(OutgrowError, match=r"\.\[encoders\]"):
        SentenceEncoder.of(locate(make_encoder(model_type="mpnet")))


def test_the_route_to_the_gpu_gives_the_same_vectors(make_encoder, monkeypatch):
    """On a GPU where there is one; otherwise the same route, on torch's CPU device."""
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    asked, build = [], networks.torch_network

    def network(files, device, read, **options):
        asked.append(device)
        return build(files, device if torch.cuda.is_available() else "cpu", read, **options)

    monkeypatch.setattr(networks, "onnx_has_cuda", lambda: False)
    monkeypatch.setattr(sentences.networks, "torch_network", network)
    encoder = SentenceEncoder.of(locate(make_encoder()))
    np.testing.assert_allclose(encoder.embed(TEXTS, "cuda"), encoder.embed(TEXTS), atol=1e-5)
    assert asked == ["cuda"]


@pytest.mark.parametrize(
    ("pooling", "message"),
    [
        ({"pooling_mode": "weightedmean"}, "by weightedmean"),
        ({"pooling_mode_weightedmean_tokens": True, "pooling_mode_cls_token": False}, "by weightedmean"),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}, "by mean and max"),
        ({"pooling_mode": "mean", "include_prompt": False}, "include_prompt"),
    ],
)
def test_pooling_that_is_not_implemented_is_refused(make_encoder, pooling, message):
    with pytest.raises(OutgrowError, match=message):
        SentenceEncoder.of(locate(make_encoder("e5-small", files={"1_Pooling/config.json": pooling})))
