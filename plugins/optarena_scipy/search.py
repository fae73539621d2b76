"""SciPy's global optimizers."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from scipy import optimize

from optarena import Run
from optarena.adapting import rehearse
from optarena_scipy.local import METHODS, UNLIMITED, check_names, past_the_budget
from optarena_scipy.objective import Breakdown, Objective

_RESERVED = {
    *("func", "bounds", "x0", "args", "constraints", "callback", "disp", "rng", "seed"),
    *("workers", "vectorized", "integrality"),
}


def _boxed(run: Run) -> dict[str, Any]:
    return {"func": run.evaluate, "bounds": optimize.Bounds(*run.box)}


def _differential_evolution(run: Run) -> dict[str, Any]:
    # The default `tol` is relative to the mean value, so it depends on the function's offset.
    limits = {"maxiter": UNLIMITED, "tol": 1e-14, "atol": 1e-12}
    return _boxed(run) | limits | {"x0": run.x0, "rng": run.rng}


def _dual_annealing(run: Run) -> dict[str, Any]:
    return _boxed(run) | {"maxiter": UNLIMITED, "maxfun": UNLIMITED, "x0": run.x0, "rng": run.rng}


def _direct(run: Run) -> dict[str, Any]:
    limits = {"maxfun": run.remaining, "maxiter": run.remaining, "vol_tol": 0.0, "len_tol": 0.0}
    return _boxed(run) | limits


def _shgo(run: Run) -> dict[str, Any]:
    return _boxed(run) | {"iters": run.remaining, "sampling_method": "sobol", "n": 32}


def _basinhopping(run: Run) -> dict[str, Any]:
    low, high = run.start_box
    local = {"method": "L-BFGS-B", "jac": True, "bounds": optimize.Bounds(run.lower, run.upper)}
    options = past_the_budget(METHODS["L-BFGS-B"].defaults, run)
    return {
        "func": Objective(run).both,
        "x0": run.x0,
        "niter": UNLIMITED,
        "stepsize": 0.2 * (high - low).mean(),
        "minimizer_kwargs": local | {"options": options},
        "rng": run.rng,
    }


_ARGUMENTS: dict[str, Callable[[Run], dict[str, Any]]] = {
    "differential_evolution": _differential_evolution,
    "dual_annealing": _dual_annealing,
    "direct": _direct,
    "shgo": _shgo,
    "basinhopping": _basinhopping,
}


@cache
def _option_names(function: str) -> list[str]:
    parameters = inspect.signature(getattr(optimize, function)).parameters
    return [name for name in parameters if name not in _RESERVED]


class Search:
    """Takes the function's own keyword arguments."""

    def __init__(self, function: str, **options: Any) -> None:
        self.function, self.options = function, options
        check_names(options, _option_names(function))
        rehearse(self, 200)

    def minimize(self, run: Run) -> None:
        """Search the box."""
        with warnings.catch_warnings(action="ignore"), suppress(Breakdown):
            getattr(optimize, self.function)(**_ARGUMENTS[self.function](run) | self.options)
