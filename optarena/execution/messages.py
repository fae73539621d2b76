"""What a worker is sent: a setup when it starts, and then a message for each task."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from optarena.errors import InputError
from optarena.plan.model import Case, Cell, Entry, Plan, Task
from optarena.usercode.digests import ObjectDigest, code_behind, is_in_package, is_users
from optarena.usercode.sources import reached_from
from optarena.usercode.state import Module


@dataclass(frozen=True)
class WorkerSetup:
    """What all of a plan's tasks share."""

    timeout: float | None
    modules: dict[str, Module]
    folders: list[Path]
    """Where the user's code looks for its imports."""
    search_path: list[str] = field(default_factory=list)
    """The caller's `sys.path`, for a worker on the same machine."""
    working_folder: Path = field(default_factory=Path.cwd)
    moved: dict[str, Path] = field(default_factory=dict)
    """The copies of files that options name, for a worker on another machine."""


class TaskMessage(NamedTuple):
    """A task whose code stays pickled until it is in a process that may safely crash."""

    entry: bytes
    case: bytes
    skip: str
    runs: Sequence[int]

    def open(self, setup: WorkerSetup) -> Task:
        """Unpickle the task, with its options pointing at this machine's copies of files."""

        def move(value: Any) -> Any:
            if isinstance(value, str | Path) and str(value) in setup.moved:
                return type(value)(setup.moved[str(value)])
            return value

        items = [cloudpickle.loads(self.entry), cloudpickle.loads(self.case)]
        entry, case = (replace(item, factory=item.factory.changed(move)) for item in items)
        return Task(Cell(entry, case, self.skip), self.runs)


def _pickle_by_value(item: Entry | Case, modules: list[str]) -> bytes:
    """Pickle an item with the code of these modules inside it, not only with their names."""
    with ExitStack() as undo:
        for name in set(modules) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return bytes(cloudpickle.dumps(item))


class TaskPickler:
    """Pickles each optimizer and problem once, so that a fault shows before anything runs."""

    def __init__(self, plan: Plan) -> None:
        self._code = plan.code
        self.plugins: set[str] = set()
        """The top-level packages that workers must have."""
        self._pickles = {item: self._pickle(item) for item in plan.entries_and_cases}
        homes = (target.home for item in plan.entries_and_cases for target in item.factory.targets)
        folders = list(dict.fromkeys(filter(None, homes)))
        self.setup = WorkerSetup(plan.timeout, dict(plan.code.modules), folders)

    def _pickle(self, item: Entry | Case) -> bytes:
        """A function that was passed as an object is pickled with its present globals."""
        digest = ObjectDigest(item.factory.target, item.factory.options)
        self.plugins |= code_behind(item.factory, digest)[1]
        unsent = [
            name
            for name in digest.defined_in | digest.imported
            if name in sys.modules and name != "__main__" and is_users(name)
            if not (name in self._code.loaded or is_in_package(name))
        ]
        try:
            try:
                return _pickle_by_value(item, unsent)
            except Exception:  # A global may be a lock, say. A worker can import the module.
                reached_from(unsent)
                return _pickle_by_value(item, [])
        except Exception as error:
            raise InputError(
                f"{item.label} cannot be sent to a worker: {error}; define it in a file and name"
                ' it as "mine.py:name", or use jobs=0 (on the command line, --jobs 0)'
            ) from error

    def message(self, task: Task) -> TaskMessage:
        """A task, ready to send."""
        cell, pickles = task.cell, self._pickles
        for item in (cell.entry, cell.case):
            if item not in pickles:  # It is the probe, or a case that has been probed since.
                pickles[item] = self._pickle(item)
        return TaskMessage(pickles[cell.entry], pickles[cell.case], cell.skip, task.runs)
