import runpy
from pathlib import Path

import numpy as np
import pytest
from optiprofiler.problem_libs.s2mpj import s2mpj_load
from ruamel.yaml import YAML

import optarena
from optarena.plugin.registry import registry
from optarena_cutest import s2mpj
from optarena_cutest.problem import Cutest
from optarena_cutest.twins import ORIGINALS

TABULATE = runpy.run_path(str(Path(__file__).with_name("tabulate_problems.py")))
SPECS = {offer.spec.fixed["name"]: offer.spec for offer in registry().problems.offers("cutest.*")}
CLAIMED = [name for name, spec in SPECS.items() if spec.fixed["minimum"] is not None]


def sampled(names, every):
    """All the names, with most of them left to the slow tests."""
    return [
        pytest.param(name, marks=[pytest.mark.slow] if index % every else [])
        for index, name in enumerate(names)
    ]


def test_the_table_matches_the_library():
    assert list(SPECS) == TABULATE["names"]()


@pytest.mark.parametrize("name", sampled(SPECS, 12))
def test_problems_equal_optiprofilers(name):
    theirs, ours = s2mpj_load(name), Cutest(name)
    free, domain = theirs.xl < theirs.xu, ours.domain(0)
    assert SPECS[name].dimensions == (free.sum(),)
    x = theirs.x0.clip(theirs.xl, theirs.xu)
    for found, expected in [(domain.lower, theirs.xl), (domain.upper, theirs.xu), (domain.x0, x)]:
        np.testing.assert_array_equal(found, expected[free])
    x[free] += 0.01 * (np.random.default_rng(0).uniform(*domain.start) - domain.x0)
    value, gradient = ours.value_and_gradient(x[free])
    np.testing.assert_allclose([value, ours.value(x[free])], theirs.fun(x), rtol=1e-12)
    np.testing.assert_array_equal(gradient, theirs.grad(x)[free])


@pytest.mark.parametrize("name", sampled(CLAIMED, 12))
def test_a_stated_minimum_is_a_lower_bound_and_is_reached(name):
    assert TABULATE["is_sum_of_squares"](name)
    assert TABULATE["reaches_zero"](name)


def test_a_run_starts_at_the_standard_point(runs_of):
    run = runs_of("scipy.L-BFGS-B", "cutest.ROSENBR", runs=1).iloc[0]
    assert run.x0.tolist() == [-1.2, 1.0]
    assert run.success
    assert run.evaluations < 70  # three times as many with finite differences


def test_an_unknown_minimum_leaves_regret_empty(runs_of):
    run = runs_of("scipy.L-BFGS-B", "cutest.BARD", runs=1).iloc[0]
    assert run.best_value == pytest.approx(8.2149e-3, rel=1e-4)  # More, Garbow and Hillstrom (1981)
    assert np.isnan(run.regret)


def test_fixed_variables_are_left_out(runs_of):
    run = runs_of("scipy.L-BFGS-B", "cutest.BIGGS3", runs=1).iloc[0]
    assert run.dimension == 3
    np.testing.assert_allclose(run.best_x, [1, 10, 5], rtol=1e-4)


def test_the_bundled_suite_has_every_small_problem_with_a_known_minimum():
    suite = YAML().load(Path(__file__).parents[3] / "suites" / "cutest.yaml")
    small = [f"cutest.{name}" for name in CLAIMED if SPECS[name].dimensions[0] <= 10]
    assert list(suite["problems"]) == small


@pytest.mark.parametrize("twin", ORIGINALS)
def test_a_twin_has_its_originals_values(twin):
    natives = s2mpj.load(twin), s2mpj.load(ORIGINALS[twin])
    x = np.random.default_rng(0).uniform(0.2, 1.2, np.size(natives[0].x0))
    values = [np.asarray(native.fx(x)).item() for native in natives]
    assert values[0] == pytest.approx(values[1], rel=1e-9)


def test_twins_count_as_one_function():
    names = ["ARGTRIGLS", "TRIGON1", "TRIGON1B", "BRYBND", "BROYDNBDLS", "QING", "QINGB"]
    names += ["WAYSEA1", "WAYSEA1B", "YFIT", "YFITU"]
    suite = {"runs": 1, "budget": 3, "optimizers": ["bfgs", "random-search"]}
    results = optarena.run(suite | {"problems": [f"cutest.{name}" for name in names]}, jobs=0)
    assert optarena.analysis.friedman(results)["functions"].item() == 5
