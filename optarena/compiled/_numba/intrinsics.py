"""Operations for kernels that plain numba code cannot express, or only slowly.

An intrinsic receives the types of its arguments, and returns a signature and a code generator, or
None to refuse those types. Its callers leave out the first parameter.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import extending, types
from numba.core import cgutils


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """numba's decorator, set so that the definition sees the values of constant arguments."""
    return cast("Callable[..., Any]", extending.intrinsic(prefer_literal=True)(definition))


@intrinsic
def flat(_: Any, matrix: Any, rows: Any) -> Any:
    """`matrix[:rows]` as one vector, over which a loop vectorizes even if the rows are short.

    The matrix is C-ordered. The view does not keep it alive, and `rows` is not checked.
    """
    kind = matrix.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(matrix)(context, builder, arguments[0])
        length = builder.mul(arguments[1], builder.extract_value(source.shape, 1))
        view = context.make_array(kind)(context, builder)
        layout = {"shape": [length], "strides": [source.itemsize], "itemsize": source.itemsize}
        context.populate_array(view, data=source.data, meminfo=None, **layout)
        return view._getvalue()

    return (kind(matrix, types.intp), generate) if matrix.layout == "C" else None


@intrinsic
def copy_row(_: Any, to: Any, to_row: Any, source: Any, row: Any) -> Any:
    """`to[to_row] = source[row]` for C-ordered float64 matrices of one width, with no checks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        starts = []
        for kind, value, index in ((to, *arguments[:2]), (source, *arguments[2:])):
            array = context.make_array(kind)(context, builder, value)
            width = builder.extract_value(array.shape, 1)
            starts.append(builder.gep(array.data, [builder.mul(index, width)]))
        cgutils.raw_memmove(builder, starts[0], starts[1], width, 8)

    sound = to.dtype == source.dtype == types.float64 and to.layout == source.layout == "C"
    return (types.none(to, types.intp, source, types.intp), generate) if sound else None


@intrinsic
def out_of_line(_: Any) -> Any:
    """Keep one shared copy of the `inline` function that calls this, which compiles sooner."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")

    return types.none(), generate
