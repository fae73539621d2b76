"""The methods of `scipy.optimize.minimize`."""

import warnings
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy import optimize

from optarena import OptionError, Run
from optarena.errors import suggestion
from optarena.protocols import Floats
from optarena_scipy.curvature import Curvature

UNLIMITED = 2**31 - 1
"""The harness ends every run, so SciPy's own limits are set out of the way."""


@dataclass(frozen=True)
class Method:
    """What a method takes. `defaults` replace tolerances that stop it far short of 1e-8."""

    options: str
    defaults: dict[str, Any] = field(default_factory=dict)
    bounds: bool = False
    derivatives: Literal["none", "gradient", "hessp", "hess"] = "gradient"


_TRUST = "initial_trust_radius max_trust_radius eta"
_GTOL = {"gtol": 1e-10, "maxiter": UNLIMITED}
METHODS = {
    "Nelder-Mead": Method(
        "adaptive",
        {"xatol": 1e-10, "fatol": 1e-12, "maxiter": UNLIMITED, "maxfev": UNLIMITED},
        True,
        "none",
    ),
    "Powell": Method(
        "", {"xtol": 1e-8, "ftol": 1e-14, "maxiter": UNLIMITED, "maxfev": UNLIMITED}, True, "none"
    ),
    "COBYLA": Method("rhobeg catol f_target maxiter", {"tol": 1e-10}, True, "none"),
    "COBYQA": Method(
        "initial_tr_radius feasibility_tol scale f_target",
        {"final_tr_radius": 1e-10, "maxiter": UNLIMITED, "maxfev": UNLIMITED},
        True,
        "none",
    ),
    "BFGS": Method("norm xrtol c1 c2", _GTOL),
    "L-BFGS-B": Method("maxcor maxls", _GTOL | {"ftol": 1e-15, "maxfun": UNLIMITED}, True),
    "CG": Method("norm c1 c2", _GTOL),
    "TNC": Method(
        "maxCGit eta stepmx accuracy minfev rescale",
        {"gtol": 1e-10, "ftol": 0.0, "xtol": 1e-12, "maxfun": UNLIMITED},
        True,
    ),
    "SLSQP": Method("", {"ftol": 1e-13, "maxiter": UNLIMITED}, True),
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


def _simplex(run: Run, steps: Floats) -> Floats:
    """The start point and a step along each axis, towards the farther bound."""
    x0 = run.x0
    inward = np.where(run.upper - x0 >= x0 - run.lower, steps, -steps)
    return np.vstack([x0, x0 + np.diag(inward)])


class Minimize:
    """Takes the method's own `options`, as `scipy.optimize.show_options` lists them."""

    def __init__(
        self,
        method: str,
        step: Annotated[
            float,
            Field(gt=0, le=0.5, description="The first simplex or radius, as a share of the box."),
        ] = 0.2,
        **options: Any,
    ) -> None:
        self.name, self.method, self.step, self.options = method, METHODS[method], step, options
        known = [*self.method.defaults, *self.method.options.split()]
        for name in options.keys() - known:
            raise OptionError(name, f"is not an option; {suggestion(name, known)}")

    def _scaled(self, run: Run) -> dict[str, Any]:
        """The options that depend on the size of the box."""
        low, high = run.start_box
        steps = self.step * (high - low)
        if self.name == "Nelder-Mead":
            return {"initial_simplex": _simplex(run, steps)}
        if self.name == "COBYLA":
            return {"rhobeg": steps.min(), "maxiter": max(run.remaining, run.dimension) + 2}
        return {"initial_tr_radius": steps.min()} if self.name == "COBYQA" else {}

    def _functions(self, run: Run) -> dict[str, Any]:
        derivatives = self.method.derivatives
        if derivatives == "none":
            return {"fun": run.evaluate}
        functions = {"fun": run.evaluate_with_gradient, "jac": True, "callback": run.move_to}
        if derivatives != "gradient":
            curvature = Curvature(run)
            functions |= {"fun": curvature.evaluate, derivatives: getattr(curvature, derivatives)}
        if self.name == "trust-constr":
            functions["callback"] = lambda x, state: run.move_to(x)
        return functions

    def minimize(self, run: Run) -> None:
        """Run the method from the start point."""
        bounded = self.method.bounds and np.isfinite([run.lower, run.upper]).any()
        with warnings.catch_warnings(action="ignore"):
            optimize.minimize(
                x0=run.x0,
                method=self.name,
                bounds=optimize.Bounds(run.lower, run.upper) if bounded else None,
                options=self.method.defaults | self._scaled(run) | self.options,
                **self._functions(run),
            )
