"""Checks the options that an adapter passes on to its library. Each check raises `OptionError`."""

import copy
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from optarena.errors import OptionError, suggestion
from optarena.plugin.options import check_options

_rehearsed: set[str] = set()


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of the `given` names that is not `known`, and suggest a correction."""
    for name in given:
        if name not in known:
            raise OptionError(name, f"is not an option; {suggestion(name, known)}")


def keyword_options(code: Any, given: dict[str, Any], reserved: Iterable[str]) -> dict[str, Any]:
    """The `given` options, checked and converted by the signature of `code`, a class or function.

    `reserved` names the parameters that the adapter sets itself, and that users therefore cannot.
    """
    checked = check_options(code, given, dict.fromkeys(reserved), Path(), takes_run=False)
    return {name: checked[name] for name in given}


def try_options(options: dict[str, Any], attempt: Callable[[dict[str, Any]], object]) -> None:
    """Call `attempt(options)`. If it raises, refuse the option without which it succeeds."""

    def failure(subset: dict[str, Any]) -> Exception | None:
        try:
            attempt(subset)
        except Exception as error:
            return error
        return None

    if options and (error := failure(options)):
        others = ((name, {k: v for k, v in options.items() if k != name}) for name in options)
        name = next((name for name, rest in others if not failure(rest)), next(iter(options)))
        reason = f"{type(error).__name__}: {error}".removesuffix(": ").splitlines()[0]
        raise OptionError(name, f"is {options[name]!r}, which fails with {reason}; change it")


def rehearse(adapter: Any, budget: int) -> None:
    """Try the dict `adapter.options` in a run of `budget` evaluations on a 4-D sphere.

    Most libraries check a value only when they come to use it. Call this at the end of the
    adapter's constructor. It runs a shallow copy, once in each process for each setting.
    """

    def attempt(options: dict[str, Any]) -> None:
        from optarena.api import minimize  # a worker with no options to try never needs it

        stand_in = copy.copy(adapter)
        stand_in.options = options
        minimize(lambda x: x @ x, [1, 2, 3, 4], (-5, 5), stand_in, budget, gradient=lambda x: 2 * x)

    if adapter.options and (key := repr((type(adapter), vars(adapter)))) not in _rehearsed:
        try_options(adapter.options, attempt)
        _rehearsed.add(key)
