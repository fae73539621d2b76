"""Data profiles (Moré and Wild, 2009) and performance profiles (Dolan and Moré, 2002)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from optarena.analysis.arrays import log_grid, long_frame, run_by_all, share_within
from optarena.errors import InputError
from optarena.results import CellResults, Results
from optarena.store.columns import KEY
from optarena.typing import Floats, Ints


def _start_and_lowest(cells: Sequence[CellResults], rows: list[Ints]) -> tuple[Floats, Floats]:
    """f0 and f_L of some runs of one problem, given the rows that hold them in each cell."""
    start, worst_first, lowest = np.full((3, len(rows[0])), np.nan)
    for cell, at in zip(cells, rows, strict=True):
        curve = cell["curve"][at]
        start = np.fmin(start, cell["start_value"][at])
        first = curve[np.arange(len(at)), np.isnan(curve).argmin(axis=1)]
        worst_first = np.fmax(worst_first, first)
        if cell.scoring.noise_dominates:
            held = cell.reference[at]
        elif cell.scoring.can_lose:
            held = np.fmax(curve[:, -1], cell["best_value"][at])
        else:
            held = curve[:, -1]
        lowest = np.fmin(lowest, np.where(cell.failed_or_skipped[at], np.nan, held))
    return np.fmax(np.where(np.isfinite(start), start, worst_first), lowest), lowest


def _times(cells: Sequence[CellResults], runs: Ints, tau: float) -> tuple[Ints, Floats]:
    """Those of one problem's runs that count, and what each optimizer took to solve them."""
    rows = [np.searchsorted(cell["run"], runs) for cell in cells]
    start, lowest = _start_and_lowest(cells, rows)
    allowance = tau * (start - lowest)
    goal = lowest + allowance
    for cell, at in zip(cells, rows, strict=True):
        # A run that was stopped at success had no chance to go lower.
        goal = np.where(cell.stopped[at], np.fmax(goal, cell["best_value"][at]), goal)
    times = np.empty((len(cells), len(runs)))
    for row, cell, at in zip(times, cells, rows, strict=True):
        goals = np.full(len(cell), np.nan)
        goals[at] = goal
        row[:] = cell.evaluations_to_hold(goals)[at]
    too_fine = allowance < cells[0].scoring.score_error
    return runs[~too_fine], times[:, ~too_fine]


def _solved(results: Results, tau: float) -> Iterator[tuple[Sequence[CellResults], Ints, Floats]]:
    if not 0 <= tau < 1:
        raise InputError(f"tau is {tau}; use a value from 0 up to 1, such as 1e-3")
    for cells in run_by_all(results.problems.values()):
        runs, times = _times(cells, reduce(np.intersect1d, (cell["run"] for cell in cells)), tau)
        if len(runs):
            yield cells, runs, times


def solve_times(results: Results, tau: float = 1e-3) -> pd.DataFrame:
    """The recorded count from which each run kept f <= f_L + tau (f0 - f_L), or infinity.

    f_L is the least value that any optimizer kept to the end of that run. Where none evaluated the
    start point, f0 is the worst of their first values. Only what all the optimizers ran is
    included. Where scores are noisy, f_L is the problem's reference, and a goal within their error
    of it is left out.
    """
    blocks = [
        [*cell.key, runs, row]
        for cells, runs, times in _solved(results, tau)
        for cell, row in zip(cells, times, strict=True)
    ]
    return long_frame(blocks, [*KEY, "run", "evaluations"])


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
            costs[cell.optimizer].append(row)
    grid, blocks = log_grid(least, most, 20), []
    for optimizer, rows in costs.items():
        share = np.mean([share_within(row, grid) for row in rows], axis=0)
        blocks.append([optimizer, len(rows), grid, share])
    return long_frame(blocks, ["optimizer", "problems", column, "share"])


def data_profile(results: Results, tau: float = 1e-3) -> pd.DataFrame:
    """The share of runs solved, as in `solve_times`, against evaluations / (D + 1)."""
    return _profile(results, tau, "simplex_gradients", lambda dimension, _: dimension + 1)


def performance_profile(results: Results, tau: float = 1e-3) -> pd.DataFrame:
    """The share of runs solved within a ratio of the evaluations that the quickest took."""
    return _profile(
        results, tau, "ratio", lambda _, times: times.min(axis=0).clip(1, np.finfo(float).max)
    )
