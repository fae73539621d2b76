"""A user's plain function as a `Problem`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from numpy.typing import ArrayLike

from optarena.plugin.options import options_of
from optarena.problem.protocols import Domain, Draw, Instances, PointwiseInstances
from optarena.typing import Floats, Ints
from optarena.usercode.references import CodeRef

Function = Callable[[Floats], Any]
RNG = "rng"
"""A parameter of this name gets the run's generator, unless the suite gives it as an option."""


def _parameter_names(target: CodeRef) -> set[str]:
    return {option.name for option in options_of(target.load())}


def takes_rng(target: CodeRef, arguments: Mapping[str, Any]) -> bool:
    """Whether a function that is given these keyword arguments also gets the run's generator."""
    return RNG not in arguments and RNG in _parameter_names(target)


def _bind(target: CodeRef, arguments: Mapping[str, Any], rng: Callable[[], Any]) -> Function:
    code: Function = target.load()
    if takes_rng(target, arguments):
        arguments = {**arguments, RNG: rng()}
    return partial(code, **arguments) if arguments else code


def _of_one_point(vectorized: Function) -> Function:
    return lambda x: vectorized(x[None])


def _autograd(function: Callable[[Any], Any]) -> tuple[Function, Function]:
    """A function of torch tensors as functions of arrays, without and with its gradient."""
    import torch

    def value(x: Floats) -> Any:
        with torch.no_grad():
            return function(torch.from_numpy(x))

    def with_gradient(x: Floats) -> Any:
        with torch.enable_grad():
            point = torch.from_numpy(x).requires_grad_()
            result = function(point)
            (gradient,) = torch.autograd.grad(result.sum(), point)
        return result.detach(), gradient

    return value, with_gradient


@dataclass(eq=False)
class _VectorizedInstances(Instances):
    value: Function
    with_gradient: Any
    has_gradient: bool
    optimum_value: ArrayLike | None
    optimum_x: ArrayLike | None

    def evaluate(self, rows: Ints, x: Floats) -> Any:
        return self.value(x.copy())

    def evaluate_with_gradient(self, rows: Ints, x: Floats) -> Any:
        return self.with_gradient(x.copy())


@dataclass(frozen=True)
class UserFunction:
    """Every instance is the same function. The suite gives its domain."""

    function: CodeRef
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for the function and its gradient."""
    gradient: CodeRef | Literal["torch"] | None = None
    vectorized: bool = False
    optimum_value: float | None = None
    optimum_x: tuple[float, ...] | None = None
    score: CodeRef | None = None
    """Judges answers in the function's place."""

    def domain(self, dimension: int) -> Domain:
        """No bounds of its own."""
        return Domain()

    def _functions(self, rng: Callable[[], Any]) -> tuple[Function, Function | None]:
        """The value alone, and the value with its gradient if there is one."""
        function = _bind(self.function, self.arguments, rng)
        if isinstance(self.gradient, CodeRef):
            gradient = _bind(self.gradient, self.arguments, rng)
            return function, lambda x: (function(x.copy()), gradient(x))
        return _autograd(function) if self.gradient else (function, None)

    def _score(self, score: CodeRef, rng: Callable[[], Any]) -> Function:
        """The score of one point. It gets those of the objective's options that it names."""
        names = _parameter_names(score)
        arguments = {name: value for name, value in self.arguments.items() if name in names}
        function = _bind(score, arguments, rng)
        if self.gradient == "torch":
            function = _autograd(function)[0]
        return _of_one_point(function) if self.vectorized else function

    def instances(self, draw: Draw) -> Instances:
        """The function, once for each row."""
        count, optimum = len(draw.seeds), (self.optimum_value, self.optimum_x)
        generators = [partial(draw.rng, row) for row in range(count)]
        targets = [part for part in (self.function, self.gradient) if isinstance(part, CodeRef)]
        instances: Instances
        if any(takes_rng(target, self.arguments) for target in targets):
            pairs = [self._functions(rng) for rng in generators]
            # Each run has its own generator, so even a vectorized function gets one point a call.
            adapt = _of_one_point if self.vectorized else lambda function: function
            values = [adapt(value) for value, _ in pairs]
            with_gradients = [adapt(both) for _, both in pairs if both]
            instances = PointwiseInstances(values, with_gradients or None, *optimum)
        else:
            value, both = self._functions(generators[0])
            if self.vectorized:
                instances = _VectorizedInstances(value, both, both is not None, *optimum)
            else:
                with_gradients = [both] * count if both else []
                instances = PointwiseInstances([value] * count, with_gradients or None, *optimum)
        if self.score is not None:
            instances.scores = [self._score(self.score, rng) for rng in generators]
        instances.identical = True
        return instances
