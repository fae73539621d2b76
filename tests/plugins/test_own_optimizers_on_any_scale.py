"""Our optimizers do not depend on the units of the value, and get past regions that have none."""

import numpy as np
import pytest

import optarena

DESCENTS = ["bb1", "bb2", "armijo", "bfgs"]
SUCCESSORS = ["alphagrad-plus", "lstm-l2o-plus"]
# The budget of each optimizer, and the regret that it reaches with that on the plain bowl.
GOALS = {
    **dict.fromkeys([*DESCENTS, "alphagrad-plus"], (300, 1e-8)),
    "lstm-l2o-plus": (80, 1e-8),
    "adam": (500, 1e-8),
    "alphagrad": (1500, 2e-2),
}
START, BOX = np.array([3.0, 2.0]), np.array([-5.0, 5.0])


def bowl(x):
    u, v = x - [1.3, -0.7]
    return u * u + u * v + 3 * v * v


def bowl_gradient(x):
    u, v = x - [1.3, -0.7]
    return np.array([2 * u + v, u + 6 * v])


def minimize(name, f, gradient, x0=START, bounds=BOX, budget=None):
    options = {"lr": 0.1} if name == "adam" else {}
    budget = budget or GOALS[name][0]
    return optarena.minimize(f, x0, bounds, name, budget, gradient=gradient, options=options)


def points_asked(name, factor):
    """The path on a rippled bowl, whose least value in the box is on a bound."""
    points = []

    def f(x):
        points.append(x.copy())
        return factor * (bowl(x) + np.sin(3 * x).sum())

    def gradient(x):
        return factor * (bowl_gradient(x) + 3 * np.cos(3 * x))

    minimize(name, f, gradient, bounds=[0, 5], budget=30 if name == "lstm-l2o" else 120)
    return np.array(points)


@pytest.mark.parametrize("power", [-333, -61, 83, 333])
@pytest.mark.parametrize("name", [*DESCENTS, "adam", "alphagrad-plus"])
def test_a_power_of_two_changes_no_point(name, power):
    assert points_asked(name, 2.0**power).tolist() == points_asked(name, 1.0).tolist()


@pytest.mark.parametrize("name", ["alphagrad", "lstm-l2o"])
def test_the_papers_methods_treat_all_unusual_sizes_alike(name):
    paths = [points_asked(name, 2.0**power).tolist() for power in (-333, -61, 83, 333)]
    assert all(path == paths[0] for path in paths)


@pytest.mark.parametrize(
    ("factor", "offset"), [(1, 0), (1e-100, 0), (1e-18, 0), (1e25, 0), (1e100, 0), (1, 1e6)]
)
@pytest.mark.parametrize("name", GOALS)
def test_the_values_units_do_not_matter(name, factor, offset):
    result = minimize(
        name, lambda x: factor * bowl(x) + offset, lambda x: factor * bowl_gradient(x)
    )
    assert bowl(result.x) < GOALS[name][1]


@pytest.mark.parametrize(("factor", "offset"), [(1e-18, 0), (1e25, 0), (1, 1e6), (1, -1e6)])
def test_lstm_l2o_keeps_its_digits_in_other_units(factor, offset):
    centres = np.random.default_rng(0).uniform(-4, 4, (12, 2))

    def digits(factor, offset):
        regrets = []
        for centre in centres:

            def ridge(x, centre=centre):
                return (x[0] - centre[0]) ** 2 + 100 * abs(x[1] - centre[1])

            result = minimize("lstm-l2o", lambda x: factor * ridge(x) + offset, None, budget=30)
            regrets.append(ridge(result.x))
        return -np.log10(regrets).mean()

    assert digits(factor, offset) > digits(1, 0) - 0.3


@pytest.mark.parametrize("bounds", [BOX, None], ids=["bounded", "unbounded"])
@pytest.mark.parametrize("x0", [[-2.0, 1.0], [4.0, 2.0]], ids=["beside", "inside"])
@pytest.mark.parametrize("filler", [np.nan, np.inf, 1e300, 1e10])
@pytest.mark.parametrize("name", GOALS)
def test_a_region_without_values_stops_nothing(name, filler, x0, bounds):
    def barred(x):
        return x[0] > 1.8 or x[1] > 1.5 or x[1] < -1.2

    def gradient(x):
        return np.full(2, 0 * filler) if barred(x) else bowl_gradient(x)

    result = minimize(name, lambda x: filler if barred(x) else bowl(x), gradient, x0, bounds)
    assert result.fun < GOALS[name][1]


@pytest.mark.parametrize("filler", [np.nan, 1e300])
@pytest.mark.parametrize("name", DESCENTS)
def test_a_descent_goes_round_a_region_that_lies_in_its_way(name, filler):
    def f(x):
        return filler if x[0] < 1 and x[1] > 2 else 30 * x[0] ** 2 + x[1] ** 2

    assert minimize(name, f, lambda x: x * [60, 2], [1.01, 4], budget=3000).fun < 1e-8


@pytest.mark.parametrize("name", [*GOALS, "lstm-l2o"])
def test_a_function_with_no_value_anywhere_is_no_fault(name):
    result = minimize(name, lambda x: np.nan, None, bounds=None, budget=60)
    assert result.message == "no value was finite"


@pytest.mark.parametrize("name", GOALS)
def test_a_start_on_a_bound_and_an_optimum_in_a_corner(name):
    result = minimize(name, bowl, bowl_gradient, [5, 2], [[2, 5], [0, 5]])
    assert result.x == pytest.approx([2, 0], abs=1e-6)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1, 1e9), (1e20, 0)])
@pytest.mark.parametrize("name", [*DESCENTS, *SUCCESSORS])
def test_the_boxs_size_and_place_do_not_matter(name, unit, origin):
    result = minimize(
        name,
        lambda x: bowl((x - origin) / unit),
        lambda x: bowl_gradient((x - origin) / unit) / unit,
        origin + unit * START,
        origin + unit * BOX,
    )
    assert result.fun < 1e-8
