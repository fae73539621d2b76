"""Keeps exceptions out of a library that calls the objective from C."""

from collections.abc import Callable
from math import isfinite
from typing import Any, Self

from optarena.typing import Floats


class GuardedCallback:
    """A context manager that stands for `function(x, *arguments)` and never raises into C.

    At an exception, such as the end of the run, or at a point `x` that is not finite, it calls
    `stop()`. From then on it returns a value above the latest one, and evaluates nothing. The
    exception is raised at the end of the `with` block.
    """

    def __init__(self, function: Callable[..., float], stop: Callable[[], object]) -> None:
        self._function, self._stop = function, stop
        self._latest, self._stopped = 0.0, False
        self._errors: list[BaseException] = []

    def __call__(self, x: Floats, *arguments: Any) -> float:
        if not self._stopped and isfinite(x.dot(x)):
            try:
                self._latest = self._function(x, *arguments)
                return self._latest
            except BaseException as error:
                self._errors.append(error)
        self._stopped = True
        self._stop()
        return self._latest + max(abs(self._latest), 1.0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The solver holds this object from C, where the garbage collector cannot see a cycle.
        del self._function, self._stop
        if self._errors:
            raise self._errors.pop()
