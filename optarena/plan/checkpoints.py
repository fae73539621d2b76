"""Where a run's progress is recorded: at evaluation counts, and at regret targets."""

import math

import numpy as np

from optarena.typing import Floats, Ints

TARGETS: Floats = np.array([10.0 ** (exponent / 5) for exponent in range(10, -41, -1)])
"""COCO's 51 regret targets, from 1e2 down to 1e-8."""


def checkpoints(budget: int, dimension: int) -> Ints:
    """The rising evaluation counts at which a run's curve is recorded.

    They are ten in each decade, the first 20 multiples of the dimension, and the budget.
    """
    spaced = np.round(10 ** (np.arange(10 * math.log10(budget) + 1) / 10)).astype(np.int64)
    counts = np.unique(np.concatenate([spaced, dimension * np.arange(1, 21), [budget]]))
    return counts[counts <= budget]
