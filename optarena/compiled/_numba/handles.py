"""Hands arrays and functions to compiled code once, so that later calls convert nothing.

Calling numba from Python costs about 50 ns for each array and microseconds for a function. A handle
is one pointer. A function in a handle is called through a pointer too, so its callers are compiled
once for all functions of that signature.
"""

import array
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

from numba import typeof, types
from numba.core import cgutils
from numba.experimental import structref
from numba.extending import NativeValue, box, typeof_impl, unbox

from optarena.compiled._numba.cache import KernelCache
from optarena.compiled._numba.compiler import compile_cached
from optarena.compiled._numba.intrinsics import intrinsic


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(array.array):  # type: ignore[type-arg]
    """Holds `contents`, which only compiled code can read. Its one item is their address.

    numba's own proxy class would make `Run.evaluate` a third slower, and numba takes 500 ns to find
    its type in a checked call. It finds a buffer's type quickly, by the buffer's class, so each
    type of contents has a subclass.
    """

    contents: Any
    kind: ClassVar[Any]
    owners: tuple[Any, Any]
    """Keeps alive the memory at the address, and the Python objects that it refers to."""


@cache
def _handle_class(kind: Any) -> type[Handle]:
    return type("Handle", (Handle,), {"kind": kind})


structref.define_constructor(Handle, _HandleType, ["contents"])
typeof_impl.register(Handle)(lambda handle, _: handle.kind)


@box(_HandleType)  # type: ignore[untyped-decorator]
def _to_python(kind: Any, value: Any, c: Any) -> Any:
    """A new handle reaches Python as its numba type, its address and the owner of its memory."""
    memory = c.context.make_helper(c.builder, kind, value).meminfo
    items = [
        c.pyapi.unserialize(c.pyapi.serialize_object(kind)),
        c.box(types.voidptr, memory),
        c.box(types.MemInfoPointer(types.voidptr), memory),
    ]
    result = c.pyapi.tuple_pack(items)
    for item in items:
        c.pyapi.decref(item)
    return result


@unbox(_HandleType)  # type: ignore[untyped-decorator]
def _from_python(kind: Any, value: Any, c: Any) -> NativeValue:
    native, buffer = c.context.make_helper(c.builder, kind), c.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(c.builder, c.pyapi.get_buffer(value, buffer))
    with c.builder.if_then(c.builder.not_(failed), likely=True):
        # The first member of a `Py_buffer` points to the items.
        items = c.builder.bitcast(buffer, cgutils.voidptr_t.as_pointer().as_pointer())
        native.meminfo = c.builder.load(c.builder.load(items))
        c.pyapi.release_buffer(buffer)
        c.context.nrt.incref(c.builder, kind, native._getvalue())
    return NativeValue(native._getvalue(), is_error=failed)


@intrinsic
def _borrow(_: Any, value: Any) -> Any:
    """The same arrays without owners. Counting references to them would slow every evaluation."""

    def disown(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if isinstance(kind, types.Array):
            view = context.make_array(kind)(context, builder, item)
            view.meminfo, view.parent = view.meminfo.type(None), view.parent.type(None)
            return view._getvalue()
        members: Any = kind if isinstance(kind, types.BaseTuple) else ()
        for index, member in enumerate(members):
            borrowed = disown(context, builder, member, builder.extract_value(item, index))
            item = builder.insert_value(item, borrowed, index)
        return item

    return value(value), lambda context, builder, _, args: disown(context, builder, value, args[0])


def _construct(contents: Any) -> Any:
    return Handle(_borrow(contents))


_constructor: Any = compile_cached(_construct, allocates=True)


def _new_handle(constructor: Callable[[Any], Any], contents: Any) -> Handle:
    kind, address, memory = constructor(contents)
    handle = _handle_class(kind)("Q", [address])
    handle.owners = memory, contents
    return handle


def data_handle(*contents: Any) -> Handle:
    """A handle whose contents are this tuple of arrays, numbers and tuples of them."""
    return _new_handle(_constructor, contents)


def function_handle(function: Any, *argument_types: Any) -> Handle:
    """Compile a numba function that returns nothing for these types, and put it in a handle."""
    KernelCache.replace_numbas(function)
    function.compile(argument_types)
    kind = types.FunctionType(types.none(*argument_types))
    return _new_handle(_constructor.compile((kind,)), function)


_entry_points: dict[tuple[Any, ...], Callable[..., Any]] = {}


def entry_point(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A compiled function's machine code for these handles and for numbers like these.

    Calling it skips numba's check of the types, which would double the cost of `Run.evaluate`.
    Numbers are converted, but a handle of another type or an array of another layout would corrupt
    memory. So arrays are refused, and the caller must go on passing the same handles.
    """
    key = function, *map(type, arguments)
    if key not in _entry_points:
        kinds = tuple(map(typeof, arguments))
        if not all(isinstance(kind, _HandleType | types.Number | types.Boolean) for kind in kinds):
            raise TypeError(f"an unchecked call takes only handles and numbers, not {kinds}")
        _entry_points[key] = function.compile(kinds)
    return _entry_points[key]
