"""Closes the books: each run's status, answer and success, as columns."""

import math
import traceback
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from optarena.harness import books as layout
from optarena.harness.bench import kernels
from optarena.harness.books import Books
from optarena.harness.meter import Meter
from optarena.harness.setup import start_points
from optarena.plan import TARGETS, Case, checkpoints
from optarena.protocols import Floats, Ints

Records: TypeAlias = dict[str, NDArray[Any]]
"""Columns with a row for each run. `success` is 1, 0 or NaN; a missing count is -1."""

_STATUSES = np.array(["completed"] * 4 + ["diverged", "error", "error", "skipped"], object)
_MESSAGES = {
    layout.DIVERGED: "the iterate left the bounds",
    layout.BAD_POINT: "the optimizer passed a point with a NaN or infinite coordinate",
}


def describe_error(error: BaseException) -> str:
    """The exception on one line, then its traceback."""
    return f"{type(error).__name__}: {error}\n\n{''.join(traceback.format_exception(error))}"


def blank_records(case: Case, runs: Sequence[int] | Ints, status: str, message: str) -> Records:
    """Rows for runs that left no record: skipped, or lost with their worker."""
    indices = np.asarray(runs, np.int64)
    count = len(indices)
    judged = status != "skipped" and case.judged
    return {
        "instance": case.instance_numbers(indices),
        "run": indices,
        "status": np.full(count, status, object),
        "message": np.full(count, message, object),
        "evaluations": np.zeros(count, np.int64),
        "seconds": np.zeros(count),
        "x0": start_points(case, indices)[0],
        "best_x": np.full((count, case.dimension), np.nan),
        "best_value": np.full(count, np.nan),
        "regret": np.full(count, np.nan),
        "success": np.full(count, 0.0 if judged else np.nan),
        "evaluations_to_success": np.full(count, -1),
        "aocc": np.full(count, 0.0 if status != "skipped" and case.known_value else np.nan),
        "optimum_value": np.full(count, np.nan),
        "start_value": np.full(count, np.nan),
        "used_gradient": np.zeros(count, bool),
        "restarts": np.zeros(count, np.int64),
        "curve": np.full((count, len(checkpoints(case.budget, case.dimension))), np.nan),
        "hit_evaluations": np.zeros((count, len(TARGETS)), np.int64),
        "hit_values": np.full((count, len(TARGETS)), np.nan),
        "path": np.full(count, None),
    }


def _answers(meter: Meter) -> tuple[Floats, Floats, Ints]:
    """Each run's answer, its true value, and when it was recommended, or -1.

    A recommendation knows of one start only, so a restarted run answers with its best point.
    """
    runs = meter.books.runs
    points, values = meter.books.best_x.copy(), runs["best"].copy()
    stands = (meter.states <= layout.SPENT) & (runs["restarts"] == 0)
    times = np.where(stands, meter.recommended_at, -1)
    if len(rows := np.flatnonzero(times >= 0)):
        points[rows] = meter.recommended[rows]
        true = meter.true_values(rows, points[rows])
        values[rows] = np.where(np.isfinite(true), true, np.nan)
    return points, values, times


def _success_times(books: Books, recommended_at: Ints) -> Ints:
    """The evaluations that each run took to succeed, or -1."""
    runs, states = books.runs, books.runs["state"]
    by_best = runs["best_success"]
    if books.rules.judge_iterate:
        times = np.where(runs["announced"], runs["iterate_success"], by_best)
        return np.where(states <= layout.DIVERGED, times, -1)
    times = np.where(by_best >= 0, by_best, recommended_at)
    return np.where(runs["answer_qualifies"] & (states <= layout.SUCCEEDED), times, -1)


def _path(books: Books) -> Floats:
    """The traced run's iterates, or its best points if it announced none, as x, y, x, y, ..."""
    which = int(books.runs["announced"][books.rules.traced_row])
    length, seen, stride = books.path_counters[which]
    points = books.paths[which, :length]
    if seen and (seen - 1) % stride:
        points = np.vstack([points, books.path_ends[which]])
    return points.flatten()


def close_books(meter: Meter, x0: Floats, seconds: Floats) -> Records:
    """The records of a meter's runs, which have all ended."""
    books, runs = meter.books, meter.books.runs
    points, values, recommended_at = _answers(meter)
    kernels.close(meter.bench.box, points, values)
    times = _success_times(books, recommended_at)
    skipped = meter.states == layout.SKIPPED

    messages = np.full(len(runs), "", object)
    for state, message in _MESSAGES.items():
        messages[meter.states == state] = message
    texts: dict[int, str] = {}
    for row, error in meter.errors.items():
        if id(error) not in texts:
            texts[id(error)] = str(error) if skipped[row] else describe_error(error)
        messages[row] = texts[id(error)]

    worst, best = math.log(layout.AOCC_WORST), math.log(layout.AOCC_BEST)
    aocc = np.clip((worst - runs["log_sum"] / books.rules.budget) / (worst - best), 0.0, 1.0)
    aocc[meter.states > layout.DIVERGED] = 0.0
    paths = np.full(len(runs), None)
    if books.rules.traced_row >= 0:
        paths[books.rules.traced_row] = _path(books)
    return {
        "instance": meter.case.instance_numbers(meter.runs),
        "run": meter.runs,
        "status": _STATUSES[meter.states],
        "message": messages,
        "evaluations": runs["evaluations"].copy(),
        "seconds": seconds,
        "x0": x0,
        "best_x": points,
        "best_value": values,
        "regret": values - runs["optimum"],
        "success": np.where(
            skipped | (books.rules.measure == layout.UNDEFINED), np.nan, times >= 0
        ),
        "evaluations_to_success": times,
        "aocc": np.where(skipped | np.isnan(runs["optimum"]), np.nan, aocc),
        "optimum_value": runs["optimum"].copy(),
        "start_value": runs["start_value"].copy(),
        "used_gradient": runs["used_gradient"].copy(),
        "restarts": runs["restarts"].copy(),
        "curve": books.curve,
        "hit_evaluations": books.hit_evaluations,
        "hit_values": books.hit_values,
        "path": paths,
    }
