"""`optarena.training` shows the runs that `optarena.run` would report."""

import json

import numpy as np
import pytest

import optarena
from optarena.training import as_json_data, load_problems, write_atomically

SUITE = {"seed": 3, "budget": 40, "problems": [{"name": "sphere", "dimension": 2}]}


class Climber:
    def minimize_batch(self, batch):
        x = batch.x0
        fx = batch.evaluate(x)
        while batch.live.any():
            y = x + batch.rng.standard_normal(batch.dimension)
            fy = batch.evaluate(y)
            x, fx = np.where((fy < fx)[:, None], y, x), np.minimum(fx, fy)


def sphere():
    (problem,) = load_problems(SUITE)
    return problem


@pytest.mark.parametrize(
    "settings",
    [{}, {"seed": 8, "budget": 25}, {"success": {"regret": 0.1}, "stop_at_success": True}],
)
def test_varied_runs_equal_those_of_a_suite_with_the_same_settings(settings):
    suite = SUITE | settings | {"runs": 12, "optimizers": [Climber]}
    stored = optarena.run(suite, jobs=0).runs
    runs = sphere().vary(**settings).start(range(12))
    Climber().minimize_batch(runs.batch)
    for column in ("best_value", "regret", "evaluations", "optimum_value"):
        assert getattr(runs, column).tolist() == stored[column].tolist()
    scores = runs.finish()
    assert scores.aocc.tolist() == stored.aocc.tolist() == runs.finish().aocc.tolist()
    times = stored.evaluations_to_success.fillna(-1)
    assert scores.evaluations_to_success.tolist() == times.tolist()
    assert (times >= 0).any() == ("success" in settings)


def test_regret_is_free_of_noise_and_is_a_copy():
    runs = sphere().vary(noise=1.0).start([0, 1])
    runs.batch.evaluate(runs.optimum_x + 30)
    earlier = runs.best_value
    assert (runs.batch.evaluate(runs.optimum_x) != runs.optimum_value).all()
    assert (runs.regret == 0).all() and (earlier > runs.best_value).all()
    runs.finish()
    assert not runs.batch.live.any()


def test_equal_run_numbers_share_instance_start_and_random_numbers():
    runs = sphere().start([5, 6, 5])
    for drawn in (runs.optimum_x, runs.batch.x0, runs.batch.rng.random(2)):
        assert (drawn[0] == drawn[2]).all() and (drawn[0] != drawn[1]).all()


def test_varying_a_rule_keeps_its_judge_and_the_original():
    first = sphere().vary(success={"distance": 0.2, "judge": "iterate"})
    assert first.vary(success={"value": 1}).success == {"value": 1, "judge": "iterate"}
    assert first.success == {"distance": 0.2, "judge": "iterate"}


def test_an_objectives_error_is_kept_until_it_is_asked_for():
    (problem,) = load_problems({"problems": [{"name": lambda x: 1 / int(x[0]), "x0": [1.0]}]})
    assert not problem.known_value and problem.gradient_cost == 1
    runs = problem.start([0, 1])
    runs.raise_errors()
    runs.batch.evaluate([[1.0], [0.0]])
    assert list(runs.errors) == [1] and runs.batch.live.tolist() == [True, False]
    with pytest.raises(ZeroDivisionError):
        runs.raise_errors()


@pytest.mark.parametrize(
    "settings",
    [{"budget": 0}, {"noise": -1}, {"outside": "wrap"}, {"success": {"regrets": 1}}, {"shift": 1}],
)
def test_a_bad_setting_is_refused(settings):
    with pytest.raises(ValueError, match="validation error"):
        sphere().vary(**settings)


@pytest.mark.parametrize("numbers", [4, [], np.arange(0), [-1], [0.5], [[0, 1]]])
def test_bad_run_numbers_are_refused(numbers):
    with pytest.raises(optarena.InputError, match="run numbers"):
        sphere().start(numbers)


def test_a_record_is_written_as_strict_json(tmp_path):
    record = as_json_data({"weights": np.array([1.0, np.inf]), "problem": sphere().describe()})
    write_atomically(tmp_path / "w.json", json.dumps(record, allow_nan=False).encode())
    (file,) = tmp_path.iterdir()
    assert json.loads(file.read_text())["weights"] == [1.0, "inf"]
