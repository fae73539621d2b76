"""The layout of the arrays that the accounting kernels read and write."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optarena.typing import Floats, Ints, Mask, Words

LIVE, RETURNED, SPENT, SUCCEEDED, DIVERGED, BAD_POINT, FAILED, SKIPPED = range(8)
UNDEFINED, BY_REGRET, BY_VALUE, BY_DISTANCE = range(4)
AOCC_WORST, AOCC_BEST = 1e2, 1e-8
PATH_POINTS = 256

RUN = np.dtype(
    [
        ("evaluations", "i8"),
        ("best_observed", "f8"),  # the least value that the optimizer has seen
        ("best", "f8"),  # the true value at that point
        ("score_error", "f8"),  # the standard error of that value, where it is a mean of draws
        ("optimum", "f8"),
        ("clipped_regret", "f8"),  # its regret, clipped to the range of the area over the curve
        ("next_checkpoint", "i8"),
        ("next_target", "f8"),
        (
            "product",
            "f8",
        ),  # with `log_sum`, the sum of log `clipped_regret` over the evaluations so far
        ("log_sum", "f8"),
        ("best_success", "i8"),  # when the best point first qualified, or -1
        ("iterate_success", "i8"),
        ("start_value", "f8"),
        ("restarts", "i8"),
        ("reserved", "i8"),  # evaluations charged in advance for the start point
        ("checkpoint", "i4"),
        ("target", "i4"),
        ("status", "i1"),
        ("announced", "?"),
        ("used_gradient", "?"),
        ("answer_qualifies", "?"),
    ],
    align=True,
)
PATH_COUNTER = np.dtype([("length", "i8"), ("seen", "i8"), ("stride", "i8")])


class Rules(NamedTuple):
    """The settings that all runs of a task share."""

    budget: int
    gradient_cost: int
    measure: int
    traced_row: int
    threshold: float
    noise: float
    log_spacing: float
    """Where no optimum is known, the ratio of evaluations between two logged improvements."""
    exact_gradient: bool
    clip: bool
    moved: bool
    rotated: bool
    restart: bool
    judge_iterate: bool
    stop_at_success: bool


class RunState(NamedTuple):
    """What is known of each run, one to a row."""

    rules: Rules
    runs: NDArray[Any]
    bounds: Floats
    start_box: Floats
    x0: Floats
    start_streams: Words
    noise_streams: Words
    parameters: Floats
    optimum_x: Floats
    origin: Floats
    """The optimum in the problem's own frame."""
    rotations: Floats
    best_x: Floats
    checkpoints: Ints
    """Ends with a count that no run reaches."""
    curve: Floats
    hit_evaluations: Ints
    hit_values: Floats
    incumbents: Floats
    """(rows, checkpoints, D): the last best point found before each checkpoint, if it is scored."""
    incumbent_times: Ints
    """(rows, checkpoints): when each was found, or 0. Both are empty where nothing is scored."""
    paths: Floats
    """The traced run's best points, and its iterates."""
    path_ends: Floats
    path_counters: NDArray[Any]


class Workspace(NamedTuple):
    """The points of one round of evaluations, packed into slots."""

    rows: Ints
    sources: Ints
    wants_gradient: Mask
    x: Floats
    point: Floats
    z: Floats
    centre: Floats
    origin: Floats
    lower: Floats
    upper: Floats
    parameters: Floats
    true: Floats
    value: Floats
    gradient: Floats


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape)
    spare = np.zeros(size + 7)
    start = -spare.ctypes.data // 8 % 8
    return spare[start : start + size].reshape(shape)


def new_workspace(state: RunState, slots: int) -> Workspace:
    """An empty workspace for the runs in the books."""
    x, point, z, centre, origin, lower, upper, gradient = aligned_zeros(8, slots, state.x0.shape[1])
    lower[:], upper[:] = state.bounds if state.rules.clip else (-np.inf, np.inf)
    return Workspace(
        np.full(slots, -1),
        np.zeros(slots, np.int64),
        np.zeros(slots, bool),
        *(x, point, z, centre, origin, lower, upper),
        np.zeros((slots, state.parameters.shape[1])),
        np.zeros(slots),
        np.zeros(slots),
        gradient,
    )
