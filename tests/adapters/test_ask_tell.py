"""`from_ask_tell` asks for the points that a loop written by hand asks for."""

import cma
import numpy as np
import pytest

import optarena
from optarena.adapters.ask_tell import from_ask_tell
from optarena.testing import check_optimizer


def strategy(x0, sigma, rng):
    settings = {"randn": lambda *shape: rng.standard_normal(shape), "seed": np.nan, "verbose": -9}
    return cma.CMAEvolutionStrategy(x0, sigma, settings)


class Compass:
    """Asks for one labelled point at a time."""

    def __init__(self, run, step: float = 1.0):
        self.x, self.step, self.told = run.x0, step, []

    def ask(self):
        return {"x": self.x - self.step * len(self.told)}

    def tell(self, asked, value):
        assert type(value) is float and "x" in asked
        self.told.append(value)


def recorded(optimizer, budget, **options):
    seen = []

    def f(x):
        seen.append(x.copy())
        return x @ x

    return optarena.minimize(f, [3.0, 3.0], None, optimizer, budget, options=options), seen


def test_populations_match_pycma_and_stop_at_the_budget():
    @from_ask_tell
    def cma_es(run, sigma: float = 1.0):
        return strategy(run.x0, sigma, np.random.default_rng(1))

    result, seen = recorded(cma_es, 40, sigma=0.5)
    solver, expected = strategy([3.0, 3.0], 0.5, np.random.default_rng(1)), []
    while len(expected) < 40:
        expected += (asked := solver.ask())
        solver.tell(asked, [x @ x for x in asked])
    assert result.nfev == 40 < len(expected)
    np.testing.assert_array_equal(seen, [*expected[:39], [3, 3]])  # the last call tries the start


def test_single_points_with_a_stop_and_a_recommendation():
    compass = from_ask_tell(
        Compass,
        points=lambda asked: asked["x"],
        stop=lambda solver: len(solver.told) == 3,
        recommend=lambda solver: solver.x / len(solver.told),
    )
    result, seen = recorded(compass, 10, step=0.5)
    np.testing.assert_array_equal(seen[:3], [[3, 3], [2.5, 2.5], [2, 2]])
    assert (result.nfev, result.x.tolist()) == (4, [1, 1])
    with pytest.raises(optarena.InputError, match="did you mean 'step'"):
        recorded(compass, 10, steps=1)


def test_an_empty_population_is_an_error_and_not_an_endless_loop():
    with pytest.raises(ValueError, match="gave no points"):
        recorded(from_ask_tell(Compass, points=lambda asked: np.zeros((0, 2))), 10)


def test_the_result_conforms():
    check_optimizer(from_ask_tell(lambda run: strategy(run.x0, 1.0, run.rng)), new_process=False)


def test_a_solver_is_told_finite_values_in_the_objectives_units():
    solvers, values = [], iter([2e-18, np.nan, 1e300, 1e-18])

    def create(run):
        solvers.append(Compass(run))
        return solvers[0]

    compass = from_ask_tell(create, points=lambda asked: asked["x"])
    optarena.minimize(lambda x: next(values), [3.0], None, compass, 4)
    first, missing, penalty, last = solvers[0].told
    assert (first, last) == (2e-18, 1e-18)
    assert first < penalty < missing < 1e-15
