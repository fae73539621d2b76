"""Points to try where the gradient is of no use: no value, a penalty, a plateau, or their edge.

The steps that call this keep `SCALARS` numbers for it at the start of each slot's scalars.
"""

import math

from optarena import Batch
from optarena.compiled import Slots, inline
from optarena.typing import Floats

SAMPLES, _SEED, SCALARS = range(3)
"""SAMPLES counts the points tried since the gradient failed, and is zero while it works."""

_MODULUS, _MULTIPLIER = 2**31 - 1, 48271
_UNBOUNDED = 1000.0


def region_of(batch: Batch) -> list[float]:
    """The start box's widths, then the lower and upper bounds, to append to a step's options."""
    low, high = batch.start_box
    return [*(high - low), *batch.lower, *batch.upper]


@inline
def _width(region: Floats, j: int, x: float) -> float:
    """The problem's size along an axis, seen from the coordinate `x`."""
    size = max(abs(x), 1.0)
    # Bounds such as 1e9 often mean none, and a start box may be a single point.
    if 0 < region[j] <= _UNBOUNDED * size:
        return float(region[j])
    dimension = len(region) // 3
    return float(min(10 * size, region[2 * dimension + j] - region[dimension + j]))


@inline
def diagonal(region: Floats, x: Floats) -> float:
    """The problem's size over all axes, seen from the point `x`."""
    squares = 0.0
    for j in range(len(region) // 3):
        squares += _width(region, j, x[j]) ** 2
    return math.sqrt(squares)


@inline
def _uniform(state: Floats, i: int) -> float:
    """Park and Miller's (1988) generator."""
    state[i, _SEED] = int(state[i, _SEED]) * _MULTIPLIER % _MODULUS
    return float(state[i, _SEED] / _MODULUS)


@inline
def sample_around(slots: Slots, i: int, centre: Floats, region: Floats) -> None:
    """Ask for a point within the bounds. Near and far ones mix, and the far ones grow further."""
    state, dimension = slots.scalars, slots.x.shape[1]
    if not state[i, _SEED]:  # the point seeds it, so that the methods stay deterministic
        digits = abs(math.frexp(centre[0])[0])
        state[i, _SEED] = _MODULUS // 3 + int(digits * (_MODULUS // 2))
    state[i, SAMPLES] += 1
    share = state[i, SAMPLES] / 8 * _uniform(state, i) ** 2
    for j in range(dimension):
        radius = share * _width(region, j, centre[j])
        lower, upper = region[dimension + j], region[2 * dimension + j]
        x = min(max(centre[j], lower), upper)
        low, high = max(x - radius, lower), min(x + radius, upper)
        slots.x[i, j] = low + (high - low) * _uniform(state, i)
