"""Turns the `name` of a suite's item into code: a plugin's, a user's file, or an object."""

from dataclasses import dataclass
from typing import Any, Generic

from optarena.plugin.registry import Catalog, S, is_pattern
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
    names = dict.fromkeys(offer.spec.name for offer in catalog.offers(name)) if pattern else [name]
    if not names:
        remedy = catalog.remedy(name)
        raise source.error(place, f"is {name!r}, which matches no {catalog.kind}; {remedy}")
    with source.blame(place):
        offers = [catalog.find(each) for each in names]
    if all(offer.spec.unavailable for offer in offers):
        raise source.error(
            place, f"is {name!r}, which is unavailable: {offers[0].spec.unavailable}"
        )
    return [
        Named(
            offer.spec.name,
            CodeRef(offer.spec.target, suite_code=process.code),
            offer.spec,
            f"{offer.plugin.distribution} {offer.plugin.version}",
            pattern,
        )
        for offer in offers
    ]
