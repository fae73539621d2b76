"""An optimizer whose success rate and speed are set by hand, for problems with an optimum at 0."""

import numpy as np


def dial(batch, rate=0.9, pace=1, miss=1.0, stream=0, own=0):
    """Succeeds with chance `rate` after `pace` times 2 to 5 evaluations, or else ends near `miss`.

    Each `stream` and `own` gives runs that are independent of those of any other.
    """
    seeds = (batch.rng.random() * 2**53).astype(np.int64)
    rng = np.random.default_rng([stream, own, seeds[0]])
    lucky = rng.random(batch.size) < rate
    due = pace * rng.integers(2, 6, batch.size)
    answer = np.zeros_like(batch.x0)
    answer[:, 0] = np.where(lucky, 0, miss * rng.uniform(0.01, 0.02, batch.size))
    for evaluation in range(1, 5 * pace + 1):
        batch.evaluate(np.where((evaluation >= due)[:, None], answer, batch.x0))
