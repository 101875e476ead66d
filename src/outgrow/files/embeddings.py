"""A .npy file with one vector for each row of a table."""

from __future__ import annotations

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.files.atomic import PathLike


def read_embeddings(path: PathLike, rows: int) -> np.ndarray:
    """The matrix (rows, width), mapped into memory rather than read."""
    try:
        matrix = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise OutgrowError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, EOFError) as error:
        raise OutgrowError(f"{path} is not a whole .npy file of numbers. Write it with numpy.save.") from error
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or len(matrix) != rows or not matrix.size:
        raise OutgrowError(
            f"{path} holds {matrix.dtype} of shape {matrix.shape}, and the table has {rows:,} rows. "
            "Save a matrix of numbers with one row for each of them, in the same order."
        )
    return matrix
