"""Weights files: safetensors that say what they are for and how they were made."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from optarena import OptionError

FORMAT = 1
_KEY = "optarena"
_RECORD = {"kind": str, "settings": dict, "seed": int, "command": str, "notes": dict}

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Weights:
    """A network's arrays, with their provenance."""

    kind: str
    """The optimizer that they are for, as `optarena train` names it."""
    arrays: Arrays
    settings: Mapping[str, Any]
    seed: int
    command: str
    notes: Mapping[str, Any] = field(default_factory=dict)
    """What training found, such as a validation score."""
    path: Path | None = None

    def _unsuitable(self, complaint: str) -> OptionError:
        """The error for weights that do not suit the optimizer that was given them."""
        return _refusal(self.path, self.kind, complaint)

    def setting(self, name: str, of_type: type) -> Any:
        """The stored setting of this name. Raises `OptionError` unless it has this type."""
        if not isinstance(value := self.settings.get(name), of_type):
            raise self._unsuitable(f"has no usable setting {name!r}")
        return value

    def expect(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Refuse the weights unless they have these arrays, in these shapes."""
        for name, shape in shapes.items():
            if name not in self.arrays:
                raise self._unsuitable(f"lacks the array {name!r}")
            if (found := self.arrays[name].shape) != tuple(shape):
                raise self._unsuitable(f"has {name!r} in the shape {found}, not {tuple(shape)}")


def _refusal(path: Path | None, kind: str, complaint: str) -> OptionError:
    remedy = f"use a file written by `optarena train {kind}`"
    return OptionError("weights", f"is {path}, which {complaint}; {remedy}")


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


def save_weights(path: Path, weights: Weights, *, half: bool = False) -> None:
    """Write the file. `half` stores floating-point arrays as float16."""
    # Imported here, so that a worker that only reads weights does not load the suite reader.
    from optarena.training import write_atomically

    arrays = {
        name: np.array(array, np.float16 if half and array.dtype.kind == "f" else None, order="C")
        for name, array in weights.arrays.items()
    }
    record = {name: getattr(weights, name) for name in _RECORD}
    record |= {"format": FORMAT, "sha256": _digest(arrays)}
    # One key, because safetensors writes several in an order that differs from run to run.
    write_atomically(path, save(arrays, {_KEY: json.dumps(record, sort_keys=True)}))


def load_weights(path: Path, kind: str) -> Weights:
    """Read a file, or reuse it if it is unchanged. Arrays are read-only, and never float16.

    Raises `OptionError` for the option `weights`, so call it while the optimizer is built.
    """
    if not path.is_file():
        raise _refusal(path, kind, "is not a file" if path.exists() else "does not exist")
    stat = path.stat()
    return _read(path.absolute(), kind, (stat.st_ino, stat.st_mtime_ns, stat.st_size))


@lru_cache(maxsize=32)
def _read(path: Path, kind: str, _version: tuple[int, ...]) -> Weights:
    try:
        with safe_open(path, "numpy") as file:
            record = json.loads((file.metadata() or {}).get(_KEY, "null"))
            if not isinstance(record, dict):
                raise _refusal(path, kind, "was not written by optarena")
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    except (SafetensorError, OSError, json.JSONDecodeError) as error:
        raise _refusal(path, kind, f"is damaged or is not safetensors ({error})") from None
    if record.get("format") != FORMAT:
        found = f"has format {record.get('format')}, and this release reads format {FORMAT}"
        raise _refusal(path, kind, found)
    complete = all(isinstance(record.get(name), of_type) for name, of_type in _RECORD.items())
    if not complete or record.get("sha256") != _digest(arrays):
        raise _refusal(path, kind, "is damaged (it does not match its own record)")
    if record["kind"] != kind:
        raise _refusal(path, kind, f"holds weights for {record['kind']}")
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise _refusal(path, kind, f"has NaN or infinity in {name!r}")
        arrays[name] = array.astype(np.float32) if array.dtype == np.float16 else array
        arrays[name].flags.writeable = False
    return Weights(arrays=arrays, path=path, **{name: record[name] for name in _RECORD})
