"""What alphagrad-plus measures before it searches: each coordinate's unit, and the noise."""

import numpy as np

from optarena import Batch
from optarena.typing import Floats, Mask
from optarena_alphagrad.plus import state

_TINY = 1e-3
_GRADIENTS_TO_SPARE = 10
"""A budget that buys fewer gradients than this has no evaluation to spare for a check."""


def _change(batch: Batch, x: Floats, where: Mask, values: Floats) -> Floats:
    """How far the values at `x` are from those given; zero where that is not asked or known."""
    where = where & batch.live
    if not where.any() or batch.budget < _GRADIENTS_TO_SPARE * (1 + batch.gradient_cost):
        return np.zeros(batch.size)
    with np.errstate(all="ignore"):
        change: Floats = np.abs(batch.evaluate(x, where) - values)
    return np.where(np.isfinite(change) & (change > 1e-12 * np.abs(values)), change, 0.0)


def first_state(batch: Batch, values: Floats) -> state.Row:
    """The runs' state, given the values at their start points."""
    x0, (low, high) = batch.x0, batch.start_box
    # A start box that is inferred from x0 reaches at least 1 to each side. A tiny coordinate may
    # mean "about zero" or give the true scale. It gives the scale if the value responds to it.
    inferred_box = (low == x0 - 1) | (high == x0 + 1)
    tiny = inferred_box & (np.abs(x0) > 1e-150) & (np.abs(x0) < _TINY)
    # Noise is measured first, as it ruins finite differences and could be taken for a response.
    noise = _change(batch, x0, tiny.any(axis=1) | (not batch.exact_gradient), values)
    response = _change(batch, np.where(tiny, 1.5 * x0, x0), tiny.any(axis=1), values)
    expected = np.sqrt(np.abs(x0 * tiny).max(axis=1)) * np.abs(np.nan_to_num(values))
    tiny &= (response > np.maximum(expected, 10 * noise))[:, None]
    low = np.where(tiny, np.maximum(x0 - np.abs(x0), batch.lower), low)
    high = np.where(tiny, np.minimum(x0 + np.abs(x0), batch.upper), high)

    with np.errstate(over="ignore"):
        wide, width = batch.upper - batch.lower, high - low
        fallback = np.where((wide > 0) & (wide < np.inf), wide, np.maximum(np.abs(low), 1.0))
        unit = np.minimum(np.where(width > 0, width, fallback), 1e150)
        limits = np.broadcast_arrays(batch.lower, batch.upper, low, high)
        space = np.stack([*(limit / unit for limit in limits), unit], axis=1)
        # Bounds such as 1e9 often mean none, and then the start point says more about the scale.
        reach = np.minimum(0.1, 10 * np.maximum(np.abs(x0).max(axis=1, keepdims=True), 1.0) / unit)
    exact = state.PRICED if batch.gradient_cost else state.FREE
    gradients = exact if batch.exact_gradient else state.DIFFERENCES
    rows = state.new_rows(space, batch.rng.states, gradients)
    rows.vectors[:, state.TRIAL], rows.vectors[:, state.REACH] = x0 / unit, reach
    rows.run["noise"], rows.run["spent"] = noise, batch.budget - batch.remaining - 1
    rows.run["budget"] = batch.budget
    return rows
