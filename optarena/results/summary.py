"""The summary of each cell, and the ranking of optimizers across problems."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from optarena.results.cell import CellResults
from optarena.store.columns import KEY
from optarena.typing import Floats

_Z = 1.959963984540054

_COUNTS = ["runs", "errors", "timeouts", "diverged", "skipped"]
_FIGURES = [
    *("success_rate", "success_low", "success_high", "median_regret", "median_value"),
    *("median_evaluations_to_success", "mean_evaluations", "seconds"),
]
REACH_COLUMNS = ["reach_rate", "reach_low", "reach_high", "median_evaluations_to_reach"]
SUCCESS_COLUMNS = ["success_rate", "success_low", "success_high", "median_evaluations_to_success"]


def wilson(successes: ArrayLike, runs: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a rate. Importing SciPy's would slow a report by a fifth."""
    k, n = np.asarray(successes, float), np.asarray(runs, float)
    centre, half = k + _Z**2 / 2, _Z * np.sqrt(k * (n - k) / n + _Z**2 / 4)
    low, high = (centre - half) / (n + _Z**2), (centre + half) / (n + _Z**2)
    return np.where(k == 0, 0.0, low), np.where(k == n, 1.0, high)


def _goal_figures(cell: CellResults, columns: list[str], costs: Floats) -> dict[str, float]:
    """The share of runs that met a goal, its interval, and their median evaluations."""
    met, samples = np.isfinite(costs), cell.distinct_runs
    low, high = wilson(met.mean() * samples, samples)
    cost = np.median(costs[met]) if met.any() else np.nan
    return dict(zip(columns, map(float, (met.mean(), low, high, cost)), strict=True))


def _row(cell: CellResults) -> dict[str, Any]:
    statuses = ("error", "timeout", "diverged", "skipped")
    counts = [len(cell), *(int((cell.status == status).sum()) for status in statuses)]
    row = dict(zip([*KEY, *_COUNTS], [*cell.key, *counts], strict=True))
    if cell.skipped:
        return row
    row["median_value"] = np.median(cell.values)
    row |= {"mean_evaluations": cell["evaluations"].mean(), "seconds": cell["seconds"].sum()}
    if cell.scoring.optimum_known:
        row["median_regret"] = np.median(cell.gaps)
    if cell.scoring.has_success:
        row |= _goal_figures(cell, SUCCESS_COLUMNS, cell.evaluations_to_success)
    if cell.scoring.basis == "reach":
        row |= _goal_figures(cell, REACH_COLUMNS, cell.costs)
    return row


def _rank_key(cell: CellResults) -> tuple[float, float, float]:
    """Sorts by the share of runs that met the goal, then by the median run's level and cost."""
    met = np.isfinite(cell.costs)
    if cell.scoring.basis == "reach" and not cell.scoring.best_is_repeated:
        # Some run always has the best value. If no other reaches it, the median run says more.
        met[:] = False
    rate = met.mean()
    level = 0.0 if rate > 0.5 else np.median(cell.levels)
    return -rate, level, np.median(cell.costs[met]) if met.any() else np.inf


def summarize(cells: Sequence[CellResults]) -> pd.DataFrame:
    """A row for each cell. `rank` orders the optimizers on each problem."""
    columns = [*KEY, "runs", *_FIGURES, *_COUNTS[1:], *REACH_COLUMNS]
    frame = pd.DataFrame([_row(cell) for cell in cells], columns=columns)
    frame = frame.astype(dict.fromkeys([*_FIGURES, *REACH_COLUMNS], float))
    keys = {i: _rank_key(cell) for i, cell in enumerate(cells) if not cell.skipped}
    positions = {key: position for position, key in enumerate(sorted(set(keys.values())))}
    order = pd.Series({i: positions[key] for i, key in keys.items()}, frame.index, float)
    frame.insert(len(KEY), "rank", order.groupby([frame["problem"], frame["dimension"]]).rank())
    return frame


def contenders(labels: Iterable[str]) -> set[str]:
    """The optimizers to compare across problems, given the label of each cell that ran.

    One that ran under half as many problems as another would shrink the comparison to its own few.
    It is left out, unless that leaves nothing to compare.
    """
    counts = Counter(labels)
    most = max(counts.values(), default=0)
    wide = {label for label, count in counts.items() if 2 * count >= most}
    return wide if len(wide) > 1 else set(counts)


def shared_ranks(summary: pd.DataFrame) -> pd.DataFrame:
    """The contenders' rows on the problems that all of them ran, ranked among themselves."""
    ran = summary.dropna(subset="rank")
    ran = ran[ran["optimizer"].isin(contenders(ran["optimizer"]))]
    ranks = ran.groupby(["problem", "dimension"])["rank"]
    return ran.assign(rank=ranks.rank())[ranks.transform("size") == ran["optimizer"].nunique()]


def rank_optimizers(summary: pd.DataFrame) -> pd.DataFrame:
    """The means of `shared_ranks`, best first."""
    ranking = (
        shared_ranks(summary)
        .groupby("optimizer", sort=False)
        .agg(
            mean_rank=("rank", "mean"),
            success_rate=("success_rate", "mean"),
            problems=("rank", "size"),
            reach_rate=("reach_rate", "mean"),
        )
    )
    order = ["mean_rank", "success_rate", "reach_rate", "optimizer"]
    return ranking.reset_index().sort_values(
        order, ascending=[True, False, False, True], ignore_index=True
    )


def mean_shares(ranking: pd.DataFrame) -> pd.DataFrame:
    """The columns of a ranking that hold a share and are not empty, under their headings."""
    headings = {"success_rate": "mean success", "reach_rate": "mean share at best"}
    return ranking[list(headings)].dropna(axis="columns").rename(columns=headings)
