"""The searches' inner loops, each as arithmetic on `width` lanes of single precision.

numba unrolls a short loop of fixed length and then leaves it scalar, at several times the cost.
`width` is a constant of the calling code, and each array's rows are at least that long.
"""

import math

import numpy as np
from numpy.typing import NDArray

from optarena.compiled import inline, next_uniform
from optarena.compiled.simd import bits, get, largest, power_of_two, put, total, where
from optarena.typing import Words

_LOG_2 = math.log(2)


@inline
def affine(
    weights: NDArray[np.float32], x: NDArray[np.float32], out: NDArray[np.float32], width: int
) -> None:
    """out[:width] = weights[0] + x @ weights[1:], summed in order."""
    sums = get(weights, (0, 0), width)
    for i in range(len(x)):
        sums += x[i] * get(weights, (i + 1, 0), width)
    put(out, (0,), sums)


@inline
def rectify(x: NDArray[np.float32], width: int) -> None:
    """x[:width] = max(x[:width], 0)"""
    lanes = get(x, (0,), width)
    put(x, (0,), where(lanes > 0, lanes, 0))


@inline
def softmax(logits: NDArray[np.float32], out: NDArray[np.float32], width: int) -> None:
    """out[:width] = softmax(logits[:width]), with each exponential as 2^k times a Taylor series."""
    x = get(logits, (0,), width)
    x -= largest(x)
    x = where(x > -60, x, -60)
    k = math.trunc(x * (1 / _LOG_2) - 0.5)
    rest = x - k * _LOG_2
    series = 1 + rest * (1 / 6)
    for order in range(5, 0, -1):
        series = 1 + series * (rest * (1 / order))
    shares = series * power_of_two(k)
    put(out, (0,), shares / total(shares))


@inline
def leaders(a: NDArray[np.float32], weight: np.float32, b: NDArray[np.float32], width: int) -> int:
    """A set bit for each index where a + weight * b is largest. Even NaN leaves at least one."""
    scores = get(a, (0,), width) + weight * get(b, (0,), width)
    return bits(~(scores < largest(scores)))


@inline
def _count_bits(word: int) -> int:
    """The number of set bits. LLVM compiles this loop to one instruction."""
    count = 0
    while word:
        count, word = count + 1, word & (word - 1)
    return count


@inline
def any_bit(word: int, streams: Words, row: int) -> int:
    """The index of one of the set bits, drawn from the row's stream if there are several."""
    if word & (word - 1):
        for _ in range(int(next_uniform(streams, row) * _count_bits(word))):
            word &= word - 1  # clears the lowest set bit
    return _count_bits(~word & (word - 1))  # the zeros below the lowest set bit
