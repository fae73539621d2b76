"""Adam."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from optarena import Batch
from optarena.compiled import Slots, flat, inline, kernel
from optarena.protocols import Floats


@inline
def _update(slots: Slots, first: int, end: int, options: Floats) -> bool:
    """Step some slots that have all taken as many steps. False if a moment is not finite."""
    lr, beta1, beta2, eps = options[0], options[1], options[2], options[3]
    bias1 = beta1 * slots.scalars[first, 0] + (1 - beta1)  # 1 - beta1^t
    bias2 = beta2 * slots.scalars[first, 1] + (1 - beta2)
    size, floor = lr * math.sqrt(bias2) / bias1, eps * math.sqrt(bias2)
    n = end - first
    m, v = flat(slots.vectors[0, first:], n), flat(slots.vectors[1, first:], n)
    x, new_x = flat(slots.point[first:], n), flat(slots.x[first:], n)
    gradient = flat(slots.gradient[first:], n)
    finite = True
    for k in range(len(x)):
        g = gradient[k]
        m[k] = mean = beta1 * m[k] + (1 - beta1) * g
        v[k] = square = beta2 * v[k] + (1 - beta2) * g * g
        new_x[k] = x[k] - size * mean / (math.sqrt(square) + floor)
        finite &= square < math.inf
    for i in range(first, end):
        slots.scalars[i, 0], slots.scalars[i, 1], slots.moved[i] = bias1, bias2, True
    return finite


@kernel
def _step(slots: Slots, count: int, options: Floats) -> None:
    bias, first = slots.scalars, 0
    while first < count:
        end = first + 1
        while end < count and bias[end, 0] == bias[first, 0] and bias[end, 1] == bias[first, 1]:
            end += 1
        if not _update(slots, first, end, options):
            for i in range(first, end):
                for j in range(slots.x.shape[1]):
                    slots.finished[i] |= not slots.vectors[1, i, j] < math.inf
        first = end


@dataclass(frozen=True)
class Adam:
    """Adam, with each iterate projected onto the bounds (Kingma and Ba, 2015, Algorithm 1)."""

    lr: Annotated[float, Field(gt=0, description="The step size.")] = 1e-3
    beta1: Annotated[float, Field(ge=0, lt=1, description="Decay of the mean gradient.")] = 0.9
    beta2: Annotated[float, Field(ge=0, lt=1, description="Decay of the mean square.")] = 0.999
    eps: Annotated[float, Field(gt=0, description="Added to the root mean square.")] = 1e-8

    def minimize_batch(self, batch: Batch) -> None:
        """Step until the budget is spent, or the gradient is not finite."""
        batch.drive(_step, (self.lr, self.beta1, self.beta2, self.eps), scalars=2, vectors=2)
