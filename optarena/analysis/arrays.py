"""The array steps that several measures share."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from optarena.results import CellResults
from optarena.results.summary import contenders
from optarena.typing import Floats

MOST_DIGITS = 16


def to_digits(regrets: ArrayLike, score_error: float) -> Floats:
    """-log10 of the regret, capped at 16 and at what the error of a score leaves certain."""
    digits: Floats = -np.log10(np.maximum(regrets, max(score_error, 10.0**-MOST_DIGITS)))
    return digits


def quartiles(ordered: Floats) -> Floats:
    """The three quartiles along a first axis that is in ascending order.

    They are `np.quantile`'s, except that it gives NaN beside an infinite value.
    """
    below, weights = np.divmod(np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1), 1)
    return np.array(
        [
            ordered[i] * (1 - weight) + ordered[i + 1] * weight if weight else ordered[i]
            for i, weight in zip(below.astype(int), weights, strict=True)
        ]
    )


def log_grid(first: float, last: float, per_decade: int = 10) -> Floats:
    """Log-spaced points from `first` to `last` that include both, and each power of ten between."""
    low, high = math.ceil(per_decade * math.log10(first)), per_decade * math.log10(last)
    inside = 10 ** (np.arange(low, high) / per_decade)
    return np.unique([first, *inside[(first < inside) & (inside < last)], last])


def share_within(costs: Floats, limits: Floats) -> Floats:
    """The share of the costs that are at most each limit."""
    return np.searchsorted(np.sort(costs, axis=None), limits * (1 + 1e-12), "right") / costs.size


def run_by_all(groups: Iterable[Sequence[CellResults]]) -> list[Sequence[CellResults]]:
    """Given the cells of each problem, keep the `contenders` and the problems that they all ran."""
    groups = list(groups)
    labels = contenders(cell.optimizer for cells in groups for cell in cells)
    kept = ([cell for cell in cells if cell.optimizer in labels] for cells in groups)
    return [cells for cells in kept if len(cells) == len(labels)]


def long_frame(blocks: Sequence[Sequence[Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Join blocks of rows, each with an array or one value per column. The last is an array."""
    if not blocks:
        return pd.DataFrame(columns=list(columns))
    sizes = [len(block[-1]) for block in blocks]

    def joined(values: Sequence[Any]) -> Any:
        if isinstance(values[0], np.ndarray):
            return np.concatenate(values)
        return pd.Index(list(values)).repeat(sizes)

    return pd.DataFrame(dict(zip(columns, map(joined, zip(*blocks, strict=True)), strict=True)))
