"""The one run of `optarena.minimize`, whose budget also pays for the calls that score it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult

from optarena.errors import InputError, Skip
from optarena.harness.fixed import with_fixed
from optarena.harness.meter import Meter
from optarena.harness.recording import MESSAGES, answers_of
from optarena.harness.scoring import score_points
from optarena.harness.task import optimize
from optarena.harness.timeouts import RunTimer
from optarena.plan.model import Case, Cell
from optarena.typing import Floats


def as_pairs(bounds: Any, dimension: int) -> Any:
    """Bounds in any of SciPy's forms, as the (lower, upper) pairs that a suite takes."""
    if isinstance(bounds, Bounds):
        return np.transpose([np.broadcast_to(b, dimension) for b in (bounds.lb, bounds.ub)])
    pairs = np.array(bounds, object)
    if pairs.shape[-1:] != (2,):
        return bounds
    missing = np.array([end is None for end in pairs.flat]).reshape(pairs.shape)
    return np.where(missing, [-np.inf, np.inf], pairs)


def _raise_any_error(meter: Meter, cell: Cell) -> None:
    error = meter.errors.get(0)
    if isinstance(error, Skip):
        raise InputError(f"{cell.entry.name}: {error}")
    if error is not None:
        raise error


def _lowest(points: Floats, values: Floats) -> tuple[Floats, float]:
    """The first of the points with the least finite value."""
    best = int(np.where(np.isfinite(values), values, np.inf).argmin())
    return points[best], float(values[best]) if np.isfinite(values[best]) else math.nan


def _observed_answer(meter: Meter, start: Floats) -> tuple[Floats, float]:
    """The lowest of the best point, the start and, if a call is left for it, a recommendation."""
    run, answer = meter.state.runs[0], answers_of(meter)[0][0]
    points, values = [meter.state.best_x[0]], [run["best"]]
    if run["reserved"]:
        points.append(start)
    is_new = np.isfinite(answer).all() and not any((answer == point).all() for point in points)
    if is_new and run["evaluations"] < meter.case.budget:
        points.append(answer)
        run["evaluations"] += 1
    others = np.array(points[1:])
    values += meter.uncharged_values(np.zeros(len(others), np.int64), others).tolist()
    return _lowest(np.array(points), np.array(values))


def _scored_answer(meter: Meter, start: Floats) -> tuple[Floats, float]:
    """The answer and its score. Where scores are exact, the start is judged as well."""
    answer = answers_of(meter)[0][0]
    points = np.array([answer if np.isfinite(answer).all() else start])
    if meter.case.scored:
        points = np.vstack([points, start])
    else:
        meter.evaluations[0] += meter.case.score_draws
    return _lowest(points, score_points(meter, np.zeros(len(points), np.int64), points)[0])


def _with_draws_set_aside(case: Case) -> Case:
    """The case, with the calls that will score a noisy answer taken out of its budget."""
    if not case.noisy or case.scored:
        return case
    if case.budget <= case.score_draws:
        raise InputError(
            f"budget is {case.budget}, and scoring a noisy answer takes {case.score_draws} calls of"
            " it; raise `budget`, or lower `score_draws`"
        )
    return replace(case, budget=case.budget - case.score_draws)


def minimize_cell(cell: Cell) -> OptimizeResult:
    """Make run 0 of a cell in this process, and raise any exception that it meets."""
    meter = Meter(_with_draws_set_aside(cell.case), [0], cell.entry.restart)
    start, is_scored = meter.state.x0[0].copy(), cell.case.noisy or cell.case.scored
    if not is_scored:  # reserve a call for the start, refunded if the optimizer evaluates it first
        meter.state.runs["reserved"] = meter.evaluations[:] = 1
    optimize(meter, cell.entry, RunTimer())
    _raise_any_error(meter, cell)
    point, value = (_scored_answer if is_scored else _observed_answer)(meter, start)
    _raise_any_error(meter, cell)
    spent = meter.evaluations.item()
    ending = "the budget is spent" if spent == cell.case.budget else "the optimizer returned"
    fault = MESSAGES.get(meter.statuses.item(), "no value was finite" if math.isnan(value) else "")
    return OptimizeResult(
        x=with_fixed(cell.case, point[None])[0],
        fun=value,
        nfev=spent,
        success=not fault,
        status=int(bool(fault)),
        message=fault or ending,
    )
