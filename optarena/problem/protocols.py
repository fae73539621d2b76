"""What a problem is. D is its dimension, and a row is one run with its own instance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from optarena.typing import Floats, Ints, Words

Kernel: TypeAlias = Callable[[Floats, Floats, Floats, Floats, bool], None]
"""A numba function `(x, parameters, value, gradient, with_gradient)` of n points.

It reads `x`, (n, D), and `parameters`, (n, any). It writes `value`, (n,), and if asked `gradient`,
(n, D).
"""


@dataclass(frozen=True, eq=False)
class Domain:
    """A problem's bounds and start points. Each array is one number, or has shape (D,)."""

    lower: ArrayLike = -np.inf
    upper: ArrayLike = np.inf
    start: tuple[ArrayLike, ArrayLike] | None = None
    """The lower and upper ends of the box that start points come from. Default: the bounds."""
    x0: ArrayLike | None = None
    """A standard start point, used by every run."""


@dataclass(frozen=True, eq=False)
class Draw:
    """Which instances to make: one for each row."""

    dimension: int
    numbers: Ints
    """(rows,): instance numbers, from 1."""
    seeds: Words
    """(rows,): equal for equal instances, and otherwise independent."""
    centres: Floats | None = None
    """(rows, D): where the harness will move each optimum, if it shifts them."""
    rng: Callable[[int], np.random.Generator] = np.random.default_rng
    """Gives a row's generator, for an objective's own noise. Every optimizer meets the same one."""


class Instances:
    """One instance for each row. Subclass it, or use `CompiledInstances` or `PointwiseInstances`.

    Methods must not change or keep the arrays that they are given.
    """

    has_gradient: bool = False
    optimum_value: ArrayLike | None = None
    """The least value, if it is known: a number, or (rows,)."""
    optimum_x: ArrayLike | None = None
    """Where it lies, if that is known: (D,), or (rows, D)."""
    noisy: bool | None = None
    """Whether values are random. With None, a plugin's are not, and a user's are probed."""
    scores: Sequence[Callable[[Floats], Any]] | None = None
    """For each row, a function of a (D,) point that judges answers in the objective's place."""
    identical: bool = False
    """Whether every instance is one function, so that the best value of any run holds for all."""

    def evaluate(self, rows: Ints, x: Floats) -> ArrayLike:
        """The (n,) values of instance `rows[i]` at `x[i]`, for (n, D) points. Rows may repeat."""
        raise NotImplementedError

    def evaluate_with_gradient(self, rows: Ints, x: Floats) -> tuple[ArrayLike, ArrayLike]:
        """The same values, and the (n, D) gradients. It is called only if `has_gradient`."""
        raise NotImplementedError

    def function(self, row: int) -> Callable[[Floats], Any] | None:
        """One instance as `f(x)`, if that is quicker than `evaluate` on a single point."""
        return None


@dataclass(eq=False)
class CompiledInstances(Instances):
    """Instances that a numba kernel evaluates, so that whole runs stay in compiled code."""

    kernel: Kernel
    parameters: Floats
    """What tells the instances apart, shaped (rows, any); the kernel gets the matching rows."""
    optimum_value: ArrayLike | None = None
    optimum_x: ArrayLike | None = None
    has_gradient: bool = True


@dataclass(eq=False)
class PointwiseInstances(Instances):
    """Instances that are Python functions of one point. A call that raises fails only its run."""

    functions: Sequence[Callable[[Floats], Any]]
    """For each row, a function that takes a (D,) point and returns a number."""
    with_gradient: Sequence[Callable[[Floats], tuple[Any, ArrayLike]]] | None = None
    """For each row, a function that returns the value and the (D,) gradient."""
    optimum_value: ArrayLike | None = None
    optimum_x: ArrayLike | None = None

    def __post_init__(self) -> None:
        self.has_gradient = self.with_gradient is not None

    def function(self, row: int) -> Callable[[Floats], Any]:
        """The row's function, which gets a copy of the point and so may change it."""
        function = self.functions[row]
        return lambda x: function(x.copy())


@runtime_checkable
class Problem(Protocol):
    """A family of functions to minimize."""

    def domain(self, dimension: int) -> Domain:
        """The bounds and start points in this dimension."""

    def instances(self, draw: Draw) -> Instances:
        """Make the instances. Each depends only on its own number, seed and centre."""
