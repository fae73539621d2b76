"""What the harness charges a plain optimizer, and how settings and kinds of problem change it."""

import contextlib
import io
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
from bench_classic import loop_cost
from scipy import optimize
from timing import Ratio, cost_per_evaluation, cpu_seconds

import optarena

FUNCTIONS = ["sphere", "zakharov", "styblinski-tang", "rastrigin", "ackley", "griewank", "levy"]
POINTS = 20_000


def cocoex_cost(function, points):
    import cocoex

    cocoex.log_level("warning")
    choice = f"dimensions:{len(points[0])} function_indices:{function} instance_indices:1"
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        suite, observer = cocoex.Suite("bbob", "", choice), cocoex.Observer("bbob", "")

        def loop():
            problem = suite.get_problem(0, observer)
            for x in points:
                problem(x)
            problem.free()

        return cpu_seconds(loop) / len(points)


def optiprofiler_cost(function, points):
    """One solver's calls through the `FeaturedProblem` that optiprofiler hands to solvers."""
    import ioh
    from optiprofiler import Feature, FeaturedProblem, Problem

    f = ioh.get_problem(function, 1, len(points[0]))

    def loop():
        problem = FeaturedProblem(Problem(lambda x: f(x), points[0]), Feature("plain"), len(points))
        for x in points:
            problem.fun(x)

    with contextlib.redirect_stdout(io.StringIO()):
        return cpu_seconds(loop) / len(points)


def plain_optimizer(rng, dimension):
    points, function = list(rng.uniform(-5, 5, (POINTS, dimension))), int(rng.integers(1, 25))

    def replay(run):
        for x in points:
            run.evaluate(x)

    def constant(x):
        return 1.0

    def cost(**problem):
        return cost_per_evaluation(
            replay, {"dimension": dimension, **problem}, runs=15, budget=POINTS
        )

    ours = cost(name=constant, bounds=[-5, 5])
    yield Ratio(
        f"`minimize(run)`, harness alone, D={dimension}", ours, 1.5e-6, "allowance", limit=1
    )
    for number in dict.fromkeys((1, function)):
        case, ours = (
            f"`minimize(run)` on bbob.f{number}, D={dimension}",
            cost(name=f"bbob.f{number}"),
        )
        yield Ratio(case, ours, cocoex_cost(number, points), "cocoex, observed", limit=2)
        peer = optiprofiler_cost(number, points[:2_000])
        yield Ratio(case, ours, peer, "optiprofiler", limit=1 / 10)


def settings(rng, seed):
    """Adam at D=10 under each setting. The peer is always its loop on plain Rosenbrock."""
    own = {"bounds": [-5, 5], "gradient": lambda x: 2 * x}
    first, second, third = rng.choice(FUNCTIONS, 3, replace=False).tolist()
    problems = {
        f"{first}, unshifted": {"name": first, "shift": False},
        f"{second}, rotated": {"name": second, "rotate": True},
        f"{third}, noisy": {"name": third, "noise": 0.01},
        "rosenbrock, 100 evaluations": {"name": "rosenbrock", "budget": 100},
        "bbob, finite differences": {"name": f"bbob.f{rng.integers(1, 25)}"},
        "a user's vectorized function": {
            "name": lambda x: (x * x).sum(1),
            "vectorized": True,
            **own,
        },
        "a user's scalar function": {"name": lambda x: x @ x, "budget": 200, **own},
    }
    peer = loop_cost("adam", 10, seed)
    for label, problem in problems.items():
        for runs in (1_000, 15, 1):
            budget = 1_000 if runs > 15 else 10_000
            problem = problem | {"dimension": 10}
            ours = cost_per_evaluation("adam", problem, seed=seed, runs=runs, budget=budget)
            yield Ratio(f"adam on {label}, {runs:,} runs", ours, peer, "loop")


def single_calls(rng):
    """`optarena.minimize`, per evaluation. SciPy's BFGS is the peer of gradient methods."""
    f, slope, x0 = optimize.rosen, optimize.rosen_der, rng.uniform(-2, 2, 10)

    def cost(solve):
        return cpu_seconds(solve) / solve().nfev

    peers = {
        "SciPy BFGS": cost(lambda: optimize.minimize(f, x0, jac=slope)),
        "SciPy Nelder-Mead": cost(lambda: optimize.minimize(f, x0, method="Nelder-Mead")),
    }
    with_gradient = ["bfgs", "bb1", "bb2", "armijo", "adam", "alphagrad-plus", "scipy.BFGS"]
    for name in [*with_gradient, "random-search", "lstm-l2o", "lstm-l2o-plus"]:
        ours = cost(lambda n=name: optarena.minimize(f, x0, [-5, 5], n, 1_000, gradient=slope))
        peer = "SciPy BFGS" if name in with_gradient else "SciPy Nelder-Mead"
        yield Ratio(f"`optarena.minimize` with {name}, D=10", ours, peers[peer], peer)


def measure(seed: int) -> Iterator[Ratio]:
    rng = np.random.default_rng(seed)
    for dimension in (2, 10):
        yield from plain_optimizer(rng, dimension)
    yield from settings(rng, seed)
    yield from single_calls(rng)
