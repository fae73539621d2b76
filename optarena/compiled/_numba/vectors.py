"""LLVM's vectors as a numba type, with their operators. `optarena.compiled.simd` documents them."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from optarena.compiled._numba.intrinsics import intrinsic

WIDTH = 8
_MAX_WIDTH = 64
"""The lanes of a mask must fit in the integer that `bits` returns."""
_INDEX = ir.IntType(32)
_ELEMENTS = {"float64": ir.DoubleType(), "float32": ir.FloatType(), "bool": ir.IntType(1)}


class _Vector(types.Type):
    """The type of `width` lanes. A mask is a vector whose elements are booleans."""

    def __init__(self, element: Any, width: int) -> None:
        super().__init__(f"lanes({width} x {element})")
        self.element, self.width, self.is_mask = element, width, element == types.boolean
        self.code = ir.VectorType(_ELEMENTS[element.name], width)


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.code))
_DOUBLES = _Vector(types.float64, WIDTH)


def _shuffle(builder: Any, vector: Any, order: list[int], fill: float | None = None) -> Any:
    """The lanes that `order` names. The place after the last lane holds `fill`."""
    places = ir.VectorType(_INDEX, len(order))(order)
    return builder.shuffle_vector(vector, vector.type(fill), places)


def _repeat(builder: Any, item: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(item.type, width)(None), item, _INDEX(0))
    return _shuffle(builder, first, [0] * width)


def _call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _suffix(vector: Any) -> str:
    """How the names of LLVM's intrinsics spell a vector type, such as `v8f64`."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _common(*kinds: Any) -> Any:
    """The vector type of all the operands that are not numbers, or None if they share none."""
    others = {kind for kind in kinds if not isinstance(kind, types.Number)}
    shared = others.pop() if len(others) == 1 else None
    return shared if isinstance(shared, _Vector) else None


def _generator(emit: Callable[..., Any], lanes: Any = None) -> Callable[..., Any]:
    """A code generator that calls `emit(builder, *vectors)`, with numbers repeated in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        like = lanes or _common(*signature.args)

        def as_vector(kind: Any, item: Any) -> Any:
            if isinstance(kind, _Vector):
                return item
            return _repeat(builder, context.cast(builder, item, kind, like.element), like.width)

        return emit(builder, *map(as_vector, signature.args, arguments))

    return generate


def _define(
    function: Any, emit: Callable[..., Any], on_masks: bool = False, compares: bool = False
) -> None:
    """Make one of Python's operators or functions work on lanes, or on masks."""

    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            lanes = _common(*kinds)
            if lanes is None or lanes.is_mask != on_masks:
                return None
            return (_Vector(types.boolean, lanes.width) if compares else lanes)(*kinds)

    infer_global(function)(Typing)
    for kinds in ([_Vector], [_Vector] * 2, [_Vector, types.Number], [types.Number, _Vector]):
        lower_builtin(function, *kinds)(_generator(emit))


def _comparison(sign: str) -> Callable[..., Any]:
    compare = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, a, b: compare(builder, sign, a, b)


def _unary(name: str) -> Callable[..., Any]:
    return lambda builder, a: _call_llvm(builder, f"llvm.{name}.{_suffix(a.type)}", a.type, a)


for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), _comparison(_sign), compares=True)
for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), getattr(ir.IRBuilder, _code))
    _define(getattr(operator, f"i{_name}"), getattr(ir.IRBuilder, _code))
for _name in ("and", "or"):
    _define(getattr(operator, f"{_name}_"), getattr(ir.IRBuilder, f"{_name}_"), on_masks=True)
    _define(getattr(operator, f"i{_name}"), getattr(ir.IRBuilder, f"{_name}_"), on_masks=True)
_define(operator.invert, ir.IRBuilder.not_, on_masks=True)
_define(operator.neg, ir.IRBuilder.fneg)
_define(math.sqrt, _unary("sqrt"))
_define(math.trunc, _unary("trunc"))
_define(round, _unary("rint"))


@intrinsic
def zeros(_: Any) -> Any:
    return _DOUBLES(), _generator(lambda builder: _DOUBLES.code(None))


@intrinsic
def count_from(_: Any, first: Any) -> Any:
    steps = _DOUBLES.code([float(k) for k in range(WIDTH)])
    return _DOUBLES(first), _generator(lambda builder, lanes: builder.fadd(lanes, steps), _DOUBLES)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    lanes = _common(a, b) or _Vector(types.float64, mask.width)
    return lanes(_Vector(types.boolean, lanes.width), a, b), _generator(ir.IRBuilder.select, lanes)


@intrinsic
def power_of_two(_: Any, lanes: Any) -> Any:
    size, fraction_bits, bias = (32, 23, 127) if lanes.element == types.float32 else (64, 52, 1023)
    integers = ir.VectorType(ir.IntType(size), lanes.width)

    def emit(builder: Any, exponents: Any) -> Any:
        biased = builder.add(builder.fptosi(exponents, integers), integers(bias))
        return builder.bitcast(builder.shl(biased, integers(fraction_bits)), lanes.code)

    return lanes(lanes), _generator(emit)


def _reduction(lanes: Any, combine: Callable[..., Any], neutral: float) -> Any:
    """Combine the upper half of the lanes with the lower, until one lane is left."""

    def emit(builder: Any, vector: Any) -> Any:
        while (width := vector.type.count) > 1:
            half = 2 ** math.ceil(math.log2(width)) // 2
            order = [min(lane, width) for lane in range(2 * half)]
            low = _shuffle(builder, vector, order[:half], neutral)
            vector = combine(builder, low, _shuffle(builder, vector, order[half:], neutral))
        return builder.extract_element(vector, _INDEX(0))

    return lanes.element(lanes), _generator(emit)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    return _reduction(lanes, ir.IRBuilder.fadd, 0.0)


@intrinsic
def product(_: Any, lanes: Any) -> Any:
    return _reduction(lanes, ir.IRBuilder.fmul, 1.0)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    def larger(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), a, b)

    return _reduction(lanes, larger, -math.inf)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        return builder.zext(builder.bitcast(vector, ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), _generator(emit)


def _access(array: Any, width: Any, store: bool, cut: bool) -> Any:
    """The signature and code of a load or a store. With `cut`, it stops at the end of the row."""
    # numba finds an intrinsic's code by its argument types, which must therefore tell the width.
    width_type = width if isinstance(width, types.IntegerLiteral) else types.intp
    width = getattr(width, "literal_value", width)
    if array.dtype not in types.real_domain or array.layout != "C":
        return None
    if not isinstance(width, int) or not 1 <= width <= _MAX_WIDTH:
        return None
    lanes, place = _Vector(array.dtype, width), types.UniTuple(types.intp, array.ndim)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        index = cgutils.unpack_tuple(builder, arguments[1])
        first = cgutils.get_item_pointer(context, builder, array, view, index)
        mask = ir.VectorType(ir.IntType(1), width)(1)
        if cut:
            left = builder.sub(builder.extract_value(view.shape, array.ndim - 1), index[-1])
            counts = ir.VectorType(left.type, width)(list(range(width)))
            mask = builder.icmp_signed("<", counts, _repeat(builder, left, width))
        # LLVM 22 has dropped the alignment from these arguments, but converts the older form.
        alignment = _INDEX(array.dtype.bitwidth // 8)
        memory = builder.bitcast(first, lanes.code.as_pointer()), alignment, mask
        name = f"llvm.masked.{'store' if store else 'load'}.{_suffix(lanes.code)}.p0"
        if store:
            _call_llvm(builder, name, ir.VoidType(), arguments[2], *memory)
            return context.get_dummy_value()
        return _call_llvm(builder, name, lanes.code, *memory, lanes.code(None))

    return types.none(array, place, lanes) if store else lanes(array, place, width_type), generate


@intrinsic
def get(_: Any, array: Any, place: Any, width: Any = WIDTH) -> Any:
    return _access(array, width, store=False, cut=False)


@intrinsic
def get_cut(_: Any, array: Any, place: Any, width: Any = WIDTH) -> Any:
    return _access(array, width, store=False, cut=True)


@intrinsic
def put(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    return _access(array, lanes.width, store=True, cut=False)


@intrinsic
def put_cut(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    return _access(array, lanes.width, store=True, cut=True)
