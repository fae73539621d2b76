"""Tells whether the runs have disproved a problem's stated optimum, by going clearly below it."""

import math

import numpy as np
import pandas as pd

from optarena.results.answers import STANDARD_ERRORS, Answers
from optarena.typing import Floats

_EXCUSED_SHARE = 0.01
"""An answer may lie below a true optimum by at most this share of the largest first regret."""


def _quoting_error(optima: Floats) -> Floats:
    """Half a unit in the last place of each optimum that looks rounded for print, as -1.0316 does.

    That takes three decimals and four significant digits. Shorter numbers are taken as exact.
    """
    errors = np.zeros(len(optima))
    for decimals in range(12, -1, -1):
        quoted = (decimals >= 3) & (np.abs(optima) >= 10.0 ** (3 - decimals))
        with np.errstate(over="ignore"):
            ends_here = optima.round(decimals) == optima
        errors[ends_here] = np.where(quoted, 0.5 * 10.0**-decimals, 0)[ends_here]
    return errors


def _excused_excess(answers: Answers) -> float:
    """How far below the optimum an answer may lie: the success threshold, unless that is large."""
    if answers.rule.measure != "regret":
        return 0.0
    first_regrets = answers.column("curve")[:, 0] - answers.column("optimum_value")
    largest = np.fmax.reduce(first_regrets, initial=0.0) or math.inf
    return float(min(answers.rule.threshold, _EXCUSED_SHARE * largest))


def _beyond_chance(answers: Answers, excess: Floats) -> Floats:
    """What is left of each run's excess, or of its cell's mean, after allowing for chance."""
    errors = np.maximum(answers.column("score_error"), answers.score_error)
    runs = pd.DataFrame({"excess": excess, "variance": errors**2}).dropna()
    cells = runs.groupby(answers.cell_index[runs.index])
    means, sizes = cells.transform("mean"), cells["excess"].transform("size")
    pooled = means["excess"] - STANDARD_ERRORS * np.sqrt(means["variance"] / sizes)
    alone = excess - STANDARD_ERRORS * errors
    left: Floats = np.fmax(alone, pooled.reindex(range(len(excess))).to_numpy())
    return left


def disprove_optimum(answers: Answers) -> tuple[float, float] | None:
    """The stated optimum and a better value, if rounding and noise cannot explain the latter."""
    optima = answers.column("optimum_value")
    excess = optima - answers.values
    if not (excess > 0).any() or not (excess > (excused := _excused_excess(answers))).any():
        return None
    margin = np.maximum(excused, answers.exact_tolerances.reindex(answers.group).to_numpy())
    excess -= margin + _quoting_error(optima)
    if answers.score_error:
        excess = _beyond_chance(answers, excess)
    if not (excess > 0).any():
        return None
    row = np.nanargmax(excess)
    group = answers.group[row]
    if answers.score_error and answers.least_median[group] < optima[row]:
        return float(optima[row]), float(answers.least_median[group])
    return float(optima[row]), float(answers.least[group])
