"""Map-reduce over chunks of rows: in this thread, in a thread pool, or on Dask."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any, TypeVar

import array_api_compat as compat
import numpy as np
from threadpoolctl import ThreadpoolController

from outgrow.spectral.backend import HOST, Array, Backend, is_sparse, namespace, to_host

T = TypeVar("T")

CHUNK_CELLS = 2**24
"""Entries of a kernel block. More would spend less time adding Gram matrices, and more memory per thread."""
DEVICE_CHUNK_CELLS = 2**27
"""The same on a GPU, which needs larger products to stay busy."""
FAN_IN = 8
"""Results summed by one Dask task: a wider tree has fewer steps, and holds more matrices on one worker."""


@dataclass(frozen=True)
class Parts:
    """Rows that are loaded one part at a time: slices of an array, blocks of a Dask array, row groups of a file.

    Each source is a function of no arguments, or a Dask `Delayed`. Part i holds rows bounds[i] to bounds[i + 1].
    """

    sources: Sequence[Any]
    bounds: Sequence[int]
    remote: bool = False
    threaded: bool = True
    steps: tuple[Callable[[Any], Any], ...] = ()

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @classmethod
    def of(cls, x: Array, width: int, backend: Backend = HOST) -> Parts:
        """Cut an array into parts small enough for a block of `width` more columns."""
        if isinstance(x, Parts):
            return x
        if compat.is_dask_array(x):
            x = x.rechunk({0: "auto" if x.numblocks[1] > 1 else x.chunks[0], 1: -1})
            return cls(list(x.to_delayed().ravel()), np.cumsum([0, *x.chunks[0]]).tolist(), remote=True)
        host = backend == HOST and (not compat.is_array_api_obj(x) or isinstance(x, np.ndarray))
        cells = DEVICE_CHUNK_CELLS if str(backend.device).startswith("cuda") else CHUNK_CELLS
        count = _count(x.shape[0], max(width, x.shape[1]), cells)
        if host and count > 1:
            count = min(-(-count // _threads()) * _threads(), x.shape[0])  # so that no thread idles at the end
        bounds = _even_bounds(x.shape[0], count)
        return cls([partial(_cut, x, *span) for span in pairwise(bounds)], bounds, threaded=host)

    def then(self, step: Callable[[Any], Any]) -> Parts:
        """These parts, each passed through `step` when it is loaded."""
        return replace(self, steps=(*self.steps, step))

    def in_turn(self) -> Parts:
        """These parts, worked on one after another where they are local."""
        return replace(self, threaded=False)

    def map(self, work: Callable[..., T], *aligned: Any) -> list[T]:
        """work(part, *the same rows of each aligned array) for every part, in order."""
        if self.remote:
            import dask

            return list(dask.compute(*self._delayed(work, aligned)))
        return list(self._local(work, aligned))

    def sum(self, work: Callable[..., T], *aligned: Any) -> T:
        """The sum of what `map` would give, without holding its terms. The order of addition is fixed."""
        if not self.remote:
            return total(self._local(work, aligned))
        import dask

        terms = self._delayed(work, aligned)
        while len(terms) > 1:
            terms = [dask.delayed(total)(terms[i : i + FAN_IN]) for i in range(0, len(terms), FAN_IN)]
        return terms[0].compute()

    def only(self, rows: np.ndarray) -> Parts:
        """The parts that hold any of the sorted `rows`, each cut down to those rows."""
        edges = np.searchsorted(rows, self.bounds)
        sources = []
        for source, start, (low, high) in zip(self.sources, self.bounds, pairwise(edges), strict=False):
            if high > low:
                sources.append(_deferred(source, partial(take_rows, rows=rows[low:high] - start)))
        return replace(self, sources=sources, bounds=np.unique(edges).tolist())

    def _spans(self, aligned: Sequence[Any]) -> Iterator[tuple[Any, list[Any]]]:
        for source, span in zip(self.sources, pairwise(self.bounds), strict=True):
            if span[1] > span[0]:
                yield source, [_cut(array, *span) for array in aligned]

    def _delayed(self, work: Callable[..., T], aligned: Sequence[Any]) -> list[Any]:
        import dask

        shared = dask.delayed(partial(_run, work, self.steps), traverse=False)  # one copy for each worker
        return [
            dask.delayed(operator.call)(shared, source if _is_delayed(source) else dask.delayed(source)(), *rest)
            for source, rest in self._spans(aligned)
        ]

    def _local(self, work: Callable[..., T], aligned: Sequence[Any]) -> Iterator[T]:
        def run(source: Callable[[], Any], rest: list[Any]) -> T:
            return _run(work, self.steps, source(), *rest)

        workers = _threads() if self.threaded and len(self.sources) > 1 else 1
        if not 1 < workers <= len(self.sources):
            yield from (run(*span) for span in self._spans(aligned))
            return
        # One BLAS thread for each chunk, so that the element-wise work runs in parallel too.
        with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
            running: deque[Future[T]] = deque()
            for span in self._spans(aligned):
                running.append(pool.submit(run, *span))
                if len(running) > workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


def total(terms: Iterable[T]) -> T:
    """The sum of terms that need not be numbers."""
    return reduce(operator.add, terms)


def slices(rows: int, width: int, x: Array = None) -> list[slice]:
    """Even runs of rows that bound a block of `width` columns, within a part that someone else cut."""
    on_device = x is not None and compat.is_torch_array(x) and x.device.type != "cpu"
    count = _count(rows, width, DEVICE_CHUNK_CELLS if on_device else CHUNK_CELLS)
    return [slice(*span) for span in pairwise(_even_bounds(rows, count))]


def take_rows(x: Any, rows: np.ndarray) -> Any:
    """The sorted `rows` of an array, brought to the host, or of an Arrow table."""
    if isinstance(x, np.ndarray) or is_sparse(x) or compat.is_dask_array(x):
        return to_host(x[rows])
    if not compat.is_array_api_obj(x):
        return x.take(rows)
    xp = namespace(x)
    return to_host(xp.take(x, xp.asarray(rows, device=compat.device(x)), axis=0))


def _run(work: Callable[..., T], steps: Sequence[Callable[[Any], Any]], part: Any, *rest: Any) -> T:
    for step in steps:
        part = step(part)
    return work(part, *rest)


def _deferred(source: Any, step: Callable[[Any], Any]) -> Any:
    if _is_delayed(source):
        import dask

        return dask.delayed(step)(source)
    return partial(_load_then, source, step)


def _load_then(source: Callable[[], Any], step: Callable[[Any], Any]) -> Any:
    return step(source())


def _is_delayed(source: object) -> bool:
    return hasattr(source, "__dask_graph__")


def _cut(x: Any, start: int, stop: int) -> Any:
    if x is None:
        return None
    if isinstance(x, tuple):
        return tuple(_cut(item, start, stop) for item in x)
    return x[start:stop, ...] if compat.is_array_api_obj(x) else x[start:stop]


def _count(rows: int, width: int, cells: int) -> int:
    return max(1, -(-rows // max(1, cells // max(1, width))))


def _even_bounds(rows: int, count: int) -> list[int]:
    return [rows * i // count for i in range(count + 1)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _threads() -> int:
    """As many as BLAS would use, so that OMP_NUM_THREADS and threadpoolctl are obeyed."""
    return max((library["num_threads"] for library in _blas().info()), default=1)
