"""A digest of a Python object, such as a notebook's function, that is equal across processes.

A pickle will not do: it holds file names, line numbers and random class identifiers, and it names
an imported function without its code.
"""

import dis
import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Iterator
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from optarena.usercode.libraries import is_installed
from optarena.usercode.packages import is_ours
from optarena.usercode.references import CodeRef, Factory
from optarena.usercode.sources import activate, reached_from
from optarena.usercode.state import Module

_ATOMS = (type(None), bool, int, float, complex, str, type(...))
_IGNORED_ATTRIBUTES = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__", "_abc_impl"),
}


def is_users(module: str) -> bool:
    """Whether a module is a script, a notebook or a file of the user's, and no library."""
    top = module.partition(".")[0]
    if top == "__main__":
        return True
    if is_ours(top) or top in sys.stdlib_module_names:
        return False
    files = (getattr(sys.modules.get(name), "__file__", None) for name in (module, top))
    return not any(file and is_installed(file) for file in files)


def is_in_package(module: str) -> bool:
    """Whether a module belongs to a package with an `__init__.py`."""
    top = sys.modules.get(module.partition(".")[0])
    return hasattr(top, "__path__") and bool(getattr(top, "__file__", None))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


class ObjectDigest:
    """Walks through objects, into the user's functions and classes and all that they refer to."""

    def __init__(self, *objects: Any) -> None:
        self.defined_in: set[str] = set()
        """The user's modules that define something here."""
        self.imported: set[str] = set()
        """The modules, of any origin, that are used whole."""
        self.readable = True
        """Whether all of it could be read. If not, the digest equals no other."""
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}
        try:
            self._add(objects)
        except Exception:  # What cannot be read can never be known to be unchanged.
            self.readable = False
            self._hash.update(uuid.uuid4().bytes)
        self.digest = self._hash.hexdigest()
        self._seen.clear()

    def _note(self, *words: object) -> None:
        self._hash.update(ascii(words).encode())

    def _add(self, value: Any) -> None:
        if type(value) in _ATOMS or isinstance(value, PurePath):
            self._note(value)
        elif isinstance(value, bytes):
            self._note(len(value))
            self._hash.update(value)
        elif type(value) is tuple:
            self._note("tuple", len(value))
            for item in value:
                self._add(item)
        elif type(value) in (set, frozenset):
            self._add(("set", *sorted(value, key=repr)))
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add(self._members(value))

    def _members(self, value: Any) -> tuple[Any, ...]:
        if type(value) in (list, dict):
            return type(value).__name__, *(value.items() if isinstance(value, dict) else value)
        if isinstance(value, CodeRef):
            return value.text, value.value
        if isinstance(value, CodeType):
            arguments = value.co_argcount, value.co_varnames
            steps = value.co_code, value.co_exceptiontable
            return *steps, value.co_consts, value.co_names, *arguments
        if isinstance(value, ModuleType):
            self.imported.add(value.__name__)
            return (value.__name__,)
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if isinstance(value, staticmethod | classmethod):
            return (value.__func__,)
        if isinstance(value, property):
            return value.fget, value.fset
        if inspect.ismemberdescriptor(value) or inspect.isgetsetdescriptor(value):
            return (value.__name__,)
        if inspect.isfunction(wrapped := getattr(value, "__wrapped__", None)):  # as numba wraps it
            return type(value).__name__, wrapped
        if isinstance(value, np.ufunc):
            return (value.__name__,)
        if hasattr(value, "__array__") and hasattr(value, "detach"):  # a torch tensor
            return str(value.dtype), value.detach().cpu().double().numpy()
        reduced = value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        if isinstance(reduced, str):
            return (reduced,)
        return *reduced[:3], *(tuple(items or ()) for items in reduced[3:5])

    def _definition(self, value: Any) -> tuple[Any, ...]:
        module = value.__module__ or "builtins"
        if isinstance(value, FunctionType):  # `functools.wraps` changes `__module__`
            module = value.__globals__.get("__name__") or module
        own = is_users(module)
        (self.defined_in if own else self.imported).add(module)
        if isinstance(value, type):
            if not own:
                return module, value.__qualname__
            body = {
                name: item for name, item in vars(value).items() if name not in _IGNORED_ATTRIBUTES
            }
            return value.__qualname__, value.__bases__, body
        cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
        if not own:
            return module, value.__qualname__, cells if "<" in value.__code__.co_qualname else ()
        codes = list(nested_code(value.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        steps = (step for code in codes for step in dis.get_instructions(code))
        self.imported.update(s.argval for s in steps if s.opname == "IMPORT_NAME" and s.argval)
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        for held in [*used, *cells]:  # `config.SCALE` may have been set since the import
            if isinstance(held, ModuleType) and is_users(held.__name__):
                used += (vars(held)[name] for name in names if name in vars(held))
        defaults = value.__defaults__, value.__kwdefaults__
        return value.__code__, *defaults, vars(value), cells, *used


def code_behind(factory: Factory, digest: ObjectDigest) -> tuple[dict[str, Module], set[str]]:
    """The user's modules that a factory can import, and the names of the plugins' packages.

    `digest` is that of its target and options. The modules of the factory's own suite become
    the active ones, if another suite's were.
    """
    for target in factory.targets:
        activate(target.suite_code)
    in_packages = filter(is_in_package, digest.defined_in)
    modules, others = reached_from([*digest.imported, *in_packages])
    plugins = {"optarena"}
    for target in factory.targets:
        if target.value is None and target.home is None:
            plugins.add(target.module.partition(".")[0])
        elif target.value is None:
            more_modules, more_others = reached_from([target.module], target.home)
            modules, others = modules | more_modules, others | more_others
    return modules, plugins | set(filter(is_ours, others))
