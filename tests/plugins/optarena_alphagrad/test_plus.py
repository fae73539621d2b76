"""alphagrad-plus: what users throw at the default optimizer, and its published figures."""

from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.optimize import rosen, rosen_der
from scipy.stats import wilcoxon

import optarena
from optarena.harness.task import run_task
from optarena.plan.model import Task
from optarena.suite import plan_suite

SUITES = Path(__file__).parents[3] / "suites"
START = np.array([-1.2, 1.0])

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def bowl(x):
    return (x - 1) @ (x - 1)


def rastrigin(x):
    return bowl(x) + 10 * np.sum(1 - np.cos(2 * np.pi * x))


HARD = {  # function, start, bounds and budget; the minimum is 0
    "one dimension": (bowl, [-7.0], None, 30),
    "a start on the bounds": (rosen, [2.0, 2.0], [-2, 2], 400),
    "an optimum on a bound": (lambda x: bowl(x) - 3, [2.0, 5, 9], [(2, None)] * 3, 100),
    "bounds that mean none": (rosen, START, [-1e30, 1e30], 600),
    "a box far out": (lambda x: rosen(x - 1e9), [1e9, 1e9], [1e9 - 5, 1e9 + 5], 800),
    "an optimum far out": (lambda x: bowl(x - 1e6), [0.0, 0.0], None, 300),
    "tiny values": (lambda x: 1e-140 * rosen(x), START, None, 400),
    "tiny coordinates": (lambda x: rosen(x * 1e12), START / 1e12, None, 400),
    "huge coordinates": (lambda x: rosen(x / 1e100), START * 1e100, None, 400),
    "mixed units": (lambda x: rosen(x * [1e9, 1, 1e-9]), [3e-10, 0.3, 3e8], None, 800),
    "a start that means zero": (rosen, [1e-12, 1e-12], None, 400),
    "NaN nearby": (lambda x: bowl(x) if x.min() > 0.9 else np.nan, [5.0, 0.95, 3], None, 300),
    "NaN at the start": (lambda x: bowl(x) if x[0] > 0 else np.nan, [-9.0, 0], None, 600),
    "single precision": (lambda x: rosen(x.astype(np.float32)), np.zeros(4), None, 2000),
    "kinks": (lambda x: np.abs(x - np.arange(5)).sum(), np.zeros(5), None, 3000),
    "terraces": (lambda x: bowl(np.round(x - 2)), np.zeros(4), [-10, 10], 2000),
    "many minima": (rastrigin, np.full(4, -3.0), [-5, 5], 4000),
    "a hundred dimensions": (lambda x: bowl(x) + bowl(x[::3]), np.zeros(100), None, 2000),
}


@pytest.mark.parametrize("case", HARD)
def test_it_solves(case):
    f, x0, bounds, budget = HARD[case]
    result = optarena.minimize(f, x0, bounds, budget=budget)
    assert result.fun < 1e-6 * min(1, np.nan_to_num(f(np.array(x0)), nan=1))


@pytest.mark.parametrize("dimension", [64, 65, 200])
def test_it_solves_rosenbrock_with_either_kind_of_curvature(dimension):
    found = optarena.minimize(rosen, np.zeros(dimension), budget="15*D", gradient=rosen_der)
    assert found.fun < 1e-12


@pytest.mark.parametrize(("dimension", "noise"), [(2, 1e-2), (5, 1e-2), (20, 1e-6)])
def test_it_gets_down_to_noise_that_it_was_not_told_of(dimension, noise):
    rng = np.random.default_rng(0)
    start = np.full(dimension, -2.0)
    found = optarena.minimize(lambda x: bowl(x) + noise * rng.normal(), start, [-5, 5], budget=2000)
    assert bowl(found.x) < 8 * noise  # the answer is the luckiest of draws that span about this


@pytest.mark.parametrize("budget", [5, 15, 21])
def test_a_budget_too_small_for_a_gradient_still_gains(budget):
    assert optarena.minimize(bowl, np.zeros(20), [-5, 5], budget=budget).fun <= 20 - budget / 3


@pytest.mark.parametrize("f", [np.sum, lambda x: 1.0, lambda x: np.nan, lambda x: -np.inf])
@pytest.mark.parametrize("budget", [1, 2, 700])
def test_it_spends_its_budget_on_finite_points_whatever_the_values(f, budget):
    points = []
    found = optarena.minimize(lambda x: points.append(x) or f(x), [0.0, 0.0], budget=budget)
    assert found.nfev == len(points) == budget and np.isfinite(points).all()


def test_neither_place_nor_scale_changes_the_search():
    def points(shift, stretch, height):
        asked = []

        def f(x):
            asked.append((x - shift) / stretch)
            return height * (rastrigin(asked[-1]) + shift)

        def slope(x):
            z = (x - shift) / stretch
            return height / stretch * (2 * (z - 1) + 20 * np.pi * np.sin(2 * np.pi * z))

        box = shift + stretch * np.array([-5, 5])
        optarena.minimize(f, shift + stretch * START, box, budget=400, gradient=slope)
        return np.array(asked)

    usual = points(0, 1, 1)
    assert (points(0, 2.0**-40, 2.0**70) == usual).all()
    # A shift rounds differently, which tells once a descent nears its last digits.
    np.testing.assert_allclose(points(3, 1, 1)[:6], usual[:6], atol=1e-9)


@pytest.mark.parametrize(
    "problem",
    [
        {"name": "rastrigin", "dimension": 3},
        {"name": "rastrigin", "dimension": 3, "noise": 0.1},
        {"name": "rastrigin", "dimension": 70},
        {"name": rastrigin, "dimension": 2, "x0": [1e-5, 2.5], "noise": 1e-9},
    ],
)
@pytest.mark.parametrize("cost", [0, "D"])
def test_a_run_does_not_depend_on_its_batch(problem, cost):
    suite = {"budget": 900, "gradient_cost": cost, "optimizers": ["alphagrad-plus"]}
    (cell,) = plan_suite(suite | {"problems": [problem]}).cells
    together, apart = (run_task(Task(cell, runs)) for runs in ([0, 1, 2, 3], [3, 1]))
    assert set(together["status"]) == {"completed"}
    for column in ("best_x", "curve", "evaluations"):
        np.testing.assert_array_equal(together[column][[3, 1]], apart[column])


def controls(labels, problems):
    suite = YAML(typ="safe").load(SUITES / "alphagrad-controls.yaml")
    entries = (e if isinstance(e, dict) else {"name": e} for e in suite["optimizers"])
    suite["optimizers"] = [e for e in entries if e.get("label", e["name"]) in labels]
    return optarena.run(suite | {"problems": problems(suite["problems"])}, jobs=0).runs


@pytest.mark.parametrize(
    ("problem", "success", "calls"),
    [
        ("ackley", 0.99, 1470),
        ("beale", 0.99, 540),
        ("three-hump-camel", 0.99, 196),
        ("bukin6", 0.93, 1e4),
    ],
)
def test_it_finds_the_papers_optima_when_they_are_shifted(problem, success, calls):
    cell = [{"name": problem, "runs": 1000 if problem == "bukin6" else 200}]  # its margin is thin
    found = controls(["alphagrad-plus"], lambda _: cell)
    assert found.success.mean() >= success
    assert found.evaluations_to_success[found.success].mean() <= calls


@pytest.mark.parametrize("dimension", [2, 5, 10])
def test_it_beats_its_untrained_prior_and_bfgs_with_restarts(dimension):
    rivals = ["plus-untrained", "bfgs-restarts"]

    def scalable(problems):
        return [p | {"dimension": dimension, "runs": 8} for p in problems[4:]]

    runs = controls(["alphagrad-plus", *rivals], scalable)
    aocc = runs.pivot(index=["problem", "run"], columns="optimizer", values="aocc")
    for rival in rivals:
        assert aocc["alphagrad-plus"].mean() > aocc[rival].mean()
        assert wilcoxon(aocc["alphagrad-plus"], aocc[rival], alternative="greater").pvalue < 1e-3


def test_it_follows_the_edge_of_where_there_are_values():
    def f(x):
        return bowl(x + np.array([2, 2, 0, -1])) - 2 if x.min() >= 0 else np.nan

    assert optarena.minimize(f, [1.0, 2, 3, 4], budget=3000).fun < 1e-2
