import numpy as np
import pytest

from optarena import Draw
from optarena_learning.generated import GeneratedFunctions

PLAIN = dict.fromkeys(
    ["rotated", "curved", "asymmetric", "powers", "kinked", "warped", "wobbly", "rippled"], 0.0
)


def draw(problem, dimension, numbers):
    numbers = np.asarray(numbers)
    return problem.instances(Draw(dimension, numbers, numbers.astype(np.uint64) * np.uint64(7919)))


def evaluate(instances, x):
    value, gradient = np.empty(len(x)), np.empty_like(x)
    instances.kernel(x, instances.parameters, value, gradient, True)
    return value, gradient


@pytest.mark.parametrize("dimension", [1, 2, 7])
def test_gradients_match_central_differences(dimension):
    instances = draw(GeneratedFunctions(), dimension, range(1, 301))
    x = np.random.default_rng(0).uniform(-5, 5, (300, dimension))
    gradient = evaluate(instances, x)[1]
    differences = [
        (evaluate(instances, x + step)[0] - evaluate(instances, x - step)[0]) / 2e-6
        for step in 1e-6 * np.eye(dimension)
    ]
    error = np.linalg.norm(gradient - np.transpose(differences), axis=1)
    assert (error < 1e-5 * np.linalg.norm(gradient, axis=1)).all()


@pytest.mark.parametrize("dimension", [1, 3, 30])
def test_the_stated_optimum_is_the_lowest_point(dimension):
    instances = draw(GeneratedFunctions(), dimension, range(1, 201))
    value, gradient = evaluate(instances, instances.optimum_x)
    assert not value.any() and not gradient.any()
    for spread in (1e-6, 1.0, 10.0):
        x = np.random.default_rng(1).normal(instances.optimum_x, spread)
        assert (evaluate(instances, x)[0] > 0).all()


def test_an_instance_does_not_depend_on_its_neighbours():
    many, one = (draw(GeneratedFunctions(), 4, numbers) for numbers in (range(1, 50), [17]))
    assert np.array_equal(many.parameters[16], one.parameters[0])


@pytest.mark.parametrize("rotated", [0.0, 1.0])
def test_fields_set_the_condition_and_the_frame(rotated):
    instances = draw(GeneratedFunctions(condition=(3, 3), **PLAIN | {"rotated": rotated}), 4, [5])
    hessian = np.vstack([evaluate(instances, instances.optimum_x + e)[1] for e in np.eye(4)])
    assert np.linalg.cond(hessian) == pytest.approx(1e3)
    assert np.allclose(hessian, np.diag(np.diag(hessian))) == (not rotated)


def test_only_ripple_adds_minima():
    def minima(problem):
        instances = draw(problem, 1, range(1, 41))
        line = [evaluate(instances, np.full((40, 1), x))[0] for x in np.linspace(-5, 5, 1000)]
        return (np.diff(np.sign(np.diff(line, axis=0)), axis=0) > 0).sum(axis=0)

    assert (minima(GeneratedFunctions(rippled=0, wobbly=1)) == 1).all()
    assert (minima(GeneratedFunctions(rippled=1, ripple=(2.5, 3))) > 1).all()
