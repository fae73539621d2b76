"""A user's plain function as a `Problem`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from numpy.typing import ArrayLike

from optarena.protocols import Domain, Draw, Floats, Instances, Ints, PointwiseInstances
from optarena.targets import Target

Function = Callable[[Floats], Any]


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

    function: Target
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for the function and its gradient."""
    gradient: Target | Literal["torch"] | None = None
    vectorized: bool = False
    optimum_value: float | None = None
    optimum_x: tuple[float, ...] | None = None

    def domain(self, dimension: int) -> Domain:
        """No bounds of its own."""
        return Domain()

    def _bound(self, target: Target) -> Function:
        code: Function = target.load()
        return partial(code, **self.arguments) if self.arguments else code

    def _functions(self) -> tuple[Function, Function | None]:
        function = self._bound(self.function)
        if isinstance(self.gradient, Target):
            gradient = self._bound(self.gradient)
            return function, lambda x: (function(x.copy()), gradient(x))
        return _autograd(function) if self.gradient else (function, None)

    def instances(self, draw: Draw) -> Instances:
        """The function, once for each row."""
        value, both = self._functions()
        optimum = self.optimum_value, self.optimum_x
        if self.vectorized:
            return _VectorizedInstances(value, both, both is not None, *optimum)
        count = len(draw.seeds)
        return PointwiseInstances([value] * count, [both] * count if both else None, *optimum)
