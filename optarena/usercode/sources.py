"""Imports a user's own modules, and keeps their text for workers and for `--resume`.

Python trusts a module that is already loaded, and a .pyc whose size and second match. Neither
will do here: each plan imports the user's code afresh from its text, and workers are sent that
text, so an edit in the night cannot mix two versions in one folder.
"""

import ast
import hashlib
import importlib
import linecache
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from optarena.errors import InputError
from optarena.usercode.installed import is_installed, is_ours
from optarena.usercode.usage import clear_usage, in_users_code, users_code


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


_modules: dict[str, Module] = {}
_pinned: set[str] = set()
_loaded: set[str] = set()
_added_to_path: list[str] = []


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        if fullname not in _pinned:
            _modules[fullname] = Module(Path(self.path), Path(self.path).read_bytes())
        text = _modules[fullname].text or b""
        _loaded.add(fullname)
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
        module = _modules.get(name)
        if module is None and in_users_code() and (path is None or _parent(name) in _modules):
            module = _register(name, None)  # an import by a computed name
        if module is None:
            return None
        if module.text is None:
            _loaded.add(name)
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
            _added_to_path.append(folder)


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _locate(name: str, folder: Path | None) -> Path | None:
    """The file or folder of a user's module, without importing anything. None for a library's."""
    if parent := _parent(name):
        inside = _modules[parent].folder if parent in _modules else None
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
        return _modules.get(name)
    if name not in _modules:
        _modules[name] = Module(path, None if path.is_dir() else path.read_bytes())
    elif not path.samefile(_modules[name].path):
        raise InputError(
            f"{_modules[name].path} and {path} are both imported as {name!r}, and one process"
            " can hold only one of them; rename one"
        )
    return _modules[name]


@lru_cache(1024)
def _statements(text: bytes) -> list[str]:
    """Each name that the text may import, in any function. A relative one starts with dots."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # an extension module, or a fault that importing reports
        return []
    names: list[str] = []
    for node in ast.walk(tree):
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
    found: dict[str, Module] = {}
    others: set[str] = set()
    waiting = list(names)
    while waiting:
        parts = waiting.pop().split(".")
        for name in (".".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
            if name in found:
                continue
            if name in others or (module := _register(name, folder)) is None:
                others.add(parts[0])
                break
            found[name] = module
            waiting += _imports(name, module)
    return found, others - found.keys()


def _is_stale(name: str, module: Module) -> bool:
    """Whether the caller imported this name earlier, from another file or before an edit."""
    if name in _loaded or module.text is None or name not in sys.modules:
        return False
    import psutil

    file = getattr(sys.modules[name], "__file__", None) or ""
    if not Path(file).is_file() or not module.path.samefile(file):
        if is_installed(file):
            raise InputError(f"{module.path} has the name of the library {name!r}; rename it")
        return True
    return bool(module.path.stat().st_mtime >= psutil.Process().create_time() - 1)


def _evict(names: Iterable[str]) -> None:
    gone = set(names)
    for name in list(sys.modules):
        if name in gone or name.partition(".")[0] in gone:
            del sys.modules[name]


def module_name(file: Path) -> str:
    """The name under which a user's file is imported. Two files never share one."""
    stem = re.sub(r"\W", "_", file.stem)
    return f"_optarena_{stem}_{hashlib.sha256(os.fsencode(file)).hexdigest()[:12]}"


def is_known(name: str) -> bool:
    """Whether a module's text is in hand."""
    return name in _modules


def was_imported(name: str) -> bool:
    """Whether a module was imported from its text for this plan, as a worker would import it."""
    return name in _loaded


def import_users(name: str, folder: Path, file: Path | None = None) -> ModuleType:
    """Import a module that a suite names, looking in `folder` first."""
    if name not in _pinned:
        _install([folder])
        if name not in _modules:
            PathFinder.invalidate_caches()
            if file:
                _modules[name] = Module(file, file.read_bytes())
        found = reached_from([name], folder)[0]
        if any(_is_stale(*item) for item in found.items()):
            _evict(found.keys() - _loaded)
    with users_code():
        return importlib.import_module(name)


def forget() -> None:
    """Unload the user's modules, so that the next plan reads them again."""
    if _pinned or in_users_code():  # a suite inside a run, as with `optarena.minimize`
        return
    clear_usage()
    if _loaded or _added_to_path:
        _evict(_loaded)
        sys.path[:] = [folder for folder in sys.path if folder not in _added_to_path]
    for collection in (_modules, _loaded, _added_to_path):
        collection.clear()


def snapshot() -> dict[str, Module]:
    """The user's modules that the plan has met."""
    return dict(_modules)


def pin(modules: Mapping[str, Module], folders: Iterable[Path]) -> None:
    """In a worker: import these texts, whatever the disk holds by now."""
    _modules.update(modules)
    _pinned.update(modules)
    _install(folders)
