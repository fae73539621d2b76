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
    """Run a suite and return its results.

    Args:
        suite: The path of a suite file, or a dict with the same keys.
        out: The folder for the results. Without one, nothing is written.
        jobs: The number of worker processes, by default up to the usable cores. With 0 the suite
            runs in the calling process.
        resume: Keep the rows in `out` that are still valid, and run only the others.
        scheduler: A Dask client, or a scheduler's address, whose workers replace local ones.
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
    """Minimize `f` in this process. An exception in `f` or in the optimizer is raised here.

    Args:
        f: Takes a (D,) array and returns a number; with `vectorized`, (n, D) and n numbers.
        x0: The start point, (D,). Without noise, the result is never worse than it.
        bounds: One (lower, upper) pair, a pair for each coordinate, or SciPy's `Bounds`.
        optimizer: An optimizer's name, or your own optimizer. It is given `options`.
        budget: The most calls of `f`: a number, or a multiple of the dimension such as "100*D".
        gradient: A function that returns the (D,) gradient, or "torch". Default: differences.
        restart: Start again from a random point whenever the optimizer returns with budget left.
        seed: Decides the optimizer's random numbers, and the start points of restarts.
        noisy: Whether `f` is random. The answer's value is then the mean of `score_draws` fresh
            calls, which come out of the budget.
        score: A function that judges answers in place of `f`.

    Returns:
        SciPy's result, with `x`, `fun`, `nfev`, `success`, `status` and `message`.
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
