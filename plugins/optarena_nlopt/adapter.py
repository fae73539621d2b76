"""Runs an NLopt algorithm under the harness."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import nlopt
import numpy as np
from pydantic import Field

from optarena import Run
from optarena.adapters import (
    LARGEST,
    Coordinates,
    GuardedCallback,
    LibraryObjective,
    run_library,
    step_box,
)
from optarena.typing import Floats

_ENDS = nlopt.ForcedStop, nlopt.RoundoffLimited, nlopt.runtime_error
"""NLopt raises these when it is stopped, has converged, or fails a line search."""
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
    xtol_abs: Annotated[
        float | None,
        Field(ge=0, description="A stopping tolerance. Default: 1e-12, or less in a narrow box."),
    ] = None
    ftol_rel: _Tolerance = 0.0
    ftol_abs: _Tolerance = 0.0
    population: _Count = 0
    vector_storage: _Count = 0

    def _solver(self, algorithm: str, run: Run, units: Floats) -> nlopt.opt:
        solver = nlopt.opt(getattr(nlopt, algorithm), run.dimension)
        for name in ("xtol_rel", "ftol_rel", "ftol_abs", "population", "vector_storage"):
            getattr(solver, f"set_{name}")(getattr(self, name))
        low, high = step_box(run)
        widths = (high - low) / units
        if self.xtol_abs is None:
            solver.set_xtol_abs(1e-12 * np.minimum(widths, 1.0))
        else:
            solver.set_xtol_abs(self.xtol_abs / units)
        solver.set_initial_step(self.step * widths)
        return solver

    def _solve(self, run: Run, objective: LibraryObjective) -> None:
        coordinates = Coordinates(run.lower, run.upper)
        solver = self._solver(self.algorithm, run, coordinates.units)
        lower, upper = run.box if self.algorithm[0] == "G" else (run.lower, run.upper)
        solver.set_lower_bounds(coordinates.to_library(lower))
        solver.set_upper_bounds(coordinates.to_library(upper))
        if "MLSL" in self.algorithm:
            local = "LD_MMA" if self.algorithm[1] == "D" else "LN_BOBYQA"
            solver.set_local_optimizer(self._solver(local, run, coordinates.units))
        # The harness ends the run. This limit ends only a loop that makes no evaluations.
        solver.set_maxeval(min(2 * run.remaining + 1000, _LARGEST_INT))

        def function(point: Floats, gradient: Floats) -> float:
            x = coordinates.from_library(point)
            if not gradient.size:
                return objective.value(x)
            value, slopes = objective.value_and_gradient(x)
            np.multiply(slopes, coordinates.units, out=gradient)
            return value

        nlopt.srand(int(run.rng.integers(_LARGEST_INT)))
        # After an exception NLopt goes on calling, and some of its algorithms then crash.
        with GuardedCallback(function, solver.force_stop) as guarded, suppress(*_ENDS):
            solver.set_min_objective(guarded)
            solver.optimize(coordinates.to_library(np.clip(objective.x0, lower, upper)))

    def minimize(self, run: Run) -> None:
        """Run until NLopt converges or the harness ends the run."""
        # SLSQP takes a whole gradient for its first step, and gives up where that is too long.
        largest = 2.0**16 if self.algorithm == "LD_SLSQP" else LARGEST
        solve = partial(self._solve, run)
        run_library(run, solve, rescale=not self.ftol_abs, largest=largest, free_repeats=True)
