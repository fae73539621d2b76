"""Runs an NLopt algorithm under the harness."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import nlopt
from pydantic import Field

from optarena import Run
from optarena.protocols import Floats

_LARGEST_INT = 2**31 - 1
_Count = Annotated[int, Field(ge=0, le=_LARGEST_INT, description="0 leaves the choice to NLopt.")]
_Tolerance = Annotated[float, Field(ge=0, description="A stopping tolerance; 0 turns it off.")]


class _Objective:
    """Keeps exceptions out of NLopt's C code, which goes on calling after one."""

    def __init__(self, run: Run, solver: Any) -> None:
        self._run, self._solver = run, solver
        self._value = 0.0
        self.ending: BaseException | None = None

    def __call__(self, x: Floats, gradient: Floats) -> float:
        if self.ending is None:
            try:
                if gradient.size:
                    self._value, gradient[:] = self._run.evaluate_with_gradient(x)
                else:
                    self._value = self._run.evaluate(x)
                return math.inf if math.isnan(self._value) else self._value
            except BaseException as ending:
                self.ending = ending
        self._solver.force_stop()
        return self._value


@dataclass(frozen=True)
class NLopt:
    """Global algorithms search the box; local ones start from the run's start point."""

    algorithm: str
    step: Annotated[
        float, Field(gt=0, le=0.5, description="The first step, as a share of the box.")
    ] = 0.2
    xtol_rel: _Tolerance = 1e-12
    xtol_abs: _Tolerance = 1e-12
    ftol_rel: _Tolerance = 0.0
    ftol_abs: _Tolerance = 0.0
    population: _Count = 0
    vector_storage: _Count = 0

    def _solver(self, algorithm: str, run: Run) -> Any:
        solver = nlopt.opt(getattr(nlopt, algorithm), run.dimension)
        for name in (
            "xtol_rel",
            "xtol_abs",
            "ftol_rel",
            "ftol_abs",
            "population",
            "vector_storage",
        ):
            getattr(solver, f"set_{name}")(getattr(self, name))
        low, high = run.start_box
        solver.set_initial_step(self.step * (high - low))
        return solver

    def minimize(self, run: Run) -> None:
        """Run until NLopt converges or the harness ends the run."""
        solver = self._solver(self.algorithm, run)
        lower, upper = run.box if self.algorithm[0] == "G" else (run.lower, run.upper)
        solver.set_lower_bounds(lower)
        solver.set_upper_bounds(upper)
        if "MLSL" in self.algorithm:
            local = "LD_LBFGS" if self.algorithm[1] == "D" else "LN_BOBYQA"
            solver.set_local_optimizer(self._solver(local, run))
        solver.set_maxeval(min(run.remaining, _LARGEST_INT))
        objective = _Objective(run, solver)
        solver.set_min_objective(objective)
        nlopt.srand(int(run.rng.integers(_LARGEST_INT)))
        with suppress(nlopt.ForcedStop, nlopt.RoundoffLimited):
            solver.optimize(run.x0)
        if objective.ending:
            raise objective.ending
