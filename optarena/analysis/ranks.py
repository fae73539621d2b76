"""Mean ranks across problems, and which of them differ (Demšar, 2006)."""

import math

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from optarena.analysis.arrays import run_by_all
from optarena.analysis.significance import ALPHA
from optarena.results import Results
from optarena.stats import sign_test

FEWEST_FUNCTIONS = 6
"""On fewer, even winning on them all is no rarer than one chance in twenty."""


def _range_quantile(count: int, level: float) -> float:
    """A quantile of the range of `count` standard normals.

    `scipy.stats.studentized_range` gives the same, but takes longer to import than a report does.
    """
    z, step = np.linspace(-8, 8, 161, retstep=True)
    widths = np.linspace(0, 10, 401)
    inside = (ndtr(z + widths[:, None]) - ndtr(z)) ** (count - 1)
    chances = count * inside @ np.exp(-(z**2) / 2) * step / math.sqrt(2 * math.pi)
    return float(np.interp(level, chances, widths))


def friedman(results: Results, alpha: float = ALPHA) -> pd.DataFrame:
    """One row: Friedman's test of the ranks, and Nemenyi's critical difference in mean rank.

    The test of two optimizers is the exact sign test. There is no row without two to compare.
    """
    columns = ["optimizers", "problems", "statistic", "p", "critical_difference"]
    summary = results.summary().dropna(subset="rank")
    table = summary.pivot(index=["problem", "dimension"], columns="optimizer", values="rank")
    ranks = table.dropna().to_numpy(float)
    n, k = ranks.shape
    if n == 0 or k < 2:
        return pd.DataFrame(columns=columns)
    centred = ranks - (k + 1) / 2
    spread = np.square(centred).sum()
    statistic = (k - 1) * np.square(centred.sum(axis=0)).sum() / spread if spread else 0.0
    p = sign_test(*(centred < 0).sum(axis=0)) if k == 2 else chdtrc(k - 1, statistic)
    difference = _range_quantile(k, 1 - alpha) * math.sqrt(k * (k + 1) / (12 * n))
    return pd.DataFrame([(k, n, statistic, float(p), difference)], columns=columns)


def mean_ranks(results: Results, alpha: float = ALPHA) -> pd.DataFrame:
    """`Results.ranking`, with the critical difference and how many optimizers each is clear of.

    `clear_of` counts those that rank significantly worse, which are the table's last. It is 0
    unless Friedman's test rejects and the problems come from at least six `functions`: one function
    in six dimensions, or at six levels of noise, is not six pieces of evidence.
    """
    ranking, test = results.ranking(), friedman(results, alpha)
    difference = test["critical_difference"].max() if len(test) else np.nan
    cases = (cells[0].case for cells in run_by_all(results.problems.values()))
    functions = {f"{c['name']} {c['options']}" if c["plugin"] else c["label"] for c in cases}
    rejects = (test["p"] < alpha).any() and len(functions) >= FEWEST_FUNCTIONS
    means = ranking["mean_rank"].to_numpy()
    clear_of = (means > means[:, None] + difference).sum(axis=1) * rejects
    return ranking.assign(
        functions=len(functions), critical_difference=difference, clear_of=clear_of
    )


def cliques(ranks: pd.DataFrame) -> list[tuple[int, int]]:
    """The first and last row of each largest group in `mean_ranks` that holds no difference."""
    ends = (len(ranks) - 1 - ranks["clear_of"]).tolist()
    return [(i, end) for i, end in enumerate(ends) if end > max([i, *ends[:i]])]
