"""What holds for every adapter of another library."""

import random

import numpy as np
import pytest

import optarena
from optarena.plugin.registry import registry

PAPER = ("RandomSearch", "BOBYQA", "CMAbounded", "DE", "PSO", "BO", "BayesOptimBO")
SPECS = [
    offer.spec
    for pattern in (
        *("scipy.*", "torch.*", "nlopt.*", "modcma", "optuna.*"),
        *(f"nevergrad.{name}" for name in (*PAPER, "NGOpt", "NgIohTuned")),
    )
    for offer in registry().optimizers.offers(pattern)
]
every_adapter = pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
LOWER, UPPER = np.array([-1.0, 10.0]), np.array([2.0, 50.0])


def slope(x):
    """Its minimum is outside the box, so that optimizers press on the bounds."""
    return (x[0] - 3) ** 2 + (x[1] / 10 + x[0] - 3.5) ** 2


def slope_gradient(x):
    inner = 2 * (x[1] / 10 + x[0] - 3.5)
    return np.array([2 * (x[0] - 3) + inner, inner / 10])


def trace(spec, budget, function=slope, **problem):
    if spec.unavailable:
        pytest.skip(spec.unavailable)
    points = []

    def recorded(x):
        points.append(x)
        return function(x)

    budget = min(budget, 11) if spec.cost > 0.02 else budget
    problem = {"name": recorded, "bounds": np.transpose([LOWER, UPPER])} | problem
    suite = {"runs": 1, "budget": budget, "optimizers": [spec.name], "problems": [problem]}
    row = optarena.run(suite, jobs=0).runs.iloc[0]
    assert row.status == "completed", row.message
    del points[:4]  # the probe's calls, which are not charged
    assert 1 <= len(points) == row.evaluations <= budget
    return np.array(points), row


@every_adapter
@pytest.mark.parametrize(("budget", "gradient"), [(1, None), (31, None), (23, slope_gradient)])
def test_calls_stay_within_the_budget_and_bounds(spec, budget, gradient, capfd):
    if gradient and not spec.needs.gradient:
        budget = 4
    points, _ = trace(spec, budget, gradient=gradient)
    assert ((points >= LOWER) & (points <= UPPER)).all()
    assert capfd.readouterr() == ("", "")


@every_adapter
def test_runs_repeat_and_leave_the_global_generators_alone(spec):
    traces = []
    for seed in (1, 2):
        np.random.seed(seed)
        random.seed(seed)
        traces.append(trace(spec, 30)[0])
        assert np.random.random() == np.random.RandomState(seed).random()
        assert random.random() == random.Random(seed).random()
    np.testing.assert_array_equal(*traces)


@every_adapter
def test_undefined_values_do_not_fail_a_run(spec):
    def holed(x):
        return np.nan if x[0] > 1.5 else np.inf if x[1] < 15 else slope(x)

    _, row = trace(spec, 40, holed, x0=[1.4, 16])
    assert np.isfinite(row.best_value)


@every_adapter
def test_an_unknown_option_is_refused(spec, runs_of):
    if spec.unavailable:
        pytest.skip(spec.unavailable)
    with pytest.raises(optarena.InputError, match=r"options\.nonsense is not an option"):
        runs_of({"name": spec.name, "options": {"nonsense": 1}}, "sphere")


@pytest.mark.parametrize(
    ("name", "options", "remedy"),
    [
        ("scipy.BFGS", {"c1": 1e-4, "c2": 5}, "c2 is 5"),
        ("scipy.BFGS", {"gtoll": 1}, "did you mean 'gtol'"),
        ("scipy.Nelder-Mead", {"adaptive": "no"}, "true or false"),
        ("scipy.COBYQA", {"step": 0}, "step is 0"),
        ("scipy.differential_evolution", {"popsize": 5, "strategy": "best"}, "strategy is 'best'"),
        ("scipy.dual_annealing", {"seed": 1}, "seed is not an option"),
        ("torch.Adam", {"eps": 1e-8, "lr": -1}, "lr is -1"),
        ("torch.SGD", {"maximize": True}, "maximize is not an option"),
        ("torch.LBFGS", {"line_search_fn": "wolfe"}, "line_search_fn is 'wolfe'"),
        ("nlopt.LN_BOBYQA", {"xtol_rel": -1}, "xtol_rel is -1"),
        ("modcma", {"restart_strategy": "BIPOPP"}, "did you mean 'BIPOP'"),
        ("optuna.QMCSampler", {"qmc_type": "sobel"}, "qmc_type is 'sobel'"),
        ("optuna.TPESampler", {"n_startup_trials": "few"}, "n_startup_trials is 'few'"),
        ("nevergrad.DE", {"popsize": "many"}, "popsize is 'many'"),
        ("nevergrad.ParametrizedOnePlusOne", {"mutation": "gauss"}, "mutation is 'gauss'"),
        ("nevergrad.Chaining", {"optimizers": ["DE", "CMAA"]}, "did you mean 'CMA'"),
    ],
)
def test_a_bad_option_is_refused_before_anything_runs(name, options, remedy, runs_of):
    def untouched(x):
        pytest.fail("the objective was called")

    if name == "modcma":
        pytest.importorskip("modcma")
    problem = {"name": untouched, "dimension": 2, "bounds": [0, 1]}
    with pytest.raises(optarena.InputError, match=remedy):
        runs_of({"name": name, "options": options}, problem)


@pytest.mark.parametrize(
    "name",
    [
        *("scipy.Nelder-Mead", "scipy.COBYQA", "scipy.BFGS", "scipy.dual_annealing"),
        *("nlopt.LN_BOBYQA", "nlopt.LD_LBFGS", "modcma", "torch.Rprop", "nevergrad.OnePlusOne"),
    ],
)
@pytest.mark.parametrize("bounds", [[-np.inf, np.inf], [0, np.inf]])
def test_infinite_bounds(name, bounds, runs_of):
    problem = {"name": lambda x: ((x - 2.5) ** 2).sum(), "x0": [2, 3], "bounds": bounds}
    assert runs_of(name, problem, runs=1, budget=400).best_value.item() < 1e-6


@pytest.mark.parametrize("name", ["modcma", "nevergrad.CMA", "scipy.COBYQA", "nlopt.LN_BOBYQA"])
def test_bounds_of_1e20_stand_for_none(name):
    result = optarena.minimize(slope, [3, 2], (-1e20, 1e20), name, 600)
    assert result.fun < 1e-6


@pytest.mark.parametrize("name", ["scipy.Nelder-Mead", "nlopt.LN_BOBYQA", "modcma"])
def test_tolerances_follow_a_narrow_box(name):
    result = optarena.minimize(lambda x: slope(1e12 * x), [0, 0], (-1e-11, 1e-11), name, 600)
    assert result.fun < 1e-8


@pytest.mark.parametrize("name", ["CMA", "Cobyla", "SQP"])
@pytest.mark.parametrize("scale", [1e9, 1e25])
def test_nevergrad_ranks_large_values(name, scale):
    def scaled(x):
        return scale * (1 + (x[0] + 2) ** 2 + 2 * (x[1] - 1) ** 2)

    result = optarena.minimize(scaled, [0, 0], (-9, 9), f"nevergrad.{name}", 300)
    assert result.x == pytest.approx([-2, 1], abs=0.01)
