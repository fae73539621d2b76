"""Runs an NLopt algorithm under the harness."""

import math
from dataclasses import dataclass
from typing import Annotated

import nlopt
from pydantic import Field

from optarena import Run
from optarena.protocols import Floats
from optarena_nlopt.solver import Solver

_LARGEST_INT = 2**31 - 1
_Count = Annotated[int, Field(ge=0, le=_LARGEST_INT, description="0 leaves the choice to NLopt.")]
_Tolerance = Annotated[float, Field(ge=0, description="A stopping tolerance; 0 turns it off.")]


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

    def _solver(self, algorithm: str, run: Run) -> Solver:
        solver = Solver(getattr(nlopt, algorithm), run.dimension)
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
            local = "LD_MMA" if self.algorithm[1] == "D" else "LN_BOBYQA"
            solver.set_local_optimizer(self._solver(local, run))
        solver.set_maxeval(min(run.remaining, _LARGEST_INT))

        def objective(x: Floats, gradient: Floats) -> float:
            if not gradient.size:
                return run.evaluate(x)  # type: ignore[no-any-return]
            value, slopes = run.evaluate_with_gradient(x)
            gradient[:] = slopes if math.isfinite(slopes.dot(slopes)) else 0.0
            return value

        solver.set_min_objective(objective)
        nlopt.srand(int(run.rng.integers(_LARGEST_INT)))
        solver.optimize(run.x0)
