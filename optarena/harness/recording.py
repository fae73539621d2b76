"""Turns the state of finished runs into columns: each run's status, answer and success."""

import math
import traceback
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from optarena.harness import accounting
from optarena.harness.fixed import with_fixed
from optarena.harness.meter import Meter
from optarena.harness.sampling import start_points
from optarena.harness.scoring import score_again
from optarena.harness.state import (
    AOCC_BEST,
    AOCC_WORST,
    BAD_POINT,
    BEST_POINTS,
    BY_REGRET,
    BY_VALUE,
    COMPLETED,
    DIVERGED,
    FAILED_OR_SKIPPED,
    ITERATES,
    MAY_RECOMMEND,
    SKIPPED,
    UNDEFINED,
    RunState,
)
from optarena.plan.columns import blank_columns
from optarena.plan.model import Case
from optarena.typing import Floats, Ints

Records: TypeAlias = dict[str, NDArray[Any]]
"""Columns with a row for each run. `success` is 1, 0 or NaN; a missing count is -1."""

_CLEAR_ERRORS = 4
"""A score that misses the threshold by this many of its standard errors is a sure failure."""
_STATUS_NAMES = np.where(COMPLETED, "completed", "error").astype(object)
_STATUS_NAMES[[DIVERGED, SKIPPED]] = "diverged", "skipped"
MESSAGES = {
    DIVERGED: "the iterate left the bounds",
    BAD_POINT: "the optimizer passed a point with a NaN or infinite coordinate",
}


def describe_error(error: BaseException) -> str:
    """The exception on one line, then its traceback."""
    return f"{type(error).__name__}: {error}\n\n{''.join(traceback.format_exception(error))}"


def blank_records(case: Case, runs: Sequence[int] | Ints, status: str, message: str) -> Records:
    """Rows for runs that left no record: skipped, or lost with their worker."""
    indices = np.asarray(runs, np.int64)
    count = len(indices)
    judged = status != "skipped" and case.judged
    return blank_columns(case, count) | {
        "instance": case.instance_numbers(indices),
        "run": indices,
        "status": np.full(count, status, object),
        "message": np.full(count, message, object),
        "x0": start_points(case, indices)[0],
        "success": np.full(count, 0.0 if judged else np.nan),
        "aocc": np.full(count, 0.0 if status != "skipped" and case.known_value else np.nan),
    }


def answers_of(meter: Meter) -> tuple[Floats, Ints]:
    """Each run's answer, and when it was recommended, or -1.

    A recommendation ignores the earlier starts, so a restarted run answers with its best point.
    """
    may_recommend = MAY_RECOMMEND[meter.statuses] & (meter.state.runs["restarts"] == 0)
    times = np.where(may_recommend, meter.recommended_at, -1)
    return np.where(times[:, None] >= 0, meter.recommended, meter.state.best_x), times


def _score_answers(meter: Meter, answers: Floats, recommended_at: Ints, x0: Floats) -> Floats:
    """The value that each answer is judged by. Under noise, the curve is made to end with it."""
    runs, rows = meter.state.runs, np.flatnonzero(recommended_at >= 0)
    if len(meter.state.incumbents):
        rows = np.setdiff1d(rows, score_again(meter, answers, x0))
    values: Floats = runs["best"].copy()
    values[rows] = meter.true_values(rows, answers[rows])
    if meter.case.noise and len(rows := rows[meter.evaluations[rows] > 0]):
        exact = np.zeros(len(rows))
        times = meter.evaluations[rows]
        accounting.record(meter.evaluator.handle, rows, times, answers[rows], values[rows], exact)
    return np.where(np.isfinite(values), values, np.nan)


def _successes(meter: Meter, values: Floats, times: Ints) -> Floats:
    """1 or 0 for each run; NaN where there is no rule, or the score is too rough to apply it."""
    rules, runs = meter.state.rules, meter.state.runs
    undecided = (meter.statuses == SKIPPED) | (rules.measure == UNDEFINED)
    if rules.measure in (BY_REGRET, BY_VALUE):
        by_regret = rules.measure == BY_REGRET
        allowed = rules.threshold if by_regret else rules.threshold - runs["optimum"]
        excess, error = values - runs["optimum"] - allowed, runs["score_error"]
        rough = (error > 0) & (error > allowed) & (excess < _CLEAR_ERRORS * error)
        undecided |= rough & COMPLETED[meter.statuses]
    return np.where(undecided, np.nan, times >= 0)


def _success_times(state: RunState, recommended_at: Ints) -> Ints:
    """The evaluations that each run took to succeed, or -1."""
    runs, statuses = state.runs, state.runs["status"]
    by_best = runs["best_success"]
    if state.rules.judge_iterate:
        times = np.where(runs["announced"], runs["iterate_success"], by_best)
        return np.where(FAILED_OR_SKIPPED[statuses], -1, times)
    times = np.where(by_best >= 0, by_best, recommended_at)
    return np.where(runs["answer_qualifies"] & COMPLETED[statuses], times, -1)


def _path(state: RunState) -> Floats:
    """The traced run's iterates, or its best points if it announced none, as x, y, x, y, ..."""
    which = ITERATES if state.runs["announced"][state.rules.traced_row] else BEST_POINTS
    length, seen, stride = state.path_counters[which]
    points = state.paths[which, :length]
    if seen and (seen - 1) % stride:
        points = np.vstack([points, state.path_ends[which]])
    return points.flatten()


def finalize(meter: Meter, x0: Floats, seconds: Floats) -> Records:
    """The records of a meter's ended runs, given their first starts, (rows, D), and times."""
    state, runs = meter.state, meter.state.runs
    points, recommended_at = answers_of(meter)
    values = _score_answers(meter, points, recommended_at, x0)
    accounting.close(meter.evaluator.handle, points, values)
    times = _success_times(state, recommended_at)
    success = _successes(meter, values, times)
    skipped = meter.statuses == SKIPPED

    messages = np.full(len(runs), "", object)
    for status, message in MESSAGES.items():
        messages[meter.statuses == status] = message
    texts: dict[int, str] = {}  # many rows may share one exception, which is slow to format
    for row, error in meter.errors.items():
        if id(error) not in texts:
            texts[id(error)] = str(error) if skipped[row] else describe_error(error)
        messages[row] = texts[id(error)]

    worst, best = math.log(AOCC_WORST), math.log(AOCC_BEST)
    aocc = np.clip((worst - runs["log_sum"] / state.rules.budget) / (worst - best), 0.0, 1.0)
    aocc[FAILED_OR_SKIPPED[meter.statuses]] = 0.0
    paths = np.full(len(runs), None)
    if state.rules.traced_row >= 0:
        paths[state.rules.traced_row] = _path(state)
    return {
        "instance": meter.case.instance_numbers(meter.runs),
        "run": meter.runs,
        "status": _STATUS_NAMES[meter.statuses],
        "message": messages,
        "evaluations": runs["evaluations"].copy(),
        "seconds": seconds,
        "x0": with_fixed(meter.whole_case, x0),
        "best_x": with_fixed(meter.whole_case, points),
        "best_value": values,
        "score_error": np.where(np.isnan(values), 0.0, runs["score_error"]),
        "regret": values - runs["optimum"],
        "success": success,
        "evaluations_to_success": np.where(success == 1, times, -1),
        "aocc": np.where(skipped | np.isnan(runs["optimum"]), np.nan, aocc),
        "optimum_value": runs["optimum"].copy(),
        "start_value": runs["start_value"].copy(),
        "used_gradient": runs["used_gradient"].copy(),
        "restarts": runs["restarts"].copy(),
        "curve": state.curve,
        "hit_evaluations": state.hit_evaluations,
        "hit_values": state.hit_values,
        "path": paths,
    }
