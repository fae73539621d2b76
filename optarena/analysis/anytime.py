"""Measures against the number of evaluations."""

from collections import defaultdict

import numpy as np
import pandas as pd

from optarena.analysis.arrays import (
    log_grid,
    long_frame,
    quartiles,
    run_by_all,
    share_within,
    to_digits,
)
from optarena.protocols import Floats
from optarena.results import Results
from optarena.store.table import KEY


def convergence(results: Results) -> pd.DataFrame:
    """The quartiles over runs of the best regret so far, and of its digits, at each checkpoint.

    Where no optimum is known, `low`, `median` and `high` are of the value and digits are empty.
    """
    columns = [*KEY, "evaluations", "low", "median", "high", "digits_low", "digits", "digits_high"]
    blocks = []
    for cell in (cell for cells in results.problems.values() for cell in cells):
        ordered = np.sort(cell.curve, axis=0)
        digits = quartiles(to_digits(ordered[::-1]))
        if not cell.case["known_value"]:
            digits[:] = np.nan
        values = [*cell.key, cell.checkpoints, *quartiles(ordered), *digits]
        blocks.append(dict(zip(columns, values, strict=True)))
    return long_frame(blocks, columns)


def runtime_ecdf(results: Results) -> pd.DataFrame:
    """For each dimension, the share of (run, target) pairs hit against evaluations / D.

    It covers COCO's 51 targets, without simulated restarts, on the problems of that dimension that
    have a known optimum and that all its optimizers ran. Problems weigh the same.
    """
    columns = ["optimizer", "dimension", "problems", "evaluations_per_dimension", "share"]
    known = [cells for cells in results.problems.values() if cells[0].case["known_value"]]
    blocks = []
    for dimension in sorted({cells[0].key[2] for cells in known}):
        if not (groups := run_by_all(cells for cells in known if cells[0].key[2] == dimension)):
            continue
        grid = log_grid(1 / dimension, max(cells[0].case["budget"] for cells in groups) / dimension)
        shares: dict[str, list[Floats]] = defaultdict(list)
        for cell in (cell for cells in groups for cell in cells):
            shares[cell.key[0]].append(share_within(cell.hits, grid * dimension))
        for optimizer, rows in shares.items():
            values = [optimizer, dimension, len(groups), grid, np.mean(rows, axis=0)]
            blocks.append(dict(zip(columns, values, strict=True)))
    return long_frame(blocks, columns)
