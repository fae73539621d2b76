import math

import numba
import numpy as np
import pytest
from numba import TypingError

from optarena.compiled import kernel, simd
from optarena.compiled.simd import (
    blocks,
    count_from,
    get,
    get_cut,
    put_cut,
    some,
    total,
    where,
    zeros,
)


@kernel
def ramp(source, to, row):
    sums, holes = zeros(), False
    for j in blocks(source.shape[1]):
        x = get_cut(source, (row, j))
        put_cut(to, (row, j), where(x > 0, 2 * x, -x) + count_from(j))
        sums, holes = sums + x, holes or some(x != x)
    return total(sums), holes


def test_lanes_keep_to_their_row():
    for length in range(1, 20):
        source, to = np.full((3, length), np.nan), np.zeros((3, length))
        source[1] = x = np.random.default_rng(length).integers(-9, 9, length)
        assert ramp(source, to, 1) == (x.sum(), False)
        assert (to[1] == np.where(x > 0, 2 * x, -x) + np.arange(length)).all()
        assert not to[[0, 2]].any()
        assert ramp(source, to, 0)[1]


@pytest.mark.parametrize(("dtype", "width"), [("f4", 64), ("f4", 13), ("f8", 3), ("f8", 1)])
def test_lanes_of_any_type_and_width_agree_with_numpy(dtype, width):
    @kernel
    def summarize(source, to):
        x = simd.get(source, (0,), width)
        simd.put(to, (0,), 0.1 * simd.power_of_two(math.trunc(x)))
        return total(x), simd.largest(x), simd.product(x / x), simd.bits(~(x < -2))

    source = np.random.default_rng(0).integers(-20, 0, width + 1).astype(dtype) / 4
    to, x = np.zeros_like(source), source[:width]
    *reductions, bits = summarize(source, to)
    assert reductions == [x.sum(), x.max(), 1]
    assert [bool(bits >> k & 1) for k in range(width)] == (x >= -2).tolist()
    assert to.tolist() == [*(0.1 * 2 ** np.trunc(x)).tolist(), 0]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda x: total(simd.get(x, (0,), 4) + simd.get(x, (0,), 8)),
        lambda x: total(simd.get(x, (0,), len(x))),
        lambda x: total(simd.get(x, (0,), 65)),
        lambda x: total(simd.get(x[::2], (0,))),
        lambda x: simd.put(x, (0,), zeros()),
    ],
    ids=["two widths", "variable width", "too wide", "strided", "another precision"],
)
def test_lanes_that_do_not_fit_are_refused(misuse):
    with pytest.raises(TypingError):
        kernel(misuse)(np.zeros(128, np.float32))


def test_loads_of_several_widths_do_not_take_each_others_code():
    @numba.njit
    def sums(row):
        return total(get(row, (0,), 3)), total(get(row, (0,), 5)), total(get(row, (0,)))

    assert sums(np.ones(8)) == (3, 5, 8)
