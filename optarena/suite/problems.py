"""Resolves an item of `problems` into cases."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from optarena.errors import InputError
from optarena.plan.model import Case, Rule
from optarena.plugin.options import REQUIRED, check_options, options_of
from optarena.plugin.registry import registry
from optarena.plugin.specs import ProblemSpec
from optarena.problem.protocols import Domain, Draw, Instances, PointwiseInstances
from optarena.problem.user_function import RNG, UserFunction, takes_rng
from optarena.suite.names import Named, function_name, look_up, user_target
from optarena.suite.schema import MAX_DIMENSION, ProblemModel, SuiteModel
from optarena.suite.source import KeyPath, Source
from optarena.suite.values import MAX_COUNT
from optarena.typing import Floats
from optarena.usercode.references import CodeRef, Factory

_FUNCTION_KEYS = ("gradient", "vectorized", "optimum_value", "optimum_x", "score")


@dataclass(frozen=True)
class ProblemItem:
    """One item of `problems`, with what is needed to report its faults."""

    source: Source
    suite: SuiteModel
    model: ProblemModel
    place: KeyPath

    def _error(self, key: str, complaint: str) -> InputError:
        return self.source.error((*self.place, key), complaint)

    def _function_factory(self, function: CodeRef, dimension: int) -> Factory:
        model = self.model
        gradient = model.gradient
        if gradient is not None and gradient != "torch":
            gradient = user_target(self.source, (*self.place, "gradient"), gradient)
        with self.source.blame((*self.place, "options")):
            supplied = {RNG: None} if takes_rng(function, model.options) else {}
            checked = check_options(function.load(), model.options, supplied, self.source.folder)
        arguments = {name: value for name, value in checked.items() if name not in supplied}
        optimum = self._per_coordinate("optimum_x", dimension)
        options = {
            "function": function,
            "arguments": arguments,
            "gradient": gradient,
            "vectorized": model.vectorized,
            "optimum_value": model.optimum_value,
            "optimum_x": None if optimum is None else tuple(optimum.tolist()),
        }
        if model.score is not None:
            options["score"] = self._score(arguments)
        return Factory(CodeRef(f"{UserFunction.__module__}:{UserFunction.__name__}"), options)

    def _score(self, arguments: dict[str, Any]) -> CodeRef:
        """The function that judges answers, checked to need no more than the objective gets."""
        score = user_target(self.source, (*self.place, "score"), self.model.score)
        for option in options_of(score.load()):
            if option.default is REQUIRED and option.name not in (*arguments, RNG):
                remedy = "give it a default, as a score gets only the objective's `options`"
                raise self._error("score", f"needs the argument {option.name!r}; {remedy}")
        return score

    def _factory(self, named: Named[ProblemSpec], dimension: int) -> Factory:
        with self.source.blame((*self.place, "name")):
            code = named.target.load()
        if named.spec is None and not hasattr(code, "instances"):
            if inspect.isclass(code):
                raise self._error("name", "is a class without `instances`; name a function")
            return self._function_factory(named.target, dimension)
        if keys := self.model.model_fields_set.intersection(_FUNCTION_KEYS):
            complaint = f"is for your own functions, not for {named.name}; remove it"
            raise self._error(min(keys), complaint)
        fixed = named.spec.fixed if named.spec else {}
        with self.source.blame((*self.place, "options")):
            given, folder = self.model.options, self.source.folder
            return Factory(named.target, check_options(code, given, fixed, folder, takes_run=False))

    def _implied_dimension(self) -> int | None:
        model = self.model
        shaped = [a for a in (model.x0, model.optimum_x) if a is not None and a.ndim == 1]
        shaped += [a for a in (model.bounds, model.start) if a is not None and a.ndim == 2]
        return len(shaped[0]) if shaped else None

    def _dimensions(self, named: Named[ProblemSpec]) -> list[int]:
        spec, implied = named.spec, self._implied_dimension()
        asked = self.model.dimension or ([implied] if implied else [])
        if spec is None:
            if not asked:
                raise self._error("dimension", f"is missing; say how many inputs {named.name} has")
            return asked
        least, most = spec.needs.min_dimension, spec.needs.max_dimension or MAX_DIMENSION
        has = spec.dimensions or range(least, most + 1)
        lacking = [dimension for dimension in asked if dimension not in has]
        if lacking and not named.by_pattern:
            choices = " or ".join(map(str, spec.dimensions)) or f"{least} to {most}"
            complaint = f"is {lacking[0]}, which {spec.name} lacks; use {choices}"
            raise self._error("dimension", complaint)
        return [d for d in asked if d in has] if asked else [2 if 2 in has else has[0]]

    def _per_coordinate(self, key: str, dimension: int) -> Floats | None:
        """A point as (D,), or a box as (D, 2)."""
        array, tail = getattr(self.model, key), (2,) if key in ("bounds", "start") else ()
        if array is None:
            return None
        if array.ndim > len(tail) and len(array) != dimension:
            remedy = f"give {dimension}, one for each coordinate"
            raise self._error(key, f"has {len(array)} entries in dimension {dimension}; {remedy}")
        return np.broadcast_to(array, (dimension, *tail)).copy()

    def _geometry(self, domain: Domain, dimension: int) -> dict[str, Any]:
        """The bounds, the box of starts and `x0`. The suite's keys override the problem's own."""

        def full(values: Any) -> Floats:
            return np.broadcast_to(np.asarray(values, float), dimension).copy()

        bounds, start, x0 = (self._per_coordinate(k, dimension) for k in ("bounds", "start", "x0"))
        lower, upper = map(full, (domain.lower, domain.upper) if bounds is None else bounds.T)
        if x0 is None and start is None and domain.x0 is not None:
            x0 = np.clip(full(domain.x0), lower, upper)
        if x0 is not None and ((x0 < lower) | (x0 > upper)).any():
            raise self._error("x0", f"is {x0.tolist()}, outside the bounds; move it inside")
        if start is not None:
            low, high = map(full, start.T)
            if ((low < lower) | (high > upper)).any():
                remedy = "narrow it, or widen `bounds`"
                given = self.model.start.tolist()
                raise self._error("start", f"is {given}, past the bounds; {remedy}")
        elif bounds is None and domain.start is not None:
            low, high = map(full, domain.start)
        else:
            low, high = lower, upper
        if x0 is not None:
            reach = np.maximum(1.0, np.abs(x0))
            low = np.where(np.isfinite(low), low, x0 - reach)
            high = np.where(np.isfinite(high), high, x0 + reach)
        if (lower == upper).all():
            raise self._error("bounds", "fix every variable; put one low end below its high end")
        if start is not None and ((low == high) & (lower < upper)).any():
            remedy = "widen it, give `x0`, or fix the variable with equal `bounds`"
            raise self._error("start", f"has equal ends for a free variable; {remedy}")
        if not np.abs([low, high]).max() < 1e300:  # The width must be finite too.
            remedy = "give finite `bounds`, `start` or `x0`"
            raise self._error("bounds", f"is missing or infinite; {remedy}")
        return {"lower": lower, "upper": upper, "start_lower": low, "start_upper": high, "x0": x0}

    def _check_optimum(self, case: Case, sample: Instances) -> None:
        """Refuse settings that need to know the optimum, or that put it out of reach."""
        if case.shift and not case.shiftable:
            raise self._error("shift", f"is true, but {case.name} is never moved; remove it")
        if (case.shift or case.rotate) and not case.known_point:
            key = "shift" if case.shift else "rotate"
            remedy = "give `optimum_x`, or set it to false"
            raise self._error(key, f"needs the optimum's place; {remedy}")
        if self.model.success.model_fields_set - {"judge"} and not case.judged:
            key = "optimum_x" if case.success.measure == "distance" else "optimum_value"
            raise self._error("success", f"needs the optimum; give `{key}`, or use {{value: V}}")
        if sample.optimum_x is not None and not case.shift and self.model.bounds is not None:
            optimum = np.asarray(sample.optimum_x, float)
            if case.outside == "clip" and ((optimum < case.lower) | (optimum > case.upper)).any():
                remedy = "widen them, or every regret would be measured from a point out of reach"
                raise self._error("bounds", f"leave out the optimum of {case.name}; {remedy}")

    def _case(self, named: Named[ProblemSpec], dimension: int) -> Case:
        suite, model, spec = self.suite, self.model, named.spec
        factory = self._factory(named, dimension)
        with self.source.blame((*self.place, "name"), (*self.place, "options")):
            problem = factory.problem()
            domain = problem.domain(dimension)
            number = np.array(model.instances[:1] or [1])
            sample = problem.instances(Draw(dimension, number, np.zeros(1, np.uint64)))
        budget = (model.budget or suite.budget).at(dimension)
        if budget > MAX_COUNT:
            raise self._error("budget", f"comes to {budget}; use at most {MAX_COUNT:.0e}")
        shiftable = bool(spec and spec.shift)
        stop = suite.stop_at_success if model.stop_at_success is None else model.stop_at_success
        stated = [model.noisy, sample.noisy, None if factory.is_users else False]
        case = Case(
            label=named.labelled(model.label),
            name=named.name,
            dimension=dimension,
            factory=factory,
            **self._geometry(domain, dimension),
            seed=suite.seed,
            runs=model.runs or suite.runs,
            budget=budget,
            gradient_cost=min(suite.gradient_cost.at(dimension), MAX_COUNT),
            success=model.success.over(suite.success.over(Rule())),
            stop_at_success=stop,
            outside=model.outside,
            shift=shiftable if model.shift is None else model.shift,
            rotate=model.rotate,
            noise=model.noise,
            noisy=next((answer for answer in stated if answer is not None), None),
            scored=sample.scores is not None,
            score_draws=model.score_draws,
            instances=model.instances,
            exact_gradient=sample.has_gradient,
            known_value=sample.optimum_value is not None,
            known_point=sample.optimum_x is not None,
            pointwise=isinstance(sample, PointwiseInstances),
            shiftable=shiftable,
            plugin=named.plugin,
            cost=spec.cost if spec else 5e-6,
            function=function_name(named, self.model, self.suite.problems),
            same_instances=sample.identical,
        )
        self._check_optimum(case, sample)
        return case.with_sound_rules()

    def cases(self) -> Iterator[Case]:
        """A case for each problem that the name matches, in each dimension."""
        found = look_up(self.source, (*self.place, "name"), self.model.name, registry().problems)
        found = [named for named in found if not (named.spec and named.spec.unavailable)]
        pairs = [(named, dimension) for named in found for dimension in self._dimensions(named)]
        if absent := set(self.model.dimension or ()) - {dimension for _, dimension in pairs}:
            complaint = f"is {min(absent)}, which no matching problem has; remove it"
            raise self._error("dimension", complaint)
        for named, dimension in pairs:
            yield self._case(named, dimension)
