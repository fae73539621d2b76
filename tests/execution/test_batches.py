"""A run has the same row, faults included, alone and in any batch."""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import optarena
from optarena.compiled import kernel
from optarena.execution.choice import open_executor
from optarena.execution.outcome import Outcome, TaskFailure
from optarena.execution.scheduler import run_tasks
from optarena.harness.deadline import BETWEEN_RUNS
from optarena.harness.sampling import start_points
from optarena.plan.model import Task
from optarena.suite import plan_suite

EDGE = -0.85
"""The objectives fail where the first coordinate is below this."""


def bowl(x):
    return ((x - 0.25) ** 2).sum(axis=-1)


def raises(x):
    if (outside := x[..., 0] < EDGE).any():
        raise ArithmeticError(f"no value at {x[..., 0][outside]}")
    return bowl(x)


def returns_text(x):
    return np.where(x[..., 0] < EDGE, "no value", bowl(x).astype(object)).tolist()


def drops_points(x):
    return bowl(x[x[:, 0] >= EDGE])


def exits(x):
    if (x[..., 0] < EDGE).any():
        raise SystemExit(4)
    return bowl(x)


@kernel
def raising_kernel(x, parameters, value, gradient, with_gradient):
    for i in range(len(x)):
        if x[i, 0] < EDGE:
            raise ArithmeticError("no value")
        value[i] = 0.0
        for j in range(x.shape[1]):
            value[i] += (x[i, j] - 0.25) ** 2
            gradient[i, j] = 2 * (x[i, j] - 0.25)


class Counting(optarena.Instances):
    """Each row has a state, which a repeated call would change."""

    has_gradient = True

    def __init__(self, rows):
        self.calls = np.zeros(rows)

    def evaluate(self, rows, x):
        values = bowl(x)
        for i, row in enumerate(rows):
            self.calls[row] += 1
            values[i] += 1 / self.calls[row]
        raises(x)
        return values

    def evaluate_with_gradient(self, rows, x):
        return self.evaluate(rows, x), 2 * (x - 0.25)


@dataclass
class Family:
    kind: str

    def domain(self, dimension):
        return optarena.Domain(-1, 1)

    def instances(self, draw):
        count = len(draw.numbers)
        if self.kind == "compiled":
            return optarena.CompiledInstances(raising_kernel, np.zeros((count, 0)))
        if self.kind == "counting":
            return Counting(count)
        if len(flawed := draw.numbers[draw.numbers % 5 == 0]):
            raise OSError(f"no instances {flawed}")
        return optarena.PointwiseInstances([bowl] * count)


def populations(batch):
    while True:
        batch.evaluate(batch.rng.uniform(batch.lower, batch.upper, (5, batch.dimension)))


def populations_with_nan(batch):
    while True:
        x = batch.rng.uniform(-0.8, 1, (5, batch.dimension))
        batch.evaluate(np.where(x[..., :1] > 0.85, np.nan, x))


def balks(batch):
    """It refuses some starts, and later raises for some values."""
    if (batch.x0[:, 1] > 0.7).any():
        raise optarena.Skip("too high a start")
    batch.evaluate(batch.x0)
    if (late := batch.x0[:, 1] < -0.7).any():
        raise LookupError(f"{late.sum()} starts are too low")
    populations(batch)


def recommends_together(batch):
    batch.evaluate(np.abs(batch.x0))
    batch.recommend(batch.x0)


def recommends(run):
    run.evaluate(np.abs(run.x0))
    run.recommend(run.x0)


BOX = {"bounds": [-1, 1]}
PROBLEMS = {
    "pointwise": BOX | {"name": raises},
    "pointwise with a gradient": BOX | {"name": raises, "gradient": lambda x: 2 * (x - 0.25)},
    "vectorized": BOX | {"name": raises, "vectorized": True},
    "wrong type": BOX | {"name": returns_text, "vectorized": True},
    "wrong shape": BOX | {"name": drops_points, "vectorized": True},
    "noisy": BOX | {"name": lambda x, rng: raises(x) + rng.normal(), "noisy": True},
    "scored": BOX | {"name": bowl, "score": raises, "vectorized": True},
    "exit": BOX | {"name": exits},
    **{kind: {"name": Family, "options": {"kind": kind}} for kind in ("compiled", "counting")},
    "flawed instances": {"name": Family, "options": {"kind": "flawed"}},
}
OPTIMIZERS = [
    *("bfgs", "random-search", {"name": "adam", "restart": True}),
    *(populations, populations_with_nan, balks, recommends_together, recommends),
]


def rows_of(plan, batches):
    """Each run's row, less its seconds and its traceback, when the tasks are these batches."""
    rows = {}
    with open_executor(0) as executor:
        executor.prepare(plan)
        tasks = [Task(plan.cells[0], runs) for runs in batches]
        for task, records, _ in run_tasks(executor, tasks, plan.timeout):
            for index, run in enumerate(task.runs if records else ()):
                assert run not in rows
                row = {name: column[index] for name, column in records.items()}
                rows[run] = row | {"seconds": 0, "message": row["message"].partition("\n")[0]}
    return rows


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_row_is_the_same_alone_and_in_any_batch(problem, monkeypatch):
    # Small rounds cut populations and finite differences in other places for each batch.
    monkeypatch.setattr("optarena.harness.meter._PYTHON_NUMBERS", 48)
    monkeypatch.setattr("optarena.harness.meter._CACHED_NUMBERS", 48)
    monkeypatch.setattr("optarena.execution.scheduler._FEW_RUNS", 4)
    statuses = set()

    @settings(max_examples=2)
    @given(
        seed=st.integers(0, 2**32),
        dimension=st.integers(2, 6),
        budget=st.integers(6, 30),
        size=st.integers(1, 6),
    )
    def check(seed, dimension, budget, size):
        suite = {"seed": seed, "runs": 12, "budget": budget}
        suite["problems"] = PROBLEMS[problem] | {"dimension": dimension}
        for optimizer in OPTIMIZERS:
            plan = plan_suite(suite | {"optimizers": optimizer})
            alone = rows_of(plan, [[run] for run in range(12)])
            statuses.update(row["status"] for row in alone.values())
            together = rows_of(plan, [range(size), range(size, 12)])
            np.testing.assert_equal(together, alone, str(optimizer))

    check()
    assert statuses == {"completed", "error", "skipped"}


def test_the_points_before_a_fault_count(runs_of):
    def population(batch):
        batch.evaluate(np.tile([[1.0], [0.5], [-1.0], [0.25]], (batch.size, 1, 1)))

    for row in runs_of(population, BOX | {"name": raises, "dimension": 1}, runs=16).itertuples():
        assert (row.status, row.evaluations, *row.best_x) == ("error", 3, 0.5)


def test_a_fault_in_a_call_for_one_point_is_not_tried_again(runs_of):
    """A fault that does not repeat would be forgiven to lock-step optimizers alone."""
    calls = []

    def fails_once(x):
        calls.append(x)
        return 1 / (len(calls) - 30)

    rows = runs_of(populations, BOX | {"name": fails_once, "dimension": 2}, runs=32, budget=10)
    assert list(rows.status).count("error") == 1


@pytest.mark.parametrize("optimizer", ["bfgs", "random-search", "scipy.differential_evolution"])
def test_minimize_repeats_no_call(optimizer):
    calls = []

    def fails_at_the_third_call(x):
        calls.append(x)
        if len(calls) == 3:
            raise ArithmeticError("on purpose")
        return bowl(x)

    with pytest.raises(ArithmeticError, match="on purpose"):
        optarena.minimize(
            fails_at_the_third_call, np.ones(200), [-2, 2], optimizer, 1000, vectorized=True
        )
    assert len(calls) == 3


def test_an_optimizer_cannot_catch_a_kernels_exception(runs_of):
    def persists(run):
        for _ in range(3):
            try:
                run.evaluate([-1, 0])
            except ArithmeticError:
                continue

    rows = runs_of(persists, PROBLEMS["compiled"] | {"dimension": 2})
    assert (set(rows.status), set(rows.evaluations)) == ({"error"}, {1})


def test_a_skip_that_no_row_caused_is_not_asked_of_each_run():
    sizes = []

    def never_applies(batch):
        sizes.append(batch.size)
        raise optarena.Skip("not for me")

    plan = plan_suite({"runs": 100, "optimizers": never_applies, "problems": "beale"})
    assert {row["status"] for row in rows_of(plan, [range(100)]).values()} == {"skipped"}
    assert sizes == [100]


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_slow_run_cannot_use_the_time_of_the_others(vectorized):
    """No call outlasts the timeout, but together the calls of run 1 do."""

    def slow_on_the_left(x):
        time.sleep(0.1 * (x[..., 0] < 0).any())
        return bowl(x)

    def stays(batch):
        x = np.where(batch.x0 == starts[1], -1, 1)
        while True:
            batch.evaluate(x)

    problem = BOX | {"name": slow_on_the_left, "dimension": 1, "vectorized": vectorized}
    plan = plan_suite({"budget": 8, "timeout": 0.5, "optimizers": stays, "problems": problem})
    starts = start_points(plan.cells[0].case, np.arange(8))[0]
    rows = rows_of(plan, [range(8)])
    assert [run for run, row in rows.items() if row["status"] != "completed"] == [1]


@pytest.mark.parametrize("vectorized", [False, True])
def test_scoring_takes_none_of_a_runs_time(runs_of, vectorized):
    """The run makes one call, and scoring it takes longer than the timeout."""

    def slow(x):
        time.sleep(0.02 * x.size)
        return bowl(x)

    problem = {"name": slow, "x0": [1], "noisy": True, "vectorized": vectorized}
    assert list(runs_of("adam", problem, runs=1, budget=1, timeout=0.4).status) == ["completed"]


def test_a_score_that_hangs_costs_its_own_run(runs_of):
    def hangs(x):
        time.sleep(30 * (x[0] == at))
        return bowl(x)

    problem = BOX | {"name": bowl, "dimension": 1, "score": hangs}
    at = None
    at = runs_of(recommends_together, problem, runs=16).x0[5][0]
    rows = runs_of(recommends_together, problem, runs=16, timeout=0.3)
    assert list(rows.status) == ["completed"] * 5 + ["timeout"] + ["completed"] * 10


def test_calls_for_one_run_take_none_of_the_others_time():
    """The batch outlasts the timeout, no run does, and nothing is repeated."""
    calls = []

    def slow(x):
        calls.append(time.sleep(0.02))
        return bowl(x)

    problem = BOX | {"name": slow, "dimension": 1, "noisy": False}
    plan = plan_suite({"budget": 2, "timeout": 0.5, "optimizers": "adam", "problems": problem})
    assert {row["status"] for row in rows_of(plan, [range(20)]).values()} == {"completed"}
    assert len(calls) == 40


@pytest.mark.parametrize(("faulty", "most_losses"), [({700}, 3), (set(range(1000)), 1035)])
def test_splitting_loses_few_more_workers_than_there_are_faulty_runs(faulty, most_losses):
    (cell,) = plan_suite({"runs": 1000, "optimizers": "bfgs", "problems": "beale"}).cells
    losses = []

    def submit(task):
        future, result = Future(), {"run": task.runs}
        if faulty.intersection(task.runs):
            losses.append(result := TaskFailure(BETWEEN_RUNS, "error", "a crash"))
        future.set_result(Outcome(result))
        return future

    finished = run_tasks(SimpleNamespace(workers=1, submit=submit), [Task(cell, range(1000))], None)
    settled = [records for _, records, _ in finished if records]
    assert sorted(run for records in settled for run in records["run"]) == list(range(1000))
    assert {records["run"][0] for records in settled if "status" in records} == faulty
    assert len(losses) <= most_losses
