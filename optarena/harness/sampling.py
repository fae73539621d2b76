"""Draws the instances, shifts, rotations and start points of some runs, and sets up their state."""

import numpy as np
from numpy.typing import ArrayLike

from optarena.compiled import inline, kernel, next_uniform
from optarena.harness.fixed import restrict
from optarena.harness.state import (
    AOCC_WORST,
    BY_DISTANCE,
    BY_REGRET,
    BY_VALUE,
    PATH_COUNTER,
    PATH_POINTS,
    RUN,
    UNDEFINED,
    Rules,
    RunState,
)
from optarena.harness.streams import Generators, Streams, derive_seeds
from optarena.plan.checkpoints import TARGETS, checkpoints
from optarena.plan.model import Case
from optarena.problem.protocols import CompiledInstances, Draw, Instances
from optarena.typing import Floats, Ints, Words

_MEASURES = {"regret": BY_REGRET, "value": BY_VALUE, "distance": BY_DISTANCE}
_SHIFT_MARGIN = 0.1
"""Shifted optima keep this share of the start box's width from each of its faces."""


def streams_for(case: Case, purpose: str, indices: Ints) -> Streams:
    """Streams that depend on the suite's seed, the problem and the index, and on no optimizer."""
    return Streams(derive_seeds(indices, case.seed, case.name, case.dimension, purpose))


@inline
def _draw_start(x0: Floats, row: int, box: Floats, streams: Words) -> None:
    for j in range(x0.shape[1]):
        x0[row, j] = box[0, j] + (box[1, j] - box[0, j]) * next_uniform(streams, row)


@kernel
def _draw_starts(x0: Floats, box: Floats, streams: Words) -> None:
    for row in range(len(x0)):
        _draw_start(x0, row, box, streams)


@inline
def next_start(state: RunState, row: int) -> None:
    """Draw the start point of a restart."""
    _draw_start(state.x0, row, state.start_box, state.start_streams)
    state.runs[row].restarts += 1


def start_points(case: Case, runs: Ints) -> tuple[Floats, Streams]:
    """Each run's first start point, and the streams that later ones come from."""
    streams = streams_for(case, "start", runs)
    if case.x0 is not None:
        return np.tile(case.x0, (len(runs), 1)), streams
    x0 = np.empty((len(runs), case.dimension))
    _draw_starts(x0, np.array([case.start_lower, case.start_upper], float), streams.states)
    return x0, streams


def _rotations(case: Case, numbers: Ints, dimension: int) -> Floats:
    """Haar-distributed rotations (Mezzadri, 2007)."""
    normal = streams_for(case, "rotation", numbers).standard_normal((dimension, dimension))
    q, r = np.linalg.qr(normal)
    q *= np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None, :]
    q[:, :, 0] *= np.linalg.slogdet(q).sign[:, None]
    return np.ascontiguousarray(q, float)


def _rules(case: Case, instances: Instances, runs: Ints, restart: bool) -> Rules:
    return Rules(
        budget=int(case.budget),
        gradient_cost=int(case.gradient_cost),
        measure=_MEASURES[case.success.measure] if case.judged else UNDEFINED,
        traced_row=0 if case.dimension == 2 and case.free.all() and runs[0] == 0 else -1,
        threshold=float(case.success.threshold),
        noise=float(case.noise),
        log_spacing=case.budget ** (1 / len(TARGETS)),
        exact_gradient=bool(instances.has_gradient),
        clip=case.outside == "clip",
        moved=bool(case.shift or case.rotate),
        rotated=bool(case.rotate),
        restart=bool(restart),
        judge_iterate=case.success.judge == "iterate",
        stop_at_success=bool(case.stop_at_success),
    )


def clear_records(state: RunState, rows: Ints | slice) -> None:
    """Reset the rows' incumbents, curves and hits to what they are before any evaluation."""
    runs = state.runs
    blank = {
        **dict.fromkeys(("evaluations", "score_error", "log_sum", "checkpoint", "target"), 0),
        **dict.fromkeys(("best", "start_value"), np.nan),
        **dict.fromkeys(("product", "next_checkpoint"), 1),
        "best_success": -1,
        "best_observed": np.inf,
        "next_target": TARGETS[0],
        "clipped_regret": AOCC_WORST,
    }
    for name, value in blank.items():
        runs[name][rows] = value
    state.hit_evaluations[rows], state.hit_values[rows] = 0, np.nan


def init_state(
    case: Case, runs: Ints, restart: bool, generators: Generators
) -> tuple[Instances, RunState]:
    """The instances of these runs and their initial state, both in the free variables alone."""
    count, free = len(runs), case.free
    dimension, numbers = int(free.sum()), case.instance_numbers(runs)
    centres = None
    if case.shift:
        margin = _SHIFT_MARGIN * (case.start_upper - case.start_lower)
        box = case.start_lower + margin, case.start_upper - margin
        centres = streams_for(case, "shift", numbers).uniform(*box)
    seeds = derive_seeds(numbers, case.seed, case.name, case.dimension, "instance")
    draw = Draw(case.dimension, numbers, seeds, centres, generators)
    instances = case.factory.problem().instances(draw)

    origin = np.full((count, case.dimension), np.nan)
    if instances.optimum_x is not None:
        origin[:] = instances.optimum_x
    counts = np.append(checkpoints(case.budget, case.dimension), np.iinfo(np.int64).max)
    records = np.zeros(count, RUN)
    records["optimum"] = np.nan if instances.optimum_value is None else instances.optimum_value
    records["iterate_success"] = -1
    if not free.all():
        fixed = origin if case.shift else np.tile(case.lower, (count, 1))
        instances = restrict(instances, free, fixed)
    parameters = np.zeros((count, 0))
    if isinstance(instances, CompiledInstances):
        parameters = np.array(instances.parameters, float, order="C").reshape(count, -1)
    x0, starts = start_points(case, runs)
    scored_rows = count if case.noisy is not False or case.scored else 0

    def free_columns(points: ArrayLike) -> Floats:
        return np.ascontiguousarray(np.compress(free, points, axis=1), float)

    state = RunState(
        rules=_rules(case, instances, runs, restart),
        runs=records,
        bounds=free_columns([case.lower, case.upper]),
        start_box=free_columns([case.start_lower, case.start_upper]),
        x0=free_columns(x0),
        start_streams=starts.states,
        noise_streams=streams_for(case, "noise", runs).states,
        parameters=parameters,
        optimum_x=free_columns(origin if centres is None else centres),
        origin=free_columns(origin),
        rotations=_rotations(case, numbers, dimension) if case.rotate else np.zeros((0, 0, 0)),
        best_x=np.full((count, dimension), np.nan),
        checkpoints=counts,
        curve=np.empty((count, len(counts) - 1)),
        hit_evaluations=np.empty((count, len(TARGETS)), np.int64),
        hit_values=np.empty((count, len(TARGETS))),
        incumbents=np.zeros((scored_rows, len(counts), dimension)),
        incumbent_times=np.zeros((scored_rows, len(counts)), np.int64),
        paths=np.zeros((2, PATH_POINTS, 2)),
        path_ends=np.zeros((2, 2)),
        path_counters=np.array([(0, 0, 1)] * 2, PATH_COUNTER),
    )
    clear_records(state, slice(None))
    return instances, state
