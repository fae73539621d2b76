"""Keeps compiled functions on disk, in place of numba's own cache.

numba's cache watches only the file that defines a function, so it misses a change to a constant
or a helper from another file. Here each file is named by a digest of all that went into it. There
is no index, so processes that compile at the same time cannot mix their entries up.
"""

import itertools
import os
import pickle
import re
import secrets
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.bytecode import FunctionIdentity
from numba.core.dispatcher import Dispatcher

from optarena.compiled._numba.key import kernel_key

_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_KEPT_VARIANTS = 32
"""How many files are kept for one function. The oldest are removed."""


def _private_folder() -> Path:
    """This user's folder among the temporary files. Raises `OSError` if others could write to it.

    Loading from a cache runs the code in it, so a folder that somebody else made is never used.
    """
    if sys.platform == "win32":  # each user has a temporary folder of their own
        return Path(tempfile.gettempdir(), "optarena-cache")
    folder = Path(tempfile.gettempdir(), f"optarena-cache-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError(f"{folder} is not private")
    return folder


class _TemporaryLocator(caching.InTreeCacheLocator):
    """The last place to try, for when the installation and the home folder are both read-only."""

    def get_cache_path(self) -> str:
        inside = self.get_suitable_cache_subpath(self._py_file)  # type: ignore[no-untyped-call]
        return str(_private_folder() / inside)


caching.CacheImpl._locator_classes.append(_TemporaryLocator)

# numba tells the symbols of functions with one name apart by a counter that starts at 1 in every
# process. Two stored variants of a function could then share a symbol, and one would run as both.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


class KernelCache(caching.NullCache):
    """The stored variants of one function. Without a place to store them, it is compiled anew."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._stem = re.sub(r"[^\w.]", "", dispatcher.py_func.__qualname__)[-80:]
        self._files: dict[Any, Path] = {}

    @classmethod
    def attach(cls, function: Any) -> None:
        """Give a function that `numba.njit` has returned this cache."""
        if isinstance(function, Dispatcher):  # it is not under NUMBA_DISABLE_JIT
            function._cache = cls(function)  # type: ignore[attr-defined]

    @classmethod
    def replace_numbas(cls, function: Any) -> None:
        """Attach this cache if a function was compiled with numba's own `cache=True`."""
        if isinstance(getattr(function, "_cache", None), caching.FunctionCache):
            cls.attach(function)

    @cached_property
    def _storage(self) -> Any:
        """numba's choice of folder and its format, or None if no folder can be written to."""
        try:
            return caching.CompileResultCacheImpl(self._dispatcher.py_func)
        except RuntimeError:
            return None

    @property
    def cache_path(self) -> str | None:
        """The folder that holds the files."""
        return self._storage.locator.get_cache_path() if self._storage else None

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """The stored code, or None. numba asks this just before it would compile."""
        target_context.refresh()
        processor = target_context.codegen().magic_tuple()
        digest, helpers = kernel_key(self._dispatcher, signature, processor, _VERSIONS)
        for helper in helpers:  # a stale helper would be linked into the new code
            self.replace_numbas(helper)
        self._files.pop(signature, None)
        if digest is None or (folder := self.cache_path) is None:
            return None
        module = Path(self._dispatcher.py_func.__code__.co_filename).stem
        self._files[signature] = file = Path(folder, f"{module}.{self._stem}-{digest[:32]}.nbc")
        try:
            stored = pickle.loads(file.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return self._storage.rebuild(target_context, stored)

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store what numba has just compiled. A full disk costs only the next compilation."""
        file = self._files.pop(signature, None)
        if file is None or not self._storage.check_cachable(result):
            return
        draft = file.with_name(f"{secrets.token_hex(8)}.nbc")
        with suppress(OSError):
            try:
                draft.write_bytes(serialize.dumps(self._storage.reduce(result)))
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)
            variants = file.parent.glob(f"{file.name.rpartition('-')[0]}-*.nbc")
            for old in sorted(variants, key=os.path.getmtime)[:-_KEPT_VARIANTS]:
                old.unlink()
