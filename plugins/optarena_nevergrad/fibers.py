"""A stand-in for the thread that gives a `minimize(f)` routine an ask-and-tell interface."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from greenlet import GreenletExit, getcurrent, greenlet


class Fiber:
    """Has the interface of `recaster.MessagingThread`, but runs only while it is being asked."""

    def __init__(self, routine: Callable[[Callable[..., Any]], Any]) -> None:
        self.output: Any = None
        self.error: Exception | None = None
        self.messages_ask = self.messages_tell = self
        self._losses: deque[Any] = deque()
        self.stopped = False
        self._routine = routine
        self._greenlet = greenlet(self._run)

    def _run(self) -> Exception | None:
        try:
            self.output = self._routine(self._objective)
        except Exception as error:
            self.error = error
        return self.error

    def _objective(self, point: Any, *_: Any) -> Any:
        if self.stopped:
            raise GreenletExit
        return self._greenlet.parent.switch(point)

    def is_alive(self) -> bool:
        """Whether the routine has yet to return."""
        return not self._greenlet.dead

    def put(self, loss: Any) -> None:
        """Keep a loss until the next point is wanted."""
        self._losses.append(loss)

    def get(self) -> Any:
        """The routine's next point, the exception that it raised, or None once it has returned."""
        self._greenlet.parent = getcurrent()
        if not self._greenlet:
            return self._greenlet.switch()
        if not self._losses:
            raise RuntimeError("a sequential optimizer was asked twice without being told")
        return self._greenlet.switch(self._losses.popleft())

    def stop(self) -> None:
        """Nevergrad calls this from destructors, at any time; `close` does the work."""
        self.stopped = True

    def close(self) -> None:
        """Unwind the routine."""
        self.stopped = True
        if self._greenlet:
            self._greenlet.parent = getcurrent()
            with suppress(Exception):
                self._greenlet.throw()


class Fibers:
    """The fibers of one run."""

    def __init__(self) -> None:
        self._open: list[Fiber] = []

    def start(self, routine: Callable[[Callable[..., Any]], Any]) -> Fiber:
        """A new fiber. It closes abandoned ones, since a metamodel starts one every few points."""
        for fiber in [fiber for fiber in self._open if fiber.stopped]:
            fiber.close()
            self._open.remove(fiber)
        self._open.append(fiber := Fiber(routine))
        return fiber

    def close(self) -> None:
        """Unwind them all."""
        while self._open:
            self._open.pop().close()
