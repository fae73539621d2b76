"""The accounting, compiled: every charge, record and verdict of every run passes through here."""

import math
from typing import Any

import numpy as np

from optarena.compiled import copy_row, flat, inline, jit, next_normal, next_uniform
from optarena.compiled.simd import blocks, get_cut, put_cut, total, zeros
from optarena.harness.handles import Handle
from optarena.harness.state import (
    AOCC_BEST,
    AOCC_WORST,
    BAD_POINT,
    BY_DISTANCE,
    BY_REGRET,
    BY_VALUE,
    DIVERGED,
    LIVE,
    SPENT,
    SUCCEEDED,
    RunState,
    Workspace,
)
from optarena.plan.checkpoints import TARGETS
from optarena.typing import Floats, Ints

_LADDER = np.append(TARGETS, -np.inf)
_SAFE_ERRORS = 2.0

# Records of one run.


@inline
def _qualifies(state: RunState, row: int, points: Floats, index: int, value: float) -> bool:
    rules = state.rules
    if rules.measure == BY_DISTANCE:
        for j in range(points.shape[1]):
            if not abs(points[index, j] - state.optimum_x[row, j]) <= rules.threshold:
                return False
        return True
    if rules.measure == BY_REGRET:
        return bool(value - state.runs[row].optimum <= rules.threshold)
    return rules.measure == BY_VALUE and value <= rules.threshold


@inline
def _trace(state: RunState, which: int, points: Floats, index: int) -> None:
    """Add a point to a sample path, which drops every other point whenever it fills up."""
    path, counter = state.paths[which], state.path_counters[which]
    x, y = points[index, 0], points[index, 1]
    if not abs(x + y) < np.inf:
        return
    if counter.seen == counter.length * counter.stride:
        if counter.length == len(path):
            counter.length //= 2
            counter.stride *= 2
            for kept in range(counter.length):
                copy_row(path, kept, path, 2 * kept)
        path[counter.length, 0], path[counter.length, 1] = x, y
        counter.length += 1
    counter.seen += 1
    state.path_ends[which, 0], state.path_ends[which, 1] = x, y


@inline
def _pass_checkpoints(state: RunState, row: int, until: int) -> None:
    """Enter the standing best in the curve, at the checkpoints before `until`."""
    run = state.runs[row]
    while run.next_checkpoint < until:
        state.curve[row, run.checkpoint] = run.best
        run.checkpoint += 1
        run.next_checkpoint = state.checkpoints[run.checkpoint]


@inline
def _pass_targets(state: RunState, row: int, regret: float) -> None:
    """Enter the targets that the best point hits. Under noise it may also have lost some."""
    run = state.runs[row]
    while regret <= run.next_target:
        state.hit_evaluations[row, run.target] = run.evaluations
        state.hit_values[row, run.target] = run.best
        run.target += 1
        run.next_target = _LADDER[run.target]
    while run.target > 0 and not regret <= _LADDER[run.target - 1]:
        run.target -= 1
        run.next_target = _LADDER[run.target]
        state.hit_evaluations[row, run.target] = 0
        state.hit_values[row, run.target] = np.nan


@inline
def _log_improvement(state: RunState, row: int) -> None:
    """With no optimum there are no targets, and their columns sample the run's improvements.

    A column keeps the last improvement up to the evaluation count in `next_target`.
    """
    run = state.runs[row]
    if run.target == 0 or (run.evaluations > run.next_target and run.target < len(TARGETS)):
        run.target += 1
        run.next_target = run.evaluations * state.rules.log_spacing
    state.hit_evaluations[row, run.target - 1] = run.evaluations
    state.hit_values[row, run.target - 1] = run.best


@inline
def _improve(
    state: RunState, row: int, points: Floats, index: int, seen: float, true: float
) -> None:
    """Record a new best point, whose value the optimizer saw as `seen`."""
    run = state.runs[row]
    _pass_checkpoints(state, row, run.evaluations)
    may_be_worse = state.rules.noise > 0 or len(state.incumbents) > 0
    run.best_observed, run.best = seen, true
    regret = true - run.optimum
    if run.score_error > 0:  # a score counts only for what it shows beyond its own error
        regret = max(regret, 0.0) + _SAFE_ERRORS * run.score_error
    run.clipped_regret = min(max(regret, AOCC_BEST), AOCC_WORST)
    copy_row(state.best_x, row, points, index)
    if len(state.incumbents):
        copy_row(state.incumbents[row], run.checkpoint, points, index)
        state.incumbent_times[row, run.checkpoint] = run.evaluations
    if np.isnan(run.optimum):
        _log_improvement(state, row)
    else:
        _pass_targets(state, row, regret)
    can_lose_success = may_be_worse and not state.rules.judge_iterate
    if can_lose_success and not _qualifies(state, row, points, index, true):
        run.best_success = -1
    if run.best_success < 0 and _qualifies(state, row, points, index, true):
        run.best_success = run.evaluations
        if state.rules.stop_at_success and not (state.rules.judge_iterate and run.announced):
            run.status = SUCCEEDED
    if row == state.rules.traced_row:
        _trace(state, 0, points, index)


@inline
def announce_one(state: RunState, row: int, points: Floats, index: int, true: float) -> None:
    """Judge an iterate whose true value is given, if the rule needs one."""
    run = state.runs[row]
    if run.status != LIVE:
        return
    run.announced = True
    if row == state.rules.traced_row:
        _trace(state, 1, points, index)
    if not state.rules.clip:
        for j in range(points.shape[1]):
            if not state.bounds[0, j] <= points[index, j] <= state.bounds[1, j]:
                run.status = DIVERGED
                return
    undecided = state.rules.judge_iterate and run.iterate_success < 0
    if undecided and _qualifies(state, row, points, index, true):
        run.iterate_success = run.evaluations
        if state.rules.stop_at_success:
            run.status = SUCCEEDED


@inline
def next_start(state: RunState, row: int) -> None:
    """Draw the start point of a restart."""
    for j in range(state.x0.shape[1]):
        low, high = state.start_box[0, j], state.start_box[1, j]
        state.x0[row, j] = low + (high - low) * next_uniform(state.start_streams, row)
    state.runs[row].restarts += 1


# One round of evaluations, over the first `count` slots of a workspace.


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
        x, low, high = asked[i], lower[i], upper[i]
        x = low if x < low else x
        x = high if x > high else x
        point[i], z[i] = x, (x - centre[i]) + origin[i]
        finite &= abs(x) < np.inf
    if not finite:
        for i in range(len(point)):
            run = state.runs[work.rows[i // dimension]]
            if not abs(point[i]) < np.inf and run.status == LIVE:
                run.status = BAD_POINT
    if state.rules.rotated:
        for slot in range(count):
            for j in blocks(dimension):
                turned = zeros()
                for k in range(dimension):
                    offset = work.point[slot, k] - work.centre[slot, k]
                    turned += offset * get_cut(state.rotations, (work.rows[slot], k, j))
                put_cut(work.z, (slot, j), turned + get_cut(work.origin, (slot, j)))
    return finite


@inline
def _finish_gradient(state: RunState, work: Workspace, slot: int) -> None:
    """Turn a gradient back from the problem's frame, and add noise."""
    row, dimension = work.rows[slot], work.x.shape[1]
    if state.rules.rotated:
        copy_row(work.z, slot, work.gradient, slot)
        for k in range(dimension):
            terms = zeros()
            for j in blocks(dimension):
                terms += get_cut(state.rotations, (row, k, j)) * get_cut(work.z, (slot, j))
            work.gradient[slot, k] = total(terms)
    if state.rules.noise > 0:
        for j in range(dimension):
            work.gradient[slot, j] += state.rules.noise * next_normal(state.noise_streams, row)


@inline
def _observe(state: RunState, work: Workspace, count: int) -> None:
    """Charge each live slot, and turn its true value into what the optimizer sees."""
    rules = state.rules
    for slot in range(count):
        row = work.rows[slot]
        run = state.runs[row]
        if run.status != LIVE:
            work.value[slot] = np.inf
            continue
        seen = true = work.true[slot]
        if run.evaluations == run.reserved:
            at_start = True
            for j in range(work.x.shape[1]):
                at_start &= work.point[slot, j] == state.x0[row, j]
            run.start_value = true if at_start else np.nan
            if at_start:
                run.evaluations = run.reserved = 0
        run.evaluations += 1
        if rules.noise > 0:
            seen += rules.noise * next_normal(state.noise_streams, row)
        if work.wants_gradient[slot]:
            run.used_gradient = True
            if rules.exact_gradient:
                if rules.gradient_cost:
                    run.evaluations += rules.gradient_cost
                    run.log_sum += rules.gradient_cost * math.log(run.clipped_regret)
                if rules.rotated or rules.noise > 0:
                    _finish_gradient(state, work, slot)
        else:  # spoils any gradient that a kernel wrote without being asked
            work.gradient[slot, 0] = np.nan
        work.value[slot] = seen
        if -np.inf < seen < run.best_observed:
            _improve(state, row, work.point, slot, seen, true)
        run.product *= (
            run.clipped_regret
        )  # a logarithm for each evaluation would cost more than the rest
        if not 1e-290 < run.product < 1e290:
            run.log_sum += math.log(run.product)
            run.product = 1.0


@inline
def _call(kernel: Any, work: Workspace, count: int, gradients: bool) -> None:
    outputs = work.true[:count], work.gradient[:count]
    kernel(work.z[:count], work.parameters[:count], outputs[0], outputs[1], gradients)


@inline
def price(state: RunState, with_gradient: bool) -> int:
    """The evaluations that one call is charged."""
    exact = with_gradient and state.rules.exact_gradient
    return 1 + state.rules.gradient_cost if exact else 1


# Entry points. Each takes the box of a (books, workspace) pair.


@jit
def place(handle: Handle, count: int) -> bool:
    """Prepare slots for the objective. False if a point was not finite, which fails its run."""
    state, work = handle.contents
    return _place(state, work, count)


@jit
def observe(handle: Handle, count: int) -> None:
    """Charge and record slots whose true values are in."""
    state, work = handle.contents
    _observe(state, work, count)


@jit
def call(handle: Handle, kernel: Handle, count: int, gradients: bool) -> None:
    """Evaluate placed slots with a compiled objective."""
    _call(kernel.contents, handle.contents[1], count, gradients)


@jit
def admit(handle: Handle, rows: Ints, size: int, gradients: bool, granted: Ints) -> int:
    """Say how many of `size` points each row can pay for, and end those that can pay for none."""
    state = handle.contents[0]
    total = 0
    for i in range(len(rows)):
        run = state.runs[rows[i]]
        affordable = (state.rules.budget - run.evaluations) // price(state, gradients)
        granted[i] = min(size, affordable) if run.status == LIVE else 0
        if run.status == LIVE and affordable == 0:
            run.status = SPENT
        total += granted[i]
    return total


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
    if run.status == LIVE and run.evaluations + price(state, gradients) > state.rules.budget:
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
    """Make each point its run's best, as of the given evaluation. Times rise within a run."""
    state = handle.contents[0]
    for i in range(len(rows)):
        run = state.runs[rows[i]]
        time = max(times[i], 1)
        run.log_sum += (time - 1 - run.evaluations) * math.log(run.clipped_regret)
        run.evaluations, run.score_error = time, errors[i]
        status, score = run.status, scores[i] if abs(scores[i]) < np.inf else np.inf
        _improve(state, rows[i], points, i, score, score)
        run.log_sum += math.log(run.clipped_regret)
        run.status = status


@jit
def close(handle: Handle, answers: Floats, true: Floats) -> None:
    """Carry each curve to the budget, and judge each run's answer."""
    state = handle.contents[0]
    for row in range(len(state.runs)):
        run = state.runs[row]
        _pass_checkpoints(state, row, state.rules.budget + 1)
        unspent = state.rules.budget - run.evaluations
        run.log_sum += math.log(run.product) + unspent * math.log(run.clipped_regret)
        run.answer_qualifies = _qualifies(state, row, answers, row, true[row])
