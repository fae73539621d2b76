"""What a compiled step reads and writes."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from optarena.typing import Floats, Mask


class Slots(NamedTuple):
    """The runs that a compiled step advances, one in each slot. See `Batch.drive`.

    W is the dimension D or, with `padded=True`, D rounded up to a multiple of `simd.WIDTH`.
    """

    point: Floats
    """(slots, D): the point that was just evaluated."""
    value: Floats
    """(slots,): its value."""
    gradient: Floats
    """(slots, D): its gradient, if the step asked for one."""
    x: Floats
    """(slots, D): write the next point here."""
    wants_gradient: Mask
    """(slots,): whether `x` needs its gradient. It starts true and keeps what is written."""
    moved: Mask
    """(slots,): set it to announce `point` as the iterate."""
    finished: Mask
    """(slots,): set it to end the run early."""
    scalars: Floats
    """(slots, scalars): the step's own state. This and the next two are zero at each start."""
    vectors: Floats
    """(vectors, slots, W)"""
    matrices: Floats
    """(slots, D, W) with `matrix=True`, and otherwise empty."""
    lower: Floats
    """(W,): the bounds to which points are clipped. They are infinite under `outside: fail`."""
    upper: Floats


Step: TypeAlias = Callable[[Slots, int, Floats], None]
"""A numba function `(slots, count, options)` that advances the first `count` slots."""
