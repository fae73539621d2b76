"""Random numbers in compiled code. `streams` is a (rows, 4) array with a generator in each row.

The generator is NumPy's SFC64, and normal numbers come from NumPy's ziggurat (Marsaglia and Tsang,
2000), so a row of a batch draws the same numbers as `run.rng`.
"""

import math

import numpy as np

from optarena.compiled._numba.compiler import ziggurat
from optarena.compiled.decorators import inline
from optarena.typing import Words

_WIDTH, _CORE, _HEIGHT = ziggurat.wi_double, ziggurat.ki_double, ziggurat.fi_double
_TAIL, _TAIL_INVERSE = ziggurat.ziggurat_nor_r, ziggurat.ziggurat_nor_inv_r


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
    """Advance `streams[row]`, and return its next uniform number in [0, 1)."""
    return float(np.int64(_next_word(streams, row) >> np.uint64(11))) * 2.0**-53


@inline
def next_normal(streams: Words, row: int) -> float:
    """Advance `streams[row]`, and return its next standard normal number."""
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
