"""The options with which numba compiles, and the other parts of numba that are not public."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import cpu_target
from numba.extending import register_jitable
from numba.np.random import _constants

from optarena.compiled._numba.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

ziggurat = _constants
"""numba's copy of the tables from which NumPy draws normal numbers."""


def compile_cached(function: F, allocates: bool, reorder: bool = False) -> F:
    """A function that is compiled on first use and stored in the `KernelCache`."""
    options: dict[str, Any] = {"error_model": "numpy"}
    if not allocates:
        options["_nrt"] = False
    if reorder:
        options["fastmath"] = {"reassoc", "contract"}
    compiled = numba.njit(**options)(function)
    KernelCache.attach(compiled)
    return cast("F", compiled)


def register_inline(function: Callable[..., Any]) -> None:
    """Let compiled code call a plain function, which is inlined and counts no references."""
    register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)


def load_compiler() -> None:
    """Load numba's implementations now, which it would otherwise do at the first compiled call."""
    cpu_target.target_context.refresh()
