"""Ends an optimizer's loop when it asks for more than its run has, even if it swallows the signal.

`except: pass` round an evaluation would loop for ever. After many refusals a trace function takes
over: it lets each handler finish, and raises again on the first line outside it. Ending the
process is no substitute: `minimize` and `jobs=0` run in the caller's own.
"""

import dis
import sys
import threading
import weakref
from functools import lru_cache, partial
from types import CodeType, FrameType
from typing import Any, NoReturn

from optarena.errors import RunEnded

_MOST_REFUSALS = 200
"""Refusals before tracing starts. A solver written in C may ask dozens of times as it stops."""


class _Current(threading.local):
    guard: "StopGuard | None" = None


_current = _Current()


@lru_cache(64)
def _with_lines(code: CodeType) -> set[int | None]:
    """The lines of `with` statements. An exception raised on one would skip its `__exit__`."""
    exits = (step for step in dis.get_instructions(code) if step.opname == "WITH_EXCEPT_START")
    return {step.positions.lineno for step in exits if step.positions}


class StopGuard:
    """A `with` block round the call of an optimizer, which can force that call to return."""

    def __enter__(self) -> None:
        self._frame: FrameType | None = sys._getframe(1)
        self._refusals, self._tracing = 0, False
        self._outer_trace = sys.gettrace()
        self._outer, _current.guard = _current.guard, self

    def __exit__(self, *exception: object) -> None:
        self._frame, _current.guard = None, self._outer
        if self._tracing:
            sys.settrace(self._outer_trace)

    def refuse(self, insist: bool) -> None:
        """Count a refusal, and start tracing after too many, or at once with `insist`."""
        self._refusals += _MOST_REFUSALS if insist else 1
        if self._refusals >= _MOST_REFUSALS:
            self._trace_frames(sys._getframe(1))

    def _trace_frames(self, frame: FrameType | None) -> None:
        """Trace the frames from this one up to the `with` block, if it is above this one."""
        frames = []
        while frame is not None and frame is not self._frame:
            frames.append(frame)
            frame = frame.f_back
        if frame is None:
            return
        self._tracing = True
        for inner in frames:
            if inner.f_globals is not globals() and not isinstance(inner.f_trace, partial):
                # Python drops a trace function that raises, and that is the cue to set a new one.
                inner.f_trace = tracer = partial(self._interrupt)
                weakref.finalize(tracer, self._trace_again, id(inner)).atexit = False
        sys.settrace(lambda *call: None)

    def _trace_again(self, traced: int) -> None:
        frame: FrameType | None = sys._getframe()
        while frame is not None and id(frame) != traced:
            frame = frame.f_back
        if frame is not None and self._frame is not None:
            self._trace_frames(frame)

    def _interrupt(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "line" and self._frame and frame.f_lineno not in _with_lines(frame.f_code):
            cleaning_up = isinstance(sys.exception(), RunEnded)
            if not cleaning_up or self._refusals >= 10 * _MOST_REFUSALS:
                raise RunEnded


def interrupt(insist: bool = True) -> None:
    """Unwind the optimizer that this thread is in, if it is in one."""
    if _current.guard is not None:
        _current.guard.refuse(insist)
        raise RunEnded


def end_run() -> NoReturn:
    """Refuse a request for an evaluation, by raising `RunEnded`."""
    interrupt(insist=False)
    raise RunEnded
