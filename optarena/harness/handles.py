"""The handles through which the harness passes its arrays, kernels and steps to compiled code."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

from numba import types

from optarena.compiled import Slots, Step
from optarena.compiled._numba.handles import Handle as Handle
from optarena.compiled._numba.handles import data_handle, entry_point, function_handle
from optarena.harness.state import RunState, Workspace
from optarena.problem.protocols import Kernel
from optarena.typing import Floats, Ints

_VECTOR, _MATRIX, _CUBE = (types.Array(types.float64, rank, "C") for rank in (1, 2, 3))
_MASK = types.Array(types.boolean, 1, "C")
_SLOTS = types.NamedTuple(
    (_MATRIX, _VECTOR, _MATRIX, _MATRIX, *[_MASK] * 3, _MATRIX, _CUBE, _CUBE, _VECTOR, _VECTOR),
    Slots,
)


def evaluator_handle(state: RunState, work: Workspace) -> Handle:
    """A handle on the arrays that the accounting works on."""
    return data_handle(state, work)


def step_state_handle(slots: Slots, options: Floats, queue: Ints) -> Handle:
    """A handle on what a compiled step works on, and on the runs that wait for a slot."""
    return data_handle(slots, options, queue)


@cache
def kernel_handle(kernel: Kernel) -> Handle:
    """Compile a problem's kernel, and return a handle on it."""
    return function_handle(kernel, _MATRIX, _MATRIX, _VECTOR, _MATRIX, types.boolean)


@cache
def step_handle(step: Step) -> Handle:
    """Compile an optimizer's step, and return a handle on it."""
    return function_handle(step, _SLOTS, types.int64, _VECTOR)


class Precompiled:
    """A module's compiled functions. numba checks each call's types, except through `entry`."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def entry(self, name: str, *arguments: Any) -> Callable[..., Any]:
        """A function to call, unchecked, with these same handles and with numbers like these."""
        return entry_point(getattr(self, name), *arguments)

    def __getattr__(self, name: str) -> Any:
        function = vars(self)[name] = getattr(self._module, name)
        return function
