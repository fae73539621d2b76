"""`optarena.minimize`: any optimizer, once, on a user's function."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from optarena.errors import InputError, Skip
from optarena.harness.meter import Meter
from optarena.harness.task import optimize
from optarena.harness.verdict import close_books
from optarena.suite import plan_suite


def _pairs(bounds: Any, dimension: int) -> Any:
    """SciPy's spellings of bounds, as a suite's."""
    if isinstance(bounds, Bounds):
        return np.transpose([np.broadcast_to(b, dimension) for b in (bounds.lb, bounds.ub)])
    pairs = np.array(bounds, object)
    if pairs.shape[-1:] != (2,):
        return bounds
    missing = np.array([end is None for end in pairs.flat]).reshape(pairs.shape)
    return np.where(missing, [-np.inf, np.inf], pairs)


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
) -> OptimizeResult:
    """Minimize `f(x)` from `x0`, calling it at most `budget` times. The arguments are a suite's.

    An exception in `f` or in the optimizer is raised here.
    """
    start = np.atleast_1d(x0)
    problem = {"name": f, "x0": start, "gradient": gradient, "vectorized": vectorized}
    if bounds is not None:
        problem["bounds"] = _pairs(bounds, len(start))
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
    meter = Meter(cell.case, [0], restart)
    records = close_books(meter, meter.books.x0.copy(), optimize(meter, cell.entry))
    for error in meter.errors.values():
        raise InputError(f"{cell.entry.name}: {error}") if isinstance(error, Skip) else error
    value, spent = records["best_value"].item(), records["evaluations"].item()
    ending = "the budget is spent" if spent == cell.case.budget else "the optimizer returned"
    fault = records["message"].item() or ("" if np.isfinite(value) else "no value was finite")
    return OptimizeResult(
        x=records["best_x"][0],
        fun=value,
        nfev=spent,
        success=not fault,
        status=int(bool(fault)),
        message=fault or ending,
    )
