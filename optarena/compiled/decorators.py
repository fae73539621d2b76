"""The decorators that compile a function with numba. Division by zero follows NumPy's rules."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

from optarena.compiled._numba.compiler import compile_cached, register_inline

F = TypeVar("F", bound=Callable[..., Any])


def jit(function: F) -> F:
    """Compile a function on first use, and cache it on disk.

    The cache follows the constants and helpers that the function uses, wherever they come from.
    """
    return compile_cached(function, allocates=True)


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, reorder: bool) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, reorder: bool = False) -> Any:
    """As `jit`, for a function that allocates no array. Its views cost no reference counting.

    `@kernel(reorder=True)` lets the compiler reorder sums and fuse multiplications with them, so
    that dot products vectorize. Rounding then depends on the processor and on an element's place
    in a loop, so such a function must work on one run at a time.
    """
    decorate = partial(compile_cached, allocates=False, reorder=reorder)
    return decorate if function is None else decorate(function)


def inline(function: F) -> F:
    """Mark a helper that allocates no array and is compiled into its callers.

    Called from Python, it runs as a plain function.
    """
    register_inline(function)
    return function
