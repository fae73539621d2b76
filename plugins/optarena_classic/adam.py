"""Adam."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from optarena import Batch
from optarena.compiled import Slots, kernel
from optarena.protocols import Floats


@kernel
def _step(slots: Slots, count: int, options: Floats) -> None:
    lr, beta1, beta2, eps = options[0], options[1], options[2], options[3]
    m, v, bias = slots.vectors[0], slots.vectors[1], slots.scalars
    for i in range(count):
        bias[i, 0] = beta1 * bias[i, 0] + (1 - beta1)  # 1 - beta1^t
        bias[i, 1] = beta2 * bias[i, 1] + (1 - beta2)
        root = math.sqrt(bias[i, 1])
        size, floor = lr * root / bias[i, 0], eps * root
        finite = True
        for j in range(m.shape[1]):
            g = slots.gradient[i, j]
            m[i, j] = beta1 * m[i, j] + (1 - beta1) * g
            v[i, j] = beta2 * v[i, j] + (1 - beta2) * g * g
            slots.x[i, j] = slots.point[i, j] - size * m[i, j] / (math.sqrt(v[i, j]) + floor)
            finite &= v[i, j] < math.inf
        slots.moved[i], slots.finished[i] = True, not finite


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
