"""One round of a descent method: judge the trial point, then search on or take a new direction.

Equation numbers are those of Nocedal and Wright (2006). Trials lie on the projected path
clip(x + t d), so a search slides along a bound. `i` is always the slot. The state's rows are
padded with zeros, and are processed in SIMD lanes.

Values and gradients enter only as ratios, so their units do not matter. A guarded method that
cannot leave its start, or that stops against a region of penalties or of no values, samples around
its iterate and descends again from the first point that is lower.
"""

import math
from typing import NamedTuple

from optarena.compiled import Slots, inline, kernel
from optarena.compiled.simd import (
    Lanes,
    blocks,
    get,
    get_cut,
    put,
    put_cut,
    some,
    total,
    where,
    zeros,
)
from optarena.typing import Floats
from optarena_classic import sampling
from optarena_classic.sampling import SAMPLES

FIXED, GROWING, LONG_STEP, SHORT_STEP, QUASI_NEWTON = range(5)
NO_SEARCH, BACKTRACKING, WOLFE = range(3)

# A slot's vectors: the iterate, its gradient, the direction, the last changes in both, and H y.
X, G, D, S, Y, HY, VECTORS = range(7)
# Its scalars. LOW and HIGH each start a (step size, value, slope) triple; HISTORY runs to the end.
# FIRST_SLOPE and FIRST_LENGTH are the gradient's norm and the natural step's length at the start.
# AT_PENALTY says that the last rejected trial had no value, or a penalty: a value above CEILING.
FIRST_SLOPE, FIRST_LENGTH, CEILING, AT_PENALTY = range(sampling.SCALARS, sampling.SCALARS + 4)
ITERATION, VALUE, SLOPE, T, TRIALS, DEFERRED = range(AT_PENALTY + 1, AT_PENALTY + 7)
SCALE, SS, SY, YY, OLDEST, LOW = range(DEFERRED + 1, DEFERRED + 7)
HIGH, HISTORY = LOW + 3, LOW + 6

_ACCEPT, _RETRY, _GIVE_UP = range(3)
_ROUNDING = 2.0**-52
_PATIENCE = 10
"""Trials after which a search relaxes its curvature test, which a kink may never pass."""
_JUMP = 1e12
"""A gradient this many times the first is a finite difference across the edge of a penalty."""


class Method(NamedTuple):
    """A descent method's settings, all held as floats."""

    direction: float
    search: float
    first_step: float = 0.0
    """Zero to derive it from the first gradient."""
    c1: float = 1e-4
    shrink: float = 0.0
    """Zero to interpolate."""
    c2: float = 0.9
    memory: float = 1.0
    defer_gradient: float = 0.0


@inline
def _dot(v: Floats, a: int, b: int, i: int) -> float:
    sums = zeros()
    for j in blocks(v.shape[2]):
        sums += get(v, (a, i, j)) * get(v, (b, i, j))
    return total(sums)


@inline
def _blocked(x: Lanes, lower: Lanes, upper: Lanes, push: Lanes) -> Lanes:
    """Whether a bound stops a push, for lanes or for one coordinate."""
    return (x <= lower) & (push < 0) | (x >= upper) & (push > 0)


@inline
def _bounded(slots: Slots, i: int, j: int) -> tuple[Lanes, Lanes, Lanes]:
    """Lanes of the iterate, and their bounds."""
    return get(slots.vectors, (X, i, j)), get(slots.lower, (j,)), get(slots.upper, (j,))


# Line searches.


@inline
def _interpolate(state: Floats, i: int, cubic: bool) -> float:
    """The least point of a fit between LOW and HIGH, kept away from both (3.58, 3.59)."""
    width = state[i, HIGH] - state[i, LOW]
    rise = state[i, HIGH + 1] - state[i, LOW + 1]
    near, far = state[i, LOW + 2] * width, state[i, HIGH + 2] * width
    share = -near / (2 * (rise - near))
    d1 = near + far - 3 * rise
    if cubic and d1 * d1 >= near * far:
        d2 = math.sqrt(d1 * d1 - near * far)
        share = 1 - (far + d2 - d1) / (far - near + 2 * d2)
    share = min(share, 0.9 if cubic else 0.5) if share > 0.1 else 0.1
    return float(state[i, LOW] + share * width)


@inline
def _set_end(state: Floats, i: int, end: int, t: float, value: float, slope: float) -> None:
    state[i, end], state[i, end + 1], state[i, end + 2] = t, value, slope


@inline
def _search(slots: Slots, i: int, method: Method) -> int:
    """Judge the trial point, and set the next step size if there is to be another."""
    state, v, value = slots.scalars, slots.vectors, slots.value[i]
    t, trials = state[i, T], state[i, TRIALS]
    gains = slopes = zeros()
    for j in blocks(v.shape[2]):
        x = get_cut(slots.point, (i, j))
        gains += get(v, (G, i, j)) * (x - get(v, (X, i, j)))
        if method.search == WOLFE:
            unclipped = x == get(v, (X, i, j)) + t * get(v, (D, i, j))
            slopes += where(unclipped, get_cut(slots.gradient, (i, j)) * get(v, (D, i, j)), 0.0)
    predicted, slope = total(gains), total(slopes)
    reference, recent = state[i, VALUE], HISTORY
    while value > reference + method.c1 * predicted and recent < state.shape[1]:
        reference, recent = max(reference, state[i, recent]), recent + 1
    decreased = -math.inf < value < reference and value <= reference + method.c1 * predicted  # 3.4
    if decreased and method.search == BACKTRACKING:
        return _ACCEPT
    if decreased and value < state[i, LOW + 1] and abs(slope) < math.inf:
        flat = -method.c2 * state[i, SLOPE]
        if abs(slope) <= flat or trials >= _PATIENCE * (1 if slope > 0 else 2):  # 3.7b
            return _ACCEPT
        if slope * (state[i, HIGH] - state[i, LOW]) >= 0:
            _set_end(state, i, HIGH, state[i, LOW], state[i, LOW + 1], state[i, LOW + 2])
        _set_end(state, i, LOW, t, value, slope)
    elif state[i, LOW] > 0 and trials >= 2 * _PATIENCE:
        state[i, T], state[i, DEFERRED] = state[i, LOW], 1  # settle for the best trial
        return _RETRY
    elif value < math.inf and abs(predicted) <= _ROUNDING * abs(state[i, VALUE]):
        state[i, AT_PENALTY] = state[i, AT_PENALTY] or value > state[i, CEILING]
        return _GIVE_UP
    else:
        state[i, AT_PENALTY] = not -math.inf < value <= state[i, CEILING]
        _set_end(state, i, HIGH, t, value, slope)
    if method.shrink > 0:
        state[i, T] = t * method.shrink
    elif state[i, HIGH] == math.inf:
        state[i, T] = 4 * t
    else:
        state[i, T] = _interpolate(state, i, method.search == WOLFE)
    state[i, TRIALS] += 1
    return _RETRY


# Directions.


@inline
def _measure_start(slots: Slots, i: int, method: Method, region: Floats) -> None:
    """Take the scales of length and of value from a descent's first iterate."""
    state, v = slots.scalars, slots.vectors
    squares = 0.0
    for j in range(slots.x.shape[1]):
        if not _blocked(v[X, i, j], slots.lower[j], slots.upper[j], -v[G, i, j]):
            squares += v[G, i, j] ** 2
    size = sampling.diagonal(region, v[X, i])
    if method.direction == QUASI_NEWTON:  # the usual length of one, if the problem's size allows
        length = min(max(1.0, 1e-4 * size), size / 2)
    elif method.direction in (LONG_STEP, SHORT_STEP):
        length = size / 3
    else:  # later searches may start from this step too, and can only shorten it
        length = size
    state[i, FIRST_SLOPE], state[i, FIRST_LENGTH] = math.sqrt(squares), length
    state[i, CEILING] = state[i, VALUE] + state[i, FIRST_SLOPE] * length


@inline
def _step_size(slots: Slots, i: int, method: Method) -> float:
    """The step size that a search along the gradient starts from."""
    state, last = slots.scalars, float(slots.scalars[i, T])
    if method.direction == FIXED or state[i, ITERATION] == 1:
        return method.first_step or float(state[i, FIRST_LENGTH] / state[i, FIRST_SLOPE])
    if method.direction == GROWING:
        return last / method.shrink
    ss, sy, yy = float(state[i, SS]), float(state[i, SY]), float(state[i, YY])
    if method.search != NO_SEARCH and not sy > 0:
        return math.sqrt(ss / yy) if yy > 0 else 10 * last
    return ss / sy if method.direction == LONG_STEP else sy / yy


@inline
def _update_inverse_hessian(slots: Slots, i: int, method: Method) -> bool:
    """The BFGS update (6.17), and -H g in the same pass. False if it is skipped.

    SCALE is zero until H holds any curvature.
    """
    v, h, state, size = slots.vectors, slots.matrices, slots.scalars, slots.x.shape[1]
    sy = state[i, SY]
    if method.search != NO_SEARCH:
        if not sy > 0:
            return False
        scale = sy / state[i, YY]
        if state[i, SCALE] == 0:
            for j in range(size):
                h[i, j, j] *= scale  # 6.20
        state[i, SCALE] = scale
    _multiply(h, v, Y, HY, i, 1.0)
    rho, yhy = 1 / sy, _dot(v, Y, HY, i)
    # The update is slow to enlarge an H that is too small (Al-Baali, 1998).
    grow = max(sy / yhy, 1.0) if method.search != NO_SEARCH else 1.0
    half = (1 + rho * grow * yhy) / 2
    for j in blocks(size):
        put(v, (HY, i, j), rho * (half * get(v, (S, i, j)) - grow * get(v, (HY, i, j))))
    for j in blocks(size):
        s, w, d = get(v, (S, i, j)), get(v, (HY, i, j)), zeros()
        for k in range(size):
            entry = grow * get(h, (i, k, j)) + (v[S, i, k] * w + v[HY, i, k] * s)
            put(h, (i, k, j), entry)
            d -= v[G, i, k] * entry
        put(v, (D, i, j), d)
    return True


@inline
def _multiply(h: Floats, v: Floats, source: int, to: int, i: int, sign: float) -> None:
    """A symmetric matrix times a vector, as a sum of rows."""
    for j in blocks(v.shape[2]):
        sums = zeros()
        for k in range(h.shape[1]):
            sums += v[source, i, k] * get(h, (i, k, j))
        put(v, (to, i, j), sign * sums)


@inline
def _eliminate(slots: Slots, i: int, fixed: int) -> None:
    """Take a coordinate out of H by its Schur complement, which leaves its row zero."""
    v, h, size = slots.vectors, slots.matrices, slots.x.shape[1]
    inverse = 1 / abs(h[i, fixed, fixed])
    for j in range(size):
        v[HY, i, j] = h[i, fixed, j]
    for k in range(size):
        for j in range(size):
            h[i, k, j] -= v[HY, i, k] * v[HY, i, j] * inverse
    for j in range(size):
        h[i, fixed, j] = h[i, j, fixed] = 0.0


@inline
def _quasi_newton(slots: Slots, i: int, current: bool) -> None:
    """The direction -H g, over the coordinates that are free. `current` says that D holds it."""
    v, h, size = slots.vectors, slots.matrices, slots.x.shape[1]
    lower, upper = slots.lower, slots.upper
    for j in range(size):
        if not _blocked(v[X, i, j], lower[j], upper[j], -v[G, i, j]):
            if h[i, j, j] == 0:
                h[i, j, j] = slots.scalars[i, SCALE] or 1.0
                current = False
        elif h[i, j, j] != 0:
            _eliminate(slots, i, j)
            current = False
    while True:
        if not current:
            _multiply(h, v, G, D, i, -1.0)
        current = True
        for j in range(size):
            if _blocked(v[X, i, j], lower[j], upper[j], v[D, i, j]) and h[i, j, j] != 0:
                _eliminate(slots, i, j)
                current = False
        if current:
            return


@inline
def _reset_hessian(slots: Slots, i: int) -> None:
    slots.scalars[i, SCALE] = slots.scalars[i, SS] = 0.0
    for k in range(slots.matrices.shape[1]):
        for j in blocks(slots.matrices.shape[2]):
            put(slots.matrices, (i, k, j), zeros())


@inline
def _start_search(slots: Slots, i: int, method: Method) -> None:
    """Choose a direction and start a line search along it."""
    v, state = slots.vectors, slots.scalars
    if method.direction == QUASI_NEWTON:
        _quasi_newton(slots, i, state[i, SS] > 0 and _update_inverse_hessian(slots, i, method))
        slope, t = _dot(v, G, D, i), 1.0
        if method.search != NO_SEARCH and state[i, SCALE] == 0:
            t = state[i, FIRST_LENGTH] / math.sqrt(-slope)
    else:
        slopes = zeros()
        for j in blocks(v.shape[2]):
            (x, lower, upper), downhill = _bounded(slots, i, j), -get(v, (G, i, j))
            d = where(_blocked(x, lower, upper, downhill), 0.0, downhill)
            put(v, (D, i, j), d)
            slopes -= d * d
        slope, t = total(slopes), _step_size(slots, i, method)
    state[i, T], state[i, SLOPE], state[i, TRIALS] = t, slope, 0
    _set_end(state, i, LOW, 0.0, state[i, VALUE], slope)
    state[i, HIGH] = math.inf


@inline
def _accept(slots: Slots, i: int, method: Method) -> None:
    """Make the evaluated point the iterate."""
    v, state = slots.vectors, slots.scalars
    ss = sy = yy = zeros()
    for j in blocks(v.shape[2]):
        x, g = get_cut(slots.point, (i, j)), get_cut(slots.gradient, (i, j))
        last, lower, upper = _bounded(slots, i, j)
        held = (x == last) & ((x == lower) | (x == upper))
        s, y = x - last, where(held, 0.0, g - get(v, (G, i, j)))
        put(v, (X, i, j), x)
        put(v, (G, i, j), g)
        if method.direction == QUASI_NEWTON:
            put(v, (S, i, j), s)
            put(v, (Y, i, j), y)
        ss, sy, yy = ss + s * s, sy + s * y, yy + y * y
    state[i, VALUE], state[i, DEFERRED], state[i, AT_PENALTY] = slots.value[i], 0, 0
    if state[i, ITERATION]:
        state[i, SS], state[i, SY], state[i, YY] = total(ss), total(sy), total(yy)
        oldest = HISTORY + int(state[i, OLDEST])
        state[i, oldest] = slots.value[i]
        state[i, OLDEST] = state[i, OLDEST] + 1 if oldest + 1 < state.shape[1] else 0
    else:
        for recent in range(HISTORY, state.shape[1]):
            state[i, recent] = slots.value[i]
    state[i, ITERATION] += 1


@inline
def _propose(slots: Slots, i: int) -> bool:
    """Write the next trial point. False if it is not finite, or no different from the iterate."""
    v, t = slots.vectors, slots.scalars[i, T]
    broken = different = zeros() != 0
    for j in blocks(v.shape[2]):
        x = get(v, (X, i, j)) + t * get(v, (D, i, j))
        put_cut(slots.x, (i, j), x)
        broken |= x - x != 0
        different |= x != get(v, (X, i, j))
    return some(different) and not some(broken)


@inline
def _ended_early(slots: Slots, i: int) -> bool:
    """Whether a descent has ended at its start or at a penalty, which may be no minimum."""
    state = slots.scalars
    has_gradient = math.sqrt(_dot(slots.vectors, G, G, i)) < _JUMP * state[i, FIRST_SLOPE]
    return bool(state[i, ITERATION] == 1 or state[i, AT_PENALTY] or not has_gradient)


@inline
def _is_lower(value: float, other: float) -> bool:
    """Whether a value is finite, and the other is higher or no value at all."""
    return abs(value) < math.inf and not -math.inf < other <= value


@kernel
def _sample_or_finish(slots: Slots, count: int, region: Floats) -> None:
    """Give the next sample to each slot whose descent is over, if it has reason to go on."""
    state = slots.scalars
    for i in range(count):
        if not slots.finished[i]:
            continue
        # Sampling has a limit once there is a value, since the iterate may be a minimum after all.
        spent = state[i, SAMPLES] >= 100 + 20 * slots.x.shape[1] and abs(state[i, VALUE]) < math.inf
        if _ended_early(slots, i) and not spent:
            slots.finished[i] = slots.wants_gradient[i] = False
            _reset_hessian(slots, i)
            sampling.sample_around(slots, i, slots.vectors[X, i], region)


@kernel
def step(slots: Slots, count: int, options: Floats) -> None:
    """Advance each slot by one evaluation. The options are a `Method`, then the region."""
    o, state, any_finished = options, slots.scalars, False
    method = Method(o[0], o[1], o[2], o[3], o[4], o[5], o[6], o[7])
    guarded = method.search != NO_SEARCH
    defers = method.defer_gradient > 0 and method.search == BACKTRACKING
    for i in range(count):
        outcome = _ACCEPT
        if state[i, SAMPLES]:
            if not _is_lower(slots.value[i], state[i, VALUE]):
                slots.finished[i] = any_finished = True
                continue
            state[i, SAMPLES] = state[i, ITERATION] = 0  # a new descent starts here
        elif guarded and state[i, ITERATION] and not state[i, DEFERRED]:
            outcome = _search(slots, i, method)
        if outcome == _ACCEPT and not slots.wants_gradient[i]:
            # The same point again, now with its gradient.
            slots.moved[i] = slots.wants_gradient[i] = state[i, DEFERRED] = True
            continue
        if outcome == _ACCEPT:
            slots.moved[i] = True
            _accept(slots, i, method)
            if state[i, ITERATION] == 1:
                _measure_start(slots, i, method, options[8:])
        while True:
            if outcome != _GIVE_UP:
                if outcome == _ACCEPT:
                    _start_search(slots, i, method)
                descends = state[i, SLOPE] < 0 and abs(state[i, VALUE]) < math.inf
                if (descends or not guarded) and _propose(slots, i):
                    break
            if state[i, SCALE] == 0:
                slots.finished[i] = any_finished = True
                break
            _reset_hessian(slots, i)  # a poor model may be all that stalls BFGS
            outcome, state[i, DEFERRED] = _ACCEPT, 0
        usually_accepted = state[i, TRIALS] == 0 and method.shrink == 0
        slots.wants_gradient[i] = usually_accepted or not defers
    if guarded and any_finished:  # inside the loop above, this would slow every round
        _sample_or_finish(slots, count, options[8:])
