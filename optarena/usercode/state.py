"""The state that belongs to one suite's code, and the little that belongs to the whole process."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import NamedTuple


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


@dataclass(eq=False)
class SuiteCode:
    """The user's modules as one suite read them."""

    modules: dict[str, Module] = field(default_factory=dict)
    loaded: set[str] = field(default_factory=set)
    """The modules that have been imported from their text."""
    pinned: set[str] = field(default_factory=set)
    """In a worker, the modules whose text the caller sent. They are never read from the disk."""
    added_to_path: list[str] = field(default_factory=list)
    unloaded: dict[str, ModuleType] = field(default_factory=dict)
    """The module objects, kept out of `sys.modules` while another suite's code is active."""
    reached: dict[object, tuple[dict[str, Module], set[str]]] = field(default_factory=dict)
    """The answers of `reached_from`, which a grid asks for again at each of its points."""
    being_planned: bool = False

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A copy is None, because a worker is sent the texts once and not with each reference."""
        return type(None), ()


@dataclass
class Usage:
    """Absolute paths that were read and written, and top-level modules that were loaded."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    modules: frozenset[str] = frozenset()
    first_program: float = math.inf
    """The `time.time()` when the code first started another program, whose writes are unseen."""


@dataclass
class ProcessState:
    """What has to be global, since a process has one `sys.modules` and one list of audit hooks."""

    code: SuiteCode = field(default_factory=SuiteCode)
    """The active suite's code. Only one suite's modules can be importable at a time."""
    usage: Usage = field(default_factory=Usage)
    """What the audit hook has noted for the planning or the task that is under way."""
    depth: int = 0
    """How many `users_code` blocks are open."""
    has_audit_hook: bool = False
    module_count: int = 0
    """The length of `sys.modules` when the loaded modules were last reported."""


process = ProcessState()
