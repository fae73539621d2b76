"""Ends a descent that has no more to give, and opens the next."""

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
    return bool(converged or run.level * dimension < 0.02 * (best - run.record))


@kernel
def restart(
    archive: Archive, rows: Ints, streams: Words, bounds: Floats, box: Floats, x: Floats
) -> None:
    """Give a new start to each run that has converged, stalled or fallen hopelessly behind.

    The box grows, within the bounds, to hold the best point.
    """
    for row in rows:
        run, home = archive.runs[row], archive.home[row]
        best = archive.y[row, run.best]
        if not _is_over(run, best, len(home)):
            continue
        if best < run.record:
            run.record = best
            for j in range(len(home)):
                home[j] = archive.x[row, run.best, j]
        anywhere = next_uniform(streams, row) < _RESTARTS
        run.size = 1.0 if anywhere else _SMALLEST_HOP ** next_uniform(streams, row)
        run.count = run.modelled = 0
        for j in range(len(home)):
            low, high = box[row, 0, j], box[row, 1, j]
            if not low <= home[j] <= high:
                low = box[row, 0, j] = max(min(low, home[j] - abs(home[j])), bounds[row, 0, j])
                high = box[row, 1, j] = min(max(high, home[j] + abs(home[j])), bounds[row, 1, j])
            if not anywhere:
                hop = run.size * (high - low) / 2
                low, high = max(low, home[j] - hop), min(high, home[j] + hop)
            x[row, j] = low + (high - low) * next_uniform(streams, row)


@inline
def _sample(
    archive: Archive, row: int, streams: Words, bounds: Floats, box: Floats, x: Floats
) -> None:
    """A uniform sample of the box.

    Until two values have differed, the box may hold nothing but a penalty or no value, so samples
    reach further and further out of it. A lone value is more likely to have others near it.
    """
    run, values = archive.runs[row], archive.y[row]
    lone = values[run.best] < values[run.newest]
    run.blind += run.level == 0
    share = next_uniform(streams, row) ** 2 if lone or run.level == 0 else 0.0
    for j in range(len(x)):
        low, high, width = box[0, j], box[1, j], box[1, j] - box[0, j]
        margin = share * width * (0.5 if lone else run.blind / 8)
        if lone:
            low = high = archive.x[row, run.best, j]
        low, high = max(low - margin, bounds[0, j]), min(high + margin, bounds[1, j])
        x[j] = low + (high - low) * next_uniform(streams, row)


@kernel
def open_up(
    archive: Archive,
    rows: Ints,
    knobs: Records,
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
            length = run.size * min(knobs[row].first, 0.5) * (high[j] - low[j])
            x[row, j] += math.copysign(length, (low[j] + high[j]) / 2 - x[row, j])
