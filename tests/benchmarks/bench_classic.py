"""The five gradient methods on Rosenbrock, beside per-run loops, JAX and SciPy."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from loops import METHODS, run_loops
from scipy import optimize
from timing import Ratio, cost_per_evaluation, cpu_seconds

import optarena

BUDGETS = {2: 10_000, 10: 10_000, 100: 1_000}
GOALS = {1_000: 1 / 100, 15: 1 / 10, 1: 1}


def rosenbrock(dimension):
    return {"name": "rosenbrock", "dimension": dimension, "bounds": [-5, 5]}


def loop_cost(method, dimension, seed):
    with TemporaryDirectory() as folder:
        loops = partial(run_loops, method, dimension, 15, 1_000, seed, folder)
        return cpu_seconds(loops, 2, warm=False) / loops()


def jax_cost(dimension, seed):
    """Adam for 1,000 runs, fused into one XLA program that keeps only each run's best point."""
    import jax
    import jax.numpy as jnp
    import optax

    jax.config.update("jax_enable_x64", True)
    adam, steps = optax.adam(1e-3), BUDGETS[dimension] // 2

    def f(x):
        return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2)

    def step(carry, _):
        x, state, best, best_x = carry
        value, gradient = jax.value_and_grad(f)(x)
        update, state = adam.update(gradient, state)
        best_x = jnp.where(value < best, x, best_x)
        return (optax.apply_updates(x, update), state, jnp.minimum(best, value), best_x), None

    solve = jax.jit(
        jax.vmap(lambda x: jax.lax.scan(step, (x, adam.init(x), jnp.inf, x), None, steps)[0][2:])
    )
    starts = np.random.default_rng(seed).uniform(-5, 5, (1_000, dimension))
    return cpu_seconds(lambda: jax.block_until_ready(solve(starts))) / (1_000 * steps)


def per_solved_problem(dimension, seed):
    problem = rosenbrock(dimension) | {"shift": False}
    suite = {
        "seed": seed,
        "runs": 1_000,
        "budget": 10_000,
        "optimizers": "bfgs",
        "problems": problem,
    }
    runs = optarena.run(suite, jobs=0).runs

    def solved_by_scipy():
        ends = (
            optimize.minimize(optimize.rosen, x0, jac=optimize.rosen_der) for x0 in runs.x0[:40]
        )
        return sum(end.fun <= 1e-6 for end in ends)

    ours = cpu_seconds(lambda: optarena.run(suite, jobs=0)) / runs.success.sum()
    peer = cpu_seconds(solved_by_scipy, 2, warm=False) / solved_by_scipy()
    return Ratio(f"bfgs per solved problem, D={dimension}", ours, peer, "SciPy BFGS", limit=1 / 50)


def uneven_batches(seed):
    """Armijo's runs on the camel stop within 100 evaluations; a few on Beale take 10,000."""
    settings = {"seed": seed, "runs": 1_000, "budget": 10_000}
    even = cost_per_evaluation("armijo", rosenbrock(2), **settings)
    slow = cost_per_evaluation("armijo", "beale", stop_at_success=True, **settings)
    restarts = cost_per_evaluation(
        {"name": "armijo", "restart": True}, "three-hump-camel", **settings
    )
    yield Ratio("armijo, a few slow runs in a batch", slow, even, "runs of one length", limit=2)
    yield Ratio("armijo, about 100 restarts a run", restarts, even, "runs of one length", limit=2)


def measure(seed: int) -> Iterator[Ratio]:
    for method in METHODS:
        for dimension, budget in BUDGETS.items():
            peer = loop_cost(method, dimension, seed)
            # With restarts every method spends the whole budget, so all do the same work.
            entry, problem = {"name": method, "restart": True}, rosenbrock(dimension)
            for runs, goal in GOALS.items():
                ours = cost_per_evaluation(entry, problem, seed=seed, runs=runs, budget=budget)
                yield Ratio(
                    f"{method}, D={dimension}, {runs:,} runs", ours, peer, "loop", limit=goal
                )
    peer = loop_cost("bfgs", 10, seed)
    for runs, goal in GOALS.items():
        ours = cost_per_evaluation("bfgs", rosenbrock(10), seed=seed, runs=runs, budget=10_000)
        yield Ratio(f"bfgs, D=10, {runs:,} runs, no restarts", ours, peer, "loop", limit=goal)
    for dimension, budget in BUDGETS.items():
        ours = cost_per_evaluation(
            "adam", rosenbrock(dimension), seed=seed, runs=1_000, budget=budget
        )
        goal = 4 if dimension == 2 else 1 / 2
        yield Ratio(
            f"adam, D={dimension}, 1,000 runs", ours, jax_cost(dimension, seed), "JAX", limit=goal
        )
    yield from (per_solved_problem(dimension, seed) for dimension in (2, 10))
    yield from uneven_batches(seed)
