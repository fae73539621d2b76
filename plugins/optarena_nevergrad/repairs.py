"""Repairs to Nevergrad 1.0.12. They hold for one run; the library is then as it was."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
from nevergrad.optimization import metamodel, optimizerlib, recaster

from optarena_nevergrad.fibers import Fiber

_ABSENT = object()


def _patch(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    before = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    if before is _ABSENT:
        undo.callback(delattr, owner, name)
    else:
        undo.callback(setattr, owner, name, before)


def metamodel_cast(undo: ExitStack) -> None:
    """`metamodel` casts a one-element array to float, which NumPy 2.4 rejects (issue 1612)."""
    _patch(undo, metamodel, "float", lambda value: float(np.asarray(value).item()))


def no_threads(undo: ExitStack) -> None:
    """A recast optimizer's thread outlives its run and blocks exit (issues 180 and 325)."""

    def start(routine: Any) -> Fiber:
        fiber = Fiber(routine)
        undo.callback(fiber.close)
        return fiber

    _patch(undo, recaster, "MessagingThread", start)


def cma_in_one_dimension(undo: ExitStack) -> None:
    """A 1-D run switches its shared configuration to fcmaes for good. pycma handles 1-D too."""
    first_value = property(
        lambda self: vars(self)["fcmaes"], lambda self, on: vars(self).setdefault("fcmaes", on)
    )
    _patch(undo, optimizerlib.ParametrizedCMA, "fcmaes", first_value)


def bo_duplicates(undo: ExitStack) -> None:
    """BO raises when it proposes a point again, as it does when the optimum is in a corner."""
    tolerant = partial(optimizerlib.BayesianOptimization, allow_duplicate_points=True)
    _patch(undo, optimizerlib, "BayesianOptimization", tolerant)


REPAIRS: list[Callable[[ExitStack], None]] = [
    metamodel_cast,
    no_threads,
    cma_in_one_dimension,
    bo_duplicates,
]


@contextmanager
def repaired() -> Iterator[None]:
    """Apply every repair for the length of a block."""
    with ExitStack() as undo:
        for repair in REPAIRS:
            repair(undo)
        yield
