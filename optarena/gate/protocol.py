"""Whether two sets of runs met the same problems under the same rules."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

from optarena.errors import InputError

Place: TypeAlias = tuple[str, int]
"""A problem's label and dimension."""

_NO_RULES = ("plugin", "shiftable")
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
    """The part of `Case.describe()` that a baseline holds the results to."""
    settings = {key: _portable(value) for key, value in described.items() if key not in _NO_RULES}
    for key in _VECTORS:
        if settings[key] and len(set(settings[key])) == 1:
            settings[key] = settings[key][0]
    # These two are used as they are written: the label as a key, the name as a seed.
    return settings | {"label": described["label"], "name": described["name"]}


def place_of(settings: Mapping[str, Any]) -> Place:
    """The label and dimension in a problem's settings."""
    return settings["label"], settings["dimension"]


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) < 80 else f"{text[:76]}..."


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    """Each of the baseline's settings that has changed. A later release may add others."""
    for key, was in old.items():
        now = new.get(key)
        parts = [(key, was, now)]
        if isinstance(was, dict) and isinstance(now, dict):
            parts = [(f"{key}.{inner}", was.get(inner), now.get(inner)) for inner in was | now]
        for name, before, after in parts:
            if before != after:
                yield f"{name} is {_shown(after)}, and was {_shown(before)}"


def refuse(file: Path, faults: Iterable[tuple[Place, str]]) -> None:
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
