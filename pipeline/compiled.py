"""What the numerical code has in common: array types, and how kernels are compiled and run."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from types import ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Items = NDArray[Any]  # A structured array. Kernels read its fields as attributes.
Item = Any  # One of its rows.


# Kernels work in arrays that they are handed and allocate none, so they need no reference counting (_nrt).
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and keep the result on disk."""
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def vector_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be reordered, so that they run in vector registers."""
    return cast(F, numba.njit(cache=True, fastmath={"reassoc", "contract"}, **_OPTIONS)(function))


def least_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel that never meets NaN, so that its searches for a minimum run in vector registers."""
    return cast(F, numba.njit(cache=True, fastmath={"reassoc", "nnan", "nsz"}, **_OPTIONS)(function))


def step[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def viewer[F: Callable[..., Any]](function: F) -> F:
    """A step that returns views of memory, which numba allows only with reference counting compiled in."""
    return cast(F, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=True)(function))


def fingerprint(*modules: ModuleType) -> int:
    """numba's cache misses changes in other files. A kernel that closes over this number notices them."""
    return zlib.crc32("".join(map(inspect.getsource, modules)).encode())


def one_thread() -> AbstractContextManager[object]:
    """Linear algebra on one thread sums in one order, so a fit is the same on a machine with more cores."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


_thread_pools = cache(ThreadpoolController)


def _pointer(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), emit


pointer: Callable[[int], Any] = intrinsic(_pointer)
