"""Mean ranks across problems, and which of them differ (Demšar, 2006)."""

import math

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from optarena.analysis.significance import ALPHA
from optarena.analysis.stats import sign_test
from optarena.results import Results
from optarena.results.summary import shared_ranks

FEWEST_FUNCTIONS = 6
"""With fewer functions, even winning on all of them is not significant at the 5% level."""


def _range_quantile(count: int, level: float) -> float:
    """A quantile of the range of `count` standard normals.

    `scipy.stats.studentized_range` gives the same, but importing it slows a report by a fifth.
    """
    z, step = np.linspace(-8, 8, 161, retstep=True)
    widths = np.linspace(0, 10, 401)
    inside = (ndtr(z + widths[:, None]) - ndtr(z)) ** (count - 1)
    chances = count * inside @ np.exp(-(z**2) / 2) * step / math.sqrt(2 * math.pi)
    return float(np.interp(level, chances, widths))


def friedman(results: Results, alpha: float = ALPHA) -> pd.DataFrame:
    """One row: Friedman's test of the ranks, and Nemenyi's critical difference in mean rank.

    A block is a function, not a problem: one function in six dimensions, or at six levels of noise,
    is not six pieces of evidence. The test of two optimizers is the exact sign test. There is no
    row without two to compare.
    """
    columns = ["optimizers", "problems", "functions", "statistic", "p", "critical_difference"]
    shared = shared_ranks(results.summary())
    table = shared.pivot(index=["problem", "dimension"], columns="optimizer", values="rank")
    n, k = table.shape
    if n == 0 or k < 2:
        return pd.DataFrame(columns=columns)
    functions = np.array([results.problems[place][0].case["function"] for place in table.index])
    blocks = (table - (k + 1) / 2).groupby(functions)
    centred = blocks.sum().to_numpy(float)
    spread = np.square(centred).sum()
    statistic = (k - 1) * np.square(centred.sum(axis=0)).sum() / spread if spread else 0.0
    p = sign_test(*(centred < 0).sum(axis=0)) if k == 2 else chdtrc(k - 1, statistic)
    effective = n**2 / np.square(blocks.size()).sum()  # Kish's sample size
    difference = _range_quantile(k, 1 - alpha) * math.sqrt(k * (k + 1) / (12 * effective))
    return pd.DataFrame([(k, n, len(centred), statistic, float(p), difference)], columns=columns)


def mean_ranks(results: Results, alpha: float = ALPHA) -> pd.DataFrame:
    """`Results.ranking`, with the critical difference and how many optimizers each is clear of.

    `clear_of` counts those that rank significantly worse, which are the table's last. It is 0
    unless Friedman's test rejects and the problems come from at least six `functions`.
    """
    ranking, test = results.ranking(), friedman(results, alpha)
    functions, p, difference = (
        test[name].max() if len(test) else np.nan
        for name in ("functions", "p", "critical_difference")
    )
    means = ranking["mean_rank"].to_numpy()
    clear_of = (means > means[:, None] + difference).sum(axis=1)
    if not (p < alpha and functions >= FEWEST_FUNCTIONS):
        clear_of[:] = 0
    return ranking.assign(functions=functions, critical_difference=difference, clear_of=clear_of)


def cliques(ranks: pd.DataFrame) -> list[tuple[int, int]]:
    """The first and last row of each largest group in `mean_ranks` that holds no difference."""
    ends = (len(ranks) - 1 - ranks["clear_of"]).tolist()
    return [(i, end) for i, end in enumerate(ends) if end > max([i, *ends[:i]])]
