"""Each check catches a problem that is broken in its way, and passes the sound twin."""

from dataclasses import dataclass

import numpy as np
import pytest

from optarena import Domain, Instances
from optarena.testing import ConformanceError, check_problem


class Bowls(Instances):
    has_gradient = True

    def __init__(self, draw, fault):
        self.fault = fault
        self.centres = np.array(
            [np.random.default_rng(s).uniform(-2, 2, draw.dimension) for s in draw.seeds]
        )
        if fault == "first seed":
            self.centres = np.random.default_rng(draw.seeds[0]).uniform(-2, 2, self.centres.shape)
        self.optimum_x = self.centres + {"place": 1e-3, "outside": 20}.get(fault, 0)
        self.optimum_value = {"too high": 1e-6, "too low": -1e-6}.get(fault, 0.0)

    def evaluate(self, rows, x):
        z = x - self.centres[0 if self.fault == "first row" and len(rows) > 1 else rows]
        values = (z * z).sum(axis=1)
        if self.fault == "noise":
            values += 1e-3 * np.random.rand(len(x))
        if self.fault == "normalised":
            values /= np.sqrt(len(x))
        return values

    def evaluate_with_gradient(self, rows, x):
        gradients = 2 * (x - self.centres[rows])
        gradients[:, -1] *= {"slope": 1.001, "sign": -1, "nan": np.nan}.get(self.fault, 1)
        if self.fault == "batch slope":
            gradients /= len(x)
        return self.evaluate(rows, x) + (self.fault == "other value"), gradients

    def function(self, row):
        return (lambda x: (x * x).sum()) if self.fault == "shortcut" else None


@dataclass
class Bowl:
    fault: str = ""

    def domain(self, dimension):
        return Domain(-5, 5)

    def instances(self, draw):
        return Bowls(draw, self.fault)


def sphere(x):
    return x @ x


def test_sound_problems_pass_in_any_form():
    check_problem(Bowl)
    check_problem(Bowl(), dimension=1)
    check_problem("Beale")
    check_problem(sphere, bounds=[-1, 2], gradient=lambda x: 2 * x, optimum_x=[0, 0, 0])
    check_problem(sphere, bounds=[[-1, 2]] * 3, gradient="torch", optimum_value=0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("slope", "wrong gradient: entry 1"),
        ("sign", "wrong gradient: entry 1"),
        ("nan", "wrong gradient: entry 1 is nan"),
        ("other value", "another value with its gradient"),
        ("batch slope", "batch gradients that differ from single ones"),
        ("place", "false optimum"),
        ("outside", "false optimum.* outside the bounds"),
        ("too high", "false optimum"),
        ("too low", "false optimum"),
        ("first row", "batch values that differ from single ones"),
        ("normalised", "batch values that differ from single ones"),
        ("shortcut", "batch values that differ from single ones"),
        ("first seed", "depend on more than their seeds"),
        ("noise", "another value when it is asked again"),
    ],
)
def test_each_fault_is_named(fault, message):
    with pytest.raises(ConformanceError, match=message):
        check_problem(Bowl, {"fault": fault})


def test_a_local_minimum_is_a_false_optimum():
    def two_wells(x):
        return min(sphere(x - 2), sphere(x + 2) - 0.1)

    with pytest.raises(ConformanceError, match=r"false optimum.* below 0"):
        check_problem(two_wells, bounds=[-5, 5], optimum_value=0, optimum_x=[2, 2])


def test_a_value_that_a_search_beats_is_a_false_optimum():
    with pytest.raises(ConformanceError, match=r"false optimum.* below 0\.0001"):
        check_problem(sphere, bounds=[-5, 5], optimum_value=1e-4)


def test_a_small_entry_of_an_ill_conditioned_gradient():
    weights = np.array([1e6, 1])
    settings = {"dimension": 2, "bounds": [-5, 5]}
    check_problem(lambda x: weights @ x**2, gradient=lambda x: 2 * weights * x, **settings)
    with pytest.raises(ConformanceError, match="wrong gradient: entry 1"):
        check_problem(lambda x: weights @ x**2, gradient=lambda x: [2e6, 2.2] * x, **settings)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: x[7], "fails: IndexError"), (lambda x: np.nan, "no finite value")],
)
def test_nothing_passes_by_default(function, message):
    with pytest.raises(ConformanceError, match=message):
        check_problem(function, bounds=[0, 1])


def test_a_noisy_problem_must_take_its_noise_from_the_run():
    keys = {"noisy": True, "bounds": [-1, 1]}
    check_problem(lambda x, rng: x @ x + rng.normal(), **keys)
    with pytest.raises(ConformanceError, match="does not take its noise from the run's `rng`"):
        check_problem(lambda x: x @ x + np.random.default_rng().normal(), **keys)
