import numpy as np

from optarena.compiled import kernel
from optarena.compiled.simd import blocks, count_from, get_cut, put_cut, some, total, where, zeros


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
