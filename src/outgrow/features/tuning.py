"""A row's texts as one question to an instruction-tuned model, which is fine-tuned on the teacher's answers.

The fine-tuning is cross-fitted. A row of the fit gets its features from adapters that never saw its group, and so looks
to the weak stage as a new row would. Gold plays no part. torch is imported only when a row is read.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.encoders import networks
from outgrow.features.encoders.cache import Batches, digests, embed_once
from outgrow.features.encoders.hub import SAFETENSORS, locate
from outgrow.features.encoders.progress import progress, say
from outgrow.features.encoders.sentences import SentenceEncoder, batches_by_length
from outgrow.io.fingerprint import fingerprint
from outgrow.schema.cells import spaced_out

if TYPE_CHECKING:
    from outgrow.features.encoders.adapters import Reading
    from outgrow.features.encoders.t5 import T5

FOLDS = 4
"""More let each set of adapters learn from more of the rows. Time and the saved model grow in step."""
MOST_ROWS, MOST_TOKENS = 4096, 2**20
"""The fine-tuning takes a random part of a larger sample. More would learn more; a token holds 2 to 4 kB of memory."""
_MOST_OPTIONS = 12  # A question lists this many classes at most. More would crowd out the text, and cost as much.
_UNKNOWN_SHARE = 0.1  # A model with no token for more of the text than this cannot read it, and would only add noise.
_EXAMINED, _SORTED_TOGETHER = 500, 8192
_CPU_TOKENS, _GPU_TOKENS = 2048, 16_384


@dataclass(frozen=True, eq=False)
class TunedFeatures:
    """Unit vectors from the untuned encoder and decoder, and then the tuned model's guess at the teacher's answer.

    names    the columns, longest first. The question is about the last
    classes  their names; none for numbers
    folds    the adapters and head that were learnt without each fold; none until `tune`
    """

    names: Sequence[str]
    classes: Sequence[str]
    encoder: SentenceEncoder
    folds: Sequence[Mapping[str, np.ndarray]] = ()
    kind = "tuned"

    @classmethod
    def plan(
        cls, columns: Mapping[str, pa.Array], classes: Sequence[object], model: str, notes: list[str]
    ) -> TunedFeatures | None:
        """The features before `tune`, or None if the `model` cannot read these columns."""
        networks.need_transformers(f'{model}, which effort="high" fine-tunes,', "encoders")
        files = locate(model, weights=SAFETENSORS[:1])
        some = {name: spaced_out(values, _EXAMINED) for name, values in columns.items()}
        names = sorted(some, key=lambda name: -pc.sum(pc.utf8_length(some[name])).as_py())
        planned = cls(tuple(names), tuple(map(str, classes)), SentenceEncoder.of(files))
        ids = np.concatenate(planned.encoder.token_ids(planned.prompts(some), planned.encoder.tokens))
        if np.mean(ids == files.settings("tokenizer.json")["model"]["unk_id"]) > _UNKNOWN_SHARE:
            notes.append(f"Nothing is fine-tuned: {model} lacks many of the letters of this text.")
            return None
        return planned

    @property
    def widths(self) -> dict[str, int]:
        width = self.encoder.width
        return {"inner": self._frozen - width, "last": width, "number": self._outputs}

    def prompts(self, values: Mapping[str, pa.Array]) -> list[str]:
        """Such as 'review: Slow, but tasty.\\nIs the aspect "food" negative or positive?'"""
        *context, subject = titles = [name.replace("_", " ") for name in self.names]
        options = " or ".join(self.classes or ("low", "high"))
        prompts = []
        for row in zip(*(values[name].fill_null("").to_pylist() for name in self.names), strict=True):
            lines = [f"{title}: {text}" for title, text in zip(context or titles, row, strict=False)]
            about = f'the {subject} "{row[-1]}"' if context else f"the {subject}"
            question = f"Is {about} {options}?" if len(self.classes) <= _MOST_OPTIONS else f"What is {about} about?"
            prompts.append("\n".join([*lines, question]))
        return prompts

    def encode(self, values: Mapping[str, pa.Array], out: np.ndarray, device: str | None) -> None:
        """New rows get the mean of the folds' guesses."""
        out[:, : self._frozen], guesses = self._embed(self.prompts(values), device)
        out[:, self._frozen :] = guesses.mean(axis=1)

    def tune(
        self,
        values: Mapping[str, pa.Array],
        targets: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        seed: int,
        device: str | None,
    ) -> tuple[TunedFeatures, np.ndarray]:
        """Learn the teacher's `targets` (n, outputs), NaN where it abstained. Also gives the held-out features."""
        from outgrow.features.encoders import adapters

        rng, prompts, network = np.random.default_rng([seed, 2]), self.prompts(values), _network(self.encoder, device)
        fold = deal_folds(groups, rng)
        taught = rng.permutation(np.flatnonzero((weights > 0) & ~np.isnan(targets[:, 0])))[:MOST_ROWS]
        lengths = [len(ids) for ids in self.encoder.token_ids([prompts[row] for row in taught], self.encoder.tokens)]
        taught = taught[np.cumsum(lengths) <= MOST_TOKENS]

        out = np.empty((len(prompts), self._frozen + self._outputs), np.float32)
        readings: dict[int, Reading] = {}
        with progress("rows for fine-tuning", len(taught)) as advance:
            for rows, batch, vectors in self._read(network, prompts, taught):
                out[rows, : self._frozen] = vectors
                readings.update(zip(rows.tolist(), batch, strict=True))
                advance(len(rows))
        answers, folds = [ids[0] for ids in self.encoder.token_ids(self.classes, self.encoder.tokens)], []
        for index in range(fold.max() + 1):
            seen, held = taught[fold[taught] != index], taught[fold[taught] == index]
            say(f"Fine-tuning on {len(seen):,} of the teacher's answers: fold {index + 1} of {fold.max() + 1}")
            given = [readings[row] for row in seen]
            folds.append(adapters.fine_tune(network, given, targets[seen], weights[seen], answers, rng))
            learnt = adapters.as_tensors(network, folds[-1])
            for rows in (held[start : start + adapters.BATCH] for start in range(0, len(held), adapters.BATCH)):
                out[rows, self._frozen :] = adapters.predict(network, [readings[row] for row in rows], learnt)

        tuned, rest = replace(self, folds=tuple(folds)), np.setdiff1d(np.arange(len(prompts)), taught)
        out[rest, : self._frozen], guesses = tuned._embed([prompts[row] for row in rest], device)
        out[rest, self._frozen :] = guesses[np.arange(len(rest)), fold[rest]]
        return tuned, out

    @property
    def _frozen(self) -> int:
        return 2 * self.encoder.layers * self.encoder.width

    @property
    def _outputs(self) -> int:
        return len(self.classes) or 1

    @cached_property
    def _key(self) -> str:
        return fingerprint(repr(self.encoder), *(fold[name] for fold in self.folds for name in sorted(fold)))

    def _embed(self, prompts: Sequence[str], device: str | None) -> tuple[np.ndarray, np.ndarray]:
        """The untuned vectors (n, frozen), and each fold's guesses (n, folds, outputs)."""
        distinct = pa.array(prompts, pa.large_string()).dictionary_encode()
        texts, shape = distinct.dictionary.to_pylist(), (len(prompts), len(self.folds), self._outputs)

        def compute(positions: np.ndarray) -> Batches:
            from outgrow.features.encoders import adapters

            network = _network(self.encoder, device)
            folds = [adapters.as_tensors(network, fold) for fold in self.folds]
            for rows, readings, vectors in self._read(network, texts, positions):
                yield rows, np.hstack([vectors, *(adapters.predict(network, readings, fold) for fold in folds)])

        networks.need_transformers(self.encoder.name, "encoders")
        keys = digests(self._key, map(str.encode, texts))
        vectors = embed_once(keys, self._frozen + shape[1] * shape[2], compute, "rows")[distinct.indices.to_numpy()]
        return vectors[:, : self._frozen], vectors[:, self._frozen :].reshape(shape)

    def _read(
        self, network: T5, prompts: Sequence[str], positions: np.ndarray
    ) -> Iterator[tuple[np.ndarray, list[Reading], np.ndarray]]:
        """Batches of the `positions`, with their readings and their untuned vectors."""
        from outgrow.features.encoders import adapters

        most = _GPU_TOKENS if networks.is_cuda(network.device) else _CPU_TOKENS
        for start in range(0, len(positions), _SORTED_TOGETHER):
            window = positions[start : start + _SORTED_TOGETHER]
            ids = self.encoder.token_ids([prompts[row] for row in window], self.encoder.tokens)
            for batch in batches_by_length(np.array([len(row) for row in ids]), most):
                readings, states = adapters.read(network, [ids[i] for i in batch], (*self.encoder.inner, network.depth))
                yield window[batch], readings, networks.unit_rows(states).reshape(len(batch), -1)


def deal_folds(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Whole groups go to the smallest fold so far, largest first, and in random order if equal."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fold, totals = np.empty(len(sizes), int), np.zeros(FOLDS, int)
    for group in np.argsort(rng.random(len(sizes)) - sizes):
        fold[group] = totals.argmin()
        totals[fold[group]] += sizes[group]
    return fold[codes]


@lru_cache(maxsize=1)
def _network(encoder: SentenceEncoder, device: str | None) -> T5:
    from outgrow.features.encoders.t5 import T5

    files = locate(encoder.name, encoder.revision, weights=SAFETENSORS[:1])
    return T5(files, device or ("cuda" if networks.has_gpu() else "cpu"))
