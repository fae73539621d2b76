"""Notes which files a user's code opens, so that `--resume` can tell when its data has changed.

The probe cannot replace this: it calls a problem at two points only, and never an optimizer.
"""

import os
import re
import sys
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from optarena.usercode.libraries import is_installed
from optarena.usercode.packages import owner_of
from optarena.usercode.state import Usage, process

_WRITING = os.O_WRONLY | os.O_RDWR
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/bin/", "/usr/bin/", "/usr/lib/", "/usr/share/")


def _absolute(names: Iterable[Any], folder: Any = None) -> Iterator[str]:
    for name in names:
        if isinstance(name, str | bytes | os.PathLike):
            yield os.path.abspath(Path(os.fsdecode(folder or ""), os.fsdecode(name)))  # noqa: PTH100


def _note_program(command: Any, folder: Any = None) -> None:
    """A program counts as reading each file that its command line names."""
    usage = process.usage
    usage.first_program = min(usage.first_program, time.time())
    parts = [str(part) for part in (command if isinstance(command, list) else [command])]
    words = [*parts, *re.split(r"""[\s=<>|;&'"]+""", " ".join(parts))]
    usage.read.update(filter(os.path.isfile, _absolute(words, folder)))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not process.depth:
        return
    if event == "open":
        path, _, flags = arguments
        noted = process.usage.written if flags & _WRITING else process.usage.read
        noted.update(_absolute([path]))
    elif event == "ctypes.dlopen":
        process.usage.read.update(_absolute(arguments))
    elif event == "subprocess.Popen":
        _note_program(*arguments[1:3])
    elif event == "os.system":
        _note_program(os.fsdecode(arguments[0]))


@contextmanager
def users_code() -> Iterator[None]:
    """Mark a block in which a user's own code runs, so that the files it opens are noted."""
    if not process.has_audit_hook:  # A hook cannot be removed, so it is added only once.
        process.has_audit_hook = True
        sys.addaudithook(_audit)
    process.depth += 1
    try:
        yield
    finally:
        process.depth -= 1


def in_users_code() -> bool:
    """Whether a `users_code` block is open."""
    return process.depth > 0


@lru_cache(1)
def _top_level_modules(count: int) -> frozenset[str]:
    """`count` is the size of `sys.modules`, which tells when the answer must be renewed."""
    return frozenset(name.partition(".")[0] for name in list(sys.modules))


def take_usage() -> Usage:
    """The files opened since the last call, and the loaded modules if their number has changed.

    A suite inside a run gets a copy, so that the outer suite learns of the files too.
    """
    if in_users_code():
        usage = deepcopy(process.usage)
    else:
        usage, process.usage = process.usage, Usage()
    if len(sys.modules) != process.module_count:
        process.module_count = len(sys.modules)
        usage.modules = _top_level_modules(len(sys.modules))
    return usage


def clear_usage() -> None:
    """Start afresh, for a new plan."""
    process.usage, process.module_count = Usage(), 0


def data_files(paths: Iterable[str], packages: Container[str]) -> Iterator[Path]:
    """Those of these paths that exist and belong to no library, cache or operating system.

    Plugins' source files are left out too, and so are all the files of the plugins named in
    `packages`, which are digested whole.
    """
    for path in paths:
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        cached = "__pycache__" in path or path.endswith((".nbi", ".nbc"))
        if cached or path.startswith(_SYSTEM) or is_installed(path) or not Path(path).exists():
            continue
        owner = owner_of(Path(path))
        if not owner or not (path.endswith(".py") or owner in packages):
            yield Path(path)
