"""The searches' inner loops, each written as arithmetic on one LLVM vector of single precision.

numba unrolls a short loop of fixed length and then leaves it scalar, at several times the cost.
Arguments are contiguous rows. Nothing here is fused or reordered, so every processor rounds alike.
"""

import math
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from optarena.compiled import inline, next_uniform
from optarena.typing import Words

_INDEX = ir.IntType(32)


def _primitive(typer: Any) -> Callable[..., Any]:
    """An intrinsic, whose `width` is a constant of the calling code."""
    return cast("Callable[..., Any]", intrinsic(prefer_literal=True)(typer))


class _Lanes:
    """Builds operations on vectors of one width."""

    def __init__(self, context: Any, builder: Any, width: int) -> None:
        self.context, self.builder, self.width = context, builder, width
        self.type, self.whole = ir.VectorType(ir.FloatType(), width), ir.VectorType(_INDEX, width)

    def place(self, kind: Any, array: Any) -> Any:
        data = self.context.make_array(kind)(self.context, self.builder, array).data
        return self.builder.bitcast(data, self.type.as_pointer())

    def load(self, kind: Any, array: Any) -> Any:
        return self.builder.load(self.place(kind, array), align=4)

    def spread(self, number: Any) -> Any:
        first = self.builder.insert_element(self.type(None), number, _INDEX(0))
        return self.builder.shuffle_vector(first, first, self.whole(None))

    def larger(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def reduce(self, vector: Any, combine: Any, neutral: float) -> Any:
        """Combine all the lanes, by halves, and put the result in each."""
        width = self.width
        while width > 1:
            half = 1 << (width - 1).bit_length() - 1
            halves = [min(lane, width) for lane in range(2 * half)]
            rest, picks = vector.type(neutral), ir.VectorType(_INDEX, half)
            low = self.builder.shuffle_vector(vector, rest, picks(halves[:half]))
            high = self.builder.shuffle_vector(vector, rest, picks(halves[half:]))
            vector, width = combine(low, high), half
        return self.builder.shuffle_vector(vector, vector, self.whole(None))


@_primitive
def affine(_: Any, weights: Any, x: Any, out: Any, width: Any) -> Any:
    """out[:width] = weights[0] + x @ weights[1:], summed in order."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = _Lanes(context, builder, width.literal_value)
        rows = lanes.place(weights, arguments[0])
        inputs = context.make_array(x)(context, builder, arguments[1])
        total = cgutils.alloca_once_value(builder, builder.load(rows, align=4))
        with cgutils.for_range(builder, inputs.nitems) as loop:
            entry = lanes.spread(builder.load(builder.gep(inputs.data, [loop.index])))
            row = builder.gep(rows, [builder.add(loop.index, loop.index.type(1))])
            term = builder.fmul(entry, builder.load(row, align=4))
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), lanes.place(out, arguments[2]), align=4)

    return types.none(weights, x, out, width), build


@_primitive
def rectify(_: Any, x: Any, width: Any) -> Any:
    """x[:width] = max(x[:width], 0)"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = _Lanes(context, builder, width.literal_value)
        result = lanes.larger(lanes.load(x, arguments[0]), lanes.type(0.0))
        builder.store(result, lanes.place(x, arguments[0]), align=4)

    return types.none(x, width), build


@_primitive
def softmax(_: Any, logits: Any, out: Any, width: Any) -> Any:
    """out[:width] = softmax(logits[:width]), with each exponential as 2^k times a Taylor series."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = _Lanes(context, builder, width.literal_value)
        x, every = lanes.load(logits, arguments[0]), lanes.type
        x = lanes.larger(builder.fsub(x, lanes.reduce(x, lanes.larger, -math.inf)), every(-60.0))
        k = builder.fsub(builder.fmul(x, every(1 / math.log(2))), every(0.5))
        k = builder.fptosi(k, lanes.whole)
        rest = builder.fsub(x, builder.fmul(builder.sitofp(k, every), every(math.log(2))))
        series = every(1.0)
        for order in range(6, 0, -1):
            term = builder.fmul(series, builder.fmul(rest, every(1 / order)))
            series = builder.fadd(every(1.0), term)
        power = builder.shl(builder.add(k, lanes.whole(127)), lanes.whole(23))
        shares = builder.fmul(series, builder.bitcast(power, every))
        shares = builder.fdiv(shares, lanes.reduce(shares, builder.fadd, 0.0))
        builder.store(shares, lanes.place(out, arguments[1]), align=4)

    return types.none(logits, out, width), build


@_primitive
def leaders(_: Any, a: Any, weight: Any, b: Any, width: Any) -> Any:
    """A bit for each place where a + weight * b is largest. There is always one."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _Lanes(context, builder, width.literal_value)
        weighted = builder.fmul(lanes.spread(arguments[1]), lanes.load(b, arguments[2]))
        scores = builder.fadd(lanes.load(a, arguments[0]), weighted)
        top = builder.fcmp_unordered(">=", scores, lanes.reduce(scores, lanes.larger, -math.inf))
        return builder.zext(builder.bitcast(top, ir.IntType(lanes.width)), ir.IntType(64))

    return types.int64(a, types.float32, b, width), build


@_primitive
def out_of_line(_: Any) -> Any:
    """Keep the `inline` function that calls this as one copy, which its callers share."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")

    return types.none(), build


@inline
def any_bit(bits: int, streams: Words, row: int) -> int:
    """The place of one of the set bits, drawn from the row's stream if there are several."""
    if bits & (bits - 1):
        count, rest = 0, bits
        while rest:
            count, rest = count + 1, rest & (rest - 1)
        for _ in range(int(next_uniform(streams, row) * count)):
            bits &= bits - 1
    return int(trailing_zeros(bits))  # type: ignore[call-arg]
