"""Runs modcma's C++ CMA-ES under the harness."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from modcma import c_maes
from pydantic import Field

from optarena import OptionError, Run
from optarena.adapters import LibraryObjective, refuse_unknown, run_library, step_box
from optarena.errors import suggestion
from optarena.typing import Floats
from optarena_modcma.bounds import BoundTrials

_MODULES: dict[str, tuple[Any, ...]] = c_maes.get_all_module_options()
_DEFAULTS = {"restart_strategy": "IPOP", "active": True, "center_placement": "UNIFORM"}
_WIDTH = 10.0
"""modcma's restart rules are made for [-5, 5], so each coordinate is scaled to that width."""


class ModCMA:
    """Takes any of modcma's modules as an option, such as `restart_strategy: BIPOP`."""

    def __init__(
        self,
        step: Annotated[
            float, Field(gt=0, le=1, description="The first sigma, as a share of the start box.")
        ] = 0.2,
        lambda0: Annotated[
            int | None, Field(ge=2, le=10**6, description="The first population size.")
        ] = None,
        **modules: Any,
    ) -> None:
        refuse_unknown(modules, ["step", "lambda0", *_MODULES])
        self.step, self.lambda0, self.modules = step, lambda0, dict(_DEFAULTS)
        for name, value in modules.items():
            choices = {str(choice).casefold(): choice for choice in _MODULES[name]}
            if str(value).casefold() not in choices:
                remedy = suggestion(str(value), map(str, _MODULES[name]))
                raise OptionError(name, f"is {value!r}; {remedy}")
            self.modules[name] = choices[str(value).casefold()]

    def _solve(self, run: Run, objective: LibraryObjective) -> None:
        first, last = step_box(run)
        bounded = np.isfinite([run.lower, run.upper]).all()
        centre, scale = (first + last) / 2, (last - first) / _WIDTH
        low, high = run.box if bounded else (first, last)
        lb, ub = (low - centre) / scale, (high - centre) / scale
        try_bounds = bounded and "bound_correction" not in self.modules
        clip = try_bounds and not run.clipped
        scaled = centre.any() or (scale != 1).any()

        def function(z: Floats) -> float:
            x = centre + scale * z if scaled else z
            return objective.value(x.clip(low, high) if clip else x)

        c_maes.utils.set_seed(int(run.rng.integers(2**31)))
        settings = c_maes.settings_from_dict(
            run.dimension,
            x0=(objective.x0 - centre) / scale,
            lb=lb,
            ub=ub,
            sigma0=self.step * _WIDTH,
            lambda0=self.lambda0,
            budget=2**40,  # given the true budget, modcma would stop a generation early
            **{"bound_correction": "RESAMPLE" if bounded else "NONE"} | self.modules,
        )
        strategy, trials = c_maes.ModularCMAES(settings), BoundTrials(function, lb, ub)
        state = strategy.p
        while strategy.step(function):
            if try_bounds:
                trials.after_generation(state)

    def minimize(self, run: Run) -> None:
        """Start with the mean at the start point; restarts draw theirs from the box."""
        run_library(run, partial(self._solve, run))
