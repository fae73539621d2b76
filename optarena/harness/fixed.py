"""Takes out the variables that equal bounds fix, so that no optimizer has to deal with them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optarena.plan.model import Case
from optarena.problem.outputs import as_numbers
from optarena.problem.protocols import CompiledInstances, Instances, PointwiseInstances
from optarena.typing import Floats, Ints, Mask


def without_fixed(case: Case) -> Case:
    """The case as optimizers see it: in its free variables alone."""
    free = case.free
    if free.all():
        return case
    vectors = ("lower", "upper", "start_lower", "start_upper", "x0")
    kept = {name: v[free] for name in vectors if (v := getattr(case, name)) is not None}
    return replace(case, dimension=int(free.sum()), **kept)


def with_fixed(case: Case, points: Floats) -> Floats:
    """(n, free variables) points with the fixed ones put back. A missing point stays all NaN."""
    whole = np.where(np.isnan(points).all(axis=1, keepdims=True), np.nan, case.lower)
    whole[:, case.free] = points
    return whole


class _Restricted(Instances):
    """Instances of any kind but pointwise, as functions of their free variables."""

    def __init__(self, inner: Instances, free: Mask, fixed: Floats) -> None:
        self._inner, self._free, self._fixed = inner, free, fixed
        self.has_gradient = inner.has_gradient

    def whole(self, rows: Ints | int, x: Floats) -> Floats:
        """The points with their fixed variables."""
        whole: Floats = self._fixed[rows].copy()
        whole[..., self._free] = x
        return whole

    def free_part(self, gradient: Any, x: Floats) -> Floats:
        """The entries of a whole gradient that belong to free variables."""
        shape = (*x.shape[:-1], len(self._free))
        return as_numbers(gradient, shape, "gradient")[..., self._free]

    def _call(self, rows: Ints, x: Floats, with_gradient: bool) -> tuple[Any, Any]:
        inner, whole = self._inner, self.whole(rows, x)
        if isinstance(inner, CompiledInstances):
            values, gradients = np.zeros(len(x)), np.zeros_like(whole)
            parameters = np.asarray(inner.parameters, float).reshape(len(self._fixed), -1)
            inner.kernel(whole, parameters[rows], values, gradients, with_gradient)
            return values, gradients
        if with_gradient:
            return inner.evaluate_with_gradient(rows, whole)
        return inner.evaluate(rows, whole), None

    def evaluate(self, rows: Ints, x: Floats) -> Any:
        return self._call(rows, x, False)[0]

    def evaluate_with_gradient(self, rows: Ints, x: Floats) -> tuple[Any, Floats]:
        values, gradients = self._call(rows, x, True)
        return values, self.free_part(gradients, x)


def restrict(inner: Instances, free: Mask, fixed: Floats) -> Instances:
    """The instances in their free variables. `fixed` is (rows, D), with the others' values."""
    restricted = _Restricted(inner, free, fixed)

    def value(row: int, function: Callable[[Floats], Any]) -> Callable[[Floats], Any]:
        return lambda x: function(restricted.whole(row, x))

    def with_gradient(row: int, function: Callable[[Floats], Any]) -> Callable[[Floats], Any]:
        def call(x: Floats) -> tuple[Any, Floats]:
            result, gradient = function(restricted.whole(row, x))
            return result, restricted.free_part(gradient, x)

        return call

    outer: Instances = restricted
    if isinstance(inner, PointwiseInstances):
        functions = [value(*item) for item in enumerate(inner.functions)]
        gradients = [with_gradient(*item) for item in enumerate(inner.with_gradient or ())]
        outer = PointwiseInstances(functions, gradients or None)
    if inner.scores is not None:
        outer.scores = [value(*item) for item in enumerate(inner.scores)]
    return outer
