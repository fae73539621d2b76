"""A quasi-Newton descent within the bounds, advanced one evaluation at a time.

The line search seeks the weak Wolfe conditions, with which BFGS also works on kinks (Lewis and
Overton, 2013). Where gradients cost evaluations, only a point that is low enough gets one.
"""

import math

from optarena.compiled import inline, next_uniform
from optarena_alphagrad.plus import curvature
from optarena_alphagrad.plus.state import (
    ANCHOR,
    ANCHOR_GRADIENT,
    CHANGE,
    DIFFERENCES,
    DIRECTION,
    ENDED,
    FREE,
    GRADIENT,
    LOWER,
    PAUSED,
    POINT,
    PRICED,
    REACH,
    START_LOWER,
    START_UPPER,
    STEP,
    TRIAL,
    TRIAL_GRADIENT,
    UPPER,
    WAITING,
    Row,
    copy,
    distance,
    dot,
)

_OPENING, _OPENING_GRADIENT, _TRIAL, _TRIAL_GRADIENT = range(4)
_SUFFICIENT, _FLATTER = 1e-4, 0.9
_MAX_TRIALS = 24
_MAX_BLOCKED_STEPS, _TINY_SHARE = 3, 5e-5
"""A descent ends after this many steps that a non-finite value cut to less than this share."""
_ROUNDING = 2.0**-52
SPACING = 2.0**-26
"""The step of forward differences, as a share of the coordinate."""
_SINGLE_SPACING = 2.0**-12


@inline
def begin(row: Row, first_length: float, shaped: bool) -> None:
    """Start a descent from TRIAL."""
    run = row.run
    run.stage, run.first_length, run.length = _OPENING, first_length, first_length
    run.spacing, run.central = run.kept_spacing, run.noise > 0
    if run.noise > 0:  # central differences do best near the cube root of the relative noise
        fall = run.first_value - run.root_value
        share = run.noise / (fall if fall > 0 else abs(run.first_value))
        chance = next_uniform(row.streams, row.number)
        run.spacing = min(share, 0.01) ** (1 / 3) * 3 * 0.01**chance
    curvature.reset(row, shaped)


@inline
def probe(row: Row, side: int) -> float:
    """The coordinate of a finite difference's point, ahead of TRIAL (side 0) or behind it."""
    run = row.run
    j = run.axis >> 1
    x, lower, upper = row.vectors[TRIAL, j], row.space[LOWER, j], row.space[UPPER, j]
    # Steps grow with the coordinate, as its rounding does, but far less for a box that is far out.
    offset = min(max(0.0, row.space[START_LOWER, j]), row.space[START_UPPER, j])
    size = max(min(abs(x), abs(x - offset)), row.vectors[REACH, j], 1e-5 * abs(x))
    step = run.spacing * size
    if side or (not run.central and x + step > upper and x - lower > upper - x):
        step = -step
    return float(min(max(x + step, lower), upper))


@inline
def _difference(row: Row, value: float) -> bool:
    """Store a probe's value. True when the gradient is complete."""
    run = row.run
    j = run.axis >> 1
    if run.central and not run.axis & 1:
        run.ahead = value
        run.axis += 1
        return False
    if run.central:
        slope = (run.ahead - value) / (probe(row, 0) - probe(row, 1))
    else:
        slope = (value - run.trial_value) / (probe(row, 0) - row.vectors[TRIAL, j])
    row.vectors[TRIAL_GRADIENT, j] = slope if math.isfinite(slope) else 0.0
    run.axis = 2 * j + 2
    if run.budget - run.spent > 2:
        return bool(j + 1 == row.vectors.shape[1])
    # The last evaluations are better spent on a step along the axes that have been probed.
    for k in range(j + 1, row.vectors.shape[1]):
        row.vectors[TRIAL_GRADIENT, k] = 0.0
    return True


@inline
def _ask_for_gradient(row: Row, stage: int) -> int:
    run = row.run
    run.stage, run.axis = stage, 0
    if not run.double and run.rounds > 1:  # one value may fit single precision by chance
        run.spacing = max(run.spacing, _SINGLE_SPACING)
    run.wants_gradient, run.probing = row.gradients == PRICED, row.gradients == DIFFERENCES
    return WAITING


@inline
def _at_bound(row: Row, j: int, heading: float) -> bool:
    """Whether a bound stops POINT from moving this way."""
    x = row.vectors[POINT, j]
    at_lower, at_upper = x <= row.space[LOWER, j], x >= row.space[UPPER, j]
    return bool((at_lower and heading <= 0) or (at_upper and heading >= 0))


@inline
def _choose_direction(row: Row) -> int:
    """Choose the direction from POINT, over the coordinates that no bound holds."""
    run, v = row.run, row.vectors
    pull, direction = v[CHANGE], v[DIRECTION]
    for j in range(len(pull)):
        pull[j] = 0.0 if _at_bound(row, j, -v[GRADIENT, j]) else -v[GRADIENT, j]
    for _ in range(2):
        curvature.apply(row, pull, direction)
        largest = 0.0
        for j in range(len(pull)):
            if _at_bound(row, j, -v[GRADIENT, j]) or _at_bound(row, j, direction[j]):
                direction[j] = 0.0
            largest = max(largest, abs(direction[j]))
        # Until BFGS has learned a scale, the step is given a length.
        length = max(run.first_length, 2 * run.length * (run.steps > 1))
        size = 1.0 if run.updates else length / largest
        for j in range(len(pull)):
            direction[j] *= size
        run.slope = -dot(pull, direction)
        if -math.inf < run.slope < 0:
            run.expected_drop, run.length = -run.slope / 2, largest * size
            return PAUSED if run.expected_drop > _ROUNDING * abs(run.value) / 4 else ENDED
        curvature.reset(row, False)
    run.flat, run.expected_drop = run.steps <= 1, 0.0
    return ENDED


@inline
def _try(row: Row, alpha: float) -> bool:
    """Put TRIAL along the direction. False if rounding leaves it at POINT."""
    v, moved = row.vectors, False
    row.run.alpha, row.run.stage = alpha, _TRIAL
    for j in range(v.shape[1]):
        x = v[ANCHOR, j] + alpha * v[DIRECTION, j]
        x = v[TRIAL, j] = min(max(x, row.space[LOWER, j]), row.space[UPPER, j])
        if not abs(x) < 1e150:
            return False
        moved |= abs(x - v[POINT, j]) > _ROUNDING * (abs(x) + 1e-3 * row.vectors[REACH, j])
    return moved


@inline
def _trial_slope(row: Row) -> float:
    """The slope at TRIAL along the path, which bends where it meets a bound."""
    v, slope = row.vectors, 0.0
    for j in range(v.shape[1]):
        if row.space[LOWER, j] < v[TRIAL, j] < row.space[UPPER, j]:
            slope += v[TRIAL_GRADIENT, j] * v[DIRECTION, j]
    return slope


@inline
def _shorter(row: Row) -> float:
    """The next step after one that went too far: the least of a cubic, or of a parabola."""
    run = row.run
    width = run.high - run.low
    near, rise = run.low_slope * width, run.trial_value - run.value
    share = -near / (2 * (rise - near))
    if row.gradients == FREE:
        far = _trial_slope(row) * width / -near
        bend = far - 1 + 3 * rise / near
        root = math.sqrt(max(bend * bend + far, 0.0))
        cubic = 1 - (far + root - bend) / (far + 1 + 2 * root)
        # A cubic overshoots where the function rises more steeply than it does.
        share = cubic if 0 < cubic < share else (cubic + share) / 2 if 0 < cubic < 1 else share
    least = 0.1 if run.low or not run.trial_value < math.inf else 0.01
    return float(run.low + width * (min(share, 0.6) if share > least else least))


@inline
def _line_search(row: Row) -> int:
    """Act on a trial: WAITING with a new one, PAUSED if POINT has moved, or else ENDED."""
    run, v = row.run, row.vectors
    if run.stage == _TRIAL:
        promised = 0.0
        for j in range(v.shape[1]):
            promised += v[ANCHOR_GRADIENT, j] * (v[TRIAL, j] - v[ANCHOR, j])
        enough = run.trial_value <= run.anchor_value + _SUFFICIENT * promised
        if not (enough and run.trial_value < run.value):
            run.high = run.alpha
            run.blocked |= run.trial_value == math.inf
        elif row.gradients != FREE:
            return _ask_for_gradient(row, _TRIAL_GRADIENT)
        else:
            run.stage = _TRIAL_GRADIENT
    if run.stage == _TRIAL:
        alpha = _shorter(row)
    else:
        copy(v[POINT], v[TRIAL])
        copy(v[GRADIENT], v[TRIAL_GRADIENT])
        run.value, run.low, run.low_slope = run.trial_value, run.alpha, _trial_slope(row)
        if run.low_slope >= _FLATTER * run.slope or run.blocked:
            return PAUSED
        alpha = 5 * run.alpha if run.high == math.inf else (run.low + run.high) / 2
    # A first step may be too long by any factor, so fewer of its trials are counted.
    run.trials += run.updates > 0 or (run.trial_value < math.inf and run.rounds % 2 == 0)
    visible = -run.low_slope * (alpha - run.low) > _ROUNDING * abs(run.value) / 4
    wanted = visible and not (run.blocked and run.low)
    if run.trials < _MAX_TRIALS and wanted and _try(row, alpha):
        return WAITING
    return PAUSED if run.low else ENDED


@inline
def _switch_to_central(row: Row) -> bool:
    """Switch to central differences at POINT, if this descent beats the root. True if it does."""
    run = row.run
    if row.gradients != DIFFERENCES or run.central or not run.value < run.root_value:
        return False
    run.central, run.spacing, run.trial_value = True, 4 * run.spacing, run.value
    copy(row.vectors[TRIAL], row.vectors[POINT])
    _ask_for_gradient(row, _OPENING_GRADIENT)
    return True


@inline
def observe(row: Row, value: float) -> int:
    """Take in a value, with any gradient in TRIAL_GRADIENT. Returns WAITING, PAUSED or ENDED."""
    run, v = row.run, row.vectors
    if run.probing and not _difference(row, value):
        return WAITING
    run.probing = run.wants_gradient = False
    if run.stage in (_OPENING, _TRIAL):
        run.trial_value = value
    if run.stage == _OPENING:
        copy(v[POINT], v[TRIAL])
        run.value = value
        if value == math.inf:
            return ENDED
        if row.gradients != FREE:
            return PAUSED
    if run.stage in (_OPENING, _OPENING_GRADIENT):
        copy(v[GRADIENT], v[TRIAL_GRADIENT])
        run.stage = _TRIAL
    else:
        status = _line_search(row)
        if status == WAITING:
            return WAITING
        run.blocked_steps = run.blocked_steps + (run.low < _TINY_SHARE) if run.blocked else 0
        if run.blocked_steps >= _MAX_BLOCKED_STEPS:
            return ENDED
        if status == ENDED:
            run.failed = run.expected_drop > 1e3 * _ROUNDING * abs(run.value)
            return WAITING if _switch_to_central(row) else ENDED
        for j in range(v.shape[1]):
            v[STEP, j] = v[POINT, j] - v[ANCHOR, j]
            held = v[STEP, j] == 0 and _at_bound(row, j, 0.0)
            v[CHANGE, j] = 0.0 if held else v[GRADIENT, j] - v[ANCHOR_GRADIENT, j]
        curvature.update(row)
        run.length = distance(v[POINT], v[ANCHOR])
        if run.length < 30 * run.spacing * row.vectors[REACH, 0] and _switch_to_central(row):
            return WAITING
    run.steps += 1
    status = _choose_direction(row)
    return WAITING if status == ENDED and _switch_to_central(row) else status


@inline
def proceed(row: Row) -> int:
    """Go on from a pause, with the first gradient or a new line search. Returns the status."""
    run, v = row.run, row.vectors
    if run.stage == _OPENING:
        return _ask_for_gradient(row, _OPENING_GRADIENT)
    copy(v[ANCHOR], v[POINT])
    copy(v[ANCHOR_GRADIENT], v[GRADIENT])
    run.anchor_value, run.low_slope = run.value, run.slope
    run.low, run.high, run.trials, run.blocked = 0.0, math.inf, 0, False
    return WAITING if _try(row, 1.0) else ENDED
