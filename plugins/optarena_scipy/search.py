"""SciPy's global optimizers."""

import inspect
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import optimize

from optarena import Run
from optarena.adapters import Coordinates, LibraryObjective, rehearse, run_library, step_box
from optarena.typing import Floats
from optarena_scipy.local import METHODS, UNLIMITED, check_names, past_the_budget

_RESERVED = {
    *("func", "bounds", "x0", "args", "constraints", "callback", "disp", "rng", "seed"),
    *("workers", "vectorized", "integrality"),
}
_IN_VALUE_UNITS = {"atol", "initial_temp", "f_min", "T", "minimizer_kwargs", "options"}
"""Where the user sets one of these options, the values keep their units."""


def _boxed(run: Run, objective: LibraryObjective) -> dict[str, Any]:
    return {"func": objective.value, "bounds": optimize.Bounds(*run.box)}


def _differential_evolution(run: Run, objective: LibraryObjective) -> dict[str, Any]:
    # `tol` is relative to the mean value, so anything above rounding depends on the offset.
    limits = {"maxiter": UNLIMITED, "tol": 2.0**-51, "atol": 1e-14}
    # SciPy maps x0 to the unit cube, and refuses a point on a bound that rounds to outside it.
    low, high = run.box
    margin = np.minimum(4 * np.spacing(np.abs(low) + np.abs(high)), (high - low) / 2)
    x0 = np.clip(objective.x0, low + margin, high - margin)
    return _boxed(run, objective) | limits | {"x0": x0, "rng": run.rng}


def _dual_annealing(run: Run, objective: LibraryObjective) -> dict[str, Any]:
    # This is SciPy's own local search, with another difference step and other tolerances.
    iterations = min(max(6 * run.dimension, 100), 1000)
    local = {
        "method": "L-BFGS-B",
        "jac": objective.differences,
        "bounds": optimize.Bounds(*run.box),
        "options": {"maxiter": iterations, "ftol": 1e-15, "gtol": 1e-7},
    }
    limits = {"maxiter": UNLIMITED, "maxfun": UNLIMITED}
    start = {"x0": np.clip(objective.x0, *run.box), "rng": run.rng}
    return _boxed(run, objective) | limits | start | {"minimizer_kwargs": local}


def _direct(run: Run, objective: LibraryObjective) -> dict[str, Any]:
    limits = {"maxfun": run.remaining + 1, "maxiter": run.remaining, "vol_tol": 0.0, "len_tol": 0.0}
    # `eps` is relative to the best value, so any other than zero depends on the offset.
    return _boxed(run, objective) | limits | {"eps": 0.0}


def _shgo(run: Run, objective: LibraryObjective) -> dict[str, Any]:
    # Its triangulation fails in a flat box, and its local search stalls in a tiny one.
    coordinates = Coordinates(*run.box)

    def value(point: Floats) -> float:
        return objective.value(coordinates.from_library(point))

    def gradient(point: Floats) -> Floats:
        return objective.differences(coordinates.from_library(point)) * coordinates.units

    bounds = optimize.Bounds(*map(coordinates.to_library, run.box))
    local = {"jac": gradient, "options": {"ftol": 1e-12}}
    sampling = {"iters": run.remaining, "sampling_method": "sobol", "n": 32}
    return {"func": value, "bounds": bounds, "minimizer_kwargs": local} | sampling


def _basinhopping(run: Run, objective: LibraryObjective) -> dict[str, Any]:
    low, high = step_box(run)
    local = {"method": "L-BFGS-B", "jac": True, "bounds": optimize.Bounds(run.lower, run.upper)}
    options = past_the_budget(METHODS["L-BFGS-B"].defaults, run)
    return {
        "func": objective.value_and_gradient,
        "x0": objective.x0,
        "niter": UNLIMITED,
        "stepsize": 0.2 * (high - low).mean(),
        "minimizer_kwargs": local | {"options": options},
        "rng": run.rng,
    }


_ARGUMENTS: dict[str, Callable[[Run, LibraryObjective], dict[str, Any]]] = {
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

    def _solve(self, run: Run, objective: LibraryObjective) -> None:
        arguments = _ARGUMENTS[self.function](run, objective)
        if "atol" in arguments and not _IN_VALUE_UNITS.isdisjoint(self.options):
            arguments["atol"] = 0.0  # the default is for values of a moderate size
        getattr(optimize, self.function)(**arguments | self.options)

    def minimize(self, run: Run) -> None:
        """Search the box."""
        rescale = _IN_VALUE_UNITS.isdisjoint(self.options)
        largest = METHODS["SLSQP" if self.function == "shgo" else "L-BFGS-B"].largest
        with warnings.catch_warnings(action="ignore"):
            solve = partial(self._solve, run)
            run_library(run, solve, rescale=rescale, largest=largest, free_repeats=True)
