"""Finite differences follow the objective's precision and scale."""

import numpy as np
import pytest
import torch

import optarena


def bowl(x):
    return (x[0] - 1.5) ** 2 + 3 * (x[1] + 0.5) ** 2


def slope(x):
    return np.array([2, 6]) * (x - [1.5, -0.5])


PLAIN = (np.ones(2), np.zeros(2))
OBJECTIVES = {
    # The function of the plain point, the units and origin of the box, and the value's unit.
    "float32": (lambda x: np.float32(bowl(x)), *PLAIN, 1),
    "torch item": (lambda x: bowl(torch.tensor(x, dtype=torch.float32)).item(), *PLAIN, 1),
    "float32 input": (lambda x: bowl(x.astype(np.float32).astype(float)), *PLAIN, 1),
    "float32, then scaled": (lambda x: 0.1 * float(np.float32(bowl(x))), *PLAIN, 0.1),
    "large float32": (lambda x: np.float32(1e10 * bowl(x)), *PLAIN, 1e10),
    "six decimals": (lambda x: round(bowl(x), 6), *PLAIN, 1),
    "plus 1e6": (lambda x: bowl(x) + 1e6, *PLAIN, 1),
    "plus 1e10": (lambda x: bowl(x) + 1e10, *PLAIN, 1),
    "tiny values": (lambda x: 1e-30 * bowl(x), *PLAIN, 1e-30),
    "nanometres": (bowl, np.full(2, 1e-9), np.zeros(2), 1),
    "light years": (bowl, np.full(2, 1e16), np.zeros(2), 1),
    "mixed units": (bowl, np.array([1e-9, 1e6]), np.zeros(2), 1),
    "far box": (bowl, np.ones(2), np.full(2, 1e9), 1),
}


def gradients_at(points, function, bounds, **keys):
    found = []

    def look(run):
        found.extend(run.evaluate_with_gradient(point)[1] for point in points)

    return found, optarena.minimize(function, points[0], bounds, look, **keys).nfev


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize("start", [[3, 2], [-2.7183, 4.1234]])
def test_gradients_are_right_from_start_to_end(name, start):
    function, unit, origin, scale = OBJECTIVES[name]
    path = np.array([start, [2.31, 0.77], [1.83, -0.21]])
    bounds = np.transpose([origin - 5 * unit, origin + 5 * unit])
    found, _ = gradients_at(origin + unit * path, lambda x: function((x - origin) / unit), bounds)
    np.testing.assert_allclose(np.array(found) * unit / scale, list(map(slope, path)), rtol=0.02)


@pytest.mark.parametrize(
    "name", [name for name in OBJECTIVES if name not in ("mixed units", "light years")]
)
@pytest.mark.parametrize("optimizer", ["bfgs", "scipy.L-BFGS-B"])
def test_a_descent_gets_there(name, optimizer):
    function, unit, origin, _ = OBJECTIVES[name]
    bounds = np.transpose([origin - 5 * unit, origin + 5 * unit])
    start = origin + unit * [3, 2]
    result = optarena.minimize(lambda x: function((x - origin) / unit), start, bounds, optimizer)
    assert bowl((result.x - origin) / unit) < 1e-3


def test_a_plain_function_gets_the_usual_step_and_price():
    points = np.array([[3.0, 2.0], [0.0, 0.0], [5.0, -5.0]])
    found, calls = gradients_at(points, bowl, [-5, 5])
    np.testing.assert_allclose(found, list(map(slope, points)), rtol=1e-7)
    assert calls == 9


@pytest.mark.parametrize("function", [lambda x: x[0] ** 2 + 7.1, lambda x: x @ x + 7.1])
def test_a_zero_slope_costs_one_more_gradient_and_no_accuracy(function):
    points = np.array([[3.0, 0.0], [2.0, 0.0], [0.5, 0.0]])
    found, calls = gradients_at(points, function, [-5, 5])
    np.testing.assert_allclose(found, 2 * points, atol=1e-6)
    assert calls == 9 + 2


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_steps_under_noise_do_not_depend_on_the_values_unit(scale, runs_of):
    problem = {"name": lambda x: scale * bowl(x), "noise": 1e-4 * scale}
    rows = runs_of("bfgs", problem | {"dimension": 2, "bounds": [-5, 5]}, runs=20)
    assert rows.best_value.median() < 1e-2 * scale


def test_the_probes_precision_saves_a_run_from_finding_it(runs_of):
    problem = {"name": OBJECTIVES["float32"][0], "dimension": 2, "bounds": [-5, 5]}
    rows = runs_of(lambda run: run.evaluate_with_gradient(run.x0), problem)
    assert (rows.evaluations == 3).all()


@pytest.mark.parametrize("unit", [[1e-9, 1e-9], [1e-20, 1e-20], [1e-6, 1e-6], [1e-9, 1]])
@pytest.mark.parametrize("kind", [float, np.float32])
def test_a_tiny_start_without_bounds_can_be_the_scale(unit, kind):
    path = np.array([[3, 2], [2.31, 0.77]])
    found, _ = gradients_at(path * unit, lambda x: kind(bowl(x / unit)), None)
    np.testing.assert_allclose(np.array(found) * unit, list(map(slope, path)), rtol=0.02)


def test_a_tiny_start_can_stand_for_zero():
    path = np.array([[1e-9, 1e-12]])
    found, calls = gradients_at(path, bowl, None)
    np.testing.assert_allclose(found, list(map(slope, path)), rtol=1e-6)
    assert calls == 3
