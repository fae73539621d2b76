"""Adam."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from optarena import Batch
from optarena.compiled import Slots, flat, inline, kernel
from optarena.typing import Floats
from optarena_classic import sampling
from optarena_classic.sampling import SAMPLES

# A slot's scalars: 1 - beta1^t, 1 - beta2^t, and the value where the moments began.
_BIAS1, _BIAS2, _FIRST_VALUE, _SCALARS = range(sampling.SCALARS, sampling.SCALARS + 4)
# Its vectors: the two moments, and the point where the gradient failed.
_MEAN, _SQUARE, _CENTRE, _VECTORS = range(4)


@inline
def _update(slots: Slots, first: int, end: int, options: Floats) -> bool:
    """Step some slots that have all taken as many steps. False if any step may have failed."""
    lr, beta1, beta2, eps = options[0], options[1], options[2], options[3]
    bias1 = beta1 * slots.scalars[first, _BIAS1] + (1 - beta1)
    bias2 = beta2 * slots.scalars[first, _BIAS2] + (1 - beta2)
    size, floor = lr * math.sqrt(bias2) / bias1, eps * math.sqrt(bias2)
    n = end - first
    m, v = flat(slots.vectors[_MEAN, first:], n), flat(slots.vectors[_SQUARE, first:], n)
    x, new_x = flat(slots.point[first:], n), flat(slots.x[first:], n)
    gradient = flat(slots.gradient[first:], n)
    usable = True
    for k in range(len(x)):
        g = gradient[k]
        m[k] = mean = beta1 * m[k] + (1 - beta1) * g
        v[k] = square = beta2 * v[k] + (1 - beta2) * g * g
        new_x[k] = x[k] - size * mean / (math.sqrt(square) + floor)
        usable &= (square < math.inf) & (g != 0)
    for i in range(first, end):
        slots.scalars[i, _BIAS1], slots.scalars[i, _BIAS2], slots.moved[i] = bias1, bias2, True
    return usable


@inline
def _has_failed(slots: Slots, i: int, starting: bool) -> bool:
    """Whether the step just made must be discarded.

    That is so if a moment is not finite, or if the gradient is zero at a point that is not known
    to be as low as the start, as inside a penalty. A start must have a value too.
    """
    finite, is_flat = True, True
    for j in range(slots.x.shape[1]):
        finite &= slots.vectors[_SQUARE, i, j] < math.inf
        is_flat &= slots.gradient[i, j] == 0
    if starting:
        return not finite or is_flat or not abs(slots.value[i]) < math.inf
    return not finite or (is_flat and not slots.value[i] <= slots.scalars[i, _FIRST_VALUE])


@inline
def _sample_instead(slots: Slots, i: int, region: Floats) -> None:
    """Forget the moments, and ask for a point around the one where the gradient first failed."""
    state, v = slots.scalars, slots.vectors
    state[i, _BIAS1] = state[i, _BIAS2] = 0.0
    slots.moved[i] = not state[i, SAMPLES]
    for j in range(slots.x.shape[1]):
        v[_MEAN, i, j] = v[_SQUARE, i, j] = 0.0
        if not state[i, SAMPLES]:
            v[_CENTRE, i, j] = slots.point[i, j]
    sampling.sample_around(slots, i, v[_CENTRE, i], region)


@kernel
def _step(slots: Slots, count: int, options: Floats) -> None:
    state, first = slots.scalars, 0
    while first < count:
        bias1, bias2, end = state[first, _BIAS1], state[first, _BIAS2], first + 1
        while end < count and state[end, _BIAS1] == bias1 and state[end, _BIAS2] == bias2:
            end += 1
        starting = bias1 == 0
        if not _update(slots, first, end, options) or starting:
            for i in range(first, end):
                if _has_failed(slots, i, starting):
                    _sample_instead(slots, i, options[4:])
                elif starting:
                    state[i, SAMPLES], state[i, _FIRST_VALUE] = 0, slots.value[i]
        first = end


@dataclass(frozen=True)
class Adam:
    """Adam, with each iterate projected onto the bounds (Kingma and Ba, 2015, Algorithm 1).

    Where the gradient fails, it samples around that point and starts afresh where it works.
    """

    lr: Annotated[float, Field(gt=0, description="The step size.")] = 1e-3
    beta1: Annotated[float, Field(ge=0, lt=1, description="Decay of the mean gradient.")] = 0.9
    beta2: Annotated[float, Field(ge=0, lt=1, description="Decay of the mean square.")] = 0.999
    eps: Annotated[
        float,
        Field(
            gt=0,
            description="Added to the root mean square. The default only prevents a division by"
            " zero, since the paper's 1e-8 stalls a function whose values are small.",
        ),
    ] = 1e-150

    def minimize_batch(self, batch: Batch) -> None:
        """Step until the budget is spent."""
        options = [self.lr, self.beta1, self.beta2, self.eps, *sampling.region_of(batch)]
        batch.drive(_step, options, scalars=_SCALARS, vectors=_VECTORS)
