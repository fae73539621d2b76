"""Hands arrays and functions to compiled code once, so that later calls convert nothing.

Calling numba from Python costs about 50 ns for each array and microseconds for a function.
A box is one pointer, and the functions in boxes are called through pointers, so the harness is
compiled once for all problems and optimizers.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.experimental import structref
from numba.extending import NativeValue, box, intrinsic, typeof_impl, unbox

from optarena.compiled import Slots, Step, jit
from optarena.compiled._cache import KernelCache
from optarena.harness.state import RunState, Workspace
from optarena.problem.protocols import Kernel
from optarena.typing import Floats, Ints

_POINTER = types.MemInfoPointer(types.voidptr)


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(tuple[Any]):
    """Holds `contents`, which only compiled code can read. Its one item is numba's pointer.

    numba's own proxy finds that pointer by name, which is a tenth of the cost of `Run.evaluate`.
    """

    contents: Any
    kind: Any
    owner: Any
    """Keeps the arrays alive."""


structref.define_constructor(Handle, _HandleType, ["contents"])
typeof_impl.register(Handle)(lambda value, context: value.kind)


@box(_HandleType)  # type: ignore[untyped-decorator]
def _to_python(kind: Any, value: Any, c: Any) -> Any:
    return c.box(_POINTER, c.context.make_helper(c.builder, kind, value).meminfo)


@unbox(_HandleType)  # type: ignore[untyped-decorator]
def _from_python(kind: Any, value: Any, c: Any) -> NativeValue:
    native = c.context.make_helper(c.builder, kind)
    native.meminfo = c.unbox(_POINTER, c.pyapi.tuple_getitem(value, 0)).value
    return NativeValue(native._getvalue())


@intrinsic
def _borrow(typing_context: Any, value: Any) -> Any:
    """The same arrays without owners, so that kernels do no atomic reference counting."""

    def disown(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, item)
            array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
            return array._getvalue()
        members: Any = kind if isinstance(kind, types.BaseTuple) else ()
        for index, member in enumerate(members):
            borrowed = disown(context, builder, member, builder.extract_value(item, index))
            item = builder.insert_value(item, borrowed, index)
        return item

    return value(value), lambda context, builder, _, args: disown(context, builder, value, args[0])


def _entry(function: Any, argument_types: tuple[Any, ...]) -> Callable[..., Any]:
    """A compiled function without numba's dispatch, which checks the types on every call."""
    return function.compile(argument_types)  # type: ignore[no-any-return]


_constructors: dict[str, tuple[Callable[[Any], Any], Any]] = {}


def _handle(name: str, contents: Any, kind: Any = None) -> Handle:
    """Box something whose numba type is the same whenever `name` is."""
    if name not in _constructors:

        def new_handle(contents: Any) -> Handle:
            return Handle(_borrow(contents))  # type: ignore[call-arg]

        kind = kind or numba.typeof(contents)
        _constructors[name] = _entry(jit(new_handle), (kind,)), _HandleType([("contents", kind)])  # type: ignore[no-untyped-call]
    pointer_to, kind = _constructors[name]
    handle = Handle([pointer_to(contents)])
    handle.kind, handle.owner = kind, contents
    return handle


def evaluator_handle(state: RunState, work: Workspace) -> Handle:
    """Box what the accounting works on."""
    return _handle("bench", (state, work))


def step_state_handle(slots: Slots, options: Floats, queue: Ints) -> Handle:
    """Box what a compiled step works on, and the runs that wait for a slot."""
    return _handle("status", (slots, options, queue))


_VECTOR, _MATRIX, _CUBE = (types.Array(types.float64, rank, "C") for rank in (1, 2, 3))
_MASK = types.Array(types.boolean, 1, "C")
_SLOTS = types.NamedTuple(
    (_MATRIX, _VECTOR, _MATRIX, _MATRIX, *[_MASK] * 3, _MATRIX, _CUBE, _CUBE, _VECTOR, _VECTOR),
    Slots,
)


def _function_handle(name: str, function: Any, *argument_types: Any) -> Handle:
    KernelCache.replace_numbas(function)
    function.compile(argument_types)
    return _handle(name, function, types.FunctionType(types.none(*argument_types)))


@cache
def kernel_handle(kernel: Kernel) -> Handle:
    """Compile a problem's kernel and box it."""
    return _function_handle("kernel", kernel, _MATRIX, _MATRIX, _VECTOR, _MATRIX, types.boolean)


@cache
def step_handle(step: Step) -> Handle:
    """Compile an optimizer's step and box it."""
    return _function_handle("step", step, _SLOTS, types.int64, _VECTOR)


class Precompiled:
    """A module's compiled functions, each specialised to the arguments of its first call.

    Nothing checks later calls, so callers pass only arrays whose type and layout they have set.
    """

    def __init__(self, module: Any) -> None:
        self._module = module

    def entry(self, name: str, *arguments: Any) -> Callable[..., Any]:
        """A function, compiled for arguments like these."""
        if name not in vars(self):
            kinds = tuple(map(numba.typeof, arguments))
            setattr(self, name, _entry(getattr(self._module, name), kinds))
        return vars(self)[name]  # type: ignore[no-any-return]

    def __getattr__(self, name: str) -> Any:
        getattr(self._module, name)  # an unknown name fails here, not at its first call
        return lambda *arguments: self.entry(name, *arguments)(*arguments)
