"""The arrays that the compiled accounting reads and writes.

A row is one run. A slot is one point that is being evaluated. D counts the free variables. A true
value is the objective's own, and an observed value is that plus the suite's noise.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optarena.typing import Floats, Ints, Mask, Words

LIVE, RETURNED, SPENT, SUCCEEDED, DIVERGED, BAD_POINT, FAILED, SKIPPED = _STATUSES = range(8)

# Sets of statuses, as tables: `COMPLETED[statuses]` tests one status or an array of them.
MAY_RECOMMEND = np.isin(_STATUSES, [LIVE, RETURNED, SPENT])
COMPLETED = np.isin(_STATUSES, [LIVE, RETURNED, SPENT, SUCCEEDED])
FAILED_OR_SKIPPED = np.isin(_STATUSES, [BAD_POINT, FAILED, SKIPPED])

UNDEFINED, BY_REGRET, BY_VALUE, BY_DISTANCE = range(4)  # what the rule for success measures
BEST_POINTS, ITERATES = range(2)  # the two paths of the traced run
AOCC_WORST, AOCC_BEST = 1e2, 1e-8  # the range of regret in the area over the convergence curve
PATH_POINTS = 256

RUN = np.dtype(
    [
        ("evaluations", "i8"),  # how many have been charged
        ("best_observed", "f8"),  # the least observed value; its point is the incumbent
        ("best", "f8"),  # the incumbent's true value
        ("score_error", "f8"),  # the standard error of `best`, where it is a mean of draws
        ("optimum", "f8"),  # the least possible value, or NaN
        ("clipped_regret", "f8"),  # the incumbent's regret, from AOCC_BEST to AOCC_WORST
        ("next_checkpoint", "i8"),  # the evaluation count at `checkpoint`
        ("next_target", "f8"),  # the regret at `target`; with no optimum, an evaluation count
        ("product", "f8"),  # of `clipped_regret`, over the evaluations not yet in `log_sum`
        ("log_sum", "f8"),  # of `clipped_regret`, over the other evaluations
        ("best_success", "i8"),  # the count at which the incumbent first qualified, or -1
        ("iterate_success", "i8"),  # the same for the announced iterates
        ("start_value", "f8"),  # the true value at the start, if that was evaluated first
        ("restarts", "i8"),
        ("reserved", "i8"),  # evaluations charged in advance for the start point
        ("checkpoint", "i4"),  # how many columns of `curve` are filled
        ("target", "i4"),  # how many columns of `hit_evaluations` are filled
        ("status", "i1"),
        ("announced", "?"),  # whether the optimizer has announced an iterate
        ("used_gradient", "?"),
        ("answer_qualifies", "?"),  # set when the run is finalized
    ],
    align=True,
)
PATH_COUNTER = np.dtype([("length", "i8"), ("seen", "i8"), ("stride", "i8")])
"""A path holds `length` points: every `stride`-th of the `seen` that it was given."""


class Rules(NamedTuple):
    """The settings that all runs of a task share."""

    budget: int  # evaluations for each run
    gradient_cost: int  # evaluations that an exact gradient adds
    measure: int  # BY_REGRET, BY_VALUE, BY_DISTANCE or UNDEFINED
    traced_row: int  # the run whose path is kept for the report, or -1
    threshold: float  # a point qualifies as a success if its measure is at most this
    noise: float  # the standard deviation of the noise that the suite adds
    log_spacing: float  # with no optimum, the ratio of evaluations between logged improvements
    exact_gradient: bool
    clip: bool  # `outside: clip`
    moved: bool  # whether the problem is shifted or rotated
    rotated: bool
    restart: bool
    judge_iterate: bool
    stop_at_success: bool


class RunState(NamedTuple):
    """What is known of each run. C counts the checkpoints, and T the targets."""

    rules: Rules
    runs: NDArray[Any]  # (rows,) of RUN
    bounds: Floats  # (2, D): lower and upper
    start_box: Floats  # (2, D): where start points are drawn
    x0: Floats  # (rows, D): the current start point
    start_streams: Words  # (rows, 4): the generators' states for restarts
    noise_streams: Words  # (rows, 4): the same for the suite's noise
    parameters: Floats  # (rows, any): what a compiled objective knows of each instance
    optimum_x: Floats  # (rows, D): the optimum as optimizers meet it, or NaN
    origin: Floats  # (rows, D): the optimum in the problem's own frame, or NaN
    rotations: Floats  # (rows, D, D), or empty
    best_x: Floats  # (rows, D): the incumbent, or NaN
    checkpoints: Ints  # (C + 1,): evaluation counts, ending with one that no run reaches
    curve: Floats  # (rows, C): `best` at each checkpoint
    hit_evaluations: Ints  # (rows, T): the count at which each target was hit, or 0
    hit_values: Floats  # (rows, T): `best` at that count, or NaN
    incumbents: Floats  # (rows, C + 1, D): the last found before each checkpoint, to score later
    incumbent_times: Ints  # (rows, C + 1): when, or 0. Both are empty if nothing will be scored.
    paths: Floats  # (2, PATH_POINTS, 2): the traced run's BEST_POINTS and ITERATES
    path_ends: Floats  # (2, 2): the latest point of each path
    path_counters: NDArray[Any]  # (2,) of PATH_COUNTER


class Workspace(NamedTuple):
    """The points of one round of evaluations. Copies of a run's data keep the loops contiguous."""

    rows: Ints  # (slots,): the run that has each slot, or -1; a run's slots are adjacent
    sources: Ints  # (slots,): the point's index in the optimizer's request
    wants_gradient: Mask  # (slots,)
    raised: Mask  # (slots,): whether the objective raised an exception
    x: Floats  # (slots, D): the point that was asked for
    point: Floats  # (slots, D): `x`, clipped
    z: Floats  # (slots, D): `point` in the problem's own frame
    centre: Floats  # (slots, D): the run's `optimum_x` if the problem is moved, or zeros
    origin: Floats  # (slots, D): the run's `origin` if the problem is moved, or zeros
    lower: Floats  # (slots, D): the limits for clipping, infinite under `outside: fail`
    upper: Floats  # (slots, D)
    parameters: Floats  # (slots, any): the run's `parameters`
    true: Floats  # (slots,): the true value
    value: Floats  # (slots,): the observed value, infinite if the run had ended
    gradient: Floats  # (slots, D): zeros if the run had ended
    outputs: Floats  # (slots, 0): further outputs, such as constraints; no objective has any


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape)
    spare = np.zeros(size + 7)
    start = -spare.ctypes.data // 8 % 8
    return spare[start : start + size].reshape(shape)


def new_workspace(state: RunState, slots: int) -> Workspace:
    """An empty workspace for the runs in `state`."""
    x, point, z, centre, origin, lower, upper, gradient = aligned_zeros(8, slots, state.x0.shape[1])
    lower[:], upper[:] = state.bounds if state.rules.clip else (-np.inf, np.inf)
    return Workspace(
        np.full(slots, -1),
        np.zeros(slots, np.int64),
        np.zeros(slots, bool),
        np.zeros(slots, bool),
        *(x, point, z, centre, origin, lower, upper),
        parameters=np.zeros((slots, state.parameters.shape[1])),
        true=np.zeros(slots),
        value=np.zeros(slots),
        gradient=gradient,
        outputs=np.zeros((slots, 0)),
    )
