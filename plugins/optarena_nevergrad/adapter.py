"""Runs a Nevergrad optimizer through ask and tell."""

import inspect
import math
import warnings
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from optarena import OptionError, Run, Skip
from optarena.adapters import (
    LARGEST,
    LibraryObjective,
    global_generators,
    keyword_options,
    refuse_unknown,
    rehearse,
    run_library,
    step_box,
)
from optarena.errors import suggestion
from optarena.typing import Floats
from optarena_nevergrad import FAMILIES, INSTALL, REFUSALS

with global_generators(0):  # importing Nevergrad draws from the global generators
    import nevergrad as ng
    from nevergrad.optimization.base import ConfiguredOptimizer

    from optarena_nevergrad.repairs import repaired

_REGISTRY: dict[str, Any] = {name.strip(): code for name, code in ng.optimizers.registry.items()}
_FAMILIES = {family.__name__: family for family in ConfiguredOptimizer.__subclasses__()}
_REQUIRED = {"Chaining": {"optimizers": [_REGISTRY["LHSSearch"], _REGISTRY["DE"]], "budgets": [10]}}
"""Nevergrad's own fallbacks, for arguments that a family's signature requires."""
_IN_VALUE_UNITS = ("tolfun", "tolfunhist", "ftarget", "utility_xi")
"""Where the user sets one of these options, or one in CMA's `inopts`, values keep their units."""
_LARGEST = {"SLSQP": 2.0**16, "COBYLA": 2.0**20}
"""The greatest first values that these methods of SciPy's cope with."""


def parametrization(run: Run, x0: Floats, seed: int) -> Any:
    """One array that starts at x0, with steps of a sixth of the box and samples from all of it."""
    low, high = step_box(run)
    vast = not np.array_equal((low, high), run.start_box)
    bounded = np.isfinite([run.lower, run.upper]).all() and not vast
    if bounded:
        low, high = run.box
    array = ng.p.Array(init=x0).set_mutation(sigma=(high - low) / 6)
    if bounded:
        array.set_bounds(low, high, full_range_sampling=True)
    array.function.deterministic = not run.noisy
    array.random_state = np.random.RandomState(seed)
    return array


def _members(option: str, value: Any) -> Any:
    """Registered names, given as an option, as the optimizers themselves."""
    if isinstance(value, list | tuple):
        return [_members(option, each) for each in value]
    if not isinstance(value, str):
        return value
    name = value.removeprefix("nevergrad.")
    if name in REFUSALS:
        raise OptionError(option, f"has {value!r}, which {REFUSALS[name]}; choose another")
    if name not in _REGISTRY:
        remedy = suggestion(name, _REGISTRY, 'see `optarena list-optimizers "nevergrad.*"`')
        raise OptionError(option, f"has {value!r}, which Nevergrad lacks; {remedy}")
    return _REGISTRY[name]


class Nevergrad:
    """A family's keyword arguments are its options, and those of each name that belongs to it."""

    def __init__(
        self,
        name: str,
        recommend: Annotated[
            bool | None,
            Field(description="Answer with Nevergrad's recommendation. Default: under noise."),
        ] = None,
        **options: Any,
    ) -> None:
        self.name, self.recommend, self.options = name, recommend, options
        if not options:
            return
        if name not in FAMILIES and inspect.isclass(_REGISTRY[name]):
            refuse_unknown(options, ["recommend"])
        family, settings = self._family()
        known = inspect.signature(family).parameters
        refuse_unknown(options, [*known, "recommend"])
        members = {key for key in known if key.endswith(("optimizer", "optimizers"))}
        plain = {key: value for key, value in options.items() if key not in members}
        self.options = keyword_options(family, plain, members | settings.keys() - plain.keys())
        self.options |= {key: _members(key, options[key]) for key in options if key in members}
        rehearse(self, 12)

    def _family(self) -> tuple[Any, dict[str, Any]]:
        if self.name in FAMILIES:
            return _FAMILIES[self.name], _REQUIRED.get(self.name, {})
        return type(_REGISTRY[self.name]), _REGISTRY[self.name].config()

    def _configured(self) -> Any:
        if self.name in _REGISTRY and not self.options:
            return _REGISTRY[self.name]
        family, settings = self._family()
        return family(**settings | self.options)

    def _ask_and_tell(self, run: Run, seed: int, objective: LibraryObjective) -> None:
        # `optarena.minimize` reserves one evaluation for x0, and releases it if x0 is asked first.
        budget = run.budget if run.remaining == run.budget - 1 else run.remaining
        optimizer = self._configured()(parametrization(run, objective.x0, seed), budget)
        recommend = run.noisy if self.recommend is None else self.recommend
        for _ in range(budget):
            candidate = optimizer.ask()
            x = candidate.value
            loss = objective.value(x) if math.isfinite(x.dot(x)) else math.inf
            if run.remaining or recommend:  # a last tell may fit a model that nothing would use
                optimizer.tell(candidate, loss)
            if not run.remaining:
                break
        if recommend:
            x = optimizer.recommend().value
            if np.isfinite(x).all():
                run.recommend(x)

    def minimize(self, run: Run) -> None:
        """Ask and tell until the budget is spent."""
        own_seed, global_seed = run.rng.integers(2**32, size=2).tolist()
        given = self.options.keys() | (self.options.get("inopts") or {}).keys()
        configured = self._configured()
        settings = configured.config() if isinstance(configured, ConfiguredOptimizer) else {}
        largest = _LARGEST.get(settings.get("method", ""), LARGEST)
        solve = partial(self._ask_and_tell, run, own_seed)
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                global_generators(global_seed),
                repaired(),
            ):
                run_library(run, solve, rescale=given.isdisjoint(_IN_VALUE_UNITS), largest=largest)
        except ImportError as error:  # NGOpt and its like choose a method by dimension and budget
            module = getattr(error.__cause__ or error, "name", None)
            if module not in INSTALL:
                raise
            raise Skip(f"needs {module} here: {INSTALL[module]}") from error
