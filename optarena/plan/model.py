"""A resolved suite: its optimizers, its problems, the cells that pair them, and their tasks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from optarena.plan.checkpoints import checkpoints
from optarena.problem.probe import Probe
from optarena.typing import Floats, Ints, Mask
from optarena.usercode.references import CodeRef, Factory
from optarena.usercode.state import SuiteCode, Usage

NOT_STORED = ("factory", "cost", "pointwise")
"""The fields of a case or an entry that its description leaves out."""


def plain(value: Any) -> Any:
    """A value as JSON data, for the manifest."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, CodeRef):
        return value.text
    return getattr(value, "__qualname__", None) or str(value)


@dataclass(frozen=True)
class Rule:
    """What counts as success."""

    measure: Literal["regret", "value", "distance"] = "regret"
    threshold: float = 1e-6
    judge: Literal["best", "iterate"] = "best"


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """One problem in one dimension, with the settings that are the same for every optimizer.

    The fields are the stored format, and an older description is read with their defaults.
    The bounds, the box that starts are drawn from and `x0` have the shape (dimension,).
    """

    label: str
    name: str
    dimension: int
    factory: Factory
    lower: Floats
    upper: Floats
    start_lower: Floats
    start_upper: Floats
    x0: Floats | None = None
    seed: int = 0
    runs: int = 1
    budget: int = 1
    gradient_cost: int = 0
    success: Rule = Rule()
    stop_at_success: bool = False
    outside: Literal["clip", "fail"] = "clip"
    shift: bool = False
    rotate: bool = False
    noise: float = 0.0
    """The deviation of the noise that the harness adds."""
    noisy: bool | None = False
    """Whether the objective has randomness of its own; None if that is not known."""
    scored: bool = False
    """Whether a function other than the objective judges answers."""
    score_draws: int = 30
    instances: tuple[int, ...] = ()
    exact_gradient: bool = False
    known_value: bool = False
    """Whether the optimum's value is known."""
    known_point: bool = False
    pointwise: bool = False
    """Whether it is a Python function of one point, which gains nothing from large batches."""
    shiftable: bool = False
    """Whether it is a textbook function whose optimum is shifted by default."""
    plugin: str = ""
    """The distribution and version that provide it; empty for a user's own."""
    cost: float = 0.0
    """A guess at the seconds that one evaluation takes."""
    function: str = ""
    """Equal for problems that are one test function, and so one piece of evidence."""
    same_instances: bool = False
    """Whether every instance is one function."""
    probe: Probe | None = None

    @property
    def free(self) -> Mask:
        """The variables that equal bounds do not fix."""
        return self.lower < self.upper

    def with_sound_rules(self) -> "Case":
        """The case without the rules by which one lucky noisy value could end or pass a run."""
        if not (self.noisy or self.scored) or self.success.measure == "distance":
            return self
        return replace(self, stop_at_success=False, success=replace(self.success, judge="best"))

    @property
    def judged(self) -> bool:
        """Whether enough is known of the optimum to apply the success rule."""
        known = {"regret": self.known_value, "distance": self.known_point, "value": True}
        return known[self.success.measure]

    def instance_numbers(self, runs: Ints) -> Ints:
        """The instance that each run index takes."""
        return np.array(self.instances)[runs % len(self.instances)] if self.instances else runs + 1

    def describe(self) -> dict[str, Any]:
        """The settings that decide its results, as JSON data."""
        settings = {name: value for name, value in vars(self).items() if name not in NOT_STORED}
        settings |= {"success": asdict(self.success), "options": self.factory.options}
        settings |= {"noisy": bool(self.noisy), "probe": self.probe and asdict(self.probe)}
        return {**plain(settings), "checkpoints": checkpoints(self.budget, self.dimension).tolist()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """One optimizer with one choice of options."""

    label: str
    name: str
    factory: Factory
    restart: bool = False
    lock_step: bool = False
    plugin: str = ""
    cost: float = 5e-6

    def describe(self) -> dict[str, Any]:
        """The settings that decide its results, as JSON data."""
        settings = {name: value for name, value in vars(self).items() if name not in NOT_STORED}
        return dict(plain(settings | {"options": self.factory.options}))


PROBE = Entry(label="the probe", name="", factory=Factory(CodeRef("")))
"""Stands for the optimizer in a task that probes its case. No plugin has an empty name."""


@dataclass(frozen=True, eq=False)
class Cell:
    """An optimizer on a case. `skip` says why it does not run, if it does not."""

    entry: Entry
    case: Case
    skip: str = ""

    @property
    def key(self) -> tuple[str, str, int]:
        """The optimizer, problem and dimension that label its rows."""
        return self.entry.label, self.case.label, self.case.dimension

    @property
    def seconds_per_run(self) -> float:
        """A rough guess, which is used to size and order tasks."""
        return 0.0 if self.skip else self.case.budget * (self.entry.cost + self.case.cost)


@dataclass(frozen=True, eq=False)
class Task:
    """Some runs of one cell: what a worker is sent."""

    cell: Cell
    runs: Sequence[int]


@dataclass(frozen=True)
class Floor:
    """A claim that one cell succeeds at least this often."""

    optimizer: str
    problem: str
    dimension: int
    success: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """Everything that a suite asks for."""

    name: str
    cells: Sequence[Cell]
    timeout: float | None = None
    floors: Sequence[Floor] = ()
    file: Path | None = None
    folder: Path = field(default_factory=Path.cwd)
    """Where the suite's relative paths start."""
    suite: Mapping[str, Any] = field(default_factory=dict)
    """The suite as it was written."""
    code: SuiteCode = field(default_factory=SuiteCode)
    """The user's modules, as they were read for this plan."""
    usage: Usage = field(default_factory=Usage)
    """The files that the user's code opened during planning."""

    @property
    def entries(self) -> list[Entry]:
        """Its optimizers, in the order of the manifest."""
        return list(dict.fromkeys(cell.entry for cell in self.cells))

    @property
    def cases(self) -> list[Case]:
        """Its problems, in the order of the manifest."""
        return list(dict.fromkeys(cell.case for cell in self.cells))

    @property
    def entries_and_cases(self) -> list[Entry | Case]:
        """Everything in it that has a factory."""
        return [*self.entries, *self.cases]

    def describe(self) -> dict[str, Any]:
        """The resolved suite, as JSON data. Cells refer to optimizers and problems by position."""
        entries = {entry: position for position, entry in enumerate(self.entries)}
        cases = {case: position for position, case in enumerate(self.cases)}
        return {
            "name": self.name,
            "file": str(self.file) if self.file else None,
            "source": plain(self.suite),
            "timeout": self.timeout,
            "floors": [asdict(floor) for floor in self.floors],
            "optimizers": [entry.describe() for entry in entries],
            "problems": [case.describe() for case in cases],
            "cells": [[entries[cell.entry], cases[cell.case]] for cell in self.cells],
        }
