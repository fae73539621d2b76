"""Problems whose optimum is unknown or disproved, and problems with noise of their own."""

import os

import numpy as np
import pytest

import optarena
from optarena import gate

BOX = {"dimension": 2, "bounds": [-5, 5], "vectorized": True}
NOISE = np.random.RandomState()


def bowl(x, a=1.0, b=0.0):
    return a * (x**2).sum(axis=1) + b


def shaky(x):
    return bowl(x) + NOISE.standard_normal(len(x))


def shrink(batch, pace=1, stall=0.0, stream=0):
    """Halves its distance from (stall, stall), give or take, once in `pace` evaluations."""
    x = batch.x0
    batch.rng.random(stream + 1)
    while True:
        for _ in range(pace):
            batch.evaluate(x)
        x = stall + (x - stall) * batch.rng.uniform(0.4, 0.6, 1)


def guess(batch, stream=0):
    batch.rng.random(stream + 1)
    while True:
        batch.evaluate(batch.rng.uniform(batch.lower, batch.upper))


def run(optimizers, problem=None, **settings):
    entries = [
        {"name": code, "label": label, "options": options}
        for label, (code, options) in optimizers.items()
    ]
    problems = [{"name": bowl, "label": "f", **BOX} | (problem or {})]
    suite = {"runs": 20, "budget": 150, "optimizers": entries, "problems": problems}
    return optarena.run(suite | settings, jobs=0)


def findings(results, file):
    return {(f.kind, f.key[0], f.check) for f in gate.check(results, file).findings}


@pytest.fixture(autouse=True)
def seeded_noise():
    NOISE.seed(0)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "base.json"


def test_the_same_value_at_five_times_the_cost_fails(file):
    def results(**options):
        return run({"mine": (shrink, options)}, {"options": {"b": 1.0}})

    gate.write_baseline(results(), file)
    assert not findings(results(stream=1), file)
    assert findings(results(pace=5), file) == {("failed", "mine", "evaluations")}


def test_values_that_another_machine_rounds_differently_reach_the_goal(file, monkeypatch):
    def rounded(x):
        return bowl(x, b=1e9) * (1 + float(os.environ["ROUNDING"]))

    def results(rounding):
        monkeypatch.setenv("ROUNDING", str(rounding))
        return run({"mine": (shrink, {})}, {"name": rounded})

    gate.write_baseline(results(0), file)
    assert gate.check(results(8 * 2.0**-52), file).passed


def test_an_optimizer_that_never_reaches_the_goal_is_guarded_on_its_gap(file):
    def results(stall):
        return run({"best": (shrink, {}), "mine": (shrink, {"stall": stall})})

    gate.write_baseline(results(0.05), file)
    assert findings(results(0.1), file) == {("failed", "mine", "value")}
    assert not findings(results(0.051), file)


def test_cost_counts_for_runs_that_end_at_one_value_short_of_the_goal(file):
    def results(**options):
        return run({"best": (shrink, {}), "mine": (shrink, {"stall": 0.5} | options)})

    gate.write_baseline(results(), file)
    assert findings(results(pace=5), file) == {("failed", "mine", "evaluations")}
    assert not findings(results(stream=1), file)


def test_a_verdict_does_not_depend_on_who_else_runs(file):
    mine = {"mine": (shrink, {"stall": 0.05})}
    gate.write_baseline(run(mine), file)
    assert findings(run(mine | {"new": (shrink, {})}), file) == {("unguarded", "new", "new")}


@pytest.mark.parametrize("seed", range(6))
def test_outcomes_ignore_units_offset_order_and_labels(file, seed):
    rng = np.random.default_rng(seed)
    a = 10 ** rng.uniform(-18, 18)
    problem = {"options": {"a": a, "b": a * rng.choice([-1, 1]) * 10 ** rng.uniform(0, 8)}}
    changes = {
        "same": ({}, {"stream": 1}),
        "slower": ({}, {"pace": 3}),
        "quicker": ({"pace": 3}, {}),
        "stalls": ({}, {"stall": 0.1}),
        "further": ({"stall": 0.1}, {"stall": 0.2}),
    }
    labels = {name: f"o{rng.integers(10**9)}" for name in changes}
    before, after = (
        run(
            {
                labels[name]: (shrink, changes[name][side])
                for name in rng.permutation(list(changes))
            },
            problem | {"label": f"p{seed}"},
        )
        for side in (0, 1)
    )
    gate.write_baseline(before, file)
    assert findings(after, file) == {
        ("failed", labels["slower"], "evaluations"),
        ("improved", labels["quicker"], "evaluations"),
        ("failed", labels["stalls"], "success"),
        ("failed", labels["further"], "value"),
    }


def test_the_run_that_set_the_goal_has_no_advantage(file):
    """With one run on each problem, the baseline reaches its own best value every time."""

    def results(stream):
        problems = [{"name": bowl, **BOX, "dimension": list(range(2, 42))}]
        return run({"mine": (guess, {"stream": stream})}, problems=problems, runs=1, budget=10)

    gate.write_baseline(results(0), file)
    assert gate.check(results(100), file).passed


def test_a_disproved_optimum_is_gated_as_an_unknown_one(file):
    false = {"optimum_value": 3}
    gate.write_baseline(run({"mine": (shrink, {})}, false), file)
    for stall in (0.5, 2):  # the first still ends below 3, and the second disproves nothing
        stalled = run({"mine": (shrink, {"stall": stall})}, false)
        assert findings(stalled, file) == {("failed", "mine", "success")}


def test_both_sides_keep_the_stated_optimum_if_only_the_new_runs_disprove_it(file):
    def results(optimizers):
        return run(optimizers, {"optimum_value": 2, "x0": [4, 4]}, success={"regret": 1e-3})

    mine = {"mine": (shrink, {"stall": 1.0})}
    gate.write_baseline(results(mine), file)
    after = results(mine | {"new": (shrink, {})})
    assert findings(after, file) == {("unguarded", "new", "new")}
    assert "below the stated optimum" in str(gate.check(after, file))


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ({"optimum_value": 3}, "below its stated optimum of 3"),
        ({"name": shaky, "optimum_value": 0}, "its scores have an error"),
    ],
)
def test_a_floor_on_successes_that_do_not_stand_is_refused(problem, cause):
    with pytest.raises(optarena.InputError, match=cause):
        gate.check(run({"mine": (shrink, {})}, problem, floors=[{"success": 0.5}]))


@pytest.mark.parametrize("stated", [{}, {"optimum_value": 0}])
@pytest.mark.parametrize("trials", [3, pytest.param(200, marks=pytest.mark.slow)])
def test_own_noise_raises_no_alarm_and_hides_no_fall(file, stated, trials):
    def results(**options):
        return run({"mine": (shrink, options)}, {"name": shaky} | stated, runs=30, budget=30)

    alarms = 0
    for trial in range(trials):
        gate.write_baseline(results(stream=2 * trial), file)
        alarms += not gate.check(results(stream=2 * trial + 1), file)
    print(f"false alarms: {alarms} of {trials}")
    assert alarms <= 0.01 * trials
    assert ("failed", "mine", "value") in findings(results(stall=1.5), file)
