"""Turns the `name` of a suite's item into code: a plugin's, a user's file, or an object."""

import inspect
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from optarena.plugin.registry import Catalog, Registered, S, is_pattern
from optarena.plugin.specs import ProblemSpec
from optarena.suite.schema import ProblemModel
from optarena.suite.source import KeyPath, Source
from optarena.suite.values import same_spelling
from optarena.usercode.references import CodeRef, is_ready_made
from optarena.usercode.state import process


@dataclass(frozen=True)
class Named(Generic[S]):
    """What a name refers to. `spec` is None for a user's own code."""

    name: str
    target: CodeRef
    spec: S | None = None
    plugin: str = ""
    by_pattern: bool = False

    def labelled(self, label: str | None) -> str:
        """Its label, given the item's. The matches of a glob are told apart by their names."""
        return f"{label} {self.name}" if label and self.by_pattern else label or self.name


def user_target(source: Source, place: KeyPath, name: Any) -> CodeRef:
    """A reference to a user's code, which is checked to exist and to be usable."""
    if isinstance(name, str) and ":" in name:
        target = CodeRef(name, source.folder, suite_code=process.code)
        with source.blame(place):
            code = target.load()
    else:
        code = getattr(name, "func", name)  # A partial is named after its function.
        text = getattr(code, "__name__", type(code).__name__)
        target = CodeRef(text, value=name, suite_code=process.code)
    if not callable(code) and not is_ready_made(code):
        remedy = 'name a function or class, as in "mine.py:name"'
        raise source.error(place, f"is {name!r}; {remedy}")
    return target


def _named(registered: Registered[S], by_pattern: bool) -> Named[S]:
    spec, plugin = registered.spec, registered.plugin
    target = CodeRef(spec.target, suite_code=process.code)
    return Named(spec.name, target, spec, f"{plugin.distribution} {plugin.version}", by_pattern)


def look_up(source: Source, place: KeyPath, name: Any, catalog: Catalog[S]) -> list[Named[S]]:
    """Everything that a name or glob refers to."""
    if name is None:
        raise source.error(place, f"is empty; see `optarena list-{catalog.kind}s`")
    if isinstance(name, str) and name.endswith(".py"):
        raise source.error(place, f'is {name!r}; add the function or class, as in "{name}:name"')
    if not isinstance(name, str) or ":" in name:
        target = user_target(source, place, name)
        return [Named(same_spelling(target.text), target)]
    name = name.strip()
    pattern = is_pattern(name) and name not in catalog.claims
    names = dict.fromkeys(each.spec.name for each in catalog.offers(name)) if pattern else [name]
    if not names:
        remedy = catalog.remedy(name)
        raise source.error(place, f"is {name!r}, which matches no {catalog.kind}; {remedy}")
    with source.blame(place):
        found = [catalog.find(each) for each in names]
    if all(registered.spec.unavailable for registered in found):
        raise source.error(place, f"is {name!r}, which is unavailable: {found[0].spec.unavailable}")
    return [_named(registered, pattern) for registered in found]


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
    """The name of a problem's test function, which counts as one piece of evidence.

    Problems share it if they differ only in dimension, noise, options or other settings.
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
