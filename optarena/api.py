"""`run` and `minimize`. Heavy imports wait until the workers have started, so the two overlap."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optarena.errors import InputError
from optarena.execution.choice import open_executor

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from scipy.optimize import OptimizeResult

    from optarena.results import Results
    from optarena.suite import SuiteLike


def run(
    suite: SuiteLike,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: Any = None,
) -> Results:
    """Run a suite, given as a path or a dict. Nothing is written unless `out` names a folder.

    `jobs` is the number of worker processes: by default up to the usable cores, and with 0 the
    suite runs in the calling process. `resume` keeps the rows in `out` that still stand.
    `scheduler` is a Dask client, or a scheduler's address, whose workers replace local ones.
    """
    folder = None if out is None else Path(out).expanduser().absolute()
    with open_executor(jobs, scheduler) as executor:
        from optarena.execution.execute import execute
        from optarena.suite import plan_suite

        return execute(plan_suite(suite), executor, folder, resume)


def minimize(
    f: Callable[..., Any],
    x0: ArrayLike,
    bounds: Any = None,
    optimizer: Any = "alphagrad-plus",
    budget: int | str = "1000*D",
    *,
    gradient: Callable[..., Any] | str | None = None,
    options: Mapping[str, Any] | None = None,
    restart: bool = False,
    vectorized: bool = False,
    seed: int = 0,
    noisy: bool = False,
    score: Callable[..., Any] | None = None,
    score_draws: int = 30,
) -> OptimizeResult:
    """Minimize `f(x)` from `x0`, calling it at most `budget` times. The arguments are a suite's.

    Without noise, the result is never worse than `x0`. An exception in `f` or in the optimizer is
    raised here.
    """
    import numpy as np

    from optarena.execution.single import as_pairs, minimize_cell
    from optarena.suite import plan_suite

    start = np.atleast_1d(x0)
    problem = {"name": f, "x0": start, "gradient": gradient, "vectorized": vectorized}
    problem |= {"noisy": noisy, "score": score, "score_draws": score_draws}
    if bounds is not None:
        problem["bounds"] = as_pairs(bounds, len(start))
    entry = {"name": optimizer, "options": dict(options or {}), "restart": restart}
    suite = {
        "seed": seed,
        "runs": 1,
        "budget": budget,
        "optimizers": [entry],
        "problems": [problem],
    }
    cell, *others = plan_suite(suite).cells
    if others or cell.skip:
        raise InputError(f"{optimizer}: {cell.skip or 'name one optimizer, not a pattern'}")
    return minimize_cell(cell)
