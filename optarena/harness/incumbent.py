"""Each run's best point so far, and what follows from it: the curve, the targets and success.

These functions are compiled into the accounting. A point is given as `points[index]`.
"""

import numpy as np

from optarena.compiled import copy_row, inline
from optarena.harness.state import (
    AOCC_BEST,
    AOCC_WORST,
    BEST_POINTS,
    BY_DISTANCE,
    BY_REGRET,
    BY_VALUE,
    DIVERGED,
    ITERATES,
    LIVE,
    SUCCEEDED,
    RunState,
    Workspace,
)
from optarena.plan.checkpoints import TARGETS
from optarena.typing import Floats

_TARGETS = np.append(TARGETS, -np.inf)  # ends with one that no run hits
_SAFE_ERRORS = 2.0  # a mean of draws hits a target only from this many standard errors inside it


@inline
def is_better(state: RunState, work: Workspace, slot: int, row: int) -> bool:
    """Whether a slot's point beats its run's incumbent. A value that is not finite never does."""
    return bool(-np.inf < work.value[slot] < state.runs[row].best_observed)


@inline
def qualifies(state: RunState, row: int, points: Floats, index: int, value: float) -> bool:
    """Whether a point with this true value meets the rule for success."""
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
def pass_checkpoints(state: RunState, row: int, until: int) -> None:
    """Enter the incumbent's value in the curve, at the checkpoints before `until`."""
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
        run.next_target = _TARGETS[run.target]
    while run.target > 0 and not regret <= _TARGETS[run.target - 1]:
        run.target -= 1
        run.next_target = _TARGETS[run.target]
        state.hit_evaluations[row, run.target] = 0
        state.hit_values[row, run.target] = np.nan


@inline
def _log_improvement(state: RunState, row: int) -> None:
    """With no optimum there are no targets, so their columns hold a sample of the improvements.

    A column keeps the last improvement up to the evaluation count in `next_target`.
    """
    run = state.runs[row]
    if run.target == 0 or (run.evaluations > run.next_target and run.target < len(TARGETS)):
        run.target += 1
        run.next_target = run.evaluations * state.rules.log_spacing
    state.hit_evaluations[row, run.target - 1] = run.evaluations
    state.hit_values[row, run.target - 1] = run.best


@inline
def set_incumbent(
    state: RunState, row: int, points: Floats, index: int, observed: float, true: float
) -> None:
    """Make a point the run's best, as of its current evaluation count."""
    run = state.runs[row]
    pass_checkpoints(state, row, run.evaluations)
    run.best_observed, run.best = observed, true
    regret = true - run.optimum
    if run.score_error > 0:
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
    if not qualifies(state, row, points, index, true):
        may_be_worse = state.rules.noise > 0 or len(state.incumbents) > 0
        if may_be_worse and not state.rules.judge_iterate:
            run.best_success = -1
    elif run.best_success < 0:
        run.best_success = run.evaluations
        if state.rules.stop_at_success and not (state.rules.judge_iterate and run.announced):
            run.status = SUCCEEDED
    if row == state.rules.traced_row:
        _trace(state, BEST_POINTS, points, index)


@inline
def announce_one(state: RunState, row: int, points: Floats, index: int, true: float) -> None:
    """Judge an iterate. `true` is its true value, or NaN if the rule needs none."""
    run = state.runs[row]
    if run.status != LIVE:
        return
    run.announced = True
    if row == state.rules.traced_row:
        _trace(state, ITERATES, points, index)
    if not state.rules.clip:
        for j in range(points.shape[1]):
            if not state.bounds[0, j] <= points[index, j] <= state.bounds[1, j]:
                run.status = DIVERGED
                return
    undecided = state.rules.judge_iterate and run.iterate_success < 0
    if undecided and qualifies(state, row, points, index, true):
        run.iterate_success = run.evaluations
        if state.rules.stop_at_success:
            run.status = SUCCEEDED
