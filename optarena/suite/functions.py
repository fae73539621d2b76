"""Tells which of a suite's problems are one test function, and so one piece of evidence."""

import inspect
from collections.abc import Hashable, Sequence
from typing import Any

from optarena.plugin.specs import ProblemSpec
from optarena.suite.names import Named
from optarena.suite.schema import ProblemModel


def _identity(code: Any) -> Hashable:
    """Equal for one function under any options, whether a partial or a closure supplies them."""
    code = getattr(code, "func", code)
    if not inspect.isfunction(code):
        return id(getattr(code, "__self__", code)), getattr(code, "__name__", "")
    held = [*inspect.getclosurevars(code).nonlocals.values(), *(code.__defaults__ or ())]
    return id(code.__code__), *(id(value) for value in held if callable(value))


def function_name(
    named: Named[ProblemSpec], item: ProblemModel, items: Sequence[ProblemModel]
) -> str:
    """What problems share if they differ only in dimension, noise, options or other settings.

    Objects in hand may share a name, as lambdas do. They are told apart by their first label.
    """
    if named.spec is not None:
        return named.spec.variant_of or named.name
    if isinstance(item.name, str):
        return named.name.removeprefix("./")
    identity = _identity(item.name)
    in_hand = [other for other in items if not isinstance(other.name, str)]
    if all(_identity(other.name) == identity for other in in_hand) and named.name != "<lambda>":
        return named.name
    first = next(other for other in in_hand if _identity(other.name) == identity)
    return first.label or named.name
