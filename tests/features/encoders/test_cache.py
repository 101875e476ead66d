import dataclasses
import subprocess
import sys

import numpy as np
import pytest

from outgrow.features.encoders.cache import Cache, digests, embed_once
from outgrow.features.encoders.hub import locate
from outgrow.features.encoders.sentences import SentenceEncoder

from stages import featurize

VECTORS = np.random.default_rng(0).normal(size=(2000, 384)).astype(np.float32)
KEYS = digests("settings", (b"%d" % row for row in range(2000)))


def run(rows, interrupt_at=None):
    """Embed the first rows; return how many were computed."""
    computed = []

    def compute(positions):
        for position in positions:
            if position == interrupt_at:
                raise KeyboardInterrupt
            computed.append(position)
            yield np.array([position]), VECTORS[[position]]

    np.testing.assert_array_equal(embed_once(KEYS[:rows], 384, compute, "texts"), VECTORS[:rows])
    return len(computed)


def test_an_interrupted_run_resumes_and_reports_on_stderr(capsys):
    with pytest.raises(KeyboardInterrupt):
        run(400, interrupt_at=300)
    assert (run(400), run(400)) == (100, 0)
    assert tuple(capsys.readouterr()) == ("", "Embedding 400 texts\nEmbedding 100 texts\n")


def test_the_size_is_bounded_and_the_newest_stay(cache_folder, monkeypatch):
    monkeypatch.setenv("OUTGROW_CACHE_MB", "1")
    run(2000)
    assert (cache_folder / "embeddings.sqlite").stat().st_size <= 2**20
    found = Cache.from_environment().read(KEYS, np.empty_like(VECTORS))
    assert found[-400:].all()
    assert not found[:1000].any()


def test_it_can_be_turned_off(cache_folder, monkeypatch):
    monkeypatch.setenv("OUTGROW_CACHE_MB", "0")
    assert (run(50), run(50), cache_folder.exists()) == (50, 50, False)


def test_a_damaged_cache_only_costs_time(cache_folder, capsys):
    cache_folder.mkdir()
    (cache_folder / "embeddings.sqlite").write_bytes(b"not a database" * 99)
    assert run(50) == 50
    assert capsys.readouterr().err.count("without the embedding cache") == 1


def test_processes_write_at_once(cache_folder):
    script = """if True:
        import sys, numpy as np
        from outgrow.features.encoders.cache import Cache
        cache = Cache.from_environment()
        for row in range(int(sys.argv[1]), 60, 3):
            cache.write([b"%d" % row], np.full((1, 4), row))
    """
    workers = [subprocess.Popen([sys.executable, "-c", script, str(first)]) for first in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    out = np.zeros((60, 4), np.float32)
    assert Cache.from_environment().read([b"%d" % row for row in range(60)], out).all()
    np.testing.assert_array_equal(out[:, 0], np.arange(60))


def test_another_token_limit_or_revision_does_not_share_vectors(make_encoder, sentences):
    encoder = SentenceEncoder.of(locate(make_encoder()))
    vectors = encoder.embed(sentences)
    assert not np.allclose(dataclasses.replace(encoder, tokens=8).embed(sentences), vectors)
    assert not np.allclose(SentenceEncoder.of(locate(make_encoder(seed=1))).embed(sentences), vectors)


def test_duplicates_are_embedded_once_and_no_text_is_stored(tiny, sentences, cache_folder, capsys):
    featurize(sentences, encoder=tiny).transform(sentences * 3)
    assert capsys.readouterr().err == "Embedding 200 texts\n"
    assert sentences[0].encode() not in (cache_folder / "embeddings.sqlite").read_bytes()
