"""Data profiles (Moré and Wild, 2009) and performance profiles (Dolan and Moré, 2002)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from optarena.analysis.arrays import log_grid, long_frame, run_by_all, share_within
from optarena.errors import InputError
from optarena.protocols import Floats, Ints
from optarena.results import CellResults, Results
from optarena.store.table import KEY


def _times(cells: Sequence[CellResults], runs: Ints, tau: float) -> Floats:
    """The evaluations that each optimizer took to solve each of these runs of one problem."""
    rows = [np.searchsorted(cell["run"], runs) for cell in cells]
    start, worst_first, lowest = np.full((3, len(runs)), np.nan)
    for cell, at in zip(cells, rows, strict=True):
        curve = cell["curve"][at]
        start = np.fmin(start, cell["start_value"][at])
        first = curve[np.arange(len(runs)), np.isnan(curve).argmin(axis=1)]
        worst_first = np.fmax(worst_first, first)
        lowest = np.fmin(lowest, np.where(cell.void[at], np.nan, np.fmin.reduce(curve, axis=1)))
    start = np.fmax(np.where(np.isfinite(start), start, worst_first), lowest)
    goal = (lowest + tau * (start - lowest))[:, None]
    times = np.empty((len(cells), len(runs)))
    for row, cell, at in zip(times, cells, rows, strict=True):
        counts = np.minimum(cell.checkpoints, cell["evaluations"][at, None])
        by_curve = np.where(cell["curve"][at] <= goal, counts, np.inf).min(axis=1)
        by_hits = np.where(cell["hit_values"][at] <= goal, cell.hits[at], np.inf).min(axis=1)
        row[:] = np.where(cell.void[at], np.inf, np.minimum(by_curve, by_hits))
    return times


def _solved(results: Results, tau: float) -> Iterator[tuple[Sequence[CellResults], Ints, Floats]]:
    if not 0 <= tau < 1:
        raise InputError(f"tau is {tau}; use a value from 0 up to 1, such as 1e-3")
    for cells in run_by_all(results.problems.values()):
        if len(runs := reduce(np.intersect1d, (cell["run"] for cell in cells))):
            yield cells, runs, _times(cells, runs, tau)


def solve_times(results: Results, tau: float = 1e-3) -> pd.DataFrame:
    """The first recorded count at which each run had f <= f_L + tau (f0 - f_L), or infinity.

    f_L is the least value that any optimizer found in that run. Where none evaluated the start
    point, f0 is the worst of their first values. Only what all the optimizers ran is included.
    """
    columns = [*KEY, "run", "evaluations"]
    blocks = [
        dict(zip(columns, [*cell.key, runs, row], strict=True))
        for cells, runs, times in _solved(results, tau)
        for cell, row in zip(cells, times, strict=True)
    ]
    return long_frame(blocks, columns)


def _profile(
    results: Results, tau: float, column: str, unit: Callable[[int, Floats], Floats | int]
) -> pd.DataFrame:
    """The share of runs solved within each multiple of a unit. Problems weigh the same."""
    costs: dict[str, list[Floats]] = defaultdict(list)
    least, most = 1.0, 1.0
    for cells, _, times in _solved(results, tau):
        units = unit(cells[0].key[2], times)
        least = min(least, 1 / np.max(units)) if np.isscalar(units) else least
        most = max(most, cells[0].case["budget"] / np.min(units))
        for cell, row in zip(cells, times / units, strict=True):
            costs[cell.key[0]].append(row)
    grid, columns = log_grid(least, most, 20), ["optimizer", "problems", column, "share"]
    blocks = []
    for optimizer, rows in costs.items():
        share = np.mean([share_within(row, grid) for row in rows], axis=0)
        blocks.append(dict(zip(columns, [optimizer, len(rows), grid, share], strict=True)))
    return long_frame(blocks, columns)


def data_profile(results: Results, tau: float = 1e-3) -> pd.DataFrame:
    """The share of runs solved, as in `solve_times`, against evaluations / (D + 1)."""
    return _profile(results, tau, "simplex_gradients", lambda dimension, _: dimension + 1)


def performance_profile(results: Results, tau: float = 1e-3) -> pd.DataFrame:
    """The share of runs solved within a ratio of the evaluations that the quickest took."""
    return _profile(
        results, tau, "ratio", lambda _, times: times.min(axis=0).clip(1, np.finfo(float).max)
    )
