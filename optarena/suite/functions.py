"""Tells which of a suite's problems are one test function, and so one piece of evidence."""

import inspect
from collections.abc import Hashable, Sequence
from typing import Any

from optarena.plugin.specs import ProblemSpec
from optarena.suite.names import Named
from optarena.suite.schema import ProblemModel


def _identity(code: Any) -> Hashable:
    """A key that is equal for one function, whatever options a partial or closure gives it."""
    code = getattr(code, "func", code)
    if not inspect.isfunction(code):
        return id(getattr(code, "__self__", code)), getattr(code, "__name__", "")
    held = [*inspect.getclosurevars(code).nonlocals.values(), *(code.__defaults__ or ())]
    return id(code.__code__), *(id(value) for value in held if callable(value))


def function_name(
    named: Named[ProblemSpec], item: ProblemModel, items: Sequence[ProblemModel]
) -> str:
    """A name shared by problems that differ only in dimension, noise, options or other settings.

    Functions passed as objects may share a name, as lambdas do. Their first labels tell them apart.
    """
    if named.spec is not None:
        return named.spec.variant_of or named.name
    if isinstance(item.name, str):
        return named.name.removeprefix("./")
    identity = _identity(item.name)
    objects = [other for other in items if not isinstance(other.name, str)]
    if all(_identity(other.name) == identity for other in objects) and named.name != "<lambda>":
        return named.name
    first = next(other for other in objects if _identity(other.name) == identity)
    return first.label or named.name
