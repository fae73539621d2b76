"""What adapters share: checks of a library's options, and care of the global generators."""

import copy
import random
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import optarena
from optarena.errors import OptionError, suggestion

_rehearsed: set[str] = set()


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    """Raise `OptionError` for a name that the library would ignore or meet only in a run."""
    for name in given:
        if name not in known:
            raise OptionError(name, f"is not an option; {suggestion(name, known)}")


def _failure(adapter: Any, options: dict[str, Any], budget: int) -> Exception | None:
    stand_in = copy.copy(adapter)
    stand_in.options = options
    try:
        optarena.minimize(
            lambda x: x @ x, [1, 2, 3, 4], (-5, 5), stand_in, budget, gradient=lambda x: 2 * x
        )
    except Exception as error:
        return error
    return None


def rehearse(adapter: Any, budget: int) -> None:
    """Try `adapter.options` in a short run, once a process, and name the one that fails.

    Most libraries look at a value only when they come to use it.
    """
    options = adapter.options
    if not options or (key := repr((type(adapter), vars(adapter)))) in _rehearsed:
        return
    if error := _failure(adapter, options, budget):
        others = ((name, {k: v for k, v in options.items() if k != name}) for name in options)
        cures = (name for name, rest in others if not _failure(adapter, rest, budget))
        name = next(cures, next(iter(options)))
        reason = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise OptionError(name, f"is {options[name]!r}, which fails with {reason}; change it")
    _rehearsed.add(key)


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed `numpy.random` and `random` for a library that draws from them, then put them back."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
