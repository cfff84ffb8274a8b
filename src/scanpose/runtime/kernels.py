"""The Numba settings that every compiled function uses."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar, cast

import numba

from scanpose.runtime.progress import log

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile on first call, and run without the GIL. It is cached in the package, or else for the user."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # As in a read-only container.
        _warn_uncached()
    return cast(F, compiled)


@cache
def _warn_uncached() -> None:
    log.warning("No folder can keep compiled code, so each start is slow. Set NUMBA_CACHE_DIR to one.")


def inlined(function: F) -> F:
    """A helper of kernels that is compiled into its caller, so vectors stay in registers."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))
