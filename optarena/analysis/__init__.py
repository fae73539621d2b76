"""Measures of `Results`, as DataFrames. Nothing here draws.

A run that ended in `error` or `timeout`, or was skipped in a cell that otherwise ran, hits no
target and has an infinite regret throughout. One that `diverged` keeps what it had reached in the
measures over time, and fails in the final ones.
"""

from optarena.analysis.anytime import convergence, runtime_ecdf, success_curve
from optarena.analysis.measures import (
    aocc,
    budget_use,
    digits,
    ert,
    failures,
    reach_rates,
    steps,
    success_rates,
    time_per_evaluation,
)
from optarena.analysis.profiles import data_profile, performance_profile, solve_times
from optarena.analysis.ranks import cliques, friedman, mean_ranks
from optarena.analysis.significance import ALPHA, paired_tests, win_matrix

__all__ = [
    "ALPHA",
    "aocc",
    "budget_use",
    "cliques",
    "convergence",
    "data_profile",
    "digits",
    "ert",
    "failures",
    "friedman",
    "mean_ranks",
    "paired_tests",
    "performance_profile",
    "reach_rates",
    "runtime_ecdf",
    "solve_times",
    "steps",
    "success_curve",
    "success_rates",
    "time_per_evaluation",
    "win_matrix",
]
