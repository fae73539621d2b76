"""A digest of all that numba builds into a function's machine code.

numba treats globals, closure variables and the attributes of modules as constants, and it links
in the helpers that a function calls. The digest reads their values, so it does not matter where a
value came from, and it is the same in every process in which those values are the same.
"""

import builtins
import dis
import inspect
import sys
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from llvmlite import ir
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.typing.templates import builtin_registry
from numba.np.ufunc.dufunc import DUFunc

from optarena.usercode.digests import ObjectDigest, is_users, nested_code
from optarena.usercode.packages import is_ours

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")

_first_digests: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()
"""The digest that each function had when this process first came to compile it."""


class _References(NamedTuple):
    """What a function's code names outside itself."""

    variables: list[tuple[str, ...]]
    """Dotted names, such as `("settings", "LR")`, that start at a global or a closure variable."""
    attributes: list[str]
    imports: list[str]


@lru_cache(4096)
def _references(code: CodeType) -> _References:
    variables: list[list[str]] = []
    attributes, imports = set(), set()
    for part in nested_code(code):
        dotted: list[str] = []
        for step in dis.get_instructions(part):
            from_closure = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
            if from_closure or step.opname == "LOAD_GLOBAL":
                dotted = [step.argval]
                variables.append(dotted)
            elif step.opname in _ATTRIBUTE_LOADS:
                dotted.append(step.argval)
                attributes.add(step.argval)
            elif step.opname != "EXTENDED_ARG":
                dotted = []
                if step.opname == "IMPORT_NAME":
                    imports.add(step.argval)
    return _References(sorted(set(map(tuple, variables))), sorted(attributes), sorted(imports))


def _is_editable(module: str | None) -> bool:
    """Whether a module is the user's, optarena's or a plugin's, as opposed to a library's."""
    return module is None or is_ours(module) or is_users(module)


def _is_numbas(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "numba"


def _module_text(name: str | None) -> str:
    """The source of a module that extends numba.

    Such a module registers operators, conversions and data models, which no function names.
    """
    module = sys.modules.get(name or "")
    if module is None or _is_numbas(name) or not getattr(module, "__file__", None):
        return ""
    return inspect.getsource(module)


def _overloads() -> dict[Any, list[Any]]:
    """The templates of overloads from outside numba, by function `id` or by attribute name."""
    found = defaultdict(list)
    attributes = builtin_registry.attributes
    templates = [(getattr(template, "_attr", None), template) for template in attributes]
    for function, kind in builtin_registry.globals:
        templates += [(id(function), template) for template in getattr(kind, "templates", ())]
    for key, template in templates:
        if (definition := getattr(template, "_overload_func", None)) is not None:
            # `register_jitable` makes the definition itself, and wraps the user's function in it.
            jitable = definition.__name__ == "ov_wrap"
            if not _is_numbas((template.key if jitable else definition).__module__):
                found[key].append(template)
    return dict(found)


class _PartDigest(ObjectDigest):
    """The digest of one function, or of a value, that counts other functions only by name."""

    def __init__(self, root: Any, overloads: dict[Any, list[Any]]) -> None:
        self.functions: list[FunctionType] = []
        """The functions that it refers to, which need digests of their own."""
        self.dispatchers: list[Dispatcher] = []
        self._overloads = overloads
        super().__init__(tuple(self._body(root)) if isinstance(root, FunctionType) else root)

    def _body(self, function: FunctionType) -> Iterator[Any]:
        code, references = function.__code__, _references(function.__code__)
        yield function.__module__, code, function.__defaults__, function.__kwdefaults__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        namespace = ChainMap(function.__globals__, vars(builtins))
        for first, *attributes in references.variables:
            value = cells[first].cell_contents if first in cells else namespace.get(first)
            while attributes and isinstance(value, ModuleType):
                value = getattr(value, attributes.pop(0), None)
            yield first, value
        for attribute in references.attributes:
            yield tuple(self._definitions(attribute))
        for name in filter(_is_editable, references.imports):
            yield import_module(name)

    def _definitions(self, key: Any) -> Iterator[Any]:
        """What numba compiles in place of an overloaded function or attribute."""
        for template in self._overloads.get(key, ()):
            definition = template._overload_func
            yield getattr(template, "_jit_options", None)
            if _is_numbas(definition.__module__):
                self.functions.append(template.key)
            else:
                self.functions.append(definition)
                yield _module_text(definition.__module__)

    def _members(self, value: Any) -> tuple[Any, ...]:
        overloaded = tuple(self._definitions(id(value)))
        return *overloaded, *self._own_members(value)

    def _own_members(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, FunctionType):
            if _is_editable(value.__module__):
                self.functions.append(value)
            return value.__module__, value.__qualname__
        if isinstance(value, Dispatcher | DUFunc):
            return self._compiled_members(value)
        if isinstance(value, _Intrinsic):
            if not _is_numbas(value.__module__):
                self.functions.append(value._defn)
            return value._defn, _module_text(value.__module__)
        if isinstance(value, types.Type):
            return type(value), value.name, *_inner_types(value)
        if isinstance(value, ir.Type):  # its attributes hold text that is cached on first use
            return (str(value),)
        if isinstance(value, Enum):
            return type(value), value.name, value.value
        if isinstance(value, type):
            return self._class_members(value)
        if isinstance(value, ModuleType):
            return value.__name__, *self._module_members(value)
        return super()._members(value)

    def _compiled_members(self, compiled: Any) -> tuple[Any, ...]:
        """A function from `numba.njit` or `numba.vectorize`, with any types that it declares."""
        self.functions.append(compiled.__wrapped__)
        if isinstance(compiled, Dispatcher):
            self.dispatchers.append(compiled)
        dispatcher = getattr(compiled, "_dispatcher", compiled)
        fixed = getattr(compiled, "_frozen", False) or not getattr(compiled, "_can_compile", True)
        declared = tuple(map(str, dispatcher.overloads)) if fixed else ()
        return compiled.__wrapped__, dispatcher.targetoptions, dispatcher.locals, declared

    def _module_members(self, module: ModuleType) -> Iterator[tuple[str, Any]]:
        """A module that is passed on whole, so that any of its members may be read."""
        if _is_editable(module.__name__):
            for name, value in sorted(vars(module).items()):
                python_only = isinstance(value, FunctionType) and id(value) not in self._overloads
                if not (python_only or name.startswith("__")):
                    yield name, value

    def _class_members(self, value: type[Any]) -> tuple[Any, ...]:
        name = value.__module__, value.__qualname__
        if issubclass(value, Enum):
            return name, dict(value.__members__)
        if issubclass(value, types.Type):
            return name, _module_text(value.__module__)
        if hasattr(value, "_fields"):
            return name, value._fields
        if is_ours(value.__module__):
            return name, *filter(inspect.isfunction, vars(value).values())
        return self._definition(value)


def _inner_types(kind: Any) -> tuple[Any, ...]:
    """The parts of a numba type. Its name leaves out the fields of a named tuple among them."""
    if isinstance(kind, types.StructRef):
        return tuple(kind.field_dict.items())
    if isinstance(kind, types.FunctionType):
        return kind.signature.return_type, *kind.signature.args
    if isinstance(kind, types.Dispatcher):
        raise TypeError("a function's own type holds its address, which no other process shares")
    if isinstance(kind, types.Record):
        return (kind.dtype,)
    return (kind.key,)


class KernelKey(NamedTuple):
    """What a compiled function depends on."""

    digest: str | None
    """None if its machine code must not be stored."""
    helpers: list[Dispatcher]
    """The compiled functions that it calls, at any depth."""


def kernel_key(*objects: Any) -> KernelKey:
    """The key of a compiled function together with its signature."""
    overloads = _overloads()
    parts = [_PartDigest(objects, overloads)]
    visited: set[FunctionType] = set()
    unchanged = True
    for part in parts:  # the list grows as further functions are found
        for function in part.functions:
            if function not in visited:
                visited.add(function)
                parts.append(_PartDigest(function, overloads))
                # A helper that was compiled before a constant was changed keeps the old value.
                digest = parts[-1].digest
                unchanged &= _first_digests.setdefault(function, digest) == digest
    sound = unchanged and all(part.readable for part in parts)
    return KernelKey(
        ObjectDigest([part.digest for part in parts]).digest if sound else None,
        [dispatcher for part in parts for dispatcher in part.dispatchers],
    )
