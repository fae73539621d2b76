"""What an adapter adds to its library's own loop, and what a second worker gains."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress

import ioh
import numpy as np
from scipy import optimize
from timing import Ratio, least_seconds, wall_seconds

import optarena
from optarena.execution.local import dismiss_idle_workers
from optarena_scipy.local import METHODS

DIMENSION = 10
LOWER, UPPER = np.full(DIMENSION, -5.0), np.full(DIMENSION, 5.0)
BOUNDS = optimize.Bounds(LOWER, UPPER)
ROSENBROCK = {
    "name": optimize.rosen,
    "gradient": optimize.rosen_der,
    "dimension": DIMENSION,
    "bounds": [-5, 5],
}


def beside(case, suite, peer, peer_name, limit, repeats=5):
    """CPU time per evaluation, in the turn whose ratio is the median.

    `peer(runs)` repeats the runs, and returns its number of calls.
    """
    runs = optarena.run(suite, jobs=0).runs
    assert set(runs.status) == {"completed"}, runs.message.max()
    with warnings.catch_warnings(action="ignore"):
        calls, sides = peer(runs), (lambda: optarena.run(suite, jobs=0), lambda: peer(runs))
        turns = [
            [least_seconds(side, time.process_time, 1, warm=False) for side in sides]
            for _ in range(repeats)
        ]
    ours, theirs = sorted(turns, key=lambda turn: turn[0] / turn[1])[repeats // 2]
    return Ratio(case, ours / runs.evaluations.sum(), theirs / calls, peer_name, limit=limit)


def nevergrad_ratio(name, seed, budget=500):
    import nevergrad as ng

    def loop(runs):
        for x0 in runs.x0:
            array = ng.p.Array(init=x0).set_mutation(sigma=(UPPER - LOWER) / 6)
            array.set_bounds(LOWER, UPPER, full_range_sampling=True)
            array.random_state = np.random.RandomState(seed)
            optimizer = ng.optimizers.registry[name](array, budget)
            for _ in range(budget):
                candidate = optimizer.ask()
                optimizer.tell(candidate, optimize.rosen(candidate.value))
        return len(runs) * budget

    suite = {"seed": seed, "runs": 2, "budget": budget, "problems": [ROSENBROCK]}
    suite["optimizers"] = [f"nevergrad.{name}"]
    return beside(f"nevergrad.{name}", suite, loop, "ask and tell", 1.05)


def together(x):
    return optimize.rosen(x), optimize.rosen_der(x)


def local(method, function=optimize.rosen, jac=None):
    """SciPy's own call, with the adapter's tolerances and a limit that SciPy enforces itself."""
    kind = METHODS[method]
    options = {key: value for key, value in kind.defaults.items() if key != "step"}
    options |= {"maxfev": 2000} if "maxfev" in options else {}
    bounds = BOUNDS if kind.bounds else None
    return lambda x0: optimize.minimize(
        function, x0, method=method, jac=jac, bounds=bounds, options=options
    )


SCIPY = {  # the call, and enough runs to take a fifth of a second
    "Nelder-Mead": (local("Nelder-Mead"), 6),
    "Powell": (local("Powell"), 10),
    "BFGS": (local("BFGS", jac=optimize.rosen_der), 25),
    "L-BFGS-B": (local("L-BFGS-B", jac=optimize.rosen_der), 60),
    "SLSQP": (local("SLSQP", jac=optimize.rosen_der), 60),
    "differential_evolution": (
        lambda x0: optimize.differential_evolution(
            optimize.rosen, BOUNDS, maxiter=12, x0=x0, polish=False, rng=0
        ),
        4,
    ),
    "dual_annealing": (
        lambda x0: optimize.dual_annealing(optimize.rosen, BOUNDS, maxfun=2000, x0=x0, rng=0),
        6,
    ),
    "direct": (
        lambda x0: optimize.direct(optimize.rosen, BOUNDS, maxfun=2000, vol_tol=0, len_tol=0),
        10,
    ),
}


def scipy_ratio(name, seed, jac_true=False):
    """The harness gives a gradient with every value, as `jac=True` does."""
    solve, runs = SCIPY[name]
    solve, peer = (local(name, together, True), "SciPy, jac=True") if jac_true else (solve, "SciPy")
    suite = {"seed": seed, "runs": runs, "budget": 2000, "problems": [ROSENBROCK]}
    suite["optimizers"] = [f"scipy.{name}"]
    return beside(
        f"scipy.{name}", suite, lambda runs: sum(solve(x0).nfev for x0 in runs.x0), peer, 1.1
    )


def nlopt_loop(x0, budget):
    import nlopt

    solver = nlopt.opt(nlopt.LN_BOBYQA, DIMENSION)
    solver.set_lower_bounds(LOWER)
    solver.set_upper_bounds(UPPER)
    solver.set_initial_step(2.0)
    solver.set_maxeval(budget)
    solver.set_min_objective(lambda x, _: optimize.rosen(x))
    with suppress(nlopt.RoundoffLimited):
        solver.optimize(x0)
    return solver.get_numevals()


def modcma_loop(x0, budget):
    from modcma import c_maes

    box = {"lb": LOWER, "ub": UPPER, "bound_correction": "RESAMPLE"}
    settings = c_maes.settings_from_dict(DIMENSION, x0=x0, budget=budget, active=True, **box)
    strategy = c_maes.ModularCMAES(settings)
    strategy.run(optimize.rosen)
    return strategy.p.stats.evaluations


def optuna_loop(x0, budget):
    import optuna

    def objective(trial):
        return optimize.rosen([trial.suggest_float(f"x{j}", -5, 5) for j in range(DIMENSION)])

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0)).optimize(objective, budget)
    return budget


def torch_loop(x0, budget):
    import torch

    x = torch.tensor(x0, requires_grad=True)
    adam = torch.optim.Adam([x])
    for _ in range(budget):
        x.grad = torch.from_numpy(together(x.detach().numpy())[1])
        adam.step()
    return budget


OTHERS = {  # the loop, its runs and their budget
    "nlopt.LN_BOBYQA": (nlopt_loop, 15, 500),
    "modcma": (modcma_loop, 15, 1000),
    "optuna.TPESampler": (optuna_loop, 2, 50),
    "torch.Adam": (torch_loop, 15, 300),
}


def other_ratio(name, seed):
    loop, runs, budget = OTHERS[name]
    suite = {"seed": seed, "runs": runs, "budget": budget, "problems": [ROSENBROCK]}
    suite["optimizers"] = [name]
    return beside(
        name, suite, lambda runs: sum(loop(x0.copy(), budget) for x0 in runs.x0), "own loop", None
    )


def random_search_ratio(dimension, seed, budget=2000):
    """The peer makes the instances and calls each once, on points drawn beforehand."""
    points = np.random.default_rng(seed).uniform(-5, 5, (budget, dimension))

    def bare(runs):
        for name, instance in zip(runs.problem, runs.instance, strict=True):
            ioh.problem.BBOB.create(int(name.removeprefix("bbob.f")), instance, dimension)(points)
        return len(runs) * budget

    suite = {"seed": seed, "runs": 15, "budget": budget, "optimizers": ["random-search"]}
    suite["problems"] = [{"name": "bbob.*", "dimension": dimension}]
    return beside(f"random-search on BBOB, D={dimension}", suite, bare, "batched ioh", 1.3, 3)


def two_workers_ratios(seed, runs=12):
    """Elapsed time: with the workers' start and imports, and again with the same workers."""
    names = ["nevergrad.CMAbounded", "nevergrad.BOBYQA", "nevergrad.DE", "scipy.COBYQA"]
    suite = {
        "seed": seed,
        "runs": runs,
        "budget": 300,
        "optimizers": ["random-search", "scipy.Nelder-Mead", "scipy.BFGS", *names],
        "problems": [{"name": f"bbob.f{number}", "dimension": 5} for number in (8, 15)],
    }
    optarena.run(suite | {"runs": 1}, jobs=0)

    def calls(jobs):
        dismiss_idle_workers()
        return [wall_seconds(lambda: optarena.run(suite, jobs=jobs), 1, False) for _ in range(2)]

    for when, two, one in zip(("new", "warm"), calls(2), calls(1), strict=True):
        case = f"slow and quick optimizers, two {when} workers"
        yield Ratio(case, two, one, "one worker", limit=1 / 1.8)


def measure(seed: int) -> Iterator[Ratio]:
    for name in ("RandomSearch", "OnePlusOne", "DE", "PSO", "CMAbounded"):
        yield nevergrad_ratio(name, seed)
    for name in SCIPY:
        yield scipy_ratio(name, seed)
    for name in ("BFGS", "L-BFGS-B", "SLSQP"):
        yield scipy_ratio(name, seed, jac_true=True)
    for name in OTHERS:
        yield other_ratio(name, seed)
    for dimension in (2, 10):
        yield random_search_ratio(dimension, seed)
    yield from two_workers_ratios(seed)
