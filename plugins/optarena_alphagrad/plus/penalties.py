"""Recognises a constant that an objective returns where it has no value, such as 1e300.

Read as a number, it would swamp every difference that the network sees, and fill the store of
minima with points of its plateau.
"""

import math

from optarena.compiled import inline
from optarena_alphagrad.plus.state import Row

_FAR_ABOVE = 1e6


@inline
def read(row: Row, value: float) -> float:
    """The value as the search takes it: infinite if it is not finite, or is the penalty."""
    run = row.run
    if run.rounds == 0:
        run.lowest, run.highest, run.penalty = math.inf, -math.inf, math.inf
    if not math.isfinite(value) or value == run.penalty:
        return math.inf
    if not run.varied and run.rounds and value != run.first_value:
        run.varied = True
        if run.simulations and value < run.first_value:
            # The run started on a plateau and has found a lower value, so that was a penalty.
            run.penalty, run.first_value = run.first_value, value
            run.root_value, run.highest, run.stored = math.inf, value, 0
    elif value == run.highest and not run.probing:
        usual = max(abs(run.first_value), run.first_value - run.lowest)
        if value - run.first_value > _FAR_ABOVE * usual:
            run.penalty = value
            return math.inf
    run.lowest, run.highest = min(run.lowest, value), max(run.highest, value)
    return value
