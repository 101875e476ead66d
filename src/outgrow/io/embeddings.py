"""A .npy file with one vector for each row of a table."""

from __future__ import annotations

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.io.atomic import PathLike

_WINDOW_BYTES = 1 << 26  # pages stay in memory while they are mapped, so each window has a map of its own


def read_embeddings(path: PathLike, total: int, rows: np.ndarray | None = None) -> np.ndarray:
    """Return the matrix (total, width) as a memory map, or a copy of its `rows`, which must be sorted."""
    matrix = _memory_map(path)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or len(matrix) != total or not matrix.size:
        raise OutgrowError(
            f"{path} holds {matrix.dtype} of shape {matrix.shape}, and the table has {total:,} rows. "
            "Save a matrix of numbers with one row for each of them, in the same order."
        )
    if rows is None:
        return matrix
    edges = np.flatnonzero(np.diff(rows * matrix[0].nbytes // _WINDOW_BYTES)) + 1
    windows = [np.asarray(_memory_map(path)[window]) for window in np.split(rows, edges)]
    return windows[0] if len(windows) == 1 else np.concatenate(windows)


def count_vectors(path: PathLike) -> int | None:
    """How many rows the file has, if it holds a matrix."""
    matrix = _memory_map(path)
    return len(matrix) if matrix.ndim == 2 else None


def _memory_map(path: PathLike) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise OutgrowError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, EOFError) as error:
        raise OutgrowError(f"{path} is not a whole .npy file of numbers. Write it with numpy.save.") from error
