"""A CUTEst problem as a function of its free variables."""

import math

import numpy as np

from optarena import Domain, Draw, PointwiseInstances
from optarena.typing import Floats
from optarena_cutest import s2mpj

_INFINITY = 1e20
"""SIF files write an absent bound as this."""


class Cutest:
    """One instance with a standard start point. A variable with equal bounds is left out."""

    def __init__(self, name: str, minimum: float | None = None) -> None:
        self._native, self._minimum = s2mpj.load(name), minimum
        lower, upper = np.ravel(self._native.xlower), np.ravel(self._native.xupper)
        self._free = lower < upper
        self._start = np.clip(np.ravel(self._native.x0), lower, upper).astype(float)
        self._lower = np.where(lower > -_INFINITY, lower, -np.inf)[self._free]
        self._upper = np.where(upper < _INFINITY, upper, np.inf)[self._free]

    def domain(self, dimension: int) -> Domain:
        """Bounds are often far wider than the problem's scale, so the start box surrounds x0."""
        x0 = self._start[self._free]
        reach = np.maximum(1.0, np.abs(x0))
        start = np.maximum(x0 - reach, self._lower), np.minimum(x0 + reach, self._upper)
        return Domain(self._lower, self._upper, start, x0)

    def _whole(self, x: Floats) -> Floats:
        whole = self._start.copy()
        whole[self._free] = x
        return whole

    def value(self, x: Floats) -> float:
        """The objective, or NaN where it is undefined."""
        with np.errstate(all="ignore"):
            try:
                return float(np.asarray(self._native.fx(self._whole(x))).item())
            except ArithmeticError:
                return math.nan

    def value_and_gradient(self, x: Floats) -> tuple[float, Floats]:
        """The objective and its exact gradient, or NaN where they are undefined."""
        with np.errstate(all="ignore"):
            try:
                value, gradient = self._native.fgx(self._whole(x))
            except ArithmeticError:
                return math.nan, np.full_like(x, np.nan)
        return float(np.asarray(value).item()), np.ravel(gradient)[self._free]

    def instances(self, draw: Draw) -> PointwiseInstances:
        """The same function for every row."""
        count = len(draw.numbers)
        functions = [self.value] * count, [self.value_and_gradient] * count
        instances = PointwiseInstances(*functions, self._minimum)
        instances.identical = True
        return instances
