"""The methods of `scipy.optimize.minimize`."""

import warnings
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import optimize

from optarena import OptionError, Run
from optarena.adapters import (
    LARGEST,
    Coordinates,
    LibraryObjective,
    refuse_unknown,
    rehearse,
    run_library,
    step_box,
)
from optarena.typing import Floats
from optarena_scipy.objective import Both, Curvature, Extended, Split

UNLIMITED = 2**31 - 1
"""Marks a limit of SciPy's that `past_the_budget` sets."""
_STEP = 0.2
"""The first simplex or radius, as a share of the start box."""
_IN_VALUE_UNITS = {
    *("fatol", "ftol", "gtol", "f_target", "minfev", "rescale", "barrier_tol"),
    *("initial_barrier_parameter", "initial_barrier_tolerance"),
}
"""Where the user sets one of these options, the values keep their units."""
_IN_POINT_UNITS = {
    *("xtol", "xatol", "xrtol", "gtol", "stepmx", "rhobeg", "tol", "catol"),
    *("initial_tr_radius", "final_tr_radius", "feasibility_tol"),
}
"""Where the user sets one of these options, the points keep their units."""


@dataclass(frozen=True)
class Method:
    """What a method takes. `defaults` replace tolerances that stop it far short of 1e-8.

    `options` names its other options, and `bounds` says whether it takes bounds.
    No default is relative to the size of the value, which an offset would change. `largest` is the
    steepest first gradient that the method copes with.
    """

    options: str
    defaults: dict[str, Any] = field(default_factory=dict)
    bounds: bool = False
    derivatives: Literal["none", "gradient", "hessp", "hess"] = "gradient"
    largest: float = LARGEST


_FLAGS = {"adaptive", "scale", "inexact", "polish", "no_local_search", "locally_biased"}
_TRUST = "initial_trust_radius max_trust_radius eta"
_GTOL = {"gtol": 1e-12, "maxiter": UNLIMITED}
METHODS = {
    "Nelder-Mead": Method(
        "adaptive",
        {"step": _STEP, "xatol": 1e-12, "fatol": np.inf, "maxiter": UNLIMITED, "maxfev": UNLIMITED},
        True,
        "none",
    ),
    "Powell": Method(
        "", {"xtol": 1e-8, "ftol": 0.0, "maxiter": UNLIMITED, "maxfev": UNLIMITED}, True, "none"
    ),
    "COBYLA": Method("rhobeg tol catol f_target maxiter", {"step": _STEP}, True, "none", 2.0**20),
    "COBYQA": Method(
        "initial_tr_radius final_tr_radius feasibility_tol scale f_target",
        {"step": _STEP, "maxiter": UNLIMITED, "maxfev": UNLIMITED},
        True,
        "none",
    ),
    "BFGS": Method("norm xrtol c1 c2", _GTOL),
    "L-BFGS-B": Method("maxcor maxls", _GTOL | {"ftol": 0.0, "maxfun": UNLIMITED}, True),
    "CG": Method("norm c1 c2", _GTOL),
    "TNC": Method(
        "maxCGit eta stepmx accuracy minfev rescale",
        {"gtol": 1e-12, "ftol": 0.0, "xtol": 1e-12, "maxfun": UNLIMITED},
        True,
    ),
    "SLSQP": Method("", {"ftol": 1e-16, "maxiter": UNLIMITED}, True, largest=2.0**16),
    "Newton-CG": Method("c1 c2", {"xtol": 1e-12, "maxiter": UNLIMITED}, derivatives="hessp"),
    "trust-ncg": Method(_TRUST, _GTOL, derivatives="hessp"),
    "trust-krylov": Method(f"{_TRUST} inexact", _GTOL, derivatives="hessp"),
    "trust-exact": Method(_TRUST, _GTOL, derivatives="hess"),
    "dogleg": Method(_TRUST, _GTOL, derivatives="hess"),
    "trust-constr": Method(
        "initial_tr_radius initial_constr_penalty initial_barrier_parameter"
        " initial_barrier_tolerance factorization_method",
        _GTOL | {"xtol": 1e-12, "barrier_tol": 1e-10},
        True,
    ),
}


def check_names(options: dict[str, Any], known: list[str]) -> None:
    """Refuse what SciPy would silently accept: an unknown name, or text in place of a flag."""
    refuse_unknown(options, known)
    for name in _FLAGS & options.keys():
        if not isinstance(options[name], bool):
            raise OptionError(name, f"is {options[name]!r}; use true or false")


def past_the_budget(options: dict[str, Any], run: Run) -> dict[str, Any]:
    """Set SciPy's limits where they end only a loop that goes on without evaluating."""
    limit = min(2 * run.remaining + 1000, UNLIMITED)
    return {name: limit if value is UNLIMITED else value for name, value in options.items()}


def _simplex(ends: tuple[Floats, Floats], x0: Floats, steps: Floats) -> Floats:
    """The start point and a step along each axis, towards the farther bound."""
    lower, upper = ends
    inward = np.where(upper - x0 >= x0 - lower, steps, -steps)
    return np.vstack([x0, x0 + np.diag(inward)])


def _in_coordinates(functions: dict[str, Any], coordinates: Coordinates) -> dict[str, Any]:
    """`fun`, `jac` and `callback`, as functions of the points that the library works with."""
    if coordinates.is_identity:
        return functions

    def call(name: str, point: Floats, *state: object) -> Any:
        result = functions[name](coordinates.from_library(point))
        return result * coordinates.units if name == "jac" else result

    return {name: partial(call, name) for name in functions}


class Minimize:
    """Takes the method's own options, as `scipy.optimize.show_options` lists them."""

    def __init__(self, method: str, **options: Any) -> None:
        self.name, self.method, self.options = method, METHODS[method], options
        check_names(options, [*self.method.defaults, *self.method.options.split()])
        step = options.get("step", _STEP)
        if not (isinstance(step, int | float) and 0 < step <= 0.5):
            raise OptionError("step", f"is {step!r}; use a share of the box, above 0 and up to 0.5")
        rehearse(self, 30)

    @property
    def _keeps_units(self) -> bool:
        return not _IN_VALUE_UNITS.isdisjoint(self.options)

    def _options(
        self, run: Run, x0: Floats, ends: tuple[Floats, Floats], widths: Floats
    ) -> dict[str, Any]:
        defaults = past_the_budget(self.method.defaults, run)
        if self._keeps_units:  # the default tolerances are for values of a moderate size
            defaults |= dict.fromkeys(defaults.keys() & {"ftol", "gtol"}, 0.0)
        if "xatol" in defaults:
            defaults["xatol"] *= min(widths.min(), 1.0)
        options = defaults | self.options
        if "step" not in options:
            return options
        steps = options.pop("step") * widths
        if self.name == "Nelder-Mead":
            return {"initial_simplex": _simplex(ends, x0, steps)} | options
        radius, last = steps.min(), 1e-10 * min(steps.min(), 1.0)
        if self.name == "COBYQA":
            return {"initial_tr_radius": radius, "final_tr_radius": last} | options
        # COBYLA allocates its history by `maxiter`, which counts evaluations.
        return {"rhobeg": radius, "tol": last, "maxiter": run.remaining + len(x0) + 2} | options

    def _functions(
        self, run: Run, objective: LibraryObjective, both: Both, widths: Floats
    ) -> dict[str, Any]:
        derivatives = self.method.derivatives
        if derivatives == "none":
            return {"fun": objective.value}
        curvature = Curvature(run, both, widths)
        split = Split(both if derivatives == "gradient" else curvature.both)
        functions: dict[str, Any] = {"fun": split.fun, "jac": split.jac}
        if derivatives != "gradient":
            functions[derivatives] = getattr(curvature, derivatives)
        if self.name == "SLSQP" and (run.gradient_cost > 1 or not run.exact_gradient):
            # Its line search needs values only. The first gradient sets the size of the values.
            split.fun(objective.x0)
            functions["fun"] = lambda x: split.fun(x) if split.holds(x) else objective.value(x)
        if run.wants_iterates:
            functions["callback"] = lambda x, *state: run.move_to(x)
        return functions

    def _solve(self, run: Run, objective: LibraryObjective) -> None:
        bounded = bool(np.isfinite([run.lower, run.upper]).any())
        rescale = self.method.derivatives in ("none", "gradient")
        rescale &= _IN_POINT_UNITS.isdisjoint(self.options)
        coordinates = Coordinates(run.lower, run.upper, rescale)
        ends = coordinates.to_library(run.lower), coordinates.to_library(run.upper)
        bounds = optimize.Bounds(*ends) if bounded and self.method.bounds else None
        extend = bounded and run.clipped and bounds is None
        low, high = step_box(run)
        x, best = objective.x0, np.inf
        while True:
            extended = Extended(run, objective)
            both = extended.both if extend else objective.value_and_gradient
            start = coordinates.to_library(x)
            result = optimize.minimize(
                x0=start,
                method=self.name,
                bounds=bounds,
                options=self._options(run, start, ends, (high - low) / coordinates.units),
                **_in_coordinates(self._functions(run, objective, both, high - low), coordinates),
            )
            # A line search that fails outside bounds unknown to it has not converged.
            if not (extended.left_bounds and result.fun < best):
                return
            x, best = np.clip(coordinates.from_library(result.x), run.lower, run.upper), result.fun

    def minimize(self, run: Run) -> None:
        """Run the method from the start point."""
        with warnings.catch_warnings(action="ignore"):
            run_library(
                run,
                partial(self._solve, run),
                rescale=not self._keeps_units,
                largest=self.method.largest,
                free_repeats=True,
            )
