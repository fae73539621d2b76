"""The handles through which the harness passes its arrays, kernels and steps to compiled code."""

from functools import cache

from numba import types

from optarena.compiled import Slots, Step
from optarena.compiled._numba.handles import Handle as Handle
from optarena.compiled._numba.handles import function_handle
from optarena.problem.protocols import Kernel

_VECTOR, _MATRIX, _CUBE = (types.Array(types.float64, rank, "C") for rank in (1, 2, 3))
_MASK = types.Array(types.boolean, 1, "C")
_SLOTS = types.NamedTuple(
    (_MATRIX, _VECTOR, _MATRIX, _MATRIX, *[_MASK] * 3, _MATRIX, _CUBE, _CUBE, _VECTOR, _VECTOR),
    Slots,
)


@cache
def kernel_handle(kernel: Kernel) -> Handle:
    """Compile a problem's kernel, and return a handle on it."""
    return function_handle(kernel, _MATRIX, _MATRIX, _VECTOR, _MATRIX, types.boolean)


@cache
def step_handle(step: Step) -> Handle:
    """Compile an optimizer's step, and return a handle on it."""
    return function_handle(step, _SLOTS, types.int64, _VECTOR)
