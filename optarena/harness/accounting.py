"""The compiled steps of an evaluation: admit it, place its point, call, and observe the result.

The functions under `@jit` are called from Python. Their `handle` holds a `RunState` and a
`Workspace`, and `count` is the number of slots in use.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optarena.compiled import copy_row, flat, inline, jit, next_normal
from optarena.compiled.simd import blocks, get_cut, put_cut, total, zeros
from optarena.harness.handles import Handle
from optarena.harness.incumbent import (
    announce_one,
    is_better,
    pass_checkpoints,
    qualifies,
    set_incumbent,
)
from optarena.harness.sampling import next_start
from optarena.harness.state import BAD_POINT, FAILED, LIVE, SPENT, RunState, Workspace
from optarena.typing import Floats, Ints


@inline
def clip(x: Floats, lower: ArrayLike, upper: ArrayLike) -> Floats:
    """The nearest point within the limits: of arrays in Python, of numbers in compiled code."""
    return np.minimum(np.maximum(x, lower), upper)


@inline
def price(state: RunState, with_gradient: bool) -> int:
    """The evaluations that one call is charged."""
    exact = with_gradient and state.rules.exact_gradient
    return 1 + state.rules.gradient_cost if exact else 1


@inline
def can_pay(state: RunState, row: int, with_gradient: bool) -> bool:
    """Whether the run's budget covers one more call."""
    return bool(state.runs[row].evaluations + price(state, with_gradient) <= state.rules.budget)


@inline
def assign_slot(state: RunState, work: Workspace, slot: int, row: int) -> None:
    """Give a slot to a run."""
    if work.rows[slot] != row:
        work.rows[slot] = row
        copy_row(work.parameters, slot, state.parameters, row)
        if state.rules.moved:
            copy_row(work.centre, slot, state.optimum_x, row)
            copy_row(work.origin, slot, state.origin, row)


@inline
def _place(state: RunState, work: Workspace, count: int) -> bool:
    """Clip each `x` to give `point`, and map that to the problem's frame, `z`."""
    dimension = work.x.shape[1]
    asked, point, z = flat(work.x, count), flat(work.point, count), flat(work.z, count)
    lower, upper = flat(work.lower, count), flat(work.upper, count)
    centre, origin = flat(work.centre, count), flat(work.origin, count)
    finite = True
    for i in range(len(asked)):
        x = clip(asked[i], lower[i], upper[i])
        point[i], z[i] = x, (x - centre[i]) + origin[i]
        finite &= bool(abs(x) < np.inf)
    if not finite:
        for i in range(len(point)):
            run = state.runs[work.rows[i // dimension]]
            if not abs(point[i]) < np.inf and run.status == LIVE:
                run.status = BAD_POINT
    if state.rules.rotated:
        for slot in range(count):
            for j in blocks(dimension):
                rotated = zeros()
                for k in range(dimension):
                    offset = work.point[slot, k] - work.centre[slot, k]
                    rotated += offset * get_cut(state.rotations, (work.rows[slot], k, j))
                put_cut(work.z, (slot, j), rotated + get_cut(work.origin, (slot, j)))
    return finite


@inline
def _call(kernel: Any, work: Workspace, count: int, gradients: bool) -> None:
    z, parameters = work.z[:count], work.parameters[:count]
    kernel(z, parameters, work.true[:count], work.gradient[:count], gradients)


@inline
def _charge(state: RunState, work: Workspace, slot: int, row: int) -> None:
    """Charge one call, whether it returned or raised."""
    run = state.runs[row]
    if run.evaluations == run.reserved:  # this is the run's first call
        at_start = True
        for j in range(work.x.shape[1]):
            at_start &= work.point[slot, j] == state.x0[row, j]
        run.start_value = work.true[slot] if at_start else np.nan
        if at_start:  # `optarena.minimize` has then no need of the call that it reserved
            run.evaluations = run.reserved = 0
    cost = price(state, work.wants_gradient[slot])
    run.evaluations += cost
    if cost > 1:  # the gradient's share of the cost counts at the regret before this call
        run.log_sum += (cost - 1) * math.log(run.clipped_regret)


@inline
def _finish_gradient(state: RunState, work: Workspace, slot: int, row: int) -> None:
    """Rotate a gradient back from the problem's frame, or withhold one that was not asked for."""
    if not work.wants_gradient[slot]:
        work.gradient[slot, 0] = np.nan  # a kernel may have written one that was not charged
        return
    state.runs[row].used_gradient = True
    if state.rules.rotated and state.rules.exact_gradient:
        dimension = work.x.shape[1]
        copy_row(work.z, slot, work.gradient, slot)
        for k in range(dimension):
            terms = zeros()
            for j in blocks(dimension):
                terms += get_cut(state.rotations, (row, k, j)) * get_cut(work.z, (slot, j))
            work.gradient[slot, k] = total(terms)


@inline
def _add_noise(state: RunState, work: Workspace, slot: int, row: int) -> None:
    """Add the suite's noise to the value, and to an exact gradient."""
    work.value[slot] += state.rules.noise * next_normal(state.noise_streams, row)
    if work.wants_gradient[slot] and state.rules.exact_gradient:
        for j in range(work.x.shape[1]):
            work.gradient[slot, j] += state.rules.noise * next_normal(state.noise_streams, row)


@inline
def _record_regret(run: Any) -> None:
    """Add an evaluation to the area over the curve. A logarithm each time would be too slow."""
    run.product *= run.clipped_regret
    if not 1e-290 < run.product < 1e290:
        run.log_sum += math.log(run.product)
        run.product = 1.0


@inline
def _observe(state: RunState, work: Workspace, count: int) -> None:
    """Charge and record the slots in order, so that a run's points before a fault still count."""
    for slot in range(count):
        row, raised = work.rows[slot], work.raised[slot]
        run = state.runs[row]
        if run.status == LIVE or raised:  # every point of a call that raised is charged
            _charge(state, work, slot, row)
        if raised:
            run.status, work.raised[slot] = FAILED, False
        if run.status != LIVE:
            work.value[slot] = np.inf
            for j in range(work.x.shape[1]):  # the slot may hold another point's gradient
                work.gradient[slot, j] = 0.0
            continue
        _finish_gradient(state, work, slot, row)
        work.value[slot] = work.true[slot]
        if state.rules.noise > 0:
            _add_noise(state, work, slot, row)
        if is_better(state, work, slot, row):
            set_incumbent(state, row, work.point, slot, work.value[slot], work.true[slot])
        _record_regret(run)


@jit
def place(handle: Handle, count: int) -> bool:
    """Prepare slots for the objective. False if a point was not finite, which fails its run."""
    state, work = handle.contents
    return _place(state, work, count)


@jit
def observe(handle: Handle, count: int) -> None:
    """Charge and record slots whose true values have been filled in."""
    state, work = handle.contents
    _observe(state, work, count)


@jit
def call_kernel(handle: Handle, kernel: Handle, count: int, gradients: bool) -> None:
    """Evaluate placed slots with a compiled objective."""
    _call(kernel.contents, handle.contents[1], count, gradients)


@jit
def admit(handle: Handle, rows: Ints, size: int, gradients: bool, granted: Ints) -> int:
    """Grant each row as many of `size` points as it can pay for, or end it. Returns their sum."""
    state = handle.contents[0]
    for i in range(len(rows)):
        run = state.runs[rows[i]]
        affordable = (state.rules.budget - run.evaluations) // price(state, gradients)
        granted[i] = min(size, affordable) if run.status == LIVE else 0
        if run.status == LIVE and affordable == 0:
            run.status = SPENT
    return int(granted.sum())


@jit
def gather(
    handle: Handle, rows: Ints, points: Floats, granted: Ints, cursor: Ints, gradients: bool
) -> int:
    """Fill the slots with granted points, going on from `cursor`. Returns how many it filled."""
    state, work = handle.contents
    i, member, count = cursor[0], cursor[1], 0
    size = len(points) // len(rows)
    while i < len(rows) and count < len(work.rows):
        if member >= granted[i]:
            i, member = i + 1, 0
            continue
        assign_slot(state, work, count, rows[i])
        work.sources[count] = i * size + member
        work.wants_gradient[count] = gradients
        copy_row(work.x, count, points, i * size + member)
        member, count = member + 1, count + 1
    cursor[0], cursor[1] = i, member
    return count


@jit
def scatter(handle: Handle, count: int, values: Floats, gradients: Floats) -> None:
    """Copy the slots' results to the places that `gather` took their points from."""
    work = handle.contents[1]
    for slot in range(count):
        values[work.sources[slot]] = work.value[slot]
        if len(gradients):
            copy_row(gradients, work.sources[slot], work.gradient, slot)


@jit
def admit_one(handle: Handle, row: int, gradients: bool) -> bool:
    """Admit and place the point in the first slot. False if the run is over instead."""
    state, work = handle.contents
    run = state.runs[row]
    if run.status == LIVE and not can_pay(state, row, gradients):
        run.status = SPENT
    if run.status != LIVE:
        return False
    assign_slot(state, work, 0, row)
    work.wants_gradient[0] = gradients
    return _place(state, work, 1)


@jit
def call_one(handle: Handle, kernel: Handle) -> float:
    """Evaluate and observe the point that `admit_one` placed."""
    state, work = handle.contents
    _call(kernel.contents, work, 1, work.wants_gradient[0])
    _observe(state, work, 1)
    return float(work.value[0])


@jit
def observe_one(handle: Handle, true: float) -> float:
    """Observe the true value of the point that `admit_one` placed."""
    state, work = handle.contents
    work.true[0] = true
    _observe(state, work, 1)
    return float(work.value[0])


@jit
def announce(handle: Handle, rows: Ints, points: Floats, true: Floats) -> None:
    """Judge an iterate for each of the rows."""
    state = handle.contents[0]
    for i in range(len(rows)):
        announce_one(state, rows[i], points, i, true[i])


@jit
def restart(handle: Handle, rows: Ints) -> None:
    """Give each of the rows its next start point."""
    state = handle.contents[0]
    for row in rows:
        next_start(state, row)
        state.runs[row].status = LIVE


@jit
def record(
    handle: Handle, rows: Ints, times: Ints, points: Floats, scores: Floats, errors: Floats
) -> None:
    """Make each point its run's incumbent, as of the count in `times`, which rises in a run."""
    state = handle.contents[0]
    for i in range(len(rows)):
        run = state.runs[rows[i]]
        time = max(times[i], 1)
        run.log_sum += (time - 1 - run.evaluations) * math.log(run.clipped_regret)
        run.evaluations, run.score_error = time, errors[i]
        status, score = run.status, scores[i] if abs(scores[i]) < np.inf else np.inf
        set_incumbent(state, rows[i], points, i, score, score)
        run.log_sum += math.log(run.clipped_regret)
        run.status = status


@jit
def close(handle: Handle, answers: Floats, true: Floats) -> None:
    """Carry each curve to the budget, and judge each run's answer."""
    state = handle.contents[0]
    for row in range(len(state.runs)):
        run = state.runs[row]
        pass_checkpoints(state, row, state.rules.budget + 1)
        unspent = state.rules.budget - run.evaluations
        run.log_sum += math.log(run.product) + unspent * math.log(run.clipped_regret)
        run.answer_qualifies = qualifies(state, row, answers, row, true[row])
