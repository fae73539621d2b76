"""Measures against the number of evaluations."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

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
from optarena.results import CellResults, Results
from optarena.store.columns import KEY
from optarena.typing import Floats

_SHARE = ["problems", "evaluations_per_dimension", "share"]


def convergence(results: Results) -> pd.DataFrame:
    """The quartiles over runs of the best regret so far, and of its digits, at each checkpoint.

    Where no optimum is known, `low`, `median` and `high` are of the value and digits are empty.
    `gap` is always the value less the reference, which is the optimum or the best value found.
    """
    columns = [*KEY, "evaluations", "low", "median", "high", "digits_low", "digits", "digits_high"]
    columns += ["gap_low", "gap", "gap_high"]
    blocks = []
    for cell in results.cells_that_ran:
        curve = cell.curve
        ordered = np.sort(curve - np.nan_to_num(cell.reference)[:, None], axis=0)
        scores = gaps = quartiles(ordered)
        if cell.scoring.optimum_known:
            digits = quartiles(to_digits(ordered[::-1], cell.scoring.score_error))
        else:
            scores, digits = quartiles(np.sort(curve, axis=0)), np.full_like(gaps, np.nan)
        blocks.append([*cell.key, cell.checkpoints, *scores, *digits, *gaps])
    return long_frame(blocks, columns)


def _shares(
    groups: Iterable[Sequence[CellResults]], times: Callable[[CellResults], Floats]
) -> Iterator[list[Any]]:
    """Each optimizer's share of `times` within a budget, on the problems that all of them ran."""
    if not (groups := run_by_all(groups)):
        return
    cases = [cells[0].case for cells in groups]
    first = min(1 / case["dimension"] for case in cases)
    grid = log_grid(first, max(case["budget"] / case["dimension"] for case in cases))
    shares: dict[str, list[Floats]] = defaultdict(list)
    for cell in (cell for cells in groups for cell in cells):
        shares[cell.optimizer].append(share_within(times(cell), grid * cell.case["dimension"]))
    for optimizer, rows in shares.items():
        yield [optimizer, len(groups), grid, np.mean(rows, axis=0)]


def runtime_ecdf(results: Results) -> pd.DataFrame:
    """For each dimension, the share of (run, target) pairs hit against evaluations / D.

    It covers COCO's 51 targets, without simulated restarts, on the problems of that dimension that
    have a known optimum and that all its optimizers ran. Problems weigh the same. Targets finer
    than `stop_at_success` allows, or than the error of a noisy score, are left out.
    """

    def hits(cell: CellResults) -> Floats:
        return cell.hits[:, cell.scoring.usable_targets]

    known = [cells for cells in results.problems.values() if cells[0].scoring.usable_targets.any()]
    blocks = [
        [optimizer, dimension, *rest]
        for dimension in sorted({cells[0].key[2] for cells in known})
        for optimizer, *rest in _shares((c for c in known if c[0].key[2] == dimension), hits)
    ]
    return long_frame(blocks, ["optimizer", "dimension", *_SHARE])


def success_curve(results: Results) -> pd.DataFrame:
    """The share of runs that had succeeded by the suite's rule, against evaluations / D.

    It covers the problems that have such a rule and that all the optimizers ran.
    """
    shared = run_by_all(results.problems.values())
    with_success = (cells for cells in shared if cells[0].scoring.has_success)
    blocks = _shares(with_success, lambda cell: cell.evaluations_to_success)
    return long_frame(list(blocks), ["optimizer", *_SHARE])
