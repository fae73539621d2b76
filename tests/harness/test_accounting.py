"""Properties of the meter, checked against objectives that keep their own log."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import optarena
from optarena.plan.checkpoints import TARGETS


class Log:
    def __init__(self):
        self.points, self.values, self.gradients = [], [], 0
        self.probes_left = 4

    def value(self, x):
        value = float(np.sum((x - 0.3) ** 2 * np.arange(1, len(x) + 1)))
        if self.probes_left:
            self.probes_left -= 1
        else:
            self.points.append(x.copy())
            self.values.append(value)
        return value

    def many(self, x):
        return [self.value(point) for point in x]

    def gradient(self, x):
        self.gradients += len(np.atleast_2d(x))
        return 2 * (x - 0.3) * np.arange(1, x.shape[-1] + 1)

    def problem(self, dimension, vectorized=False, exact=False, **more):
        return {
            "name": self.many if vectorized else self.value,
            "gradient": self.gradient if exact else None,
            "vectorized": vectorized,
            "dimension": dimension,
            "bounds": [-1, 1],
            "optimum_value": 0,
            **more,
        }


def mixed(run, size: int = 3):
    x = run.x0
    while True:
        population = x + run.rng.standard_normal((size, run.dimension))
        x = population[run.evaluate(population).argmin()]
        x = x - 0.1 * run.evaluate_with_gradient(x)[1]
        run.evaluate(x)
        run.move_to(x)


def mixed_in_lock_step(batch, size: int = 3):
    x = batch.x0
    while True:
        population = x[:, None] + batch.rng.standard_normal((size, batch.dimension))
        x = population[np.arange(batch.size), batch.evaluate(population).argmin(axis=1)]
        x = x - 0.1 * batch.evaluate_with_gradient(x)[1]
        batch.evaluate(x)
        batch.move_to(x)


def walk(run):
    x, best = run.x0, np.inf
    while (value := run.evaluate(x)) < best:
        best, x = value, x + 0.2 * run.rng.standard_normal(run.dimension)


def walk_in_lock_step(batch):
    x, best = batch.x0, np.full(batch.size, np.inf)
    while True:
        value = batch.evaluate(x)
        batch.finish(value >= best)
        best, x = value, x + 0.2 * batch.rng.standard_normal(batch.dimension, where=batch.live)


OPTIMIZERS = [mixed, mixed_in_lock_step, walk, walk_in_lock_step]
OPTIMIZERS += ["random-search", "adam", "bb1", "armijo", "bfgs"]
budgets, dimensions = st.integers(1, 60), st.integers(1, 4)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@given(budgets, dimensions, st.integers(0, 3), st.lists(st.booleans(), min_size=4, max_size=4))
def test_the_objective_sees_exactly_the_charged_calls(runs_of, optimizer, budget, d, cost, flags):
    vectorized, exact, restart, stop = flags
    log = Log()
    runs = runs_of(
        {"name": optimizer, "restart": restart},
        log.problem(d, vectorized, exact),
        budget=budget,
        gradient_cost=cost,
        stop_at_success=stop,
        success={"regret": 0.3},
    )
    assert set(runs.status) == {"completed"}
    assert runs.evaluations.sum() == len(log.values) + cost * log.gradients
    assert runs.evaluations.max() <= budget
    assert np.abs(log.points).max(initial=0) <= 1
    if stop:
        assert (runs.evaluations == runs.evaluations_to_success)[runs.success].all()


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@given(st.integers(1, 300), dimensions, st.booleans(), st.integers(0, 99))
def test_the_records_are_those_of_the_log(optimizer, budget, d, exact, seed):
    log = Log()
    entry, problem = {"name": optimizer, "restart": True}, log.problem(d, exact=exact)
    suite = {"runs": 1, "seed": seed, "budget": budget, "optimizers": entry, "problems": problem}
    results = optarena.run(suite, jobs=0)
    row, curve = results.runs.iloc[0], results.curves
    best = np.minimum.accumulate(log.values)
    assert row.evaluations == len(best) == budget
    assert row.best_value == row.regret == best[-1]
    assert (row.best_x == log.points[np.argmin(log.values)]).all()
    assert (curve.best_value == best[curve.evaluations - 1]).all()
    hits = {np.argmax(best <= target) + 1 for target in TARGETS if best[-1] <= target}
    multiples = set(range(d, min(20 * d, budget) + 1, d))
    assert hits | multiples | {1, budget} <= set(curve.evaluations)
    assert row.success == (best[-1] <= 1e-6)
    assert not row.success or row.evaluations_to_success == np.argmax(best <= 1e-6) + 1
    assert row.aocc == pytest.approx(np.mean((2 - np.log10(best.clip(1e-8, 1e2))) / 10), abs=1e-12)


@pytest.mark.parametrize("pair", [(mixed, mixed_in_lock_step), (walk, walk_in_lock_step)])
@given(budgets, st.sampled_from([0, 0.1]), st.lists(st.booleans(), min_size=6, max_size=6))
def test_one_run_and_lock_step_give_the_same_rows(runs_of, pair, budget, noise, flags):
    own, rotate, restart, stop, fail, iterate = flags
    problem = Log().problem(3, optimum_x=0.3) if own else {"name": "zakharov"}
    problem |= {"noise": noise, "rotate": rotate, "outside": "fail" if fail else "clip"}
    rule = {"regret": 1.0, "judge": "iterate" if iterate else "best"}
    settings = {"runs": 5, "budget": budget, "success": rule, "stop_at_success": stop}
    one, many = (
        runs_of({"name": code, "label": "x", "restart": restart}, problem, **settings)
        for code in pair
    )
    assert "error" not in set(one.status)
    pd.testing.assert_frame_equal(
        one.drop(columns="seconds"), many.drop(columns="seconds"), check_exact=True
    )


@pytest.mark.parametrize("optimizer", ["random-search", "adam", "bb2", "armijo", "bfgs"])
def test_a_row_does_not_depend_on_the_size_of_its_batch(runs_of, optimizer):
    entry = {"name": optimizer, "restart": True}
    problem = {"name": "rastrigin", "dimension": 7, "rotate": True}
    few, many = (
        runs_of(entry, problem, runs=n, budget=150).drop(columns="seconds") for n in (3, 400)
    )
    pd.testing.assert_frame_equal(few, many.head(3), check_exact=True)


@pytest.mark.parametrize("optimizer", ["adam", "bb1", "armijo", "bfgs"])
def test_compiled_and_python_objectives_give_the_same_rows(runs_of, optimizer):
    common = {"dimension": 2, "bounds": [-5, 5], "x0": [4, -1]}
    own = {"name": lambda x: x[0] ** 2 + x[1] ** 2, "gradient": lambda x: 2 * x, "optimum_value": 0}
    python, compiled = (
        runs_of(optimizer, problem | common, runs=1, budget=30, gradient_cost=2).iloc[0]
        for problem in (own, {"name": "sphere", "shift": False})
    )
    assert compiled.best_value < 4**2 + 1**2  # it has left the start, so the gradient matters
    assert (python.evaluations, python.best_value) == (compiled.evaluations, compiled.best_value)
    assert (list(python.best_x), python.aocc) == (list(compiled.best_x), compiled.aocc)
