"""The search: simulations from the best point, each a move and the local search that follows it.

The network predicts what each move will gain and cost, and how the move's record should change
that. Moves are drawn by their gain for each evaluation. A simulation goes deeper only while it
promises more than a new one would, and its end becomes the root if it is better.
"""

import math
from typing import NamedTuple

import numpy as np

from optarena.compiled import inline, kernel, next_uniform
from optarena.typing import Floats, Ints, Mask
from optarena_alphagrad.forward import Singles, forward
from optarena_alphagrad.plus import curvature, descent, evolution, minima, moves, penalties
from optarena_alphagrad.plus.features import (
    COSTS,
    GAINS,
    INPUTS,
    OUTPUTS,
    ROOT_INPUTS,
    TALLY_WEIGHTS,
    describe_leaf,
    describe_root,
)
from optarena_alphagrad.plus.state import (
    ENDED,
    FINDS,
    FREE,
    LOWER,
    MOVES,
    ORIGIN,
    PAUSED,
    POINT,
    RETURNS,
    ROOT,
    TALLIES,
    TRIAL,
    TRIAL_GRADIENT,
    TRIES,
    UNIT,
    UPPER,
    VISITS,
    WAITING,
    WINS,
    Row,
    copy,
    distance,
)

_SHARPNESS, _PATIENCE, _PATIENCE_SHARPNESS = 2.0, 2.0, 4.0
_SAME_MINIMUM = 1e-5
_LARGEST = 1e308

# Columns of the decision log that training reads, after the inputs and the move's tallies.
ROW, ROUND, SPENT, ACTION, FOUND, COLUMNS = range(INPUTS + TALLIES, INPUTS + TALLIES + 6)
CLOSED = -1
"""The ACTION of an entry that marks the end of a simulation."""


class Settings(NamedTuple):
    """The search's constants."""

    price: float
    """The evaluations for a value with its gradient."""
    exploration: float
    commitment: float
    search: bool
    learning: bool


class Planner(NamedTuple):
    """The network, and the requests that pass to the harness."""

    network: Singles
    activations: Singles
    root_inputs: Singles
    """(rows, ROOT_INPUTS): what the network saw when each run chose its current move."""
    x: Floats
    """(rows, D): the points to evaluate next, in the problem's own coordinates."""
    wants_gradient: Mask
    bounds: Floats
    """(2, D), in the problem's own coordinates."""
    decision_log: Singles
    """(capacity, COLUMNS): decisions to train on. Element [0, 0] counts the entries."""


@inline
def _log_decision(row: Row, planner: Planner, action: int, found: bool) -> None:
    decision_log = planner.decision_log
    if decision_log[0, 0] + 1 >= len(decision_log):
        return
    decision_log[0, 0] += 1
    entry = decision_log[int(decision_log[0, 0])]
    for i in range(INPUTS):
        entry[i] = planner.activations[0, i]
    for k in range(TALLIES):
        entry[INPUTS + k] = row.run.tallies[action, k] if 0 <= action < MOVES else 0.0
    entry[ROW], entry[ROUND], entry[SPENT] = row.number, row.run.rounds, row.run.spent
    entry[ACTION], entry[FOUND] = action, found


@inline
def _tally(row: Row, kind: int) -> None:
    run = row.run
    run.counts[run.move, kind] += 1
    run.tallies[run.move, kind] = math.log1p(run.counts[run.move, kind])


@inline
def _choose(row: Row, planner: Planner, settings: Settings) -> int:
    """Draw a move by its predicted gain for each evaluation, and store the mean in `root_rate`."""
    run, outputs, rates, odds = row.run, planner.activations[-1], row.scratch[0], row.scratch[1]
    describe_root(row, settings.price, planner.activations[0])
    for i in range(ROOT_INPUTS):
        planner.root_inputs[row.number, i] = planner.activations[0, i]
    forward(planner.network, planner.activations, INPUTS, OUTPUTS)
    top, count, total = -math.inf, 0, 0.0
    for move in range(MOVES):
        rate = outputs[GAINS + move] - outputs[COSTS + move]
        if settings.search:
            for k in range(TALLIES):
                rate += outputs[TALLY_WEIGHTS + k] * run.tallies[move, k]
        rates[move] = rate if moves.possible(row, move) else -math.inf
        top, count = max(top, rates[move]), count + (rates[move] > -math.inf)
    run.root_rate = 0.0
    for move in range(MOVES):
        odds[move] = math.exp(_SHARPNESS * (rates[move] - top))
        total += odds[move]
        run.root_rate += odds[move] * rates[move] if odds[move] else 0.0
    run.root_rate /= total
    left, chosen = next_uniform(row.streams, row.number), 0
    for move in range(MOVES):
        if left >= 0 and rates[move] > -math.inf:
            chosen = move
            left -= (1 - settings.exploration) * odds[move] / total + settings.exploration / count
    return chosen


@inline
def _start_simulation(row: Row, move: int) -> None:
    run = row.run
    run.move, run.began, run.steps, run.next_review = move, run.spent, 0, 0
    run.value = run.opening_value = run.reviewed_value = run.previous_drop = math.inf
    run.expected_drop, run.blocked_steps = math.nan, 0
    run.flat = run.failed = run.probing = run.wants_gradient = False
    copy(row.vectors[ORIGIN], row.vectors[TRIAL])


@inline
def _end_simulation(row: Row, settings: Settings, finished: bool) -> bool:
    """Back up a simulation's result. True if it found a new minimum that is worth keeping."""
    run, v = row.run, row.vectors
    beats_root, novelty = run.value < run.root_value, minima.POOR
    settled = finished or (run.steps > 2 and run.length < 0.01 * distance(v[POINT], v[ORIGIN]))
    if beats_root or (settled and run.value < math.inf):
        novelty = minima.store(row, run.value, _SAME_MINIMUM + (0 if finished else 3 * run.length))
    run.simulations, run.idle = run.simulations + 1, run.idle + 1
    if finished and not run.evolving:
        run.failures += (run.failed - run.failures) / min(run.simulations, 8)
    _tally(row, TRIES)
    _tally(row, VISITS)
    if novelty != minima.POOR:
        _tally(row, FINDS if novelty == minima.NEW else RETURNS)
    if beats_root or (not settings.search and run.value < math.inf):
        gain = run.root_value - run.value
        if novelty == minima.NEW or gain > 1e-3 * run.root_gain:
            _tally(row, WINS)
            run.idle, run.root_jump = 0, distance(v[POINT], v[ROOT])
            run.root_gain = gain if gain < math.inf else run.opening_value - run.value
            if moves.KINDS[run.move] == moves.RESUME and run.root_flat:
                run.kept_spacing = run.spacing
            for move in range(MOVES):
                for kind in (VISITS, RETURNS):
                    run.counts[move, kind] = run.tallies[move, kind] = 0.0
        run.root_value, run.root_length = run.value, run.length
        run.root_cost = run.spent - run.began
        run.root_flat, run.root_failed = run.flat, run.failed
        run.root_blocked = run.blocked_steps > 0
        run.root_unfinished, run.root_evolved = not finished, run.evolving
        copy(v[ROOT], v[POINT])
        curvature.keep_shape(row)
    return novelty == minima.NEW


@inline
def _goes_on(row: Row, planner: Planner, settings: Settings) -> bool:
    """Whether a paused local search deserves another step."""
    run, inputs = row.run, planner.activations[0]
    if run.steps < run.next_review:
        return True
    run.next_review = run.steps + 1 + run.steps // 4
    # A descent that beats the root goes on whatever the network says, unless it takes too long.
    beats_root = run.value < run.root_value and not run.evolving
    clear = not run.noise or run.reviewed_value - run.value > 3 * run.noise
    go_on = beats_root and clear and run.steps < 100 + 20 * row.vectors.shape[1]
    # Only evolution can follow the edge of a region of non-finite values, and that takes time.
    go_on |= run.evolving and run.nonfinite_share > 0.05 and run.value < math.inf
    if not go_on and run.root_value == math.inf:
        return False
    if not go_on:
        for i in range(ROOT_INPUTS):
            inputs[i] = planner.root_inputs[row.number, i]
        describe_leaf(row, settings.price, settings.search, inputs)
        forward(planner.network, planner.activations, INPUTS, OUTPUTS)
        rate = planner.activations[-1, GAINS + MOVES] - planner.activations[-1, COSTS + MOVES]
        odds = math.exp(-_PATIENCE - _PATIENCE_SHARPNESS * (rate - run.root_rate))
        go_on = run.committed or next_uniform(row.streams, row.number) * (1 + odds) < 1
        if go_on and settings.learning:
            _log_decision(row, planner, MOVES, False)
    run.previous_drop, run.reviewed_value = run.reviewed_value - run.value, run.value
    return bool(go_on)


@inline
def _receive(row: Row, price: float, value: float, gradient: Floats) -> None:
    """Do the bookkeeping for an evaluation that is common to both kinds of local search."""
    run = row.run
    run.rounds += 1
    run.nonfinite_share += ((value == math.inf) - run.nonfinite_share) / min(run.rounds, 50)
    run.double |= np.float32(value) != value
    run.spent += int(price) if run.wants_gradient else 1
    if run.wants_gradient or row.gradients == FREE:
        for j in range(len(gradient)):
            slope = gradient[j] * row.space[UNIT, j]
            row.vectors[TRIAL_GRADIENT, j] = slope if math.isfinite(slope) else 0.0
    if run.rounds == 1:
        run.root_value, run.first_value, run.kept_spacing = math.inf, value, descent.SPACING
        _start_simulation(row, 0)
        descent.begin(row, 0.1, False)
    if run.opening_value == math.inf:
        run.opening_value = value
        run.first_value = value if run.first_value == math.inf else run.first_value
        change = abs(value - run.root_value)
        if moves.KINDS[run.move] == moves.RESUME and 1e-12 * abs(value) < change < math.inf:
            run.noise = change


@inline
def _request(row: Row, planner: Planner, previous_axis: int) -> None:
    """Pass TRIAL, or the probe beside it, to the harness."""
    run, x = row.run, planner.x[row.number]
    planner.wants_gradient[row.number] = run.wants_gradient
    axis = run.axis >> 1 if run.probing else -1
    # From one probe of a gradient to the next, only two coordinates change.
    follows = 0 <= previous_axis <= axis and run.axis > 0
    for j in range(previous_axis if follows else 0, axis + 1 if follows else len(x)):
        u = descent.probe(row, run.axis & 1) if j == axis else row.vectors[TRIAL, j]
        lower, upper = planner.bounds[0, j], planner.bounds[1, j]
        inside = min(max(u * row.space[UNIT, j], lower, -_LARGEST), upper, _LARGEST)
        x[j] = lower if u <= row.space[LOWER, j] else upper if u >= row.space[UPPER, j] else inside


@kernel
def advance(
    rows: Row, planner: Planner, settings: Settings, live: Ints, values: Floats, gradients: Floats
) -> None:
    """Take in the values and gradients at `planner.x`, and put the next points there.

    The large functions are all called from here, because numba compiles an inlined function
    again for each level of calls above it.
    """
    for i in live:
        own = rows.vectors[i], rows.curvature[i], rows.shape[i], rows.minima[i], rows.samples[i]
        row = Row(rows.run[i], *own, rows.space[i], rows.scratch, rows.streams, i, rows.gradients)
        run, value = row.run, penalties.read(row, values[i])
        previous_axis = run.axis >> 1 if run.probing else -1
        _receive(row, settings.price, value, gradients[i])
        status = evolution.observe(row, value) if run.evolving else descent.observe(row, value)
        if status == PAUSED and not run.evolving and run.steps > 2:
            hopeless = 1e7 * run.expected_drop < run.value - run.root_value
            status = ENDED if hopeless and run.length < _SAME_MINIMUM else status
        if status == PAUSED and _goes_on(row, planner, settings):
            status = WAITING if run.evolving else descent.proceed(row)
        if status != WAITING:
            found = _end_simulation(row, settings, status == ENDED)
            move = _choose(row, planner, settings)
            if run.simulations == 1 and (run.root_failed or run.root_flat):
                move = moves.RESUME_MOVE  # a second descent tells noise or rounding from a kink
            if run.simulations > 1 and not run.varied:
                move = moves.RESTART_MOVE
            if run.blocked_steps and run.root_blocked and run.idle == 0:
                move = moves.WIDE_EVOLUTION_MOVE  # it can follow the edge of a NaN region
            if settings.learning:
                _log_decision(row, planner, CLOSED, found)
                _log_decision(row, planner, move, False)
            moves.begin(row, move)
            _start_simulation(row, move)
            # Some descents always finish, so that there are minima to fit a bowl to.
            share = settings.commitment * (1.0 if settings.learning or not run.evolving else 0.0)
            run.committed = next_uniform(row.streams, row.number) < share
        if run.evolving:
            evolution.sample(row)
        _request(row, planner, previous_axis)
