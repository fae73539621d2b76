"""Stores each run's points, and measures the scales of its values and distances."""

import math

import numpy as np

from optarena.compiled import inline, kernel
from optarena.typing import Floats, Ints
from optarena_lstm.plus.state import Archive, Record, Records

_LARGEST = 1e300
_FAR_ABOVE = 1e30


@inline
def _store(run: Record, xs: Floats, ys: Floats, x: Floats, y: float) -> None:
    """Store a point in the place of the oldest one that is not the best."""
    if run.count == 0:
        run.stored = run.best = run.newest = run.stall = run.modelled = 0
        run.progress = run.lead = run.step = run.probe = 0.0
        run.chosen = 0
    else:
        run.newest = (run.newest + 1) % len(ys)
        if run.newest == run.best:
            run.newest = (run.newest + 1) % len(ys)
    for j in range(len(x)):
        xs[run.newest, j] = x[j]
    ys[run.newest] = min(max(y, -_LARGEST), _LARGEST) if math.isfinite(y) else math.inf
    run.count += 1
    run.stored = min(run.count, len(ys))


@inline
def _fill_gaps(ys: Floats, best: int, gaps: Floats) -> None:
    """Fill `gaps` with each value less the best.

    A value that is not finite, or a penalty that is far above all the others, such as 1e300, gets
    the largest of the other gaps.
    """
    worst = second = 0.0
    for i in range(len(ys)):
        gaps[i] = ys[i] - ys[best]
        if math.isfinite(gaps[i]) and gaps[i] != worst:
            worst, second = max(worst, gaps[i]), max(second, min(worst, gaps[i]))
    if worst > _FAR_ABOVE * max(second, abs(ys[best])) > 0:
        worst = second
    for i in range(len(ys)):
        if not gaps[i] <= worst:
            gaps[i] = worst


@inline
def _level_and_spread(xs: Floats, gaps: Floats, best: int, rank: float) -> tuple[float, float]:
    """The positive gap at a fractional rank, and the RMS distance of the points up to it."""
    level = squares = counted = 0.0
    while counted < rank:
        following = -1
        for i in range(len(gaps)):
            if gaps[i] > level and (following < 0 or gaps[i] < gaps[following]):
                following = i
        if following < 0:
            break
        share = min(rank - counted, 1.0)
        level = gaps[following] if share == 1 else level * (gaps[following] / level) ** share
        for j in range(xs.shape[1]):
            squares += share * (xs[following, j] - xs[best, j]) ** 2
        counted += share
    return level, math.sqrt(squares / max(counted, 1.0))


@kernel
def observe(archive: Archive, rows: Ints, x: Floats, y: Floats, hyperparameters: Records) -> None:
    """Store each row's point `x[row]` and value `y[row]`, and update the run's statistics."""
    dimension = x.shape[1]
    for row in rows:
        run, hyper, xs, ys = archive.runs[row], hyperparameters[row], archive.x[row], archive.y[row]
        _store(run, xs, ys, x[row], y[row])
        change = ys[run.newest] - ys[run.best]
        if change < 0:
            run.best = run.newest
        gaps = archive.gaps[row, : run.stored]
        _fill_gaps(ys[: run.stored], run.best, gaps)
        level, run.spread = _level_and_spread(xs, gaps, run.best, 1 + hyper.rank * dimension)
        run.modelled = run.modelled + 1 if level > 0 and run.count > dimension else 0
        run.stall += 1
        if not run.modelled:
            continue
        last = run.level if run.modelled > 1 else level
        run.shrink = math.log(min(max(level / last, 1e-30), 1e30)) / (1 + hyper.inertia)
        run.level = last * math.exp(run.shrink)
        run.progress += (run.shrink - run.progress) / (dimension + 2)
        run.change = min(max(change / last, -1e6), 1e6) if change < np.inf else 1e6
        size = run.size
        for j in range(dimension):  # a run that has left the box is on a larger scale than it
            size = max(size, run.size * abs(xs[run.best, j]))
        spread = max(run.spread / size, 1e-15)
        run.reach = hyper.reach * size * max(spread ** (hyper.follow / (1 + hyper.follow)), spread)
        if run.change < -1e-3:
            run.stall = 0
