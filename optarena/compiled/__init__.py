"""What a plugin needs to write numba kernels. Arithmetic on vectors is in `simd`."""

from optarena.compiled._numba.intrinsics import copy_row, flat, out_of_line
from optarena.compiled.decorators import inline, jit, kernel
from optarena.compiled.slots import Slots, Step
from optarena.compiled.streams import next_normal, next_uniform

__all__ = [
    "Slots",
    "Step",
    "copy_row",
    "flat",
    "inline",
    "jit",
    "kernel",
    "next_normal",
    "next_uniform",
    "out_of_line",
]
