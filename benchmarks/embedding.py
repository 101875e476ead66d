"""Time to embed texts, beside sentence-transformers on the same weights, and the largest difference in the vectors.

Run: python benchmarks/embedding.py [TABLE.parquet] [--rows N] [--encoder NAME] [--device cuda]

It needs `pip install sentence-transformers`. The texts are the table's `text` column; with no table, they are the
paragraphs of the help pages that come with Python. Each run is a fresh process, so start-up and memory are its own.
"""

from __future__ import annotations

import argparse
import os
import random
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

DEFAULT = "intfloat/e5-small-v2"
Embed = Callable[[list[str]], np.ndarray]


def outgrow(name: str, device: str) -> Embed:
    from outgrow.features.encoders.hub import locate
    from outgrow.features.encoders.sentences import SentenceEncoder

    encoder = SentenceEncoder.of(locate(name))
    return lambda texts: encoder.embed(texts, device)[:, -encoder.width :]  # the last layer is the published vector


def sentence_transformers(name: str, device: str) -> Embed:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device=device)
    return lambda texts: model.encode(texts, prompt="query: " if "e5" in name else None, normalize_embeddings=True)


def measure(load: Callable[[str, str], Embed], options: argparse.Namespace, texts: list[str], cache: str) -> Any:
    os.environ["OUTGROW_CACHE_DIR"] = cache
    start = time.perf_counter()
    embed = load(options.encoder, options.device)
    embed(["A first text loads the weights."])
    loaded, worked = time.perf_counter(), time.process_time()
    vectors = embed(texts)
    seconds, worked = time.perf_counter() - loaded, time.process_time() - worked
    return (loaded - start, seconds, worked, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024), vectors


def read_texts(table: str | None, rows: int) -> list[str]:
    if table:
        import pyarrow.parquet as pq

        texts = pq.read_table(table, columns=["text"])["text"].drop_null().to_pylist()
    else:
        from pydoc_data.topics import topics

        texts = [paragraph for page in topics.values() for paragraph in page.split("\n\n")]
    distinct = sorted({" ".join(text.split()) for text in texts})
    return random.Random(0).sample(distinct, min(rows, len(distinct)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--encoder", default=DEFAULT)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    texts = read_texts(options.table, options.rows)
    runs = {"sentence-transformers": sentence_transformers, "outgrow": outgrow, "outgrow, from its cache": outgrow}
    with tempfile.TemporaryDirectory() as cache:
        results = {}
        for name, load in runs.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                results[name] = process.submit(measure, load, options, texts, cache).result()
    print(f"{len(texts):,} texts{'':<14}start-up s   embed s   processor s   peak MB   largest difference")
    for name, ((start, seconds, worked, memory), vectors) in results.items():
        difference = np.abs(vectors - results["sentence-transformers"][1]).max()
        print(f"{name:<25}{start:>10.2f}{seconds:>10.2f}{worked:>14.2f}{memory:>10.0f}{difference:>21.1e}")
