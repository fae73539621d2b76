"""Notes which files a user's code opens, so that `--resume` can tell when its data has changed."""

import math
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from optarena.usercode.packages import is_installed, is_ours

_WRITING = os.O_WRONLY | os.O_RDWR
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/bin/", "/usr/bin/", "/usr/lib/", "/usr/share/")


@dataclass
class Usage:
    """Absolute paths that were read and written, and top-level modules that were loaded."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    modules: frozenset[str] = frozenset()
    first_program: float = math.inf
    """When the code first started another program, whose writing cannot be seen."""


class _Recorder:
    def __init__(self) -> None:
        self.usage = Usage()
        self.depth = 0
        self.hooked = False
        self.modules_seen = 0


_recorder = _Recorder()


def _absolute(names: Iterable[Any], folder: Any = None) -> Iterator[str]:
    for name in names:
        if isinstance(name, str | bytes | os.PathLike):
            yield os.path.abspath(Path(os.fsdecode(folder or ""), os.fsdecode(name)))  # noqa: PTH100


def _note_program(command: Any, folder: Any = None) -> None:
    """A program counts as reading each file that its command line names."""
    usage = _recorder.usage
    usage.first_program = min(usage.first_program, time.time())
    parts = [str(part) for part in (command if isinstance(command, list) else [command])]
    words = [*parts, *re.split(r"""[\s=<>|;&'"]+""", " ".join(parts))]
    usage.read.update(filter(os.path.isfile, _absolute(words, folder)))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _recorder.depth:
        return
    if event == "open":
        usage = _recorder.usage
        (usage.written if arguments[2] & _WRITING else usage.read).update(_absolute(arguments[:1]))
    elif event == "ctypes.dlopen":
        _recorder.usage.read.update(_absolute(arguments))
    elif event == "subprocess.Popen":
        _note_program(*arguments[1:3])
    elif event == "os.system":
        _note_program(os.fsdecode(arguments[0]))


@contextmanager
def users_code() -> Iterator[None]:
    """Mark a stretch in which a user's own code runs."""
    if not _recorder.hooked:  # an audit hook cannot be removed, so one serves all
        _recorder.hooked = True
        sys.addaudithook(_audit)
    _recorder.depth += 1
    try:
        yield
    finally:
        _recorder.depth -= 1


def in_users_code() -> bool:
    """Whether such a stretch is under way."""
    return _recorder.depth > 0


@lru_cache(1)
def _loaded_modules(count: int) -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in list(sys.modules))


def files_used() -> Usage:
    """The files opened since the last call. A suite inside a run leaves them for the outer one."""
    if in_users_code():
        return deepcopy(_recorder.usage)
    usage, _recorder.usage = _recorder.usage, Usage()
    return usage


def reads_so_far() -> set[str]:
    """The files that `files_used` would now report as read."""
    return set(_recorder.usage.read)


def note_reads(paths: Iterable[str]) -> None:
    """Count these files as read."""
    _recorder.usage.read.update(paths)


def take_usage() -> Usage:
    """Those files, and the loaded modules if there are more than last time."""
    usage = files_used()
    if len(sys.modules) != _recorder.modules_seen:
        _recorder.modules_seen = len(sys.modules)
        usage.modules = _loaded_modules(len(sys.modules))
    return usage


def clear_usage() -> None:
    """Start afresh, for a new plan."""
    _recorder.usage, _recorder.modules_seen = Usage(), 0


def data_files(paths: Iterable[str]) -> Iterator[Path]:
    """Those of these paths that exist and belong to no library, cache or operating system."""
    loaded = (module for name, module in list(sys.modules.items()) if is_ours(name))
    ours = [f"{folder}{os.sep}" for module in loaded for folder in getattr(module, "__path__", ())]
    for path in paths:
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        cached = "__pycache__" in path or path.endswith((".nbi", ".nbc"))
        foreign = is_installed(path) or path.startswith((*_SYSTEM, *ours))
        if not (cached or foreign) and Path(path).exists():
            yield Path(path)
