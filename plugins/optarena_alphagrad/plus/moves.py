"""The actions: each chooses a point, from the root or the known minima, and a local search."""

import math

import numpy as np

from optarena.compiled import inline, next_normal, next_uniform
from optarena_alphagrad.plus import descent, evolution, minima
from optarena_alphagrad.plus.state import (
    LOWER,
    ROOT,
    START_LOWER,
    START_UPPER,
    TRIAL,
    TRIES,
    UPPER,
    WORK,
    Row,
    add,
    clip,
    copy,
    distance,
    dot,
)

RESTART, HOP, AXIS, NEAR, BRANCH, BOWL, CENTROID, STRIDE, DIFFERENCE, RESUME, EVOLVE = range(11)
"""The kinds of move. RESTART starts anywhere. HOP adds a normal step to the root, AXIS adds one on
one axis, NEAR sizes one by the nearest other minimum, and BRANCH adds one to another minimum. BOWL
and CENTROID go to the centre of the known minima, STRIDE and DIFFERENCE add the difference of two
to the root, RESUME descends again from the root, and EVOLVE runs the evolution strategy there."""

# Kind, radius in widths of the start box, and whether it uses the root's shape.
_TABLE = (
    (RESTART, 0.3, False),
    *((HOP, radius, False) for radius in (1.0, 0.25, 0.06, 0.015, 0.003)),
    *((HOP, radius, True) for radius in (0.25, 0.04, 0.004)),
    *((AXIS, radius, True) for radius in (0.3, 0.05)),
    (NEAR, 0.7, False),
    (BRANCH, 0.06, False),
    *((BOWL, 0.0, shaped) for shaped in (False, True)),
    *((kind, 0.0, True) for kind in (CENTROID, STRIDE, DIFFERENCE)),
    (RESUME, 1e-4, True),
    *((EVOLVE, 0.2, False), (EVOLVE, 0.03, True), (EVOLVE, 0.002, True)),
)
KINDS, _RADII, _SHAPED = map(np.array, zip(*_TABLE, strict=True))
RESTART_MOVE = KINDS.tolist().index(RESTART)
RESUME_MOVE = KINDS.tolist().index(RESUME)
WIDE_EVOLUTION_MOVE = _TABLE.index((EVOLVE, 0.2, False))
_MINIMA_NEEDED = np.array([0, 1, 1, 2, 2, 3, 3, 2, 3, 1, 1])


@inline
def possible(row: Row, move: int) -> bool:
    """Whether the run knows enough for this move."""
    run, kind = row.run, KINDS[move]
    if kind == BOWL:
        fresh = run.stored_changes > run.fitted or run.idle % 4 == 0
        return bool(run.root_shaped and fresh and run.stored >= len(row.shape) + 2)
    return bool(run.stored >= _MINIMA_NEEDED[kind])


@inline
def _among(row: Row, first: int, count: int) -> int:
    """A rank from `first` up to `count`, more often a low one."""
    return first + int((count - first) * next_uniform(row.streams, row.number) ** 2)


@inline
def _scatter(row: Row, radius: float, shaped: bool, axis: int) -> None:
    """Add a normal step to TRIAL, on one axis or (-1) on all."""
    trial, z = row.vectors[TRIAL], row.vectors[WORK]
    for j in range(len(z)):
        z[j] = next_normal(row.streams, row.number) if axis < 0 or axis == j else 0.0
    for j in range(len(z)):
        x = trial[j] + radius * (dot(row.shape[j, : j + 1], z) if shaped else z[j])
        inside = min(max(x, row.space[LOWER, j]), row.space[UPPER, j])
        # Clipping would pile the long hops into the corners.
        share = 1.0 if x == inside else next_uniform(row.streams, row.number)
        trial[j] += share * (inside - trial[j])


@inline
def _restart(row: Row, tries: float) -> None:
    """Put TRIAL in the start box, or now and then anywhere within the bounds.

    Without bounds, the box is widened by a random factor whose range grows with the tries.
    """
    trial, space = row.vectors[TRIAL], row.space
    wide = tries % 4 == 3 or row.run.root_value == math.inf or not row.run.varied
    margin = min(1.0 + tries, 1e6) ** (2 * next_uniform(row.streams, row.number) ** 2) - 1
    for j in range(len(trial)):
        low, high = space[START_LOWER, j], space[START_UPPER, j]
        if wide and space[UPPER, j] - space[LOWER, j] < math.inf:
            low, high = space[LOWER, j], space[UPPER, j]
        elif wide:
            low, high = max(low - margin, space[LOWER, j]), min(high + margin, space[UPPER, j])
        trial[j] = low + (high - low) * next_uniform(row.streams, row.number)


@inline
def _combine(row: Row, kind: int, shaped: bool) -> None:
    """Put in TRIAL a point that the known minima suggest."""
    run, trial = row.run, row.vectors[TRIAL]
    if kind == BOWL:
        run.fitted = run.stored_changes
        count = run.stored - _among(row, 0, max(run.stored - len(trial) - 3, 0))
        if minima.bowl(row, count, shaped):
            return
    if kind in (BOWL, CENTROID):
        minima.centroid(row, _among(row, 2, run.stored + 1))
        return
    to = 0 if kind == STRIDE else _among(row, 0, run.stored - 1)
    start = _among(row, to + 1, run.stored)
    factor = 1.0
    if kind == STRIDE:
        factor = 0.25 * 16 ** next_uniform(row.streams, row.number)
    add(trial, factor, row.minima[to])
    add(trial, -factor, row.minima[start])


@inline
def begin(row: Row, move: int) -> None:
    """Make a move, which leaves the first point of its local search in TRIAL."""
    run, trial, root, kind = row.run, row.vectors[TRIAL], row.vectors[ROOT], KINDS[move]
    shaped, chance = _SHAPED[move] and run.root_shaped, next_uniform(row.streams, row.number)
    radius = _RADII[move] * 4 ** (chance - 0.5)
    copy(trial, root)
    run.evolving = kind == EVOLVE
    if kind == EVOLVE:
        evolution.begin(
            row, radius, 1 + run.counts[move, TRIES] * (0.3 if _SHAPED[move] else 1), shaped
        )
        return
    if kind == RESTART:
        _restart(row, run.counts[move, TRIES])
    elif kind in (HOP, AXIS, NEAR, BRANCH):
        if kind == BRANCH:
            copy(trial, row.minima[_among(row, 1, run.stored)])
        if kind == NEAR:
            radius *= minima.nearest(row)
        axis = int(next_uniform(row.streams, row.number) * len(trial)) if kind == AXIS else -1
        _scatter(row, radius, shaped and kind == HOP, axis)
    elif kind != RESUME:
        _combine(row, kind, shaped)
        radius = 0.1 * distance(trial, root) + 1e-6
    clip(trial, row.space)
    descent.begin(row, 0.3 * min(radius, 0.3), shaped)
    if kind == RESUME and not run.noise:
        # The spacing of differences may be what stopped the root: too fine for its rounding,
        # or too coarse for its kinks.
        run.central, run.spacing = True, descent.SPACING * 1e-3 * 1e9**chance
