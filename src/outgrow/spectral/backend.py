"""Array libraries and devices, and the primitives that the array API lacks or that one library does faster."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np
from threadpoolctl import ThreadpoolController

from outgrow.errors import OutgrowError, install_extra

Array: TypeAlias = Any
"""An array of any library that follows the array API standard."""
_PRECISION_LOCK = threading.RLock()  # torch's precision settings are shared by all threads.


def namespace(x: Array) -> Any:
    """The array API namespace of `x`. NumPy follows the standard itself, and is faster without a wrapper."""
    return np if isinstance(x, np.ndarray) else compat.array_namespace(x)


def is_sparse(x: object) -> bool:
    """Whether `x` is a SciPy sparse matrix, without importing SciPy to find out."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(x)


def to_host(x: Array) -> np.ndarray:
    """`x` as a dense NumPy array."""
    if compat.is_torch_array(x):
        x = x.detach().cpu()
        return (x.float() if x.is_floating_point() and x.element_size() < 4 else x).numpy()
    return x.toarray() if is_sparse(x) else np.asarray(x)


def hosted(value: Any) -> Any:
    """An array, or a dataclass with arrays at any depth, moved to the host."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: hosted(getattr(value, field.name)) for field in fields(value)})
    return to_host(value) if compat.is_array_api_obj(value) else value


def like(x: Array, template: Array) -> Array:
    """Convert `x` to the library, device and dtype of `template`."""
    if isinstance(x, np.ndarray) and not isinstance(template, np.ndarray):
        x = np.require(x, requirements=["C", "W"])  # torch takes neither read-only nor reversed memory
    elif compat.is_torch_array(x):
        x = x.detach() if compat.is_torch_array(template) else to_host(x)
    elif is_sparse(x):
        x = x.toarray()
    return namespace(template).asarray(x, dtype=template.dtype, device=compat.device(template))


def cast(x: Array, dtype: str) -> Array:
    """`x` as "float32" or "float64", copied only if it changes."""
    xp = namespace(x)
    return xp.astype(x, getattr(xp, dtype), copy=False)


@dataclass(frozen=True)
class Backend:
    """An array library, by module name, and one of its devices."""

    module: str = "numpy"
    device: Any = "cpu"

    @classmethod
    def choose(cls, x: object, device: str | None = None) -> Backend:
        """The device asked for, else the one that holds `x`. Dask, sparse and devices without float64 use NumPy."""
        if device not in (None, "cpu"):
            return cls("array_api_compat.torch", _torch_device(str(device)))
        if device or not compat.is_array_api_obj(x) or compat.is_dask_array(x) or compat.is_numpy_array(x):
            return cls()
        xp, held_on = namespace(x), compat.device(x)
        return cls(xp.__name__, held_on) if "float64" in xp.__array_namespace_info__().dtypes(device=held_on) else cls()

    def put(self, x: Array, dtype: str = "float64") -> Array:
        """`x` on this back end."""
        xp = import_module(self.module)
        return like(x, xp.empty(0, dtype=getattr(xp, dtype), device=self.device))

    def take(self, x: Array) -> Array:
        """`x` on this back end, in float32 if it is already, else in float64."""
        return self.put(x, "float32" if str(x.dtype).endswith("float32") else "float64")


HOST = Backend()


def _torch_device(name: str) -> Any:
    try:
        import torch
    except ImportError:
        raise OutgrowError(f"Device {name!r} needs torch. {install_extra('gpu')} Or use the device 'cpu'.") from None
    try:
        return torch.empty(0, dtype=torch.float64, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise OutgrowError(f"torch cannot compute in float64 on device {name!r}. Use 'cpu'. ({error})") from None


@cache
def blas() -> ThreadpoolController:
    """The BLAS libraries behind NumPy and SciPy."""
    import scipy.linalg  # noqa: F401  (threadpoolctl sees SciPy's BLAS only once it is loaded)

    return ThreadpoolController().select(user_api="blas")


def one_thread_if(small: bool) -> AbstractContextManager[Any]:
    """Limit BLAS to one thread for small matrices: on a busy machine, threads can make them ten times slower."""
    return blas().limit(limits=1) if small else nullcontext()


@contextmanager
def full_precision(x: Array, *, convolutions: bool = False) -> Iterator[None]:
    """If `x` is a torch tensor, suspend autocast and TF32, which multiply float32 with 8 to 11 bits instead of 24."""
    with ExitStack() as stack:
        if compat.is_torch_array(x):
            torch = sys.modules["torch"]
            stack.enter_context(_PRECISION_LOCK)
            if torch.amp.is_autocast_available(x.device.type):
                stack.enter_context(torch.autocast(x.device.type, enabled=False))
            settings = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]
            for setting in settings + [torch.backends.cudnn.conv] * convolutions:
                stack.callback(_restore_precision, setting, setting.fp32_precision)
                setting.fp32_precision = "ieee"
        yield


def _restore_precision(setting: Any, precision: str) -> None:
    setting.fp32_precision = "none"  # A value that was inherited from torch's general setting stays inherited.
    if setting.fp32_precision != precision:
        setting.fp32_precision = precision


def symmetric_product(x: Array) -> Array:
    """x' x, of shape (m, m) for x of shape (n, m), in about half the operations of a general product."""
    width = x.shape[1]
    if isinstance(x, np.ndarray) or width < 512:
        return x.T @ x  # NumPy detects the symmetry and calls syrk.
    gram = namespace(x).empty((width, width), dtype=x.dtype, device=x.device)
    step = -(-width // 8)
    for start in range(0, width, step):
        stop = min(start + step, width)
        strip = x[:, start:stop].T @ x[:, start:]
        gram[start:stop, start:], gram[start:, start:stop] = strip, strip.T
    return gram


def exp_in_place(x: Array) -> Array:
    """exp(x), in the memory of `x` where the library allows it."""
    if isinstance(x, np.ndarray):
        return np.exp(x, out=x)
    return x.exp_() if compat.is_torch_array(x) else namespace(x).exp(x)


def at_least(x: Array, floor: float) -> Array:
    """max(x, floor), in the memory of `x` where the library allows it."""
    if isinstance(x, np.ndarray):
        return np.maximum(x, floor, out=x)
    return x.clamp_min_(floor) if compat.is_torch_array(x) else namespace(x).clip(x, min=floor)


def kth_smallest(x: Array, k: int) -> Array:
    """The k-th smallest entry of each row, counted from 0, of shape (n, 1)."""
    if isinstance(x, np.ndarray):
        return np.partition(x, k, axis=1)[:, k : k + 1].copy()
    if compat.is_torch_array(x):
        return x.kthvalue(k + 1, dim=1, keepdim=True).values
    return namespace(x).sort(x, axis=1)[:, k : k + 1]


def manhattan(a: Array, b: Array) -> Array:
    """The L1 distances between the rows of `a` (n, d) and those of `b` (m, d), of shape (n, m)."""
    if compat.is_torch_array(a):
        return sys.modules["torch"].cdist(a, b, p=1)
    from scipy.spatial.distance import cdist

    return like(cdist(to_host(a), to_host(b), "cityblock"), a)


def cholesky(matrix: Array) -> Array | None:
    """The lower Cholesky factor, or None if `matrix` is not positive definite."""
    try:
        if isinstance(matrix, np.ndarray):
            import scipy.linalg  # NumPy's makes two more copies

            return scipy.linalg.cholesky(matrix.T, lower=True, check_finite=False)
        return namespace(matrix).linalg.cholesky(matrix)
    except Exception as error:  # Each library defines a separate LinAlgError.
        if not type(error).__name__.endswith("LinAlgError"):
            raise
        return None


def solve_lower(lower: Array, b: Array, *, transposed: bool = False) -> Array:
    """Solve lower @ x = b, or lower' @ x = b if `transposed`, for a lower triangular matrix."""
    if isinstance(lower, np.ndarray):
        from scipy.linalg import solve_triangular

        return solve_triangular(lower, b, lower=True, trans=int(transposed), check_finite=False)
    matrix = lower.T if transposed else lower
    if compat.is_torch_array(lower):
        return sys.modules["torch"].linalg.solve_triangular(matrix, b, upper=transposed)
    return namespace(lower).linalg.solve(matrix, b)


def eigh(matrix: Array) -> tuple[Array, Array]:
    """Eigenvalues, largest first, and their eigenvectors as columns."""
    xp = namespace(matrix)
    if xp is np:
        import scipy.linalg  # NumPy would decompose float32 in float64, at nearly twice the time

        values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
        return values[::-1].copy(), vectors[:, ::-1].copy(order="F")
    values, vectors = xp.linalg.eigh(matrix)
    order = xp.argsort(values, descending=True)  # the standard leaves the order open
    return xp.take(values, order), xp.take(vectors, order, axis=1)
