"""Every kind of optimizer on objectives that are badly scaled, undefined in places, or bounded."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from scipy import optimize

import optarena
from optarena.plugin.registry import registry

pytestmark = pytest.mark.filterwarnings("ignore")

SEEDS = range(3)
SOLVED = 1e-6
"""A squared distance from the optimum that values near 1e6 can still resolve."""
CLEARLY_WORSE = 30


def bowl(x):
    a, b = x[0] - 1.5, x[1] + 0.5
    return float(a * a + 4 * b * b + a * b + a**4 / 10)


def with_hole(value):
    return lambda x: value if x[0] > 2.5 or x[1] < -2 else bowl(x)


def beyond_the_corner(x):
    return float((x[0] - 6) ** 2 + 2 * (x[1] - 7) ** 2)


@dataclass(frozen=True)
class Case:
    function: Callable
    sensible: Callable = bowl
    """The function that a careful user would give a library, with nothing hard about it."""
    x0: tuple = (-3.0, 2.0)
    bounds: tuple = ((-5.0, 5.0), (-5.0, 5.0))
    optimum: tuple = (1.5, -0.5)


PLAIN = Case(bowl)
CASES = {
    "times 1e-18": Case(lambda x: 1e-18 * bowl(x)),
    "times 1e25": Case(lambda x: 1e25 * bowl(x)),
    "plus 1e6": Case(lambda x: bowl(x) + 1e6),
    "NaN region": Case(with_hole(np.nan), with_hole(1e3)),
    "infinite region": Case(with_hole(np.inf), with_hole(1e3)),
    "penalty of 1e300": Case(with_hole(1e300), with_hole(1e3)),
    "start on a bound": Case(bowl, x0=(-5.0, 5.0)),
    "optimum in a corner": Case(beyond_the_corner, beyond_the_corner, optimum=(5.0, 5.0)),
    "fixed variable": Case(
        lambda x: bowl(x) + x[2] - 2, x0=(-3.0, 2.0, 2.0), bounds=(*PLAIN.bounds, (2.0, 2.0))
    ),
}
HARD_STARTS = {
    "start at NaN": Case(with_hole(np.nan), x0=(3.0, 2.0)),
    "start at 1e300": Case(with_hole(1e300), x0=(3.0, 2.0)),
    "start on a sloped penalty": Case(
        lambda x: 1e30 * (x[0] ** 2 + x[1] ** 2) if x[0] > 2.5 else bowl(x), x0=(4.0, 2.0)
    ),
    "start at zero": Case(lambda x: 1e-18 * (bowl(x) - bowl(PLAIN.x0))),
    "region of minus infinity": Case(with_hole(-np.inf)),
}


def scipy_directly(f, x0, budget, seed):
    optimize.minimize(f, x0, method="L-BFGS-B", bounds=PLAIN.bounds, tol=1e-14)


def nlopt_directly(f, x0, budget, seed):
    import nlopt

    solver = nlopt.opt(nlopt.LN_BOBYQA, 2)
    solver.set_lower_bounds(-5)
    solver.set_upper_bounds(5)
    solver.set_xtol_abs(1e-10)
    solver.set_maxeval(budget)
    solver.set_min_objective(lambda x, gradient: f(x))
    with suppress(nlopt.RoundoffLimited):
        solver.optimize(x0)


def modcma_directly(f, x0, budget, seed):
    from modcma import c_maes

    c_maes.utils.set_seed(seed + 1)
    box = {"lb": np.full(2, -5.0), "ub": np.full(2, 5.0), "bound_correction": "SATURATE"}
    settings = c_maes.settings_from_dict(2, x0=x0, sigma0=2.0, budget=budget, active=True, **box)
    c_maes.ModularCMAES(settings).run(f)


def optuna_directly(f, x0, budget, seed):
    import optuna

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial({"a": x0[0], "b": x0[1]})
    study.optimize(lambda trial: f([trial.suggest_float(name, -5, 5) for name in "ab"]), budget)


def nevergrad_directly(f, x0, budget, seed):
    import nevergrad as ng

    array = ng.p.Array(init=x0, lower=-5, upper=5)
    array.random_state = np.random.RandomState(seed)
    ng.optimizers.OnePlusOne(array, budget).minimize(f)


def torch_directly(f, x0, budget, seed):
    import torch

    x = torch.tensor(x0)
    adam = torch.optim.Adam([x], lr=0.1)
    for _ in range(budget // 3):
        x.grad = torch.from_numpy(optimize.approx_fprime(x.numpy().copy(), f))
        adam.step()
        x.clamp_(-5, 5)


# Each row has a budget, options, and the library's own loop where it is an adapter.
ROWS = {
    "scipy.L-BFGS-B": (300, {}, scipy_directly),
    "nlopt.LN_BOBYQA": (300, {}, nlopt_directly),
    "modcma": (400, {}, modcma_directly),
    "optuna.TPESampler": (40, {}, optuna_directly),
    "nevergrad.OnePlusOne": (150, {}, nevergrad_directly),
    "torch.Adam": (600, {"lr": 0.1}, torch_directly),
    "random-search": (300, {}, None),
    "adam": (3000, {"lr": 0.1}, None),
    **dict.fromkeys(["bb1", "bb2", "armijo", "bfgs"], (600, {}, None)),
    "alphagrad": (2000, {}, None),
    **dict.fromkeys(["alphagrad-plus", "lstm-l2o", "lstm-l2o-plus"], (600, {}, None)),
}


def spec_of(name):
    (offer,) = registry().optimizers.offers(name)
    if offer.spec.unavailable:
        pytest.skip(offer.spec.unavailable)
    return offer.spec


def distance(x, case):
    return np.sum((np.asarray(x)[:2] - case.optimum) ** 2)


@cache
def through_optarena(name, case, budget):
    """The median squared distance of the answer from the optimum. A fault is raised."""
    options = ROWS[name][1] if name in ROWS else {}
    distances = []
    for seed in SEEDS:
        result = optarena.minimize(
            case.function, case.x0, case.bounds, name, budget, options=options, seed=seed
        )
        assert result.success, result.message
        distances.append(distance(result.x, case))
    return np.median(distances)


@cache
def directly(library, case, budget):
    """The same for a library's own loop, of which only the calls within the budget count."""

    def one_run(seed):
        calls = []

        def recorded(x):
            calls.append((case.function(x), distance(x, case)))
            return calls[-1][0]

        library(recorded, np.array(case.x0), budget, seed)
        return min(calls[:budget])[1]

    return np.median([one_run(seed) for seed in SEEDS])


@pytest.mark.parametrize("label", CASES)
@pytest.mark.parametrize("name", ROWS)
def test_no_case_is_clearly_harder_than_it_need_be(name, label):
    spec_of(name)
    (budget, _, library), case = ROWS[name], CASES[label]
    if library:
        sensible = replace(PLAIN, function=case.sensible, x0=case.x0[:2], optimum=case.optimum)
        reference = directly(library, sensible, budget)
    else:
        reference = through_optarena(name, PLAIN, budget)
    assert through_optarena(name, case, budget) <= max(CLEARLY_WORSE * reference, SOLVED)


@pytest.mark.parametrize("label", HARD_STARTS)
@pytest.mark.parametrize(
    "name", ["scipy.SLSQP", "scipy.Nelder-Mead", "scipy.direct", "nlopt.LN_BOBYQA", "modcma"]
)
def test_the_first_value_need_not_be_a_typical_one(name, label):
    spec_of(name)
    assert through_optarena(name, HARD_STARTS[label], 600) < SOLVED


# Known shortfalls. These runs must still end without a fault.
LIMITS = {
    ("scipy.Powell", "start on a bound"): "SciPy's own loop is as slow from this start",
    ("scipy.dogleg", "optimum in a corner"): "it takes no bounds, and stops short on a face",
    ("scipy.differential_evolution", "optimum in a corner"): "it nears a corner slowly",
    ("nlopt.GN_ISRES", "optimum in a corner"): "it nears a corner slowly",
    ("optuna.CmaEsSampler", "optimum in a corner"): "it nears a corner slowly",
    ("nlopt.LD_TNEWTON", "plus 1e6"): "it takes differences of gradients that are mostly rounding",
    ("nlopt.LN_PRAXIS", "start on a bound"): "it takes the outside of the box for infinite",
    ("nlopt.GD_STOGO", "optimum in a corner"): "its local searches end at a bound",
    ("nlopt.GD_STOGO_RAND", "optimum in a corner"): "its local searches end at a bound",
}


@pytest.mark.slow
@pytest.mark.parametrize("label", CASES | HARD_STARTS)
@pytest.mark.parametrize(
    "name",
    [
        offer.spec.name
        for pattern in ("scipy.*", "nlopt.*", "optuna.*")
        for offer in registry().optimizers.offers(pattern)
    ],
)
def test_every_method_does_as_well_as_on_the_plain_function(name, label):
    cost = spec_of(name).cost
    budget = 20 if cost > 0.02 else 100 if name.startswith("optuna") else 600
    found = through_optarena(name, (CASES | HARD_STARTS)[label], budget)
    allowed = max(CLEARLY_WORSE * through_optarena(name, PLAIN, budget), SOLVED)
    if found > allowed and (name, label) in LIMITS:
        pytest.xfail(LIMITS[name, label])
    assert found <= allowed
