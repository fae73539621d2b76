"""Imports a user's own modules, and keeps their text for workers and for `--resume`.

Python reuses a module that is already loaded, and a .pyc file whose source has the same size and
time stamp. Both can miss an edit, so each plan imports the user's code afresh from its text.
Workers are sent that text, so an edit during the runs cannot mix two versions in one folder.
A plan keeps its modules, whatever else is planned before it runs.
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
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from optarena.errors import InputError
from optarena.usercode.libraries import is_installed
from optarena.usercode.packages import is_ours
from optarena.usercode.state import Module, SuiteCode, process
from optarena.usercode.usage import clear_usage, in_users_code, users_code

_BLOCKS = "body", "orelse", "finalbody", "handlers", "cases"
_MANY_MODULES = 300


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        active = process.code
        # During planning the file is read again, as one module may write another and import it.
        running = in_users_code() and not active.being_planned
        if not (fullname in active.pinned or (running and fullname in active.modules)):
            active.modules[fullname] = Module(Path(self.path), Path(self.path).read_bytes())
        text = active.modules[fullname].text or b""
        active.loaded.add(fullname)
        code = compile(text, self.path, "exec", dont_inherit=True)
        if fullname in active.pinned:  # Tracebacks must quote the text that ran.
            lines = decode_source(text).splitlines(keepends=True)
            linecache.cache[self.path] = len(text), None, lines, self.path
        return code


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        known = process.code.modules
        module = known.get(name)
        if module is None and in_users_code() and (path is None or _parent(name) in known):
            module = _register(name, None)  # No import statement shows a computed name.
        if module is None:
            return None
        if module.text is None:
            process.code.loaded.add(name)
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(module.path)]
            return spec
        loader = _Loader(name, str(module.path)) if module.path.suffix == ".py" else None
        return spec_from_file_location(name, module.path, loader=loader)


def _install(folders: Iterable[Path]) -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for folder in map(str, folders):
        if folder not in sys.path:  # It goes last, so that a file in it shadows no library.
            sys.path.append(folder)
            process.code.added_to_path.append(folder)


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _locate(name: str, folder: Path | None) -> Path | None:
    """The file or folder of a user's module, without importing anything. None for a library's."""
    if parent := _parent(name):
        package = process.code.modules.get(parent)
        inside = package.folder if package else None
        spec = PathFinder.find_spec(name[len(parent) + 1 :], [str(inside)]) if inside else None
    elif name in sys.stdlib_module_names or name == "__main__" or is_ours(name):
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
    """Read a module's text for the active suite, unless it is known already or is a library's."""
    known = process.code.modules
    path = None if name in process.code.pinned else _locate(name, folder)
    if path is None or not path.exists():
        return known.get(name)
    if name not in known:
        known[name] = Module(path, None if path.is_dir() else path.read_bytes())
    elif not path.samefile(known[name].path):
        raise InputError(
            f"{known[name].path} and {path} are both imported as {name!r}, and one"
            " process can hold only one of them; rename one"
        )
    return known[name]


@lru_cache(2**14)
def _import_names(text: bytes) -> list[str]:
    """Each name that the text may import, in any function. A relative one starts with dots."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # It is an extension module, or importing will report it.
        return []
    names: list[str] = []
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        for block in _BLOCKS:  # Expressions, which are most of a tree, hold no imports.
            waiting += getattr(node, block, ())
        if isinstance(node, ast.Import):
            names += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            stem = "." * node.level + (f"{node.module}." if node.module else "")
            names += (stem + alias.name for alias in node.names)
    return names


def _imports(name: str, module: Module) -> Iterator[str]:
    for statement in _import_names(module.text or b""):
        try:
            yield resolve_name(statement, name if module.folder else _parent(name))
        except ImportError:
            continue


def reached_from(
    names: Collection[str], folder: Path | None = None
) -> tuple[dict[str, Module], set[str]]:
    """The user's modules that importing these can load, and the top-level names of the others."""
    question = frozenset(names), folder
    if question in process.code.reached:
        return process.code.reached[question]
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
    process.code.reached[question] = found, {name for name in absent if "." not in name}
    return process.code.reached[question]


@cache
def _tell_of_many_modules(folder: Path) -> None:
    logging.getLogger("optarena").warning(
        f"reading hundreds of modules in {folder} as your own code, so that edits are noticed;"
        " if that is a library, install it with pip and this step is skipped"
    )


def _is_stale(name: str, module: Module) -> bool:
    """Whether the caller imported this name earlier, from another file or before an edit."""
    if name in process.code.loaded or module.text is None or name not in sys.modules:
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


def import_users(name: str, folder: Path, file: Path | None = None) -> ModuleType:
    """Import a module that a suite names, looking in `folder` first."""
    if name not in process.code.pinned:
        _install([folder])
        if name not in process.code.modules:
            PathFinder.invalidate_caches()
            if file:
                process.code.modules[name] = Module(file, file.read_bytes())
        found = reached_from([name], folder)[0]
        if any(_is_stale(*item) for item in found.items()):
            _evict(found.keys() - process.code.loaded)
    if name not in sys.modules:  # Importing it may write modules, or extend `sys.path`.
        process.code.reached.clear()
    with users_code():
        return importlib.import_module(name)


def activate(code: SuiteCode | None) -> None:
    """Put a suite's modules in the place of the last suite's, just as they were left."""
    last = process.code
    if code is None or code is last or last.being_planned:
        return
    last.unloaded = _evict(last.loaded)
    sys.path[:] = [folder for folder in sys.path if folder not in last.added_to_path]
    process.code = code
    sys.modules.update(code.unloaded)
    sys.path.extend(folder for folder in code.added_to_path if folder not in sys.path)


@contextmanager
def planning() -> Iterator[None]:
    """Mark the planning of a suite, for which the user's code is imported afresh.

    A suite that is planned inside another's planning or runs, as by `optarena.minimize`, shares
    the code of the outer one.
    """
    if process.code.pinned or process.code.being_planned or in_users_code():
        yield
        return
    clear_usage()
    activate(code := SuiteCode(being_planned=True))
    try:
        yield
    finally:
        code.being_planned = False
        clear_usage()


def pin(modules: Mapping[str, Module], folders: Iterable[Path]) -> None:
    """Make a worker import these texts, whatever the disk holds by now."""
    process.code.modules.update(modules)
    process.code.pinned.update(modules)
    process.code.reached.clear()
    _install(folders)
