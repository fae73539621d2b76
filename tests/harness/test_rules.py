"""How runs are judged, on scripted optimizers whose records can be worked by hand."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import optarena


def square(x):
    return float(x @ x)


def line(**more):
    known = {"optimum_value": 0, "optimum_x": [0]}
    return {"name": square, "bounds": [-5, 5], "x0": [4], **known, **more}


def script(*steps):
    def optimizer(run):
        for verb, x in steps:
            getattr(run, verb)([x])

    return optimizer


@pytest.fixture
def row_of(runs_of):
    return lambda optimizer, problem, **more: runs_of(optimizer, problem, runs=1, **more).iloc[0]


def test_a_recommendation_is_the_answer_even_when_it_is_worse(row_of):
    row = row_of(script(("evaluate", 0), ("recommend", 2)), line())
    assert (row.best_value, row.success, row.evaluations) == (4, False, 1)
    assert np.isnan(row.evaluations_to_success)


def test_a_recommendation_can_succeed_unevaluated(row_of):
    row = row_of(script(("evaluate", 3), ("evaluate", 2), ("recommend", 0)), line())
    assert (row.best_value, row.success, row.evaluations_to_success) == (0, True, 2)


def test_recommending_the_best_point_calls_nothing(row_of):
    calls = []
    problem = line(name=lambda x: calls.append(x) or x[0])
    row_of(script(("evaluate", 3), ("recommend", 3)), problem)
    assert len(calls) == 4 + 1  # the probe's, and the run's


def test_a_restarted_run_answers_with_its_best_point(row_of):
    def stays(run):
        run.evaluate(run.x0)
        run.recommend(run.x0)

    row = row_of({"name": stays, "restart": True}, line(x0=[0]), budget=10)
    assert (row.best_value, row.restarts, row.evaluations) == (0, 9, 10)


def test_restarting_an_idle_optimizer_ends(row_of):
    row = row_of({"name": script(), "restart": True}, line())
    assert (row.status, row.evaluations, row.success) == ("completed", 0, False)


@pytest.mark.parametrize("measure", ["distance", "regret"])
def test_passing_through_counts_only_under_the_iterate_rule(row_of, measure):
    steps = script(("evaluate", 3), ("move_to", 0.1), ("evaluate", 2), ("move_to", 2))
    by_iterate = row_of(steps, line(), success={measure: 0.2, "judge": "iterate"})
    assert (by_iterate.success, by_iterate.evaluations_to_success) == (True, 1)
    assert not row_of(steps, line(), success={measure: 0.2}).success


def test_the_iterate_rule_ignores_look_ahead_unless_nothing_is_announced(row_of):
    rule = {"distance": 0.2, "judge": "iterate"}
    assert not row_of(script(("move_to", 4), ("evaluate", 0)), line(), success=rule).success
    assert row_of(script(("evaluate", 0)), line(), success=rule).success


def test_outside_clip_evaluates_the_nearest_point(row_of):
    row = row_of(script(("evaluate", 7), ("move_to", 7)), line())
    assert (row.status, row.best_x[0], row.best_value) == ("completed", 5, 25)


def test_outside_fail_ends_a_run_whose_iterate_leaves(row_of):
    steps = script(("evaluate", 7), ("evaluate", 0), ("move_to", 7), ("evaluate", 1))
    row = row_of(steps, line(outside="fail"))
    assert (row.status, row.evaluations, row.success) == ("diverged", 2, False)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_charged_and_never_best(row_of, bad):
    problem = line(name=lambda x: bad if x[0] < 0 else x[0])
    row = row_of(script(("evaluate", -1), ("evaluate", 3), ("evaluate", -2)), problem)
    assert (row.status, row.evaluations, row.best_value) == ("completed", 3, 3)


def test_noise_is_shared_by_optimizers_and_never_scored(runs_of):
    seen = []

    def sample(run):
        value, gradient = run.evaluate_with_gradient([1.0, 2.0])
        seen.append([value - 5, *(gradient - [2, 4])])

    problem = {"name": "sphere", "shift": False, "noise": 0.5}
    assert set(runs_of(sample, problem, runs=500).best_value) == {5}
    runs_of({"name": sample, "label": "other"}, problem, runs=500)
    assert sorted(seen[:500]) == sorted(seen[500:])
    assert np.std(seen, axis=0) == pytest.approx([0.5] * 3, rel=0.1)


def test_changing_an_array_changes_no_record(row_of):
    def vandal(run):
        x = run.x0
        run.evaluate(x)
        run.recommend(x)
        x[:] = run.lower[:] = run.x0[:] = 0

    def greedy(x):
        value, x[:] = square(x), 0
        return value

    row = row_of(vandal, line(name=greedy))
    assert (row.x0[0], row.best_x[0], row.best_value) == (4, 4, 16)


def test_differences_step_back_from_an_upper_bound(row_of):
    slopes = []
    row = row_of(lambda run: slopes.extend(run.evaluate_with_gradient([5.0])[1]), line())
    assert slopes == pytest.approx([10], rel=1e-6)
    assert (row.evaluations, row.used_gradient) == (2, True)


def test_success_is_empty_without_an_optimum_unless_a_value_is_given(row_of):
    unknown = {"name": square, "x0": [4]}
    row = row_of(script(("evaluate", 1)), unknown)
    assert row[["regret", "success", "aocc"]].isna().all()
    assert row_of(script(("evaluate", 1)), unknown, success={"value": 1}).success


def test_an_objective_that_raises_fails_only_that_run(runs_of):
    def fragile(x):
        if x[0] > 0:
            raise ArithmeticError("too far")
        return square(x)

    def look(batch):
        batch.evaluate(batch.x0)

    runs = runs_of(look, {"name": fragile, "dimension": 1, "bounds": [-1, 1]}, runs=40)
    failed = np.array([x[0] > 0 for x in runs.x0])
    assert 0 < failed.sum() < 40
    assert list(runs.status) == list(np.where(failed, "error", "completed"))
    assert set(runs.evaluations) == {1}
    assert all("in fragile" in message for message in runs.message[failed])


def test_an_optimizer_that_raises_after_succeeding_counts_as_a_failure(row_of):
    def late(run):
        run.evaluate([0.0])
        raise RuntimeError("oops")

    row = row_of(late, line())
    assert (row.status, row.success, row.aocc) == ("error", False, 0)
    assert row.message.startswith("RuntimeError: oops")


def test_skipping_leaves_success_empty(runs_of):
    def picky(run):
        raise optarena.Skip("not for me")

    runs = runs_of(picky, "sphere")
    assert set(zip(runs.status, runs.message, strict=True)) == {("skipped", "not for me")}
    assert runs.success.isna().all()


def test_evaluations_from_threads_keep_points_and_values_together(row_of):
    def slow_square(x):
        time.sleep(0.002)
        return square(x)

    def threaded(run):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(run.evaluate, [[0.5], [1.0], [2.0], [3.0], [4.0]]))

    row = row_of(threaded, line(name=slow_square), budget=4)
    assert (row.evaluations, row.best_value) == (4, row.best_x[0] ** 2)


def test_a_runs_record_grows_with_the_logarithm_of_the_budget():
    def rows(budget):
        suite = {"runs": 1, "budget": budget, "optimizers": "adam", "problems": "rosenbrock"}
        return len(optarena.run(suite, jobs=0).curves)

    assert rows(10**6) <= rows(10**3) + 30 + 51


def test_a_long_path_is_thinned_evenly_and_keeps_its_ends():
    def march(run):
        for step in range(1000):
            run.move_to([step / 1000, 0])

    suite = {"runs": 2, "optimizers": march, "problems": "sphere"}
    path = optarena.run(suite, jobs=0).cells[0].path
    assert list(path[:, 0] * 1000) == pytest.approx([*range(0, 1000, 4), 999])


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_call_that_raises_is_charged_its_usual_price(row_of, vectorized):
    def fragile(x):
        if (x < 0).any():
            raise ArithmeticError("too far")
        return x[..., 0]

    def alone(run):
        run.evaluate([3.0])
        run.evaluate_with_gradient([-1.0])

    def in_lock_step(batch):
        batch.evaluate([[3.0]])
        batch.evaluate_with_gradient([[-1.0]])

    problem = line(name=fragile, gradient=np.ones_like, vectorized=vectorized)
    for optimizer in (alone, in_lock_step):
        row = row_of(optimizer, problem, gradient_cost=5)
        assert (row.status, row.evaluations, row.best_value) == ("error", 1 + 1 + 5, 3)
