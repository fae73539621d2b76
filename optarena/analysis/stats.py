"""Significance tests for paired runs.

`alternative` reads as in SciPy: "less" asks whether `x` tends to lie below `y`.
"""

import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr, bdtrc, gammaincc, ndtr

Alternative: TypeAlias = Literal["two-sided", "less", "greater"]

_LARGEST_EXACT_SUM = 4096


def _p_value(less: ArrayLike, greater: ArrayLike, alternative: Alternative) -> NDArray[np.float64]:
    sides = {"less": less, "greater": greater, "two-sided": 2 * np.minimum(less, greater)}
    return np.minimum(sides[alternative], 1.0, dtype=float)


def sign_test(
    below: ArrayLike, above: ArrayLike, alternative: Alternative = "two-sided"
) -> NDArray[np.float64]:
    """The exact p-value, given how many pairs have `x` below `y`, and how many above."""
    below, above = np.asarray(below, np.int64), np.asarray(above, np.int64)
    pairs = below + above
    return _p_value(bdtr(above, pairs, 0.5), bdtr(below, pairs, 0.5), alternative)


def mcnemar(
    x: ArrayLike, y: ArrayLike, alternative: Alternative = "two-sided"
) -> NDArray[np.float64]:
    """McNemar's exact p-value for successes (1 or true) that are paired along the last axis."""
    x, y = np.equal(x, 1), np.equal(y, 1)
    return sign_test((y & ~x).sum(axis=-1), (x & ~y).sum(axis=-1), alternative)


def _exact_tail(weights: NDArray[np.int64], most: int) -> float:
    """The chance that a random subset of the weights sums to `most` or less."""
    chances = np.zeros(most + 1)
    chances[0] = 1.0
    for weight in weights.tolist():
        if weight <= most:
            chances[weight:] += chances[:-weight]
        chances *= 0.5
    return float(chances.sum())


def wilcoxon(x: ArrayLike, y: ArrayLike, alternative: Alternative = "two-sided") -> float:
    """The signed-rank p-value for two vectors of paired scores.

    Equal pairs are dropped, two like infinities among them, and with none left the p-value is 1.
    An infinite difference outranks all others, and tied differences share their mean rank. The
    result is exact, ties included, for up to 63 pairs. Beyond that it may be the normal
    approximation, which overstates small p-values.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    differ = (x < y) | (x > y)
    if not differ.any():
        return 1.0
    with np.errstate(over="ignore"):
        differences = x[differ] - y[differ]
    _, group, sizes = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    doubled_ranks = 2 * sizes.cumsum() - sizes + 1
    weights = (doubled_ranks // np.gcd.reduce(doubled_ranks))[group]
    total, above = int(weights.sum()), int(weights[differences > 0].sum())
    spread = math.sqrt(np.square(weights, dtype=float).sum()) / 2

    def tail(most: int) -> float:
        if total <= _LARGEST_EXACT_SUM:
            return _exact_tail(weights, most)
        return float(ndtr((most + 0.5 - total / 2) / spread))

    if alternative == "two-sided":
        return min(1.0, 2 * tail(min(above, total - above)))
    return min(1.0, tail({"less": above, "greater": total - above}[alternative]))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjusted p-values for a family of tests. A NaN is no test, and stays NaN."""
    p = np.asarray(p_values, float)
    order = p.argsort(axis=None)
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(p.size)
    adjusted = np.empty(p.size)
    adjusted[order] = np.maximum.accumulate(p.ravel()[order] * remaining)
    return np.minimum(adjusted, 1.0).reshape(p.shape)


def truncated_product(p_values: ArrayLike, cutoff: float = 0.05) -> float:
    """One p-value from independent ones, by the product of those at or below `cutoff`.

    This is the method of Zaykin et al. (2002). Unlike in Fisher's, a p-value near 1 takes no more
    from the evidence than any other above the cutoff.
    """
    p = np.asarray(p_values, float)
    small = p[p <= cutoff]
    if not len(small):
        return 1.0
    with np.errstate(divide="ignore"):
        statistic = -np.log(small).sum()
    # Given that k of the p-values are small, each -log(p / cutoff) is exponential.
    counts = np.arange(1, len(p) + 1)
    chances = bdtrc(counts - 1, len(p), cutoff) - bdtrc(counts, len(p), cutoff)
    tails = gammaincc(counts, np.maximum(statistic + counts * math.log(cutoff), 0.0))
    return float(chances @ tails)
