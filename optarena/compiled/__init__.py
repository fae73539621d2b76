"""What a plugin needs to write numba kernels: a decorator, random streams, and `Slots`.

Streams are NumPy's SFC64, one to a row, so a row of a batch draws the same numbers as `run.rng`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numba.np.random import _constants as ziggurat

from optarena.compiled._cache import KernelCache
from optarena.typing import Floats, Mask, Words

P = ParamSpec("P")
R = TypeVar("R")


def _compile(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    compiled = numba.njit(error_model="numpy", **options)(function)
    KernelCache.attach(compiled)
    return cast("Callable[P, R]", compiled)


def jit(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and cache on disk, with NumPy's rules for division by zero.

    The cache follows the constants and helpers that the function uses, wherever they come from.
    There is no fast-math, which would let a row's rounding depend on its place in the batch.
    """
    return _compile(function)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """As `jit`, for code that allocates no array: views then cost no reference counting."""
    return _compile(function, _nrt=False)


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel, which allocates no array. It is compiled into its callers."""
    register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)
    return function


def _flat(typing_context: Any, matrix: Any, rows: Any) -> Any:
    kind = matrix.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(matrix)(context, builder, arguments[0])
        length = builder.mul(arguments[1], builder.extract_value(source.shape, 1))
        view = context.make_array(kind)(context, builder)
        layout = {"shape": [length], "strides": [source.itemsize], "itemsize": source.itemsize}
        context.populate_array(view, data=source.data, meminfo=None, **layout)
        return view._getvalue()

    return (kind(matrix, numba.intp), generate) if matrix.layout == "C" else None


flat = cast("Callable[[Floats, int], Floats]", intrinsic(_flat))
"""The first rows of a matrix as one vector. A long loop vectorizes where a row's cannot."""


def _copy_row(typing_context: Any, to: Any, to_row: Any, source: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        starts = []
        for kind, value, index in ((to, *arguments[:2]), (source, *arguments[2:])):
            array = context.make_array(kind)(context, builder, value)
            width = builder.extract_value(array.shape, 1)
            starts.append(builder.gep(array.data, [builder.mul(index, width)]))
        cgutils.raw_memmove(builder, starts[0], starts[1], width, 8)

    sound = to.dtype == source.dtype == numba.float64 and to.layout == source.layout == "C"
    return (numba.none(to, numba.intp, source, numba.intp), generate) if sound else None


copy_row = cast("Callable[[Floats, int, Floats, int], None]", intrinsic(_copy_row))
"""`to[to_row] = source[row]`, for matrices of one width, without numba's checks and temporary."""


@inline
def _next_word(streams: Words, row: int) -> np.uint64:
    a, b, c, count = streams[row, 0], streams[row, 1], streams[row, 2], streams[row, 3]
    word = a + b + count
    streams[row, 0] = b ^ (b >> np.uint64(11))
    streams[row, 1] = c + (c << np.uint64(3))
    streams[row, 2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    streams[row, 3] = count + np.uint64(1)
    return np.uint64(word)


@inline
def next_uniform(streams: Words, row: int) -> float:
    """The row's next number in [0, 1)."""
    return float(np.int64(_next_word(streams, row) >> np.uint64(11))) * 2.0**-53


_WIDTH, _CORE, _HEIGHT = ziggurat.wi_double, ziggurat.ki_double, ziggurat.fi_double
_TAIL, _TAIL_INVERSE = ziggurat.ziggurat_nor_r, ziggurat.ziggurat_nor_inv_r


@inline
def next_normal(streams: Words, row: int) -> float:
    """The row's next standard normal, by the ziggurat of Marsaglia and Tsang (2000)."""
    while True:
        word = _next_word(streams, row)
        layer = word & np.uint64(255)
        size = (word >> np.uint64(9)) & np.uint64(2**52 - 1)
        sign = 1.0 - 2.0 * np.int64((word >> np.uint64(8)) & np.uint64(1))
        x = float(sign * np.int64(size) * _WIDTH[layer])
        if size < _CORE[layer]:
            return x
        if layer == 0:
            while True:
                beyond = -_TAIL_INVERSE * math.log1p(-next_uniform(streams, row))
                if -2.0 * math.log1p(-next_uniform(streams, row)) > beyond * beyond:
                    return float(-_TAIL - beyond if size & np.uint64(256) else _TAIL + beyond)
        else:
            gap = _HEIGHT[layer - np.uint64(1)] - _HEIGHT[layer]
            if gap * next_uniform(streams, row) + _HEIGHT[layer] < math.exp(-0.5 * x * x):
                return x


class Slots(NamedTuple):
    """The runs that a compiled step advances, one to a row. See `Batch.drive`."""

    point: Floats
    """(slots, D): the point that was just evaluated."""
    value: Floats
    gradient: Floats
    x: Floats
    """(slots, D): write the next point here."""
    wants_gradient: Mask
    """Whether to evaluate `x` with its gradient. It starts true and keeps what is written."""
    moved: Mask
    """Set it to announce `point` as the iterate."""
    finished: Mask
    """Set it to return early."""
    scalars: Floats
    """(slots, any): the step's own state, zero at each start."""
    vectors: Floats
    """(any, slots, D): likewise. If asked for, zeros pad the last axis here and below."""
    matrices: Floats
    """(slots, D, D) if asked for: likewise."""
    lower: Floats
    """(D,): the bounds to which points are clipped; infinite under `outside: fail`."""
    upper: Floats


Step: TypeAlias = Callable[[Slots, int, Floats], None]
"""A numba function `(slots, count, options)` that advances the first `count` slots."""
