"""Tells optarena and its plugins from other code, and digests their files.

A plugin is a top-level package that an entry point of the group `optarena` names. A package that
it imports counts as part of it if the two are shipped together, whatever their names.
"""

import hashlib
import os
import re
import sys
from collections.abc import Container, Iterable, Iterator
from functools import cached_property, lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from optarena.usercode.libraries import is_installed, modules_of
from optarena.version import __version__

UNWATCHED_FOLDERS = frozenset(
    {"analysis", "cli", "export", "gate", "report", "results", "scaffold", "suites", "testing"}
)
"""The folders of optarena that decide no row. `--resume` watches all of its other files."""

_IMPORTED = re.compile(rb"\n[ \t]*(?:from|import)[ \t]+(\w+)")


def files_in(path: Path, skipped: Container[str] = ()) -> Iterator[Path]:
    """A file itself, or the files under a folder.

    Hidden files, caches, linked folders and the folder's children named in `skipped` are left out.
    """
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if child.is_symlink():
            if child.is_file():
                yield child
        elif child.name[0] != "." and child.name != "__pycache__" and child.name not in skipped:
            yield from files_in(child)


def file_digest(path: Path, skipped: Container[str] = ()) -> str:
    """A digest of the names and contents of `files_in(path, skipped)`."""
    digest = hashlib.sha256()
    try:
        for file in files_in(path, skipped):
            digest.update(os.fsencode(file.relative_to(path).as_posix()))
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    except OSError:
        return "unreadable"
    return digest.hexdigest()[:32]


def package_path(name: str) -> Path | None:
    """The folder or file of a top-level module, which is not imported. None if it is missing."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))


def _imported_by(path: Path) -> set[str]:
    """The top-level modules that a package imports, apart from Python's own."""
    texts = (b"\n" + file.read_bytes() for file in files_in(path) if file.suffix == ".py")
    imported = {name.decode() for text in texts for name in _IMPORTED.findall(text)}
    return imported - sys.stdlib_module_names


class _Plugin:
    """A top-level package that an entry point names."""

    def __init__(self, name: str, distribution: metadata.Distribution | None) -> None:
        self._distribution, self._name = distribution, name

    @cached_property
    def _shipped(self) -> dict[str, Path]:
        """The top-level modules that lie beside it and were installed with it, itself included."""
        if (path := package_path(self._name)) is None or not path.exists():
            return {}
        beside = {child.name.removesuffix(".py"): child for child in path.parent.iterdir()}
        if self._distribution and is_installed(path):
            return {name: beside[name] for name in beside.keys() & modules_of(self._distribution)}
        return beside  # The metadata of an editable install does not list its modules.

    @cached_property
    def _imported(self) -> set[str]:
        found: set[str] = set()
        waiting = {self._name} & self._shipped.keys()
        while waiting:
            found.add(name := waiting.pop())
            waiting |= (_imported_by(self._shipped[name]) & self._shipped.keys()) - found
        return found

    def includes(self, name: str) -> bool:
        """Whether it imports a module that is shipped with it. Most answers read no source."""
        return name in self._shipped and name in self._imported


@lru_cache(8)
def _plugins(search_path: tuple[str, ...]) -> dict[str, _Plugin]:
    """The plugins by their packages' names. The argument is only the key of the cache."""
    points = metadata.entry_points(group="optarena")
    distributions = {point.module.partition(".")[0]: point.dist for point in points}
    return {name: _Plugin(name, distribution) for name, distribution in distributions.items()}


def is_ours(module: str) -> bool:
    """Whether a module belongs to optarena or to a plugin."""
    top = module.partition(".")[0]
    if top == "optarena":
        return True
    if top in sys.stdlib_module_names:
        return False
    plugins = _plugins(tuple(sys.path))
    return top in plugins or any(plugin.includes(top) for plugin in plugins.values())


def owner_of(file: Path) -> str:
    """The package of optarena or of a plugin that holds a file, or an empty string."""
    for place in (file, *file.parents):
        name = place.name.removesuffix(".py")
        if name.isidentifier() and is_ours(name) and package_path(name) == place:
            return name
    return ""


class PackageDigests:
    """Digests of top-level packages, weights included, each read once.

    A version number says nothing of a package that is being edited, so its files are read.
    """

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self._needs: dict[str, set[str]] = {}

    def _read(self, name: str) -> None:
        self._needs[name] = set()
        if (path := package_path(name)) is None:
            self.digests[name] = "missing"
        elif name == "optarena":
            self.digests[name] = f"{__version__} {file_digest(path, UNWATCHED_FOLDERS)}"
        else:
            self.digests[name] = file_digest(path)
            for other in _imported_by(path):
                if (place := package_path(other)) and (is_ours(other) or not is_installed(place)):
                    self._needs[name].add(other)

    def behind(self, names: Iterable[str]) -> dict[str, str]:
        """The digests of these packages, and of the plugins and checkouts that they import."""
        found: dict[str, str] = {}
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                if name not in self.digests:
                    self._read(name)
                found[name] = self.digests[name]
                waiting += self._needs[name]
        return dict(sorted(found.items()))
