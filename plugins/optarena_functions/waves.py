"""The sine and cosine of lanes. The C library's functions take only one number at a time."""

import math

from optarena.compiled import inline
from optarena.compiled.simd import Lanes, zeros

_SINE = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11))
_COSINE = tuple((-1) ** k * math.pi ** (2 * k) / math.factorial(2 * k) for k in range(11))


@inline
def wave(x: Lanes) -> tuple[Lanes, Lanes]:
    """sin^2(pi x) and sin(2 pi x), by Taylor series about the nearest whole number."""
    x = x - round(x)
    square, sine, cosine = x * x, zeros(), zeros()
    for k in range(len(_SINE) - 1, -1, -1):
        sine, cosine = sine * square + _SINE[k], cosine * square + _COSINE[k]
    sine *= x
    return sine * sine, 2 * sine * cosine
