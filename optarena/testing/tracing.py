"""A problem that records every point that an optimizer asks for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cloudpickle
import loky
import numpy as np
from threadpoolctl import threadpool_limits

from optarena.execution.pool import ONE_THREAD
from optarena.harness.task import run_task
from optarena.plan.model import Task
from optarena.problem.protocols import Domain, Draw, Instances
from optarena.typing import Floats, Ints
from optarena.usercode.references import CodeRef, Factory


class _RippledBowls(Instances):
    """Bowls of different centres, heights and conditioning, so that rows behave differently."""

    has_gradient = True

    def __init__(self, draw: Draw, problem: "RecordingProblem") -> None:
        shares = np.array(
            [np.random.default_rng(s).random((2, draw.dimension)) for s in draw.seeds]
        )
        self._centres = 6 * shares[:, 0] - 3
        self._weights = 10 ** (2 * shares[:, 1] - 1)
        self._runs, self._problem = draw.numbers - 1, problem

    def _call(self, rows: Ints, x: Floats) -> tuple[Floats, Floats]:
        for run, point in zip(self._runs[rows].tolist(), x.copy(), strict=True):
            self._problem.asked[run].append(point)
        z, weights = x - self._centres[rows], self._weights[rows]
        # Plain arithmetic, whose rounding cannot depend on a row's place in the batch.
        ripple = 1 / (1 + (z - 1) * (z - 1))
        values = (weights * (z * z - ripple)).sum(axis=1)
        return values, 2 * weights * (z + (z - 1) * ripple * ripple)

    def evaluate(self, rows: Ints, x: Floats) -> Floats:
        return self._call(rows, x)[0]

    def evaluate_with_gradient(self, rows: Ints, x: Floats) -> tuple[Floats, Floats]:
        self._problem.gave_gradient = True
        return self._call(rows, x)


@dataclass
class RecordingProblem:
    """The problem, with the points that each run has asked for."""

    asked: defaultdict[int, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    gave_gradient: bool = False

    def domain(self, dimension: int) -> Domain:
        """The suite adds the bounds, or a start box."""
        return Domain()

    def instances(self, draw: Draw) -> Instances:
        """A bowl for each run."""
        return _RippledBowls(draw, self)


class Trace(NamedTuple):
    """What one run did. `points` is (evaluations, D)."""

    points: Floats
    status: str
    message: str
    used_gradient: bool


def trace(task: Task) -> dict[int, Trace]:
    """Run a task on a new problem, and give each run's trace."""
    problem, cell = RecordingProblem(), task.cell
    case = replace(cell.case, factory=Factory(CodeRef("recording", value=problem)))
    with threadpool_limits(1):
        records = run_task(Task(replace(cell, case=case), task.runs))
    return {
        run: Trace(np.array(problem.asked[run]), status, message, problem.gave_gradient)
        for run, status, message in zip(
            task.runs, records["status"], records["message"], strict=True
        )
    }


def _trace_pickled(tasks: bytes) -> list[dict[int, Trace]]:
    return [trace(task) for task in cloudpickle.loads(tasks)]


def trace_in_new_process(tasks: Sequence[Task]) -> list[dict[int, Trace]]:
    """Run tasks, in order, in a process where nothing has run before."""
    pool = loky.ProcessPoolExecutor(1, env=ONE_THREAD)
    try:
        traces: list[dict[int, Trace]]
        traces = pool.submit(_trace_pickled, cloudpickle.dumps(tasks)).result()
        return traces
    finally:
        pool.shutdown(kill_workers=True)
