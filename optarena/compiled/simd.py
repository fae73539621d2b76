"""Eight floats at once, for kernels that work along a row.

A compiler may not reorder a sum, so it leaves a dot product scalar. `Lanes` spell the order
out: the sum is vectorized, and still rounds alike on every processor. They take + - * /,
and comparisons, with each other or with a number, and `math.sqrt` and `round`. Masks take & and |.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from optarena.compiled import inline
from optarena.typing import Floats

WIDTH = 8
Lanes: TypeAlias = Any
Index: TypeAlias = tuple[int, ...]
"""An index, not negative, for each axis of a C-ordered array. Lanes run along the last."""


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        super().__init__(f"lanes({element})")
        self.code = ir.VectorType(element, WIDTH)


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.code))
_LANES, _MASK, _INDEX = _Vector(ir.DoubleType()), _Vector(ir.IntType(1)), ir.IntType(32)


def _pick(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, WIDTH)(order))


def _repeat(builder: Any, item: Any) -> Any:
    empty = ir.VectorType(item.type, WIDTH)(None)
    return _pick(builder, builder.insert_element(empty, item, _INDEX(0)), [0] * WIDTH)


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _on_lanes(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator in which a number stands for eight copies of itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lanes(kind: Any, item: Any) -> Any:
            if isinstance(kind, _Vector):
                return item
            return _repeat(builder, context.cast(builder, item, kind, types.float64))

        return emit(builder, *map(lanes, signature.args, arguments))

    return generate


def _define(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Make one of Python's operators work on lanes."""

    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            return result(*kinds) if any(isinstance(kind, _Vector) for kind in kinds) else None

    infer_global(function)(Typing)
    for kinds in ([_Vector], [_Vector] * 2, [_Vector, types.Number], [types.Number, _Vector]):
        lower_builtin(function, *kinds)(_on_lanes(emit))


def _comparison(sign: str) -> Callable[..., Any]:
    compare = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, a, b: compare(builder, sign, a, b)


for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), _MASK, _comparison(_sign))
for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _LANES, getattr(ir.IRBuilder, _code))
    _define(getattr(operator, f"i{_name}"), _LANES, getattr(ir.IRBuilder, _code))
for _name in ("and", "or"):
    _define(getattr(operator, f"{_name}_"), _MASK, getattr(ir.IRBuilder, f"{_name}_"))
    _define(getattr(operator, f"i{_name}"), _MASK, getattr(ir.IRBuilder, f"{_name}_"))
_define(operator.neg, _LANES, ir.IRBuilder.fneg)
_define(math.sqrt, _LANES, lambda builder, a: _llvm(builder, "llvm.sqrt.v8f64", a.type, a))
_define(round, _LANES, lambda builder, a: _llvm(builder, "llvm.rint.v8f64", a.type, a))


def _zeros(context: Any) -> Any:
    return _LANES(), _on_lanes(lambda builder: _LANES.code(None))


def _count_from(context: Any, first: Any) -> Any:
    steps = _LANES.code([float(k) for k in range(WIDTH)])
    return _LANES(first), _on_lanes(lambda builder, lanes: builder.fadd(lanes, steps))


def _where(context: Any, mask: Any, a: Any, b: Any) -> Any:
    return _LANES(_MASK, a, b), _on_lanes(ir.IRBuilder.select)


def _fold(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        for gap in (4, 2, 1):
            swapped = _pick(builder, vector, [k ^ gap for k in range(WIDTH)])
            vector = combine(builder, vector, swapped)
        return builder.extract_element(vector, _INDEX(0))

    return types.float64(_LANES), _on_lanes(emit)


def _total(context: Any, lanes: Any) -> Any:
    return _fold(ir.IRBuilder.fadd)


def _product(context: Any, lanes: Any) -> Any:
    return _fold(ir.IRBuilder.fmul)


def _some(context: Any, mask: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        return _llvm(builder, "llvm.vector.reduce.or.v8i1", ir.IntType(1), vector)

    return types.boolean(_MASK), _on_lanes(emit)


zeros = cast("Callable[[], Lanes]", intrinsic(_zeros))
count_from = cast("Callable[[int], Lanes]", intrinsic(_count_from))
where = cast("Callable[[Lanes, Lanes, Lanes], Lanes]", intrinsic(_where))
total = cast("Callable[[Lanes], float]", intrinsic(_total))
product = cast("Callable[[Lanes], float]", intrinsic(_product))
some = cast("Callable[[Lanes], bool]", intrinsic(_some))
"""Whether a mask holds in any lane."""


def _access(array: Any, store: bool, cut: bool) -> Any:
    """The signature and code of a load or a store."""
    if (array.dtype, array.layout) != (types.float64, "C"):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        place = cgutils.unpack_tuple(builder, arguments[1])
        first = cgutils.get_item_pointer(context, builder, array, view, place)
        at = builder.bitcast(first, _LANES.code.as_pointer())
        left = builder.sub(builder.extract_value(view.shape, array.ndim - 1), place[-1])
        counts = ir.VectorType(left.type, WIDTH)(list(range(WIDTH)))
        mask = builder.icmp_signed("<", counts, _repeat(builder, left))
        reach = at, _INDEX(8), mask if cut else _MASK.code([1] * WIDTH)
        if store:
            _llvm(builder, "llvm.masked.store.v8f64.p0", ir.VoidType(), arguments[2], *reach)
            return context.get_dummy_value()
        return _llvm(builder, "llvm.masked.load.v8f64.p0", _LANES.code, *reach, _LANES.code(None))

    place = types.UniTuple(types.intp, array.ndim)
    return types.none(array, place, _LANES) if store else _LANES(array, place), generate


def _get(context: Any, array: Any, place: Any) -> Any:
    return _access(array, store=False, cut=False)


def _put(context: Any, array: Any, place: Any, lanes: Any) -> Any:
    return _access(array, store=True, cut=False)


def _get_cut(context: Any, array: Any, place: Any) -> Any:
    return _access(array, store=False, cut=True)


def _put_cut(context: Any, array: Any, place: Any, lanes: Any) -> Any:
    return _access(array, store=True, cut=True)


get = cast("Callable[[Floats, Index], Lanes]", intrinsic(_get))
put = cast("Callable[[Floats, Index, Lanes], None]", intrinsic(_put))
"""`get` and `put` are for rows that are padded to a multiple of `WIDTH`."""
get_cut = cast("Callable[[Floats, Index], Lanes]", intrinsic(_get_cut))
put_cut = cast("Callable[[Floats, Index, Lanes], None]", intrinsic(_put_cut))
"""These suit any row: lanes past its end read as zero, and are not written."""


@inline
def blocks(length: int) -> range:
    """Where each set of lanes starts in a row."""
    return range(0, length, WIDTH)
