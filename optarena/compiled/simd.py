"""Arithmetic on several floats at once, for kernels that work along a row.

A compiler may not reorder a sum, so it leaves a dot product scalar. `Lanes` spell the order out:
the sum is vectorized, and still rounds alike on every processor.

Lanes take + - * /, comparisons, `math.sqrt`, `math.trunc` and `round`. The other operand is lanes
of the same type and width, or a number, which is rounded to their type. A comparison gives a mask,
and masks take &, | and ~. Arrays are C-ordered, of float64 or float32. No index is checked.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from optarena.compiled._numba import vectors
from optarena.compiled.decorators import inline

WIDTH = vectors.WIDTH
"""The number of lanes, unless a load asks for another."""
Lanes: TypeAlias = Any
Index: TypeAlias = tuple[int, ...]
"""An index, not negative, for each axis of an array. Lanes run along the last axis."""

get: Callable[..., Lanes] = vectors.get
"""`get(array, index, width=WIDTH)` loads lanes. `width` is a constant from 1 to 64."""
put: Callable[[Any, Index, Lanes], None] = vectors.put
"""`put(array, index, lanes)` stores lanes. As for `get`, the row must have room for them all."""
get_cut: Callable[..., Lanes] = vectors.get_cut
"""As `get`, but lanes past the end of the row read as zero."""
put_cut: Callable[[Any, Index, Lanes], None] = vectors.put_cut
"""As `put`, but lanes past the end of the row are not written."""

zeros: Callable[[], Lanes] = vectors.zeros
"""`WIDTH` lanes of float64 zeros."""
count_from: Callable[[int], Lanes] = vectors.count_from
"""`WIDTH` lanes of float64 that count up from a number."""
where: Callable[[Lanes, Lanes, Lanes], Lanes] = vectors.where
"""`where(mask, a, b)` is `a` in the lanes where the mask holds, and `b` in the others."""
power_of_two: Callable[[Lanes], Lanes] = vectors.power_of_two
"""2 to the power of each lane. The lanes are whole, and the results must be normal floats."""

total: Callable[[Lanes], float] = vectors.total
"""The sum of the lanes. The upper half is added to the lower until one lane is left."""
product: Callable[[Lanes], float] = vectors.product
"""The product of the lanes, in the same order."""
largest: Callable[[Lanes], float] = vectors.largest
"""The largest of the lanes, if none is NaN."""
bits: Callable[[Lanes], int] = vectors.bits
"""A mask as an integer, in which bit k is set if the mask holds in lane k."""


@inline
def some(mask: Lanes) -> bool:
    """Whether a mask holds in any lane."""
    return bits(mask) != 0


@inline
def blocks(length: int) -> range:
    """The index at which each set of `WIDTH` lanes starts, in a row of this length."""
    return range(0, length, WIDTH)
