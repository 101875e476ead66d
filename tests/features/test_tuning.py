import json
import string
from dataclasses import replace

import numpy as np
import pytest

from outgrow import OutgrowError, StudentClassifier, StudentRegressor, load
from outgrow.features import tuning
from outgrow.features.encoders import networks
from outgrow.features.encoders.builtin import EFFORTS, TUNED
from outgrow.features.encoders.hub import locate
from outgrow.features.tuning import TunedFeatures
from outgrow.io.frames import to_arrow

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
adapters, t5 = (pytest.importorskip(f"outgrow.features.encoders.{name}") for name in ("adapters", "t5"))


@pytest.fixture(scope="module")
def tiny_t5(tmp_path_factory):
    """The folder of a two-layer T5 with random weights, whose tokens are single characters; and the model itself."""
    folder, pieces = tmp_path_factory.mktemp("t5"), ["<pad>", "</s>", "<unk>", *string.printable]
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2, "vocab_size": len(pieces)}
    torch.manual_seed(0)
    config = transformers.T5Config(**sizes, feed_forward_proj="gated-gelu", relative_attention_max_distance=20)
    model = transformers.T5ForConditionalGeneration(config).eval()
    model.lm_head.weight = torch.nn.Parameter(0.1 * torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    unigram = {"type": "Unigram", "unk_id": 2, "vocab": [[piece, -1.0] for piece in pieces]}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": unigram}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return str(folder), model


@pytest.fixture(autouse=True)
def tiny_models(tiny, tiny_t5, monkeypatch):
    monkeypatch.setitem(EFFORTS, "high", ((tiny,), (tiny,)))
    monkeypatch.setitem(TUNED, "high", tiny_t5[0])
    monkeypatch.setattr(t5, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(adapters, "RATE", 0.02)  # A network with random weights has further to go.
    tuning._network.cache_clear()


def words(count, seed=0):
    return ["".join(letters) for letters in np.random.default_rng(seed).choice([*string.ascii_lowercase], (count, 6))]


def fit(X, teacher, estimator=StudentClassifier, **given):
    return estimator(effort="high", random_state=0, columns=dict.fromkeys(X, "text")).fit(X, teacher, **given)


def guesses(model, X=None):
    """The last tuned column: as the weak stage saw it, or as these rows would get it if they were new."""
    featurizer = model.featurizer_
    features = model.fit_.work.z if X is None else featurizer.transform(featurizer.conform(X))
    return features[:, sum(featurizer.tunable.widths.values()) - 1]


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-4), (True, 0.2)])
def test_a_padded_batch_gives_the_states_of_transformers(tiny_t5, monkeypatch, bfloat16, tolerance):
    monkeypatch.setattr(t5, "has_bfloat16", lambda device: bfloat16)
    ids = [[*range(3, 43)], [7, 5, 9]]
    states = adapters.read(t5.T5(locate(tiny_t5[0]), "cpu"), ids, (1, 2))[1]
    for row, ours in zip(ids, states, strict=True):
        with torch.no_grad():
            output = tiny_t5[1](torch.tensor([row]), decoder_input_ids=torch.tensor([[0]]), output_hidden_states=True)
        theirs = [layer[0].mean(0) for layer in (*output.encoder_hidden_states[1:], *output.decoder_hidden_states[1:])]
        np.testing.assert_allclose(ours, np.stack(theirs), atol=tolerance)


@pytest.mark.parametrize("alike", ["groups", "copies"])
def test_a_random_teacher_is_learnt_by_heart_and_does_not_show_in_the_features_of_the_fit(alike, monkeypatch):
    monkeypatch.setattr(adapters, "EPOCHS", 30)
    groups = np.repeat(np.arange(40), 3)
    texts, teacher = np.array(words(40))[groups], (np.random.default_rng(0).permutation(40) % 2)[groups]
    X = {
        "text": [
            text * 2 + (end[:4] if alike == "groups" else "") for text, end in zip(texts, words(120, 1), strict=True)
        ]
    }
    model = fit(X, teacher, groups=groups if alike == "groups" else None)
    assert correlation(guesses(model, X), teacher) > 0.6
    assert correlation(guesses(model), teacher) < 0.25


@pytest.mark.parametrize("most_rows", [4096, 30])
def test_a_groups_answers_change_the_features_of_other_groups_only(tiny_t5, monkeypatch, most_rows):
    monkeypatch.setattr(tuning, "MOST_ROWS", most_rows)
    values, groups = {"text": to_arrow(words(60))}, np.arange(60) // 10
    planned, soft = TunedFeatures.plan(values, "abc", tiny_t5[0], []), np.random.default_rng(0).dirichlet([1] * 3, 60)
    soft[::7] = np.nan
    changed = np.where(groups[:, None] == 0, soft[:, ::-1], soft)
    before, after = (planned.tune(values, y, np.ones(60), groups, 0, None)[1] for y in (soft, changed))
    np.testing.assert_allclose(before[:10], after[:10], atol=1e-6)
    assert np.abs(before[10:] - after[10:]).max() > 1e-3


def test_the_tuning_is_bounded(monkeypatch, capsys):
    monkeypatch.setattr(tuning, "FOLDS", 2)
    monkeypatch.setattr(tuning, "MOST_TOKENS", 10 * len("text:abcdefIsthetext0or1?"))
    fit({"text": words(60)}, np.arange(60) % 2)
    assert sum(int(line.split()[2]) for line in capsys.readouterr().err.splitlines() if "fold" in line) == 10


def test_numbers_of_several_teachers_are_learnt_and_saved_and_gold_changes_nothing(tmp_path, monkeypatch):
    truth = np.arange(200) % 5
    X = {
        "note": words(200),
        "mark": ["z" * count + word[count:] for count, word in zip(truth, words(200, 1), strict=True)],
    }
    teachers = {"a": np.where(np.arange(200) % 3, 10.0 * truth, np.nan), "b": 10.0 * truth + 1}
    model = fit(X, teachers, StudentRegressor)
    assert correlation(guesses(model), truth) > 0.5
    gold = np.where(np.arange(200) < 30, 10.0 * truth - 5, np.nan)
    np.testing.assert_array_equal(guesses(fit(X, teachers, StudentRegressor, gold=gold)), guesses(model))

    monkeypatch.setenv("OUTGROW_CACHE_MB", "0")
    monkeypatch.delattr(adapters, "fine_tune")
    model = model.with_gold(gold)
    model.save(tmp_path / "model")
    loaded, new = load(tmp_path / "model"), {"note": words(20, 2), "mark": words(20, 3)}
    np.testing.assert_array_equal(loaded.predict(new), model.predict(new))
    alone = loaded.predict({name: column[:1] for name, column in new.items()})
    np.testing.assert_allclose(alone, model.predict(new)[:1], atol=1e-3)


def test_one_group_leaves_nothing_to_learn_from():
    X = {"text": words(30)}
    first, second = (fit(X, teacher, groups=[0] * 30) for teacher in (np.arange(30) % 2, np.arange(30) // 15))
    np.testing.assert_array_equal(guesses(first, X), guesses(second, X))


def test_the_question_is_about_the_shortest_column_and_lists_a_few_classes(tiny_t5):
    values = {"aspect": to_arrow(["food"]), "full_review": to_arrow(["Slow, but tasty."])}
    planned = TunedFeatures.plan(values, ["bad", "good"], tiny_t5[0], [])
    assert planned.prompts(values) == ['full review: Slow, but tasty.\nIs the aspect "food" bad or good?']
    many = replace(planned, names=["aspect"], classes=words(13))
    assert many.prompts(values) == ["aspect: food\nWhat is the aspect about?"]


def test_text_in_letters_that_the_model_lacks_is_not_tuned_on():
    model = fit({"text": [f"посылка {i} пришла поздно" for i in range(30)]}, np.arange(30) % 2)
    assert model.featurizer_.tunable is None
    assert any(note.startswith("Nothing is fine-tuned") for note in model.notes_)


def test_without_torch_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(networks, "has_transformers", lambda: False)
    with pytest.raises(OutgrowError, match=r'effort="high" fine-tunes.*\[encoders\]'):
        fit({"text": words(30)}, np.arange(30) % 2)
