"""Scores answers and curves where the value that an optimizer saw is not the score.

The least of many noisy values is a lucky one. So each point that a row reports is judged again,
by the problem's `scores` if it has them, and otherwise by the mean of fresh calls. None of these
calls is charged, and no optimizer sees them.
"""

import numpy as np

from optarena.harness import accounting
from optarena.harness.meter import Meter
from optarena.harness.sampling import clear_records
from optarena.harness.state import FAILED_OR_SKIPPED
from optarena.problem.probe import differ
from optarena.typing import Floats, Ints

_FIRST_DRAWS = 3
_CLEAR_GAP = 10
"""A point of a curve that lies this many standard errors above the answer needs no more draws."""


def _draws(meter: Meter, rows: Ints, points: Floats, count: int) -> Floats:
    """(points, count) fresh values, with NaN where a call gave none."""
    values = meter.uncharged_values(np.repeat(rows, count), np.repeat(points, count, axis=0))
    return np.where(np.isfinite(values), values, np.nan).reshape(len(rows), count)


def _mean_and_error(draws: Floats) -> tuple[Floats, Floats]:
    """Each row's mean and its standard error, over the calls that gave a value."""
    counts = np.isfinite(draws).sum(axis=1)
    # Measured from the least draw, so that equal draws give exactly their value and no error.
    least = np.fmin.reduce(draws, axis=1)
    with np.errstate(all="ignore"):
        excess = draws - least[:, None]
        mean = np.nansum(excess, axis=1) / counts
        spread = np.hypot.reduce(np.nan_to_num(excess - mean[:, None]), axis=1)
        error = np.where(counts > 1, spread / np.sqrt(counts * (counts - 1)), np.inf)
    return least + mean, error


def score_points(meter: Meter, rows: Ints, points: Floats) -> tuple[Floats, Floats]:
    """The scores of (n, D) points and their standard errors. A point with no score has NaN."""
    if meter.case.scored:
        values = meter.uncharged_values(rows, points, by_score=True)
        return np.where(np.isfinite(values), values, np.nan), np.zeros(len(rows))
    return _mean_and_error(_draws(meter, rows, points, meter.case.score_draws))


def _score_earlier(
    meter: Meter, rows: Ints, points: Floats, answers: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """Like `score_points`, with fewer draws for points that are far worse than the answer."""
    count = meter.case.score_draws
    if meter.case.scored or count <= _FIRST_DRAWS:
        return score_points(meter, rows, points)
    first = _draws(meter, rows, points, _FIRST_DRAWS)
    values, errors = _mean_and_error(first)
    # Three draws can agree by chance, so the spread at the answer is a floor.
    errors = np.fmax(errors, answers[1] * np.sqrt(count / _FIRST_DRAWS))
    close = ~(values - answers[0] > _CLEAR_GAP * errors)
    more = _draws(meter, rows[close], points[close], count - _FIRST_DRAWS)
    values[close], errors[close] = _mean_and_error(np.hstack([first[close], more]))
    return values, errors


def _rows_to_score(meter: Meter, answers: Floats) -> Ints:
    """The rows to score. If noise is in doubt, those whose best value does not repeat."""
    rows = np.flatnonzero(~FAILED_OR_SKIPPED[meter.statuses] & np.isfinite(answers).all(axis=1))
    if meter.case.noisy or meter.case.scored:
        return rows
    best = meter.state.runs["best"]
    rows = rows[np.isfinite(best[rows])]
    probed = [draws[0] for draws in meter.case.probe.values] if meter.case.probe else []
    on_plateau = best == probed[0] if len(set(probed)) == 1 else False
    # Counts often agree by chance, so a whole number is checked up to `score_draws` times.
    may_agree_by_chance = (best % 1 == 0) & ~np.asarray(on_plateau)
    is_noisy = np.zeros(len(best), bool)
    for _ in range(meter.case.score_draws):
        again = meter.uncharged_values(rows, meter.state.best_x[rows])
        is_noisy[rows] = [differ(*pair) for pair in zip(best[rows], again, strict=True)]
        rows = rows[~is_noisy[rows] & may_agree_by_chance[rows]]
    return np.flatnonzero(is_noisy)


def score_again(meter: Meter, answers: Floats, x0: Floats) -> Ints:
    """Rebuild the runs' records from scores. Returns the rows whose records were rebuilt.

    The curve is that of the best point seen at each checkpoint, and it ends with the answer.
    """
    state, runs = meter.state, meter.state.runs
    meter.generators.restart("score")
    rows = _rows_to_score(meter, answers)
    final = np.full((2, len(runs)), np.nan)
    final[:, rows] = score_points(meter, rows, answers[rows])

    found_at = np.zeros_like(state.incumbent_times)
    found_at[rows] = state.incumbent_times[rows]
    owners, checkpoints = np.nonzero(found_at)
    points = state.incumbents[owners, checkpoints]
    values, errors = final[:, owners]
    earlier = (points != answers[owners]).any(axis=1) & ~FAILED_OR_SKIPPED[meter.statuses[owners]]
    values[earlier], errors[earlier] = _score_earlier(
        meter, owners[earlier], points[earlier], (values[earlier], errors[earlier])
    )

    # A run that failed is not scored, and keeps no lucky value either.
    rows_to_clear = np.arange(len(runs)) if meter.case.noisy or meter.case.scored else rows
    spent = meter.evaluations.copy()
    clear_records(state, rows_to_clear)
    # The copies are contiguous. numba would compile `record` again for strided arrays.
    handle, times = meter.evaluator.handle, found_at[owners, checkpoints]
    accounting.record(handle, owners.copy(), times, points, values.copy(), errors.copy())
    accounting.record(handle, rows, spent[rows], answers[rows], *final[:, rows].copy())
    meter.evaluations[:] = spent
    starts = (points == x0[owners]).all(axis=1)
    runs["start_value"][owners[starts]] = values[starts]
    return rows_to_clear
