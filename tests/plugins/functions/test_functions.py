import numpy as np
import pytest
from scipy.optimize import rosen

from optarena import Batch
from optarena.harness.meter import Meter
from optarena.suite import plan_cases
from optarena_functions import optarena_problems

SPECS = optarena_problems()


def meter_of(runs, **problem):
    return Meter(plan_cases({"budget": 10**6, "problems": {"outside": "fail", **problem}})[0], runs)


@pytest.mark.parametrize("rotate", [False, True])
@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_gradient_and_optimum(spec, rotate):
    for dimension in spec.dimensions or (spec.needs.min_dimension, 5, 8, 17):
        meter = meter_of(range(20), name=spec.name, dimension=dimension, rotate=rotate)
        batch, x = Batch(meter), meter.state.x0
        value, gradient = batch.evaluate_with_gradient(x)
        assert (value == batch.evaluate(x)).all()
        steps = 1e-6 * np.eye(dimension)
        central = (batch.evaluate(x[:, None] + steps) - batch.evaluate(x[:, None] - steps)) / 2e-6
        scale = np.abs(gradient).max(axis=1) + 1e-3 * np.abs(value)
        assert (np.abs(central - gradient).max(axis=1) < 1e-5 * scale).all()

        least, slope = batch.evaluate_with_gradient(meter.optimum_x)
        assert least == pytest.approx(meter.optimum_value, abs=1e-12)
        assert np.abs(slope).max() < 1e-9
        around = meter.optimum_x[:, None] + batch.rng.standard_normal((200, dimension))
        assert (batch.evaluate(around) > least[:, None]).all()


def oscillate(x):
    c1, c2 = (10, 7.9) if x > 0 else (5.5, 3.1)
    log = np.log(abs(x))
    return np.sign(x) * np.exp(log + 0.049 * (np.sin(c1 * log) + np.sin(c2 * log)))


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("sphere", [1, 2, 3], 14),
        ("rosenbrock", [0.5, -1, 2], rosen([0.5, -1, 2])),
        ("ackley", [1, 1], 20 - 20 * np.exp(-0.2)),
        ("rastrigin", [0.5, 1], 21.25),
        ("griewank", [np.pi, 0], 2 + np.pi**2 / 4000),
        ("levy", [5, 5], 2 + 10 * np.sin(1) ** 2),
        ("zakharov", [2, 1], 5 + 4 + 16),
        ("styblinski-tang", [1, 2], -5 - 19),
        ("beale", [1, 2], 2.5**2 + 5.25**2 + 9.625**2),
        ("bukin6", [-5, 0], 50.05),
        ("three-hump-camel", [1, 2], 2 - 1.05 + 1 / 6 + 2 + 4),
        ("l2o.ellipsoidal", [2, -3, 1], oscillate(2) ** 2 + 1e3 * oscillate(-3) ** 2 + 1e6),
        ("l2o.discus", [2, -3, 1], 1e6 * oscillate(2) ** 2 + oscillate(-3) ** 2 + 1),
        ("l2o.bent-cigar", [1, -2, 4], 1e6 + 4 + 25),
        ("l2o.attractive-sector", [1, -2], 104**0.9),
        ("l2o.different-powers", [3, -2, 1], np.sqrt(9 + 16 + 1)),
        ("l2o.sharp-ridge", [2, 3, 4], 504),
    ],
)
def test_values_worked_by_hand(name, x, expected):
    batch = Batch(meter_of([0], name=name, dimension=len(x), shift=False))
    assert batch.evaluate([x])[0] == pytest.approx(expected, rel=1e-12)


def levy(x):
    w = 1 + (x - 1) / 4
    inner = (w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + inner.sum() + last


def places(x):
    return np.arange(1, len(x) + 1)


TEXTBOOK = {
    "sphere": lambda x: x @ x,
    "rosenbrock": rosen,
    "ackley": lambda x: (
        20 + np.e - 20 * np.exp(-0.2 * np.mean(x**2) ** 0.5) - np.exp(np.cos(2 * np.pi * x).mean())
    ),
    "rastrigin": lambda x: np.sum(10 + x**2 - 10 * np.cos(2 * np.pi * x)),
    "griewank": lambda x: 1 + x @ x / 4000 - np.cos(x / places(x) ** 0.5).prod(),
    "levy": levy,
    "zakharov": lambda x: x @ x + (x @ places(x) / 2) ** 2 + (x @ places(x) / 2) ** 4,
    "styblinski-tang": lambda x: np.sum(x**4 - 16 * x**2 + 5 * x) / 2,
}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_values_match_the_textbook_formula(name):
    for dimension in (2, 3, 7, 8, 9, 16, 17, 100):
        batch = Batch(meter_of(range(20), name=name, dimension=dimension, shift=False))
        x = batch.x0 * np.geomspace(1e-3, 1e3, 20)[:, None]
        expected = list(map(TEXTBOOK[name], x))
        assert batch.evaluate(x) == pytest.approx(expected, rel=1e-12, abs=1e-12)


def test_the_rosenbrock_family_draws_from_its_ranges():
    meter = meter_of(range(500), name="rosenbrock-family", shift=False, options={"b": 2})
    a = meter.optimum_x[:, 0]
    assert (a.min(), a.max()) == pytest.approx((-1.5, 1.5), abs=0.05)
    assert Batch(meter).evaluate(np.tile([0.0, 3.0], (500, 1))) == pytest.approx(a**2 + 18)
