"""References to code that travel to workers and are imported there."""

import importlib
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from optarena.errors import InputError, suggestion
from optarena.usercode.state import SuiteCode, process


@dataclass(frozen=True)
class CodeRef:
    """Code named as `module:attribute` or `file.py:attribute`, or passed from Python as `value`."""

    text: str
    folder: Path | None = None
    """Where a user's files and modules are looked for."""
    value: Any = None
    suite_code: SuiteCode | None = field(default=None, compare=False, repr=False)
    """The user's modules as they were when the suite that names this was planned."""

    @property
    def file(self) -> Path | None:
        """The user's file, if the reference names one."""
        place = self.text.rpartition(":")[0]
        if self.value is None and self.folder and place.endswith(".py"):
            return self.folder / Path(place).expanduser()
        return None

    @property
    def home(self) -> Path | None:
        """Where the user's code finds its own imports."""
        return file.parent if (file := self.file) else self.folder

    @property
    def module(self) -> str:
        """The name that the code is imported by."""
        if file := self.file:
            from optarena.usercode.sources import module_name

            return module_name(file)
        return self.text.rpartition(":")[0]

    def _import(self) -> Any:
        if self.home is None:
            return importlib.import_module(self.module)
        from optarena.usercode import sources

        file = self.file
        if file and self.module not in process.code.modules and not file.is_file():
            nearby = (path.name for path in file.parent.glob("*.py"))
            remedy = suggestion(file.name, nearby, "check the path")
            raise InputError(f"there is no file {file}; {remedy}")
        return sources.import_users(self.module, self.home, file)

    def load(self) -> Any:
        """Import the code."""
        if self.suite_code and (self.folder or self.value is not None):
            from optarena.usercode.sources import activate

            activate(self.suite_code)
        if self.value is not None:
            return self.value
        place, _, attribute = self.text.rpartition(":")
        found = self._import()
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


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) in (dict, list, tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) is dict:
        return {key: _map_leaves(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_leaves(item, change) for item in value)
    return change(value)


@dataclass(frozen=True)
class Factory:
    """Code and the keyword arguments to use it with."""

    target: CodeRef
    options: Mapping[str, Any] = field(default_factory=dict)

    def parts(self) -> list[Any]:
        """The target and each option's value, with lists and mappings flattened."""
        return [self.target, *_leaves(self.options)]

    @property
    def targets(self) -> list[CodeRef]:
        """All the code that it refers to."""
        return [part for part in self.parts() if isinstance(part, CodeRef)]

    @property
    def is_users(self) -> bool:
        """Whether any of that code is the user's own, as opposed to a plugin's."""
        return any(target.folder or target.value is not None for target in self.targets)

    def files(self, folder: Path) -> list[Path]:
        """The paths that its options hold, and the files that they name as text."""
        paths = [part for part in self.parts() if isinstance(part, Path)]
        texts = [part for part in self.parts() if isinstance(part, str)]
        named = (base / text for text in texts for base in (folder, Path.cwd()))
        return list(dict.fromkeys([*paths, *filter(os.path.isfile, named)]))

    def changed(self, change: Callable[[Any], Any]) -> "Factory":
        """A copy with `change` applied to each option's value."""
        return replace(self, options=_map_leaves(self.options, change))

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
        function = partial(code, **deepcopy(dict(self.options)))
        return SimpleNamespace(minimize=function, minimize_batch=function)


def is_lock_step(code: Any) -> bool:
    """Whether an optimizer has `minimize_batch`, or is a function that takes a `batch` first."""
    if inspect.isclass(code) or is_ready_made(code):
        return hasattr(code, "minimize_batch")
    first = next(iter(inspect.signature(code).parameters.values()), None)
    if first is None:
        return False
    annotation = getattr(first.annotation, "__name__", str(first.annotation))
    return first.name == "batch" or annotation.rpartition(".")[2] == "Batch"
