"""References to code that travel to workers and are imported there."""

import hashlib
import importlib
import inspect
import sys
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from optarena.errors import InputError, suggestion


def _import_file(path: Path) -> ModuleType:
    """Run a user's file as a module, again only if its text has changed."""
    source = path.read_bytes()
    name = f"_optarena_{path.stem}_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec is not None
        sys.modules[name] = module = module_from_spec(spec)
        try:  # compiled here because a .pyc is trusted if the size and the second match
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@dataclass(frozen=True)
class Target:
    """`module:attribute` or `file.py:attribute`; or, with `value`, an object in hand."""

    text: str
    folder: Path | None = None
    """Where a user's files and modules are looked for."""
    value: Any = None

    @property
    def file(self) -> Path | None:
        """The user's file, if the target names one."""
        place = self.text.rpartition(":")[0]
        if self.value is None and self.folder and place.endswith(".py"):
            return self.folder / Path(place).expanduser()
        return None

    def load(self) -> Any:
        """Import the code."""
        if self.value is not None:
            return self.value
        place, _, attribute = self.text.rpartition(":")
        file = self.file
        if file and not file.is_file():
            remedy = suggestion(place, (p.name for p in file.parent.glob("*.py")), "check the path")
            raise InputError(f"there is no file {file}; {remedy}")
        if (folder := file.parent if file else self.folder) and str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        found: Any = _import_file(file) if file else importlib.import_module(place)
        for part in attribute.split("."):
            if not hasattr(found, part):
                names = [n for n, v in vars(found).items() if callable(v) and n[0] != "_"]
                remedy = suggestion(part, names, "define it, or correct the name")
                raise InputError(f"{place} has no {part!r}; {remedy}")
            found = getattr(found, part)
        return found


def is_ready_made(code: Any) -> bool:
    """Whether code is an optimizer or problem object, as opposed to a class or function."""
    methods = ("minimize", "minimize_batch", "instances")
    return not inspect.isclass(code) and any(hasattr(code, method) for method in methods)


@dataclass(frozen=True)
class Recipe:
    """Code and the keyword arguments to use it with."""

    target: Target
    options: Mapping[str, Any] = field(default_factory=dict)

    def problem(self) -> Any:
        """Build a `Problem`."""
        code = self.target.load()
        return code if is_ready_made(code) else code(**self.options)

    def optimizer(self, code: Any) -> Any:
        """Build a new optimizer from the loaded target, so that no state passes between runs."""
        if is_ready_made(code):
            return deepcopy(code)
        if inspect.isclass(code):
            return code(**deepcopy(dict(self.options)))
        return _FunctionOptimizer(partial(code, **deepcopy(dict(self.options))))


@dataclass(frozen=True)
class _FunctionOptimizer:
    minimize: Any

    @property
    def minimize_batch(self) -> Any:
        return self.minimize


def is_lock_step(code: Any) -> bool:
    """Whether an optimizer has `minimize_batch`, or is a function that takes a `batch` first."""
    if inspect.isclass(code) or is_ready_made(code):
        return hasattr(code, "minimize_batch")
    first = next(iter(inspect.signature(code).parameters.values()), None)
    if first is None:
        return False
    annotation = getattr(first.annotation, "__name__", str(first.annotation))
    return first.name == "batch" or annotation.rpartition(".")[2] == "Batch"
