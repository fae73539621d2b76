"""Whether two sets of runs met the same problems under the same rules."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

from optarena.errors import InputError
from optarena.plan.records import OBSERVED

ProblemKey: TypeAlias = tuple[str, int]
"""A problem's label and dimension."""
Problems: TypeAlias = Mapping[ProblemKey, Mapping[str, Any]]
"""The settings of each problem."""

_NOT_KEPT = ("plugin", "shiftable", "probe", "checkpoints")
_NO_RULES = (*OBSERVED, "noisy")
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


def place_of(settings: Mapping[str, Any]) -> ProblemKey:
    """The label and dimension in a problem's settings."""
    return settings["label"], settings["dimension"]


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) < 80 else f"{text[:76]}..."


def settings_that_differ(
    old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[tuple[str, Any, Any]]:
    """The name and the two values of each setting in which two descriptions of a problem differ.

    Observations are no settings, and neither is a field that only a later release describes.
    """
    old, new = settings_of(old), settings_of(new)
    for key in (key for key in old if key not in _NO_RULES):
        was, now = old[key], new.get(key)
        parts = [(key, was, now)]
        if isinstance(was, dict) and isinstance(now, dict):
            parts = [(f"{key}.{inner}", was.get(inner), now.get(inner)) for inner in was | now]
        yield from ((name, before, after) for name, before, after in parts if before != after)


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    """Each of the baseline's settings that has changed, in words."""
    for name, before, after in settings_that_differ(old, new):
        yield f"{name} is {_shown(after)}, and was {_shown(before)}"


def refuse(file: Path, faults: Iterable[tuple[ProblemKey, str]]) -> None:
    """Raise an error that lists the differences from a baseline, if there are any."""
    places: dict[str, list[str]] = defaultdict(list)
    for (label, dimension), fault in faults:
        places[fault].append(f"{label} {dimension}-D")
    lines = [
        f"{first}{f' and {len(rest)} more' if rest else ''}: {fault}"
        for fault, (first, *rest) in places.items()
    ]
    if len(lines) > _MOST_DIFFERENCES:
        lines[_MOST_DIFFERENCES:] = [f"and {len(lines) - _MOST_DIFFERENCES} more differences"]
    if lines:
        remedy = "Restore the suite, or run it and write a new baseline with `optarena baseline`."
        raise InputError("\n  ".join([f"{file} was made under other rules:", *lines, remedy]))
