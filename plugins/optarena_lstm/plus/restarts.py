"""Restarts a descent that has stopped improving, and chooses the first points of each descent."""

import math

from optarena.compiled import inline, kernel, next_uniform
from optarena.typing import Floats, Ints, Words
from optarena_lstm.plus.state import Archive, Record, Records

_ROUNDING = 4e-15
_SMALLEST_HOP = 0.02
_RESTARTS = 0.3
"""The share of later descents that start anywhere. The rest start near the best point."""


@inline
def _is_over(run: Record, best: float, dimension: int) -> bool:
    if run.stall > 8 * (dimension + 3):
        return bool(math.isfinite(best))
    if run.modelled <= dimension:
        return False
    converged = run.level < max(_ROUNDING * abs(best), 1e-290) or run.spread < _ROUNDING
    return bool(converged or run.level * dimension < 0.02 * (best - run.earlier_best))


@kernel
def restart(
    archive: Archive, rows: Ints, streams: Words, bounds: Floats, box: Floats, x: Floats
) -> None:
    """Give a new start to each run that has converged, stalled or fallen far behind its best.

    The box grows, within the bounds, to hold the best point.
    """
    for row in rows:
        run, earlier_x = archive.runs[row], archive.earlier_x[row]
        best = archive.y[row, run.best]
        if not _is_over(run, best, len(earlier_x)):
            continue
        if best < run.earlier_best:
            run.earlier_best = best
            for j in range(len(earlier_x)):
                earlier_x[j] = archive.x[row, run.best, j]
        anywhere = next_uniform(streams, row) < _RESTARTS
        run.size = 1.0 if anywhere else _SMALLEST_HOP ** next_uniform(streams, row)
        run.count = run.modelled = 0
        for j in range(len(earlier_x)):
            low, high, centre = box[row, 0, j], box[row, 1, j], earlier_x[j]
            if not low <= centre <= high:
                low = box[row, 0, j] = max(min(low, centre - abs(centre)), bounds[row, 0, j])
                high = box[row, 1, j] = min(max(high, centre + abs(centre)), bounds[row, 1, j])
            if not anywhere:
                hop = run.size * (high - low) / 2
                low, high = max(low, centre - hop), min(high, centre + hop)
            x[row, j] = low + (high - low) * next_uniform(streams, row)


@inline
def _sample(
    archive: Archive, row: int, streams: Words, bounds: Floats, box: Floats, x: Floats
) -> None:
    """Put a uniform sample of the box in `x`.

    Until two values have differed, the box may hold only a penalty or NaN, so the samples reach
    further and further out of it. If just one point is lower than the rest, they stay near it.
    """
    run, values = archive.runs[row], archive.y[row]
    isolated = values[run.best] < values[run.newest]
    run.flat_samples += run.level == 0
    share = next_uniform(streams, row) ** 2 if isolated or run.level == 0 else 0.0
    for j in range(len(x)):
        low, high, width = box[0, j], box[1, j], box[1, j] - box[0, j]
        margin = share * width * (0.5 if isolated else run.flat_samples / 8)
        if isolated:
            low = high = archive.x[row, run.best, j]
        low, high = max(low - margin, bounds[0, j]), min(high + margin, bounds[1, j])
        x[j] = low + (high - low) * next_uniform(streams, row)


@kernel
def initial_design(
    archive: Archive,
    rows: Ints,
    hyperparameters: Records,
    streams: Words,
    bounds: Floats,
    box: Floats,
    x: Floats,
) -> None:
    """Points for runs with no model: a step inward along each axis, then uniform samples."""
    dimension = x.shape[1]
    for row in rows:
        run, low, high = archive.runs[row], box[row, 0], box[row, 1]
        if run.count > dimension:
            _sample(archive, row, streams, bounds[row], box[row], x[row])
        elif run.count:
            for j in range(dimension):
                x[row, j] = archive.x[row, run.best, j]
            j = run.count - 1
            length = run.size * min(hyperparameters[row].first, 0.5) * (high[j] - low[j])
            x[row, j] += math.copysign(length, (low[j] + high[j]) / 2 - x[row, j])
