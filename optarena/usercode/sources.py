"""Imports a user's own modules, and keeps their text for workers and for `--resume`.

Python trusts a module that is already loaded, and a .pyc whose size and second match. Neither
will do here: each plan imports the user's code afresh from its text, and workers are sent that
text, so an edit during the runs cannot mix two versions in one folder. A plan keeps its modules,
whatever else is planned before it runs.
"""

import ast
import hashlib
import importlib
import linecache
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from optarena.errors import InputError
from optarena.usercode.packages import is_installed, is_ours
from optarena.usercode.usage import clear_usage, in_users_code, note_reads, reads_so_far, users_code


class Module(NamedTuple):
    """A user's module. A folder without `__init__.py` is a package that has no text."""

    path: Path
    text: bytes | None

    @property
    def folder(self) -> Path | None:
        """Where its submodules are, if it is a package."""
        if self.text is None:
            return self.path
        return self.path.parent if self.path.stem == "__init__" else None


@dataclass(eq=False)
class SuiteCode:
    """The user's modules as one suite read them. One suite's are importable at a time."""

    modules: dict[str, Module] = field(default_factory=dict)
    loaded: set[str] = field(default_factory=set)
    """The modules that have been imported from their text."""
    added_to_path: list[str] = field(default_factory=list)
    files_read: set[str] = field(default_factory=set)
    """The files that the user's code opened during planning."""
    unloaded: dict[str, ModuleType] = field(default_factory=dict)
    """The module objects, kept out of `sys.modules` while another suite's code is active."""
    reached: dict[object, tuple[dict[str, Module], set[str]]] = field(default_factory=dict)
    """The answers of `reached_from`, which a grid asks for again at each of its points."""
    being_planned: bool = False

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A copy is None, because a worker is sent the texts once and not with each reference."""
        return type(None), ()


_BLOCKS = "body", "orelse", "finalbody", "handlers", "cases"
_MANY_MODULES = 300
_active = SuiteCode()
_pinned: set[str] = set()


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # During planning, one module may write another before it imports it.
        running = in_users_code() and not _active.being_planned
        if not (fullname in _pinned or (running and fullname in _active.modules)):
            _active.modules[fullname] = Module(Path(self.path), Path(self.path).read_bytes())
        text = _active.modules[fullname].text or b""
        _active.loaded.add(fullname)
        code = compile(text, self.path, "exec", dont_inherit=True)
        if fullname in _pinned:  # so that tracebacks quote the text that ran
            lines = decode_source(text).splitlines(keepends=True)
            linecache.cache[self.path] = len(text), None, lines, self.path
        return code


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        module = _active.modules.get(name)
        if (
            module is None
            and in_users_code()
            and (path is None or _parent(name) in _active.modules)
        ):
            module = _register(name, None)  # an import by a computed name
        if module is None:
            return None
        if module.text is None:
            _active.loaded.add(name)
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(module.path)]
            return spec
        loader = _Loader(name, str(module.path)) if module.path.suffix == ".py" else None
        return spec_from_file_location(name, module.path, loader=loader)


def _install(folders: Iterable[Path]) -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for folder in map(str, folders):
        if folder not in sys.path:  # last, so that a stray random.py there shadows no library
            sys.path.append(folder)
            _active.added_to_path.append(folder)


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _locate(name: str, folder: Path | None) -> Path | None:
    """The file or folder of a user's module, without importing anything. None for a library's."""
    if parent := _parent(name):
        inside = _active.modules[parent].folder if parent in _active.modules else None
        spec = PathFinder.find_spec(name[len(parent) + 1 :], [str(inside)]) if inside else None
    elif is_ours(name) or name in sys.stdlib_module_names or name == "__main__":
        return None
    else:
        spec = PathFinder.find_spec(name, [str(folder), *sys.path]) if folder else None
        others = (finder for finder in sys.meta_path if finder is not _Finder)
        spec = spec or next(filter(None, (other.find_spec(name, None) for other in others)), None)
    if spec is None:
        return None
    place = (
        spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), "")
    )
    return Path(place).absolute() if place and not is_installed(place) else None


def _register(name: str, folder: Path | None) -> Module | None:
    path = None if name in _pinned else _locate(name, folder)
    if path is None or not path.exists():
        return _active.modules.get(name)
    if name not in _active.modules:
        _active.modules[name] = Module(path, None if path.is_dir() else path.read_bytes())
    elif not path.samefile(_active.modules[name].path):
        raise InputError(
            f"{_active.modules[name].path} and {path} are both imported as {name!r}, and one"
            " process can hold only one of them; rename one"
        )
    return _active.modules[name]


@lru_cache(2**14)
def _statements(text: bytes) -> list[str]:
    """Each name that the text may import, in any function. A relative one starts with dots."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # an extension module, or a fault that importing reports
        return []
    names: list[str] = []
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        for block in _BLOCKS:  # expressions, which are most of a tree, hold no imports
            waiting += getattr(node, block, ())
        if isinstance(node, ast.Import):
            names += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            stem = "." * node.level + (f"{node.module}." if node.module else "")
            names += (stem + alias.name for alias in node.names)
    return names


def _imports(name: str, module: Module) -> Iterator[str]:
    for statement in _statements(module.text or b""):
        try:
            yield resolve_name(statement, name if module.folder else _parent(name))
        except ImportError:
            continue


def reached_from(
    names: Iterable[str], folder: Path | None = None
) -> tuple[dict[str, Module], set[str]]:
    """The user's modules that importing these can load, and the top-level names of the others."""
    question = frozenset(names), folder
    if question not in _active.reached:
        _active.reached[question] = _follow_imports(*question)
    return _active.reached[question]


def _follow_imports(
    names: Iterable[str], folder: Path | None
) -> tuple[dict[str, Module], set[str]]:
    found: dict[str, Module] = {}
    absent: set[str] = set()
    waiting = sorted(names)
    while waiting:
        parts = waiting.pop().split(".")
        for name in (".".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
            if name in found:
                continue
            if name in absent or (module := _register(name, folder)) is None:
                absent.add(name)
                break
            found[name] = module
            waiting += _imports(name, module)
            if len(found) == _MANY_MODULES:
                largest, _ = Counter(each.partition(".")[0] for each in found).most_common(1)[0]
                _tell_of_many_modules(found[largest].folder or module.path.parent)
    return found, {name for name in absent if "." not in name}


@cache
def _tell_of_many_modules(folder: Path) -> None:
    logging.getLogger("optarena").warning(
        f"reading hundreds of modules in {folder} as your own code, so that edits are noticed;"
        " if that is a library, install it with pip and this step is skipped"
    )


def _is_stale(name: str, module: Module) -> bool:
    """Whether the caller imported this name earlier, from another file or before an edit."""
    if name in _active.loaded or module.text is None or name not in sys.modules:
        return False
    import psutil

    file = getattr(sys.modules[name], "__file__", None) or ""
    if not Path(file).is_file() or not module.path.samefile(file):
        if is_installed(file):
            raise InputError(f"{module.path} has the name of the library {name!r}; rename it")
        return True
    return bool(module.path.stat().st_mtime >= psutil.Process().create_time() - 1)


def _evict(names: Iterable[str]) -> dict[str, ModuleType]:
    """Take these modules and their submodules out of `sys.modules`, and return them."""
    gone = set(names)
    loaded = list(sys.modules) if gone else []
    leaving = [name for name in loaded if name in gone or name.partition(".")[0] in gone]
    return {name: sys.modules.pop(name) for name in leaving}


def module_name(file: Path) -> str:
    """The name under which a user's file is imported. Two files never share one."""
    stem = re.sub(r"\W", "_", file.stem)
    return f"_optarena_{stem}_{hashlib.sha256(os.fsencode(file)).hexdigest()[:12]}"


def is_known(name: str) -> bool:
    """Whether a module's text is in hand."""
    return name in _active.modules


def was_imported(name: str) -> bool:
    """Whether a module was imported from its text for this plan, as a worker would import it."""
    return name in _active.loaded


def import_users(name: str, folder: Path, file: Path | None = None) -> ModuleType:
    """Import a module that a suite names, looking in `folder` first."""
    if name not in _pinned:
        _install([folder])
        if name not in _active.modules:
            PathFinder.invalidate_caches()
            if file:
                _active.modules[name] = Module(file, file.read_bytes())
        found = reached_from([name], folder)[0]
        if any(_is_stale(*item) for item in found.items()):
            _evict(found.keys() - _active.loaded)
    if name not in sys.modules:  # importing it may write modules, or extend `sys.path`
        _active.reached.clear()
    with users_code():
        return importlib.import_module(name)


def active_code() -> SuiteCode:
    """The code that imports now draw on."""
    return _active


def activate(code: SuiteCode | None) -> None:
    """Put a suite's modules in the place of the last suite's, just as they were left."""
    global _active
    if code is None or code is _active or _active.being_planned:
        return
    _active.unloaded = _evict(_active.loaded)
    sys.path[:] = [folder for folder in sys.path if folder not in _active.added_to_path]
    _active = code
    sys.modules.update(code.unloaded)
    sys.path.extend(folder for folder in code.added_to_path if folder not in sys.path)
    note_reads(code.files_read)


@contextmanager
def planning() -> Iterator[None]:
    """Mark the planning of a suite, for which the user's code is imported afresh.

    A suite that is planned inside another's planning or runs, as by `optarena.minimize`, shares
    the code of the outer one.
    """
    if _pinned or in_users_code() or _active.being_planned:
        yield
        return
    clear_usage()
    activate(code := SuiteCode(being_planned=True))
    try:
        yield
    finally:
        code.being_planned, code.files_read = False, reads_so_far()


def snapshot() -> dict[str, Module]:
    """The user's modules that the plan has met."""
    return dict(_active.modules)


def pin(modules: Mapping[str, Module], folders: Iterable[Path]) -> None:
    """In a worker: import these texts, whatever the disk holds by now."""
    _active.modules.update(modules)
    _active.reached.clear()
    _pinned.update(modules)
    _install(folders)
