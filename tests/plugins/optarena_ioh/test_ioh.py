import json

import cocoex
import minionpy
import numpy as np
import pytest

import optarena
from optarena import Draw
from optarena.plugin.registry import registry
from optarena_ioh.problems import bbob, cec2022


def instances(problem, dimension, numbers):
    return problem.instances(Draw(dimension, np.array(numbers), np.zeros(len(numbers), np.uint64)))


@pytest.mark.parametrize("dimension", [2, 3, 5, 10, 20, 40])
@pytest.mark.parametrize("function", range(1, 25))
def test_bbob_equals_cocoex(function, dimension):
    numbers = [1, 2, 7, 15, 113, 1]
    ours = instances(bbob(function), dimension, numbers)
    coco = [cocoex.BareProblem("bbob", function, dimension, number) for number in numbers]
    rng = np.random.default_rng(function)
    for size in (1, 20):  # point by point, and in batches
        rows = np.repeat(np.arange(len(numbers)), size)
        x = rng.uniform(-5.5, 5.5, (len(rows), dimension))
        expected = [coco[row](point) for row, point in zip(rows, x, strict=True)]
        np.testing.assert_allclose(ours.evaluate(rows, x), expected, rtol=1e-9)
    assert ours.function(0)(x[0]) == pytest.approx(expected[0], rel=1e-9)
    np.testing.assert_allclose(ours.optimum_value, [p.best_value() for p in coco], rtol=1e-9)
    at_optimum = [p(x) for p, x in zip(coco, ours.optimum_x, strict=True)]
    np.testing.assert_allclose(at_optimum, ours.optimum_value, rtol=1e-9)


def test_a_suite_takes_cocos_instance_numbers(runs_of):
    problem = {"name": "bbob.f8", "dimension": 5, "instances": "3-4"}
    for run in runs_of("random-search", problem, runs=4, budget=50).itertuples():
        coco = cocoex.BareProblem("bbob", 8, 5, 3 + run.run % 2)
        assert run.regret == pytest.approx(coco(run.best_x) - coco.best_value(), rel=1e-9)


@pytest.mark.parametrize("function", range(1, 13))
def test_cec2022_optima_are_attained_and_not_beaten(function, runs_of):
    name = f"cec2022.f{function}"
    minimum = (300, 400, 600, 800, 900, 1800, 2000, 2200, 2300, 2400, 2600, 2700)[function - 1]
    for dimension in registry().problems.find(name).spec.dimensions:
        made = instances(cec2022(function), dimension, [1, 2])
        assert made.optimum_value.tolist() == [minimum, minimum]
        assert made.evaluate(np.arange(2), made.optimum_x).tolist() == [minimum, minimum]
        steps = np.random.default_rng(0).normal(size=(2000, dimension))
        x = (made.optimum_x[0] + steps * np.logspace(-6, 2, 2000)[:, None]).clip(-100, 100)
        assert made.evaluate(np.zeros(2000, int), x).min() >= minimum


@pytest.mark.parametrize(
    ("function", "official"),
    [(1, 15908044999.492702), (6, 9850054875.054192), (12, 4978.88844252468)],
)
def test_cec2022_at_the_origin_equals_the_organizers_code(function, official):
    value = instances(cec2022(function), 10, [1]).function(0)(np.zeros(10))
    assert value == pytest.approx(official, rel=1e-12)


@pytest.mark.parametrize(
    ("function", "official"),
    [
        (3, [931.269559, 741.775494, 760.313241]),
        (5, [1132.071660, 3843.938280, 10492.485115]),
        (9, [3370.071865, 4768.752719, 6618.138143]),
    ],
)
def test_the_functions_that_ioh_gets_wrong_equal_the_organizers_code(function, official):
    values = [
        instances(cec2022(function), dimension, [1]).evaluate([0], np.zeros((1, dimension)))[0]
        for dimension in (2, 10, 20)
    ]
    assert values == pytest.approx(official, abs=1e-6)


@pytest.mark.parametrize("function", range(1, 13))
def test_cec2022_equals_minionpy_near_the_optimum_and_far_from_it(function):
    rng = np.random.default_rng(function)
    for dimension in registry().problems.find(f"cec2022.f{function}").spec.dimensions:
        ours = instances(cec2022(function), dimension, [1])
        steps = rng.normal(size=(100, dimension)) * np.logspace(-3, 4, 100)[:, None]
        x = np.vstack([rng.uniform(-100, 100, (200, dimension)), ours.optimum_x + steps])
        expected = minionpy.CEC2022Functions(function, dimension)(x.tolist())
        np.testing.assert_allclose(ours.evaluate(np.zeros(len(x), int), x), expected, rtol=1e-9)


@pytest.mark.parametrize("function", [3, 5, 9])
def test_results_of_the_functions_before_their_correction_do_not_merge(function, tmp_path):
    suite = {"runs": 2, "budget": 5, "optimizers": ["random-search"]}
    suite["problems"] = [f"cec2022.f{function}"]
    for name in ("old", "new"):
        optarena.run(suite, out=tmp_path / name, jobs=0)
    file = tmp_path / "old" / "manifest.json"
    manifest = json.loads(file.read_text())
    manifest["suite"]["problems"][0]["options"] = {"number": function}  # as 0.1.0 stored them
    file.write_text(json.dumps(manifest))
    with pytest.raises(optarena.InputError, match="revision"):
        optarena.load(tmp_path / "old", tmp_path / "new")


@pytest.mark.parametrize(("name", "dimension"), [("cec2022.f6", 2), ("bbob.f1", 1)])
def test_a_dimension_that_a_function_lacks_is_refused(name, dimension, runs_of):
    with pytest.raises(optarena.InputError, match="lacks"):
        runs_of("random-search", {"name": name, "dimension": dimension})
