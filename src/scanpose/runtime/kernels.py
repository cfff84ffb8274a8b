"""The Numba settings that every compiled function uses."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile on first call, cache on disk, and run without the GIL."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: F) -> F:
    """A helper of kernels that is compiled into its caller, so vectors stay in registers."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))
