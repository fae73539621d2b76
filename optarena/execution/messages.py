"""What a worker is sent: a briefing when it starts, and then a parcel for each task."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from optarena.errors import InputError
from optarena.plan.model import Case, Cell, Entry, Plan, Task
from optarena.plan.workload import entries_and_cases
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
        """The task."""

        def move(value: Any) -> Any:
            if isinstance(value, str | Path) and str(value) in setup.moved:
                return type(value)(setup.moved[str(value)])
            return value

        sides = [cloudpickle.loads(self.entry), cloudpickle.loads(self.case)]
        entry, case = (replace(side, factory=side.factory.changed(move)) for side in sides)
        return Task(Cell(entry, case, self.skip), self.runs)


def _by_value(side: Entry | Case, modules: list[str]) -> bytes:
    with ExitStack() as undo:
        for name in set(modules) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return bytes(cloudpickle.dumps(side))


class Packer:
    """Pickles each optimizer and problem once, so that a fault shows before anything runs."""

    def __init__(self, plan: Plan) -> None:
        self._code = plan.code
        self.plugins: set[str] = set()
        """The top-level packages that workers must have."""
        self._pickles = {side: self._pickle(side) for side in entries_and_cases(plan)}
        homes = (target.home for side in entries_and_cases(plan) for target in side.factory.targets)
        folders = list(dict.fromkeys(filter(None, homes)))
        self.setup = WorkerSetup(plan.timeout, dict(plan.code.modules), folders)

    def _pickle(self, side: Entry | Case) -> bytes:
        """A function in hand travels as it is now, with the globals that it has now."""
        contents = ObjectDigest(side.factory.target, side.factory.options)
        self.plugins |= code_behind(side.factory, contents)[1]
        loose = [
            name
            for name in contents.defined_in | contents.imported
            if name in sys.modules and name != "__main__" and is_users(name)
            if not (name in self._code.loaded or is_in_package(name))
        ]
        try:
            try:
                return _by_value(side, loose)
            except Exception:  # such as a lock among its globals; a worker can import it instead
                reached_from(loose)
                return _by_value(side, [])
        except Exception as error:
            raise InputError(
                f"{side.label} cannot be sent to a worker: {error}; define it in a file and name"
                ' it as "mine.py:name", or use jobs=0 (on the command line, --jobs 0)'
            ) from error

    def pack(self, task: Task) -> TaskMessage:
        """A task, ready to send."""
        cell = task.cell
        sides: list[Entry | Case] = [cell.entry, cell.case]
        for side in sides:
            if side not in self._pickles:  # the probe, or a case that has been probed since
                self._pickles[side] = self._pickle(side)
        return TaskMessage(
            self._pickles[cell.entry], self._pickles[cell.case], cell.skip, task.runs
        )
