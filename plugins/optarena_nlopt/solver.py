"""An NLopt solver whose C code meets no exception."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from typing import Any

import nlopt
import numpy as np

from optarena.typing import Floats


class _Guard:
    """After an exception NLopt goes on calling, and some of its algorithms then crash."""

    def __init__(self, function: Callable[[Floats, Floats], float], solver: Any) -> None:
        # The solver holds this from C, where the collector cannot see a cycle.
        self._function, self._solver = function, weakref.proxy(solver)
        self._latest, self._stopped = 0.0, False
        self.error: BaseException | None = None

    def __call__(self, x: Floats, gradient: Floats) -> float:
        if not self._stopped and isfinite(x.dot(x)):
            try:
                self._latest = self._function(x, gradient)
            except BaseException as error:
                self.error = error
            else:
                return self._latest
        self._stopped = True
        self._solver.force_stop()
        return self._latest + max(abs(self._latest), 1.0)


class Solver(nlopt.opt):  # type: ignore[misc]
    """Stops cleanly at an exception or a NaN point, and takes a failed line search as an end."""

    def set_min_objective(self, function: Callable[[Floats, Floats], float]) -> None:
        """Set the objective, behind the guard. Its values must be finite, or NLopt can freeze."""
        self._guard = _Guard(function, self)
        super().set_min_objective(self._guard)

    def optimize(self, x: Floats) -> Floats:
        """The answer, or the start point if NLopt gave up. The objective's exception is raised."""
        ends = nlopt.ForcedStop, nlopt.RoundoffLimited, nlopt.runtime_error
        with np.errstate(over="ignore"), suppress(*ends):
            x = super().optimize(x)
        error, self._guard.error = self._guard.error, None
        if error:
            raise error
        return x
