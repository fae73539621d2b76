"""A run's objective in the form that another library needs."""

from collections.abc import Callable
from contextlib import suppress
from math import isfinite

import numpy as np

from optarena.adapters.value_map import LARGEST, ValueMap
from optarena.harness.run import Run
from optarena.typing import Floats

_MOST_REPEATS = 100
"""How often in succession a library may ask for one point free of charge."""
_PATIENCE = 20
"""How many points for each variable a library may try before it has found a real value."""
_NO_BOUND = 1e19
"""By an old convention, a bound of 1e20 stands for none."""


class Breakdown(Exception):
    """Ends a library's call without failing the run. The best point so far is the answer."""


class _StartAgain(Exception):
    """The library has been told only NaN or penalties, and a real value has come."""


class LibraryObjective:
    """A run's values and gradients, passed through a `ValueMap`. `run_library` makes one.

    Points and gradients are (D,) float arrays. Each method raises `Breakdown` if the library asks
    for a point that is not finite, asks for one point without end, or finds no real value.
    """

    def __init__(self, run: Run, rescale: bool, largest: float, free_repeats: bool) -> None:
        self._run, self._rescale, self._largest = run, rescale, largest
        self._free_repeats = free_repeats and not run.noisy
        low, high = run.start_box
        self._reach = min((high - low).max().item(), 1.0)
        self._map = ValueMap(rescale, largest)
        self._key, self._repeats = b"", 0  # the latest point, and how often it was asked again
        self._patience = _PATIENCE * (run.dimension + 1)
        self._value = np.nan
        self._gradient: Floats | None = None
        self.x0 = run.x0
        """(D,): the point where the library is to start."""

    def value(self, x: Floats) -> float:
        """The value at a point, which is always finite."""
        if not self._is_repeat(x):
            self._value, self._gradient = self._run.evaluate(x), None
        told = self._map(self._value)
        if self._map.outdated:
            self._start_again(x)
        return told

    def value_and_gradient(self, x: Floats) -> tuple[float, Floats]:
        """The value and gradient. Finite differences build on a value that was just paid for."""
        run = self._run
        if not run.exact_gradient and x.tobytes() == self._key and self._gradient is None:
            self._gradient = run.differences(x, self._value)
        elif not self._is_repeat(x) or self._gradient is None:
            self._value, self._gradient = run.evaluate_with_gradient(x)
        told = self._map.with_gradient(self._value, self._gradient.copy(), self._reach)
        if self._map.outdated:
            self._start_again(x)
        return told

    def differences(self, x: Floats) -> Floats:
        """The gradient by the harness's finite differences, for a method that takes values only."""
        if x.tobytes() != self._key:
            self.value(x)
        gradient = self._run.differences(x, self._value)
        return self._map.with_gradient(self._value, gradient, self._reach)[1]

    def _leave_plateau(self) -> bool:
        """Draw points while all values are NaN or one huge penalty. True if any was drawn."""
        self._patience = -1
        low, high = step_box(self._run)
        drew = self._map.uninformed
        while self._map.uninformed:
            self.value(self._run.rng.uniform(low, high))
        return drew

    def _is_repeat(self, x: Floats) -> bool:
        """Whether the latest evaluation also answers this request."""
        key = x.tobytes()
        if key == self._key and self._free_repeats:
            self._repeats += 1
            if self._repeats > _MOST_REPEATS:
                raise Breakdown
            return True
        if not isfinite(x.dot(x)):
            raise Breakdown
        self._patience -= 1
        if self._patience == 0 and self._map.uninformed:
            raise Breakdown
        self._key, self._repeats = key, 0
        return False

    def _start_again(self, x: Floats) -> None:
        self.x0 = np.clip(x, self._run.lower, self._run.upper)
        self._map = ValueMap(self._rescale, self._largest)
        if self._gradient is None:
            self._map(self._value)
        else:
            self._map.with_gradient(self._value, self._gradient, self._reach)
        raise _StartAgain


def run_library(
    run: Run,
    solve: Callable[[LibraryObjective], object],
    *,
    rescale: bool = True,
    largest: float = LARGEST,
    free_repeats: bool = False,
) -> None:
    """Call `solve(objective)`, which runs a library on `objective` from `objective.x0`.

    Where the first values were all NaN or penalties, they say nothing of the objective's size. So
    `solve` is called again at the first real value, and `objective.x0` is then that point. If it
    returns or stalls before there has been one, random points of the start box are tried instead.

    `rescale` and `largest` are those of `ValueMap`. With `free_repeats`, a point that is asked for
    twice in succession is paid for once, unless there is noise.
    """
    objective = LibraryObjective(run, rescale, largest, free_repeats)
    with np.errstate(over="ignore"):
        while run.remaining:
            with suppress(_StartAgain):
                with suppress(Breakdown):
                    solve(objective)
                if not objective._leave_plateau():
                    return


def step_box(run: Run) -> tuple[Floats, Floats]:
    """The box that sets the size of first steps, as finite (D,) arrays `(low, high)`.

    It is the start box, except where a vast one, such as [-1e20, 1e20], only stands for no bounds.
    There it reaches max(1, |x0|) to each side of x0, as it does for infinite bounds.
    """
    (low, high), x0 = run.start_box, run.x0
    reach = np.maximum(1.0, np.abs(x0))
    vast = (high - low >= _NO_BOUND) & (high - low > 1e9 * reach)
    return (
        np.where(vast, np.maximum(low, x0 - reach), low),
        np.where(vast, np.minimum(high, x0 + reach), high),
    )
