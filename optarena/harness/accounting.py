"""The accounting, compiled: every charge, record and verdict of every run passes through here."""

import math
from typing import Any

import numpy as np

from optarena.compiled import copy_row, flat, inline, jit, next_normal, next_uniform
from optarena.compiled.simd import blocks, get_cut, put_cut, total, zeros
from optarena.harness.handles import Box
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
    Books,
    Workspace,
)
from optarena.plan.checkpoints import TARGETS
from optarena.typing import Floats, Ints

_LADDER = np.append(TARGETS, -np.inf)
_SAFE_ERRORS = 2.0

# Records of one run.


@inline
def _qualifies(books: Books, row: int, points: Floats, index: int, value: float) -> bool:
    rules = books.rules
    if rules.measure == BY_DISTANCE:
        for j in range(points.shape[1]):
            if not abs(points[index, j] - books.optimum_x[row, j]) <= rules.threshold:
                return False
        return True
    if rules.measure == BY_REGRET:
        return bool(value - books.runs[row].optimum <= rules.threshold)
    return rules.measure == BY_VALUE and value <= rules.threshold


@inline
def _trace(books: Books, which: int, points: Floats, index: int) -> None:
    """Add a point to a sample path, which drops every other point whenever it fills up."""
    path, counter = books.paths[which], books.path_counters[which]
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
    books.path_ends[which, 0], books.path_ends[which, 1] = x, y


@inline
def _pass_checkpoints(books: Books, row: int, until: int) -> None:
    """Enter the standing best in the curve, at the checkpoints before `until`."""
    run = books.runs[row]
    while run.next_checkpoint < until:
        books.curve[row, run.checkpoint] = run.best
        run.checkpoint += 1
        run.next_checkpoint = books.checkpoints[run.checkpoint]


@inline
def _pass_targets(books: Books, row: int, regret: float) -> None:
    """Enter the targets that the best point hits. Under noise it may also have lost some."""
    run = books.runs[row]
    while regret <= run.next_target:
        books.hit_evaluations[row, run.target] = run.evaluations
        books.hit_values[row, run.target] = run.best
        run.target += 1
        run.next_target = _LADDER[run.target]
    while run.target > 0 and not regret <= _LADDER[run.target - 1]:
        run.target -= 1
        run.next_target = _LADDER[run.target]
        books.hit_evaluations[row, run.target] = 0
        books.hit_values[row, run.target] = np.nan


@inline
def _log_improvement(books: Books, row: int) -> None:
    """With no optimum there are no targets, and their columns sample the run's improvements.

    A column keeps the last improvement up to the evaluation count in `next_target`.
    """
    run = books.runs[row]
    if run.target == 0 or (run.evaluations > run.next_target and run.target < len(TARGETS)):
        run.target += 1
        run.next_target = run.evaluations * books.rules.log_spacing
    books.hit_evaluations[row, run.target - 1] = run.evaluations
    books.hit_values[row, run.target - 1] = run.best


@inline
def _improve(books: Books, row: int, points: Floats, index: int, seen: float, true: float) -> None:
    """Record a new best point, whose value the optimizer saw as `seen`."""
    run = books.runs[row]
    _pass_checkpoints(books, row, run.evaluations)
    may_be_worse = books.rules.noise > 0 or len(books.incumbents) > 0
    run.seen, run.best = seen, true
    regret = true - run.optimum
    if run.score_error > 0:  # a score counts only for what it shows beyond its own error
        regret = max(regret, 0.0) + _SAFE_ERRORS * run.score_error
    run.level = min(max(regret, AOCC_BEST), AOCC_WORST)
    copy_row(books.best_x, row, points, index)
    if len(books.incumbents):
        copy_row(books.incumbents[row], run.checkpoint, points, index)
        books.incumbent_times[row, run.checkpoint] = run.evaluations
    if np.isnan(run.optimum):
        _log_improvement(books, row)
    else:
        _pass_targets(books, row, regret)
    can_lose_success = may_be_worse and not books.rules.judge_iterate
    if can_lose_success and not _qualifies(books, row, points, index, true):
        run.best_success = -1
    if run.best_success < 0 and _qualifies(books, row, points, index, true):
        run.best_success = run.evaluations
        if books.rules.stop_at_success and not (books.rules.judge_iterate and run.announced):
            run.state = SUCCEEDED
    if row == books.rules.traced_row:
        _trace(books, 0, points, index)


@inline
def announce_one(books: Books, row: int, points: Floats, index: int, true: float) -> None:
    """Judge an iterate whose true value is given, if the rule needs one."""
    run = books.runs[row]
    if run.state != LIVE:
        return
    run.announced = True
    if row == books.rules.traced_row:
        _trace(books, 1, points, index)
    if not books.rules.clip:
        for j in range(points.shape[1]):
            if not books.bounds[0, j] <= points[index, j] <= books.bounds[1, j]:
                run.state = DIVERGED
                return
    undecided = books.rules.judge_iterate and run.iterate_success < 0
    if undecided and _qualifies(books, row, points, index, true):
        run.iterate_success = run.evaluations
        if books.rules.stop_at_success:
            run.state = SUCCEEDED


@inline
def next_start(books: Books, row: int) -> None:
    """Draw the start point of a restart."""
    for j in range(books.x0.shape[1]):
        low, high = books.start_box[0, j], books.start_box[1, j]
        books.x0[row, j] = low + (high - low) * next_uniform(books.start_streams, row)
    books.runs[row].restarts += 1


# One round of evaluations, over the first `count` slots of a workspace.


@inline
def seat(books: Books, work: Workspace, slot: int, row: int) -> None:
    """Give a slot to a run."""
    if work.rows[slot] != row:
        work.rows[slot] = row
        copy_row(work.parameters, slot, books.parameters, row)
        if books.rules.moved:
            copy_row(work.centre, slot, books.optimum_x, row)
            copy_row(work.origin, slot, books.origin, row)


@inline
def _place(books: Books, work: Workspace, count: int) -> bool:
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
            run = books.runs[work.rows[i // dimension]]
            if not abs(point[i]) < np.inf and run.state == LIVE:
                run.state = BAD_POINT
    if books.rules.rotated:
        for slot in range(count):
            for j in blocks(dimension):
                turned = zeros()
                for k in range(dimension):
                    offset = work.point[slot, k] - work.centre[slot, k]
                    turned += offset * get_cut(books.rotations, (work.rows[slot], k, j))
                put_cut(work.z, (slot, j), turned + get_cut(work.origin, (slot, j)))
    return finite


@inline
def _finish_gradient(books: Books, work: Workspace, slot: int) -> None:
    """Turn a gradient back from the problem's frame, and add noise."""
    row, dimension = work.rows[slot], work.x.shape[1]
    if books.rules.rotated:
        copy_row(work.z, slot, work.gradient, slot)
        for k in range(dimension):
            terms = zeros()
            for j in blocks(dimension):
                terms += get_cut(books.rotations, (row, k, j)) * get_cut(work.z, (slot, j))
            work.gradient[slot, k] = total(terms)
    if books.rules.noise > 0:
        for j in range(dimension):
            work.gradient[slot, j] += books.rules.noise * next_normal(books.noise_streams, row)


@inline
def _observe(books: Books, work: Workspace, count: int) -> None:
    """Charge each live slot, and turn its true value into what the optimizer sees."""
    rules = books.rules
    for slot in range(count):
        row = work.rows[slot]
        run = books.runs[row]
        if run.state != LIVE:
            work.value[slot] = np.inf
            continue
        seen = true = work.true[slot]
        if run.evaluations == run.reserved:
            at_start = True
            for j in range(work.x.shape[1]):
                at_start &= work.point[slot, j] == books.x0[row, j]
            run.start_value = true if at_start else np.nan
            if at_start:
                run.evaluations = run.reserved = 0
        run.evaluations += 1
        if rules.noise > 0:
            seen += rules.noise * next_normal(books.noise_streams, row)
        if work.wants_gradient[slot]:
            run.used_gradient = True
            if rules.exact_gradient:
                if rules.gradient_cost:
                    run.evaluations += rules.gradient_cost
                    run.log_sum += rules.gradient_cost * math.log(run.level)
                if rules.rotated or rules.noise > 0:
                    _finish_gradient(books, work, slot)
        else:  # spoils any gradient that a kernel wrote without being asked
            work.gradient[slot, 0] = np.nan
        work.value[slot] = seen
        if -np.inf < seen < run.seen:
            _improve(books, row, work.point, slot, seen, true)
        run.product *= run.level  # a logarithm for each evaluation would cost more than the rest
        if not 1e-290 < run.product < 1e290:
            run.log_sum += math.log(run.product)
            run.product = 1.0


@inline
def _call(kernel: Any, work: Workspace, count: int, gradients: bool) -> None:
    outputs = work.true[:count], work.gradient[:count]
    kernel(work.z[:count], work.parameters[:count], outputs[0], outputs[1], gradients)


@inline
def price(books: Books, with_gradient: bool) -> int:
    """The evaluations that one call is charged."""
    exact = with_gradient and books.rules.exact_gradient
    return 1 + books.rules.gradient_cost if exact else 1


# Entry points. Each takes the box of a (books, workspace) pair.


@jit
def place(bench: Box, count: int) -> bool:
    """Prepare slots for the objective. False if a point was not finite, which fails its run."""
    books, work = bench.contents
    return _place(books, work, count)


@jit
def observe(bench: Box, count: int) -> None:
    """Charge and record slots whose true values are in."""
    books, work = bench.contents
    _observe(books, work, count)


@jit
def call(bench: Box, kernel: Box, count: int, gradients: bool) -> None:
    """Evaluate placed slots with a compiled objective."""
    _call(kernel.contents, bench.contents[1], count, gradients)


@jit
def admit(bench: Box, rows: Ints, size: int, gradients: bool, granted: Ints) -> int:
    """Say how many of `size` points each row can pay for, and end those that can pay for none."""
    books = bench.contents[0]
    total = 0
    for i in range(len(rows)):
        run = books.runs[rows[i]]
        affordable = (books.rules.budget - run.evaluations) // price(books, gradients)
        granted[i] = min(size, affordable) if run.state == LIVE else 0
        if run.state == LIVE and affordable == 0:
            run.state = SPENT
        total += granted[i]
    return total


@jit
def gather(
    bench: Box, rows: Ints, points: Floats, granted: Ints, cursor: Ints, gradients: bool
) -> int:
    """Fill the slots with granted points, going on from `cursor`. Returns how many it filled."""
    books, work = bench.contents
    i, member, count = cursor[0], cursor[1], 0
    size = len(points) // len(rows)
    while i < len(rows) and count < len(work.rows):
        if member >= granted[i]:
            i, member = i + 1, 0
            continue
        seat(books, work, count, rows[i])
        work.sources[count] = i * size + member
        work.wants_gradient[count] = gradients
        copy_row(work.x, count, points, i * size + member)
        member, count = member + 1, count + 1
    cursor[0], cursor[1] = i, member
    return count


@jit
def scatter(bench: Box, count: int, values: Floats, gradients: Floats) -> None:
    """Copy the slots' results to the places that `gather` took their points from."""
    work = bench.contents[1]
    for slot in range(count):
        values[work.sources[slot]] = work.value[slot]
        if len(gradients):
            copy_row(gradients, work.sources[slot], work.gradient, slot)


@jit
def take_one(bench: Box, row: int, gradients: bool) -> bool:
    """Admit and place the point in the first slot. False if the run is over instead."""
    books, work = bench.contents
    run = books.runs[row]
    if run.state == LIVE and run.evaluations + price(books, gradients) > books.rules.budget:
        run.state = SPENT
    if run.state != LIVE:
        return False
    seat(books, work, 0, row)
    work.wants_gradient[0] = gradients
    return _place(books, work, 1)


@jit
def call_one(bench: Box, kernel: Box) -> float:
    """Evaluate and observe the point that `take_one` placed."""
    books, work = bench.contents
    _call(kernel.contents, work, 1, work.wants_gradient[0])
    _observe(books, work, 1)
    return float(work.value[0])


@jit
def observe_one(bench: Box, true: float) -> float:
    """Observe the true value of the point that `take_one` placed."""
    books, work = bench.contents
    work.true[0] = true
    _observe(books, work, 1)
    return float(work.value[0])


@jit
def announce(bench: Box, rows: Ints, points: Floats, true: Floats) -> None:
    """Judge an iterate for each of the rows."""
    books = bench.contents[0]
    for i in range(len(rows)):
        announce_one(books, rows[i], points, i, true[i])


@jit
def restart(bench: Box, rows: Ints) -> None:
    """Give each of the rows its next start point."""
    books = bench.contents[0]
    for row in rows:
        next_start(books, row)
        books.runs[row].state = LIVE


@jit
def record(
    bench: Box, rows: Ints, times: Ints, points: Floats, scores: Floats, errors: Floats
) -> None:
    """Make each point its run's best, as of the given evaluation. Times rise within a run."""
    books = bench.contents[0]
    for i in range(len(rows)):
        run = books.runs[rows[i]]
        time = max(times[i], 1)
        run.log_sum += (time - 1 - run.evaluations) * math.log(run.level)
        run.evaluations, run.score_error = time, errors[i]
        state, score = run.state, scores[i] if abs(scores[i]) < np.inf else np.inf
        _improve(books, rows[i], points, i, score, score)
        run.log_sum += math.log(run.level)
        run.state = state


@jit
def close(bench: Box, answers: Floats, true: Floats) -> None:
    """Carry each curve to the budget, and judge each run's answer."""
    books = bench.contents[0]
    for row in range(len(books.runs)):
        run = books.runs[row]
        _pass_checkpoints(books, row, books.rules.budget + 1)
        unspent = books.rules.budget - run.evaluations
        run.log_sum += math.log(run.product) + unspent * math.log(run.level)
        run.answer_qualifies = _qualifies(books, row, answers, row, true[row])
