"""The paper's decision process (section 2.1), for the search, its training and Gymnasium alike."""

import math
from typing import NamedTuple

import numpy as np

from optarena import Batch
from optarena.compiled import inline
from optarena.typing import Floats

_SIZES = np.linspace(0.001, 0.999, 20)
STEPS = np.concatenate([-_SIZES[::-1], _SIZES])
"""What each action adds to its coordinate."""
ACTIONS = len(STEPS)
MAX_STEPS = 200
GOAL_RADIUS = 0.2
GOAL_REWARD, PENALTY, STEP_REWARD, PROGRESS_WEIGHT = 100.0, -100.0, -1.0, 0.3
_LARGEST_CHANGE = 1e30
"""Keeps sums of rewards finite in single precision."""


class Termination(NamedTuple):
    """Where episodes end. Outside training, the agent gets `no_termination`."""

    goals: Floats
    """(rows, D): the minimisers; NaN where unknown."""
    radius: float
    """A goal is reached within this distance on every axis."""
    boundary: Floats
    """(2, D): the lower and upper limits."""


def no_termination(rows: int, dimension: int) -> Termination:
    """No goal and no boundary, which leaves only the third case of equation 3."""
    return Termination(np.full((rows, dimension), np.nan), 0.0, _unbounded(dimension))


def _unbounded(dimension: int) -> Floats:
    return np.array([np.full(dimension, -np.inf), np.full(dimension, np.inf)])


def clipping_bounds(batch: Batch) -> Floats:
    """(2, D): the limits that stop a step. They are infinite unless the problem clips points."""
    return np.array([batch.lower, batch.upper]) if batch.clipped else _unbounded(batch.dimension)


@inline
def transition(x: float, action: int, lower: float, upper: float) -> float:
    """Equation 2 on one axis. The limits are finite only where the problem clips its points."""
    return float(min(max(x + STEPS[action], lower), upper))


@inline
def reward(
    termination: Termination, row: int, x: Floats, before: float, after: float
) -> tuple[float, bool]:
    """Equation 3 for a step to x, and whether it ends the episode.

    A value that is not finite counts as a breach of the boundary.
    """
    reached, inside = True, math.isfinite(after)
    for j in range(len(x)):
        reached &= abs(x[j] - termination.goals[row, j]) <= termination.radius
        inside &= (termination.boundary[0, j] <= x[j]) & (x[j] <= termination.boundary[1, j])
    if reached:
        return GOAL_REWARD, True
    if not inside:
        return PENALTY, True
    change = before - after if math.isfinite(before) else _LARGEST_CHANGE
    change = min(max(change, -_LARGEST_CHANGE), _LARGEST_CHANGE)
    return STEP_REWARD + PROGRESS_WEIGHT * change, False
