"""An objective's own noise is found, and nothing that is reported rests on a lucky draw."""

import numpy as np
import pandas as pd
import pytest

import optarena
from optarena.plan.checkpoints import TARGETS
from optarena.problem.probe import Probe

BOX = {"dimension": 2, "bounds": [-5, 5], "optimum_value": 0}
SHARED = np.random.default_rng(0)


def bowl(x):
    return np.sum((np.asarray(x) - 0.7) ** 2, axis=-1)


def unseeded(x):
    return bowl(x) + SHARED.normal()


def seeded(x, rng, deviation=1.0):
    return bowl(x) + deviation * rng.normal(size=np.shape(x)[:-1])


def run(optimizer, problem, **settings):
    suite = {"runs": 40, "budget": 200, "optimizers": [optimizer], "problems": [BOX | problem]}
    return optarena.run(suite | settings, jobs=0)


@pytest.mark.parametrize(
    "problem", [{"name": unseeded}, {"name": seeded}, {"name": seeded, "vectorized": True}]
)
def test_an_answer_is_scored_by_fresh_draws(problem):
    rows = run("random-search", problem).runs
    errors = rows.best_value - bowl(np.stack(rows.best_x))
    assert abs(errors.mean()) < 0.1  # the least value seen is about 1.3 too low
    assert errors.std() == pytest.approx(30**-0.5, rel=0.4)
    assert rows.score_error.mean() == pytest.approx(30**-0.5, rel=0.1)
    assert rows.success.isna().all()
    assert (rows.evaluations == 200).all()


def test_curves_and_targets_hold_scores():
    (cell,) = run("random-search", {"name": seeded}).cells
    np.testing.assert_array_equal(cell["curve"][:, -1], cell["best_value"])
    assert cell["curve"].min() > -0.8
    truth = bowl(cell["best_x"])[:, None]
    hit = cell["hit_evaluations"] > 0
    assert hit[:, TARGETS > 10].all()
    assert not hit[:, TARGETS < 0.2].any()
    assert (hit & (truth > TARGETS)).sum() <= 2


def test_a_score_function_gives_the_records_of_the_suites_own_noise():
    """One run's draws are replayed as its own noise, so both see the same values."""
    seen = []

    def logged(run):
        while True:
            seen.append(run.evaluate(run.rng.uniform(*run.box)))

    def replay(x):
        return values.pop(0) if values else 0.0

    added = run(logged, {"name": bowl, "noise": 3}, runs=1)
    values, replay.__name__ = [0.0] * 4 + seen, "bowl"
    own = run(logged, {"name": replay, "noisy": True, "score": bowl}, runs=1)
    for column in ("best_x", "best_value", "curve"):
        np.testing.assert_array_equal(own.cells[0][column], added.cells[0][column])
    assert own.runs.score_error[0] == 0
    assert own.runs.aocc[0] == pytest.approx(added.runs.aocc[0], abs=0.01)


@pytest.mark.parametrize("recommend", [False, True])
def test_under_added_noise_a_target_that_is_lost_was_never_hit(recommend):
    def search(run):
        if recommend:
            run.recommend(run.x0)
        while True:
            run.evaluate(run.rng.uniform(*run.box))

    (cell,) = run(search, {"name": bowl, "noise": 3}, success={"regret": 1}).cells
    assert (np.diff(cell["curve"]) > 0).any()
    np.testing.assert_array_equal(cell["curve"][:, -1], cell["best_value"])
    np.testing.assert_array_equal(cell["hit_evaluations"] > 0, cell["regret"][:, None] <= TARGETS)
    to_one = cell["hit_evaluations"][:, TARGETS.tolist().index(1.0)]
    np.testing.assert_array_equal(np.nan_to_num(cell["evaluations_to_success"]), to_one)


def test_a_function_with_rng_repeats_in_any_batch():
    few, many = (
        run("bfgs", {"name": seeded}, runs=n).runs.drop(columns="seconds") for n in (3, 20)
    )
    pd.testing.assert_frame_equal(few, many.head(3), check_exact=True)
    assert many.start_value.nunique() > 1


def test_every_optimizer_meets_the_same_draws_and_each_run_its_own():
    seen = {"a": [], "b": []}

    def looker(name):
        return {"name": lambda run: seen[name].append(run.evaluate(np.zeros(2))), "label": name}

    run(None, {"name": seeded}, runs=5, optimizers=[looker("a"), looker("b")])
    assert seen["a"] == seen["b"]
    assert len(set(seen["a"])) == 5


@pytest.mark.parametrize(
    ("problem", "told"),
    [
        ({"name": unseeded}, True),
        ({"name": bowl}, False),
        ({"name": bowl, "noisy": True}, True),
        ({"name": unseeded, "noisy": False}, False),
        ({"name": lambda x: bowl(x) * (1 + 2e-16 * SHARED.integers(3))}, False),
        ({"name": lambda x: 1e-20 * unseeded(x)}, True),
        ({"name": lambda x: 1e9 + unseeded(x)}, True),
    ],
)
def test_optimizers_are_told_of_noise(problem, told):
    heard = []
    run(lambda run: heard.append(run.noisy), problem, runs=1)
    assert heard == [told]


def test_slight_noise_leaves_the_success_rate():
    problem = {"name": seeded, "options": {"deviation": 1e-5}}
    assert run("modcma", problem, runs=8, budget=400, success={"regret": 1e-2}).runs.success.all()


def test_a_lucky_draw_neither_stops_a_run_nor_passes_for_an_iterate():
    rule = {"value": -0.9, "judge": "iterate"}
    problem = {"name": seeded, "optimum_value": None}
    rows = run("random-search", problem, success=rule, stop_at_success=True).runs
    assert not rows.success.any()
    assert (rows.evaluations == 200).all()


def test_noise_that_the_probe_could_not_see_is_still_scored():
    def mostly_undefined(x, rng):
        return seeded(x - 3, rng) if bowl(x - 3) < 0.5 else np.nan

    results = run("random-search", {"name": mostly_undefined}, budget=2000, runs=20)
    assert not any(np.ravel(results.cells[0].case["probe"]["values"]))
    assert results.runs.best_value.min() > -0.8
    assert results.runs.success.isna().all()


def test_a_score_judges_a_function_without_noise():
    def held_out(x, offset):
        return bowl(x) + offset

    problem = {"name": lambda x, offset, other: bowl(x), "options": {"offset": 2, "other": 1}}
    rows = run("bfgs", problem | {"score": held_out, "optimum_value": 2}, runs=3).runs
    assert rows.best_value.tolist() == pytest.approx([2] * 3)
    assert rows.success.all()


def test_a_run_that_failed_keeps_no_lucky_value():
    def fails_late(run):
        run.evaluate(run.rng.uniform(*run.box, (50, 2)))
        raise RuntimeError

    (cell,) = run(fails_late, {"name": seeded}, runs=3).cells
    assert np.isnan(cell["best_value"]).all() and np.isnan(cell["curve"]).all()
    assert (cell["evaluations"] == 50).all()


def test_a_problem_class_states_the_same():
    class Shaky:
        def domain(self, dimension):
            return optarena.Domain(-5, 5)

        def instances(self, draw):
            rows = range(len(draw.seeds))
            functions = [lambda x, rng=draw.rng(row): seeded(x, rng) for row in rows]  # noqa: B008
            instances = optarena.PointwiseInstances(functions, optimum_value=0)
            instances.noisy, instances.scores = True, [bowl] * len(rows)
            return instances

    suite = {"runs": 4, "optimizers": "random-search", "problems": {"name": Shaky, "dimension": 2}}
    rows = optarena.run(suite, jobs=0).runs
    np.testing.assert_array_equal(rows.best_value, bowl(np.stack(rows.best_x)))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"score_draws": 1}, "score_draws is 1"),
        ({"score": lambda x, data: 0}, "score needs the argument 'data'"),
        ({"score": 3}, "score is 3"),
    ],
)
def test_bad_settings_are_refused(keys, complaint):
    with pytest.raises(optarena.InputError, match=complaint):
        run("bfgs", {"name": unseeded, **keys})


def test_the_outcome_of_a_random_trial_is_not_scored_by_its_luck():
    def trial(x, rng):
        return float(rng.random() < 1 - 0.8 * np.exp(-bowl(x - 3) / 2))

    results = run("random-search", {"name": trial, "optimum_value": None})
    assert Probe(**results.cells[0].case["probe"]).noisy is None
    assert results.runs.best_value.min() > 0  # each run has seen a 0, and the least mean is 0.2
