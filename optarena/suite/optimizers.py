"""Resolves an item of `optimizers` into entries."""

import inspect
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optarena.errors import InputError, OptionError
from optarena.plan.model import Case, Entry, plain
from optarena.plugin.options import check_options
from optarena.plugin.registry import registry
from optarena.plugin.specs import OptimizerSpec
from optarena.suite.names import Named, look_up
from optarena.suite.schema import OptimizerModel
from optarena.suite.source import KeyPath, Source
from optarena.usercode.references import CodeRef, Factory, is_lock_step

MAX_GRID = 10_000


def skip_reason(spec: OptimizerSpec | None, case: Case) -> str:
    """Why an optimizer's declared needs rule a case out, or an empty string."""
    if spec is None:
        return ""
    needs, dimension = spec.needs, case.free.sum()
    if dimension < needs.min_dimension:
        return f"needs at least {needs.min_dimension} dimensions"
    if needs.max_dimension and dimension > needs.max_dimension:
        return f"takes at most {needs.max_dimension} dimensions"
    if needs.bounds and not np.isfinite([case.lower, case.upper]).all():
        return "needs finite bounds"
    return spec.unavailable


def _adapted(named: Named[OptimizerSpec]) -> Named[OptimizerSpec]:
    """Wrap a user's class in the plugin that adapts its base class, if there is one."""
    if named.spec is not None or not inspect.isclass(code := named.target.load()):
        return named
    bases = {f"{base.__module__}.{base.__qualname__}" for base in code.__mro__}
    for registered in registry().optimizers.offers():
        if (spec := registered.spec).adapts in bases:
            spec = replace(spec, fixed={**spec.fixed, "wrapped": named.target})
            return Named(named.name, CodeRef(spec.target), spec)
    return named


def _check_shape(code: Any, factory: Factory, lock_step: bool) -> None:
    optimizer = factory.optimizer(code)
    if not hasattr(optimizer, "minimize_batch" if lock_step else "minimize"):
        raise InputError("it has no `minimize(run)` or `minimize_batch(batch)`; add one")
    if inspect.isfunction(code) and not inspect.signature(code).parameters:
        raise InputError("it takes no arguments; give it a first parameter `run`")
    if inspect.isgeneratorfunction(code) or inspect.iscoroutinefunction(code):
        raise InputError("a call would not start it; remove `yield` or `async`")


@dataclass(frozen=True)
class OptimizerItem:
    """One item of `optimizers`, with what is needed to report its faults."""

    source: Source
    model: OptimizerModel
    place: KeyPath

    def _factory(self, named: Named[OptimizerSpec], choice: dict[str, Any]) -> tuple[Factory, bool]:
        fixed = named.spec.fixed if named.spec else {}
        try:
            code = named.target.load()
            options = check_options(code, self.model.options | choice, fixed, self.source.folder)
            factory, lock_step = Factory(named.target, options), is_lock_step(code)
            _check_shape(code, factory, lock_step)
        except (Exception, SystemExit) as error:
            in_grid = isinstance(error, OptionError) and error.option in choice
            with self.source.blame(self.place, (*self.place, "grid" if in_grid else "options")):
                raise
        return factory, lock_step

    def _entry(self, named: Named[OptimizerSpec], choice: dict[str, Any]) -> Entry:
        model, spec = self.model, named.spec
        factory, lock_step = Factory(named.target), False
        if not (spec and spec.unavailable):
            factory, lock_step = self._factory(named, choice)
        label = named.labelled(model.label)
        if choice:
            label += f"({', '.join(f'{key}={plain(value)}' for key, value in choice.items())})"
        return Entry(
            label=label,
            name=named.name,
            factory=factory,
            restart=model.restart,
            lock_step=lock_step,
            plugin=named.plugin,
            cost=spec.cost if spec else OptimizerSpec.cost,
        )

    def entries(self) -> Iterator[tuple[Entry, OptimizerSpec | None]]:
        """An entry for each optimizer that the name matches, at each point of the grid."""
        grid, place = self.model.grid, (*self.place, "grid")
        if repeated := grid.keys() & self.model.options.keys():
            complaint = "is in `options` too; keep one of the two"
            raise self.source.error((*place, min(repeated)), complaint)
        if (size := math.prod(map(len, grid.values()))) > MAX_GRID:
            raise self.source.error(place, f"has {size} points; use at most {MAX_GRID}")
        name = self.model.name
        found = look_up(self.source, (*self.place, "name"), name, registry().optimizers)
        for named in map(_adapted, found):
            for values in itertools.product(*grid.values()):
                yield self._entry(named, dict(zip(grid, values, strict=True))), named.spec
