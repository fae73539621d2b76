"""How near the best value found a run must come to have reached it."""

import numpy as np
import pandas as pd

from optarena.protocols import Floats, Ints

SHARE_OF_GAP = 1e-6
_ROUNDING_STEPS = 4


def tolerances(curves: Floats, best: Floats, groups: Ints, rounding: float) -> "pd.Series[float]":
    """The tolerance of each group of runs."""
    floor = np.maximum(_ROUNDING_STEPS * rounding * np.abs(best), np.finfo(float).tiny)
    gaps = np.fmax.reduce(curves, axis=1) - best
    gap = pd.Series(np.where(gaps > floor, gaps, np.nan)).groupby(groups).quantile(0.1, "lower")
    return (SHARE_OF_GAP * gap).fillna(0).clip(lower=pd.Series(floor).groupby(groups).max())
