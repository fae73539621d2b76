"""A problem's stored settings: how they compare, for merging and the gate, and their `Case`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

import numpy as np

from optarena.errors import InputError
from optarena.plan.model import Case, Rule
from optarena.plan.records import OBSERVED
from optarena.plugin.options import check_options
from optarena.plugin.registry import registry
from optarena.results.cell import Place
from optarena.results.wording import place_name
from optarena.usercode.references import CodeRef, Factory

Problems: TypeAlias = Mapping[Place, Mapping[str, Any]]
"""The settings of each problem."""

_NOT_KEPT = ("plugin", "shiftable", "probe", "checkpoints")
"""These may differ between releases or machines while the problem stays the same."""
_VECTORS = ("lower", "upper", "start_lower", "start_upper", "x0")
_MOST_DIFFERENCES = 8


def _portable(value: Any) -> Any:
    """JSON data without what varies by machine: last bits, folders and memory addresses."""
    if isinstance(value, Mapping):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.12g}")
    if isinstance(value, str):
        if value.startswith("/") or PureWindowsPath(value).is_absolute():
            return PureWindowsPath(value).name
        return re.sub(r" at 0x[0-9a-fA-F]+", "", value)
    return value


def settings_of(described: Mapping[str, Any]) -> dict[str, Any]:
    """The part of `Case.describe()` that a baseline keeps, in a form that no machine alters."""
    settings = {key: _portable(value) for key, value in described.items() if key not in _NOT_KEPT}
    for key in _VECTORS:
        if isinstance(settings[key], list) and len(set(settings[key])) == 1:
            settings[key] = settings[key][0]
    # These two are used as they are written: the label as a key, the name as a seed.
    return settings | {"label": described["label"], "name": described["name"]}


def place_of(settings: Mapping[str, Any]) -> Place:
    """The label and dimension in a problem's settings."""
    return settings["label"], settings["dimension"]


def plugin_case(description: Mapping[str, Any]) -> Case | None:
    """A problem as its plugin now defines it; None if it is made of users' code, or is gone."""
    if description["probe"] or not description["plugin"]:
        return None
    try:
        spec = (registered := registry().problems.find(description["name"])).spec
        # Options are stored as JSON data, so they must be converted to their declared types again.
        given = {k: value for k, value in description["options"].items() if k not in spec.fixed}
        options = check_options(registered.load(), given, spec.fixed, Path.cwd(), takes_run=False)
    except InputError:
        return None
    names = {field.name for field in fields(Case)} & description.keys()
    settings = {name: description[name] for name in names}
    for name in _VECTORS:
        if settings[name] is not None:
            settings[name] = np.array(settings[name], float)
    settings["success"] = Rule(**settings["success"])
    return Case(factory=Factory(CodeRef(spec.target), options), cost=spec.cost, **settings)


def differing_settings(
    old: Mapping[str, Any], new: Mapping[str, Any], ignore: str
) -> Iterator[tuple[str, Any, Any]]:
    """The name and the two values of each setting in which two descriptions of a problem differ.

    It leaves out the field `ignore`, the observations, and any field that only `new` has.
    """
    old, new = settings_of(old), settings_of(new)
    for key in (key for key in old if key not in (*OBSERVED, ignore)):
        was, now = old[key], new.get(key)
        parts = [(key, was, now)]
        if isinstance(was, dict) and isinstance(now, dict):
            parts = [(f"{key}.{inner}", was.get(inner), now.get(inner)) for inner in was | now]
        yield from ((name, before, after) for name, before, after in parts if before != after)


def refuse_differences(
    heading: str, differences: Iterable[tuple[Place | None, str]], remedy: str
) -> None:
    """Raise `InputError` if there are differences, each on a problem or else of the whole suite."""
    found: dict[str, list[Place | None]] = defaultdict(list)
    for place, text in differences:
        found[text].append(place)
    lines = []
    for text, (first, *rest) in found.items():
        more = f" and {len(rest)} more" if rest else ""
        lines.append(f"{place_name(first)}{more}: {text}" if first else text)
    if len(lines) > _MOST_DIFFERENCES:
        lines[_MOST_DIFFERENCES:] = [f"and {len(lines) - _MOST_DIFFERENCES} more differences"]
    if lines:
        raise InputError("\n  ".join([heading, *lines, remedy]))
