"""What is installed: which files belong to libraries, their versions, and digests of packages."""

import hashlib
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from optarena.version import __version__

_IMPORTED = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_RECORDED = re.compile(r"\n(\w+)(?:/|\.py,|\.[\w.-]*(?:so|pyd),)")
_HASHED = re.compile(r"^(?![^/]*\.dist-info/|\.\./).*,sha256=.*", re.MULTILINE)
_VERSION = re.compile(r"^Version: *(\S+)", re.MULTILINE)
_NAME = re.compile(r"^Name: *(\S+)", re.MULTILINE)
_EDITABLE = re.compile(r'"editable"\s*:\s*true')
_DECIDE_NO_ROW = {
    *("analysis", "cli", "execution", "export", "gate", "report", "results", "scaffold"),
    *("store", "suite", "testing", "usercode"),
}
"""optarena's folders that `--resume` does not watch. A new folder is watched until it is here."""


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{Path(folder)}{os.sep}" for folder in folders)


def _provided_modules(distribution: metadata.Distribution) -> set[str]:
    """The names of a distribution's top-level modules."""
    modules = _RECORDED.findall("\n" + (distribution.read_text("RECORD") or ""))
    modules += (distribution.read_text("top_level.txt") or "").split()
    return {*modules, _field(distribution, _NAME).lower().replace("-", "_")} - {""}


@lru_cache(256)
def _libraries_in(folder: Path, modified: int) -> set[str]:
    """The top-level modules that an installer has put in a folder.

    A project under development has metadata beside its sources too. That is marked as editable,
    or it is an `.egg-info` with no version in its name.
    """
    modules: set[str] = set()
    for place in (*folder.glob("*.dist-info"), *folder.glob("*-[0-9]*.egg-info")):
        distribution = metadata.PathDistribution(place)
        if not _EDITABLE.search(distribution.read_text("direct_url.json") or ""):
            modules |= _provided_modules(distribution)
    return modules


def is_installed(path: str | Path) -> bool:
    """Whether a file is part of Python or of an installed distribution, wherever that lies."""
    if str(path).startswith(_library_folders()):
        return True
    for part in Path(os.path.realpath(path)).parts:
        if part in ("site-packages", "dist-packages") or part.endswith(".egg"):
            return True
    # `pip install --target` and the like leave metadata in a folder of any name.
    for folder in map(os.path.abspath, sys.path):
        if str(path).startswith(prefix := folder + os.sep):
            module = str(path).removeprefix(prefix).split(os.sep)[0].partition(".")[0]  # noqa: PTH206
            with suppress(OSError):
                if module in _libraries_in(Path(folder), Path(folder).stat().st_mtime_ns):
                    return True
    return False


def is_ours(module: str) -> bool:
    """Whether a module is optarena's or a plugin's, going by its name."""
    return module.partition(".")[0].partition("_")[0] == "optarena"


def files_in(path: Path) -> Iterator[Path]:
    """A file itself, or the files under a folder, less hidden ones and caches."""
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if child.name != "__pycache__" and child.name[0] != "." and not child.is_symlink():
            yield from files_in(child)
        elif child.is_symlink() and child.is_file():
            yield child


def file_digest(path: Path) -> str:
    """A digest of a file, or of all the files in a folder."""
    digest = hashlib.sha256()
    try:
        for file in files_in(path):
            digest.update(os.fsencode(file.relative_to(path).as_posix()))
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    except OSError:
        return "unreadable"
    return digest.hexdigest()[:32]


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _package_path(name: str) -> Path | None:
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))


class Packages:
    """Digests of top-level packages, weights included, each read once.

    A version number says nothing of a package that is being edited, so its files are read.
    """

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self._needs: dict[str, set[str]] = {}

    def _read(self, name: str) -> None:
        self._needs[name] = set()
        if (path := _package_path(name)) is None:
            self.digests[name] = "missing"
        elif name == "optarena":
            folders = [file.parent for file in path.glob("*/__init__.py")]
            deciding = [folder for folder in folders if folder.name not in _DECIDE_NO_ROW]
            parts = "".join(map(file_digest, sorted([*deciding, *path.glob("*.py")])))
            self.digests[name] = f"{__version__} {_short_digest(parts)}"
        else:
            self.digests[name] = file_digest(path)
            texts = (file.read_bytes() for file in files_in(path) if file.suffix == ".py")
            imported = {found.decode() for text in texts for found in _IMPORTED.findall(text)}
            for other in imported - sys.stdlib_module_names:
                if (place := _package_path(other)) and (is_ours(other) or not is_installed(place)):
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


def _field(distribution: metadata.Distribution, pattern: re.Pattern[str]) -> str:
    # A search, because parsing all of the metadata takes ten times as long.
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    return found[1] if (found := pattern.search(text)) else ""


def installed_version(name: str) -> str:
    """A distribution's version, or an empty string if it is not installed.

    One that was installed from a folder or a repository can change at the same version, so a digest
    of its files is added.
    """
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return ""
    version, origin = _field(distribution, _VERSION), distribution.read_text("direct_url.json")
    if name == "optarena" or not origin or _EDITABLE.search(origin):
        return version
    files = sorted(_HASHED.findall(distribution.read_text("RECORD") or ""))
    return f"{version} (files {_short_digest(''.join(files))})"


def installations() -> tuple[tuple[str, int], ...]:
    """The folders of the installed distributions' metadata, and when each was written."""
    found = []
    for folder in dict.fromkeys(sys.path):
        with suppress(OSError), os.scandir(folder or ".") as entries:
            found += [(e.path, e.stat().st_mtime_ns) for e in entries if e.name.endswith("-info")]
    return tuple(found)


@lru_cache(1)
def _providers(installed: object) -> dict[str, set[str]]:
    providers: dict[str, set[str]] = {}
    for distribution in metadata.distributions():
        if name := _field(distribution, _NAME):
            for module in _provided_modules(distribution):
                providers.setdefault(module, set()).add(name)
    return providers


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    """The versions of the distributions that provide these top-level modules."""
    if not (modules := list(modules)):
        return {}
    providers = _providers(installations())
    names = {name for module in modules for name in providers.get(module, ())}
    return {name: installed_version(name) for name in sorted(names)}
