"""Tells which files belong to installed libraries, and what versions those libraries have."""

import hashlib
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path

_RECORDED = re.compile(r"\n(\w+)(?:/|\.py,|\.[\w.-]*(?:so|pyd),)")
_HASHED = re.compile(r"^(?![^/]*\.dist-info/|\.\./).*,sha256=.*", re.MULTILINE)
_VERSION = re.compile(r"^Version: *(\S+)", re.MULTILINE)
_NAME = re.compile(r"^Name: *(\S+)", re.MULTILINE)
_EDITABLE = re.compile(r'"editable"\s*:\s*true')


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{Path(folder)}{os.sep}" for folder in folders)


def modules_of(distribution: metadata.Distribution) -> set[str]:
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
            modules |= modules_of(distribution)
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


def _field(distribution: metadata.Distribution, pattern: re.Pattern[str]) -> str:
    # The field is searched for, because parsing all of the metadata takes ten times as long.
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
    digest = hashlib.sha256("".join(files).encode()).hexdigest()
    return f"{version} (files {digest[:12]})"


def installations() -> tuple[tuple[str, int], ...]:
    """The folders of the installed distributions' metadata, and when each was written."""
    found = []
    for folder in dict.fromkeys(sys.path):
        with suppress(OSError), os.scandir(folder or ".") as entries:
            found += [(e.path, e.stat().st_mtime_ns) for e in entries if e.name.endswith("-info")]
    return tuple(found)


@lru_cache(1)
def _providers(installed: object) -> dict[str, set[str]]:
    """The distributions that provide each module. The argument is only the key of the cache."""
    providers: dict[str, set[str]] = {}
    for distribution in metadata.distributions():
        if name := _field(distribution, _NAME):
            for module in modules_of(distribution):
                providers.setdefault(module, set()).add(name)
    return providers


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    """The versions of the distributions that provide these top-level modules."""
    if not (modules := list(modules)):
        return {}
    providers = _providers(installations())
    names = {name for module in modules for name in providers.get(module, ())}
    return {name: installed_version(name) for name in sorted(names)}
