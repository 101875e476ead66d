"""Map-reduce over chunks of rows: in this thread, in a thread pool, or on Dask."""

from __future__ import annotations

import operator
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any, TypeVar

import array_api_compat as compat
import numpy as np

from outgrow.spectral.backend import HOST, Array, Backend, blas, is_sparse, namespace, to_host

T = TypeVar("T")

CHUNK_CELLS = 8_000_000
"""Entries of a kernel block. More would spend less time adding Gram matrices, and more memory per thread."""
DEVICE_CHUNK_CELLS = 2**27
"""The same on a GPU, which needs larger products to stay busy."""
FAN_IN = 8
"""Results summed by one Dask task: a wider tree has fewer steps, and holds more matrices on one worker."""
PIECES_AT_ONCE = 4
"""Pieces of a stream that are processed concurrently. More of them keep more cores busy, and take more memory."""
_MIN_DASK_CELLS = 2**22  # Smaller Dask chunks are merged, since their Gram matrices would be larger than they are.
_POOL = "outgrow-chunks"


@dataclass(frozen=True)
class Parts:
    """Rows that are loaded one part at a time: slices of an array, blocks of a Dask array, row groups of a file.

    Each source is a function of no arguments, or a Dask `Delayed`. Part i holds rows bounds[i] to bounds[i + 1].
    A part too large to hold is a stream: `pieces(part)` yields its rows, and steps and work apply to each piece.
    """

    sources: Sequence[Any]
    bounds: Sequence[int]
    remote: bool = False
    threaded: bool = True
    steps: tuple[Callable[[Any], Any], ...] = ()
    pieces: Callable[[Any], Iterable[Any]] | None = None

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @classmethod
    def of(cls, x: Array, width: int, backend: Backend = HOST) -> Parts:
        """Cut an array into parts small enough for a block of `width` more columns."""
        if isinstance(x, Parts):
            return x
        if compat.is_dask_array(x):
            x = x.rechunk({0: "auto" if x.numblocks[1] > 1 else x.chunks[0], 1: -1})
            x = x.rechunk({0: _merged(x.chunks[0], _MIN_DASK_CELLS // max(width, x.shape[1], 1) if width else 0)})
            return cls(list(x.to_delayed().ravel()), np.cumsum([0, *x.chunks[0]]).tolist(), remote=True)
        host = backend == HOST and (not compat.is_array_api_obj(x) or isinstance(x, np.ndarray))
        cells = DEVICE_CHUNK_CELLS if str(backend.device).startswith("cuda") else CHUNK_CELLS
        count = _chunk_count(x.shape[0], max(width, x.shape[1]), cells)
        if host and count > 1:
            count = min(-(-count // _threads()) * _threads(), x.shape[0])  # so that no thread idles at the end
        bounds = _even_bounds(x.shape[0], count)
        return cls([partial(_cut, x, *span) for span in pairwise(bounds)], bounds, threaded=host)

    def then(self, step: Callable[[Any], Any]) -> Parts:
        """These parts, each passed through `step` when it is loaded."""
        return replace(self, steps=(*self.steps, step))

    def in_turn(self) -> Parts:
        """These parts, processed sequentially instead of in threads. Dask parts are not affected."""
        return replace(self, threaded=False)

    def map(self, work: Callable[..., T], *aligned: Any) -> list[T]:
        """Call work(part, *rows) for every part in order, where `rows` are that part's rows of each aligned array."""
        return list(self.each(work, *aligned))

    def each(self, work: Callable[..., T], *aligned: Any) -> Iterator[T]:
        """A lazy `map`: local parts are computed only a few ahead of the consumer."""
        if not self.remote:
            return self._local(work, aligned)
        return (result for results in _compute(self._delayed(list, work, aligned)) for result in results)

    def sum(self, work: Callable[..., T], *aligned: Any) -> T:
        """Sum the results of `map` without holding them all. The order of addition is fixed."""
        if not self.remote:
            return total(self._local(work, aligned))
        import dask

        terms = self._delayed(total, work, aligned)
        while len(terms) > 1:
            terms = [dask.delayed(total)(terms[i : i + FAN_IN]) for i in range(0, len(terms), FAN_IN)]
        return _compute(terms)[0]

    def _spans(self, aligned: Sequence[Any]) -> Iterator[tuple[Any, list[Any]]]:
        for source, span in zip(self.sources, pairwise(self.bounds), strict=True):
            if span[1] > span[0]:
                yield source, [_cut(array, *span) for array in aligned]

    def _delayed(self, gather: Callable[[Any], Any], work: Callable[..., Any], aligned: Sequence[Any]) -> list[Any]:
        """One Dask task for each part. The shared function is a single node of the graph, so it is sent to each worker
        once and, unlike scattered data, survives the loss of a worker."""
        import dask

        shared = dask.delayed(partial(_run_part, gather, self.pieces, partial(_run, work, self.steps)), traverse=False)
        return [
            dask.delayed(operator.call)(shared, load if dask.is_dask_collection(load) else dask.delayed(load)(), *rest)
            for load, rest in self._spans(aligned)
        ]

    def _local(self, work: Callable[..., T], aligned: Sequence[Any]) -> Iterator[T]:
        run = partial(_run, work, self.steps)
        nested = threading.current_thread().name.startswith(_POOL)
        threads = _threads() if self.threaded and not nested and (self.pieces or len(self.sources) > 1) else 1
        if self.pieces:
            pieces = ((piece, rest) for source, rest in self._spans(aligned) for piece in self.pieces(source()))
            return _in_order((partial(run, piece, *rest) for piece, rest in pieces), min(threads, PIECES_AT_ONCE))
        calls = (partial(lambda load, rest: run(load(), *rest), *span) for span in self._spans(aligned))
        return _in_order(calls, threads if threads <= len(self.sources) else 1)


def _in_order(calls: Iterable[Callable[[], T]], workers: int) -> Iterator[T]:
    if workers == 1:
        yield from map(operator.call, calls)
        return
    # With a call for every core, one BLAS thread each, so that the element-wise work runs in parallel too.
    limit = blas().limit(limits=1) if workers == _threads() else nullcontext()
    with limit, ThreadPoolExecutor(workers, _POOL) as pool:
        running: deque[Future[T]] = deque()
        for call in calls:
            running.append(pool.submit(call))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _compute(tasks: list[Any]) -> tuple[Any, ...]:
    import dask

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # the landmarks are in it on purpose
        return dask.compute(*tasks)


def total(terms: Iterable[Any]) -> Any:
    """The sum of the terms that are not None, or None if there are none: a stream may have no pieces."""
    return reduce(lambda a, b: b if a is None else a + b, (term for term in terms if term is not None), None)


def slices(rows: int, width: int, x: Array = None) -> list[slice]:
    """Equal slices of `rows` rows, each small enough for a block of `width` columns on the device of `x`."""
    on_device = x is not None and compat.is_torch_array(x) and x.device.type != "cpu"
    count = _chunk_count(rows, width, DEVICE_CHUNK_CELLS if on_device else CHUNK_CELLS)
    return [slice(*span) for span in pairwise(_even_bounds(rows, count))]


def take_rows(x: Any, rows: np.ndarray) -> Any:
    """The sorted `rows` of an array, brought to the host, or of an Arrow table."""
    if compat.is_dask_array(x) and len(rows):  # cut each chunk where it lies: indexing would shuffle between workers
        return np.concatenate(_selected_rows(Parts.of(x, 0), rows).map(to_host))
    if isinstance(x, np.ndarray) or is_sparse(x) or compat.is_dask_array(x):
        return to_host(x[rows])
    if not compat.is_array_api_obj(x):
        return x.take(rows)
    xp = namespace(x)
    return to_host(xp.take(x, xp.asarray(rows, device=compat.device(x)), axis=0))


def _selected_rows(parts: Parts, rows: np.ndarray) -> Parts:
    """The chunks of a Dask array that hold any of the sorted `rows`, each cut down to those rows."""
    import dask

    edges = np.searchsorted(rows, parts.bounds)
    sources = [
        dask.delayed(partial(take_rows, rows=rows[low:high] - start))(source)
        for source, start, (low, high) in zip(parts.sources, parts.bounds, pairwise(edges), strict=False)
        if high > low
    ]
    return replace(parts, sources=sources, bounds=np.unique(edges).tolist())


def _run(work: Callable[..., T], steps: Sequence[Callable[[Any], Any]], part: Any, *rest: Any) -> T:
    for step in steps:
        part = step(part)
    return work(part, *rest)


def _run_part(gather: Callable[[Any], T], pieces: Any, run: Callable[..., Any], part: Any, *rest: Any) -> T:
    return gather(run(piece, *rest) for piece in (pieces(part) if pieces else [part]))


def _cut(x: Any, start: int, stop: int) -> Any:
    if x is None:
        return None
    if isinstance(x, tuple):
        return tuple(_cut(item, start, stop) for item in x)
    return x[start:stop, ...] if compat.is_array_api_obj(x) else x[start:stop]


def _chunk_count(rows: int, width: int, cells: int) -> int:
    return max(1, -(-rows // max(1, cells // max(1, width))))


def _merged(sizes: Sequence[int], least: int) -> tuple[int, ...]:
    merged = [sizes[0]]
    for size in sizes[1:]:
        if merged[-1] < least:
            merged[-1] += size
        else:
            merged.append(size)
    return tuple(merged)


def _even_bounds(rows: int, count: int) -> list[int]:
    return [rows * i // count for i in range(count + 1)]


def _threads() -> int:
    """The number of threads that BLAS would use, which respects OMP_NUM_THREADS and threadpoolctl."""
    return max((library["num_threads"] for library in blas().info()), default=1)
