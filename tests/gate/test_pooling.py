"""The tests that pool an optimizer's cells, by seeded simulation."""

import numpy as np
import pytest

from optarena.gate import Criteria
from optarena.gate.outcomes import Outcomes
from optarena.gate.power import sensitivity

from .simulation import baseline, draw, fails, problems, verdicts

TRIALS = [100, pytest.param(2000, marks=pytest.mark.slow)]


def cells(rng, count, runs, before, after, **damage):
    return [(draw(rng, runs, before), draw(rng, runs, after, **damage)) for _ in range(count)]


def deterministic(success, runs=100):
    if success:
        return Outcomes(np.full(runs, 50), period=1)
    return Outcomes(np.zeros(runs, int), np.ones(runs), period=1)


@pytest.mark.parametrize("trials", TRIALS)
def test_a_fall_from_80_to_65_in_60_cells_of_15_runs(trials):
    rng = np.random.default_rng(1)
    caught = sum(fails(cells(rng, 60, 15, 0.8, 0.65)) for _ in range(trials))
    print(f"caught: {caught} of {trials}")
    assert caught >= 0.99 * trials


@pytest.mark.parametrize("trials", TRIALS)
def test_false_alarms_in_60_cells_of_15_runs(trials):
    rng = np.random.default_rng(2)
    alarms = sum(fails(cells(rng, 60, 15, 0.8, 0.8)) for _ in range(trials))
    print(f"false alarms: {alarms} of {trials}")
    assert alarms <= 0.01 * trials


@pytest.mark.parametrize("trials", TRIALS)
def test_false_alarms_where_each_function_has_ten_cells_that_move_as_one(trials):
    rng, places = np.random.default_rng(3), problems(60, functions=6)
    samples = [cells(rng, 6, 15, 0.5, 0.5) * 10 for _ in range(trials)]
    alarms = sum(fails(pairs, places=places) for pairs in samples)
    print(f"false alarms: {alarms} of {trials}")
    assert alarms <= 0.01 * trials
    assert sum(fails(pairs) for pairs in samples[:30]) > 3  # taken as independent


@pytest.mark.parametrize("trials", TRIALS)
def test_twice_the_evaluations_in_60_cells_of_10_runs(trials):
    rng, found = np.random.default_rng(4), ("pooled", "evaluations", "worse")
    caught = sum(found in verdicts(cells(rng, 60, 10, 0.8, 0.8, pace=2)) for _ in range(trials))
    print(f"caught: {caught} of {trials}")
    assert caught >= 0.99 * trials


def test_final_values_are_pooled():
    rng = np.random.default_rng(5)
    pairs = [
        [Outcomes(np.zeros(5, int), size * rng.lognormal(0, 1, 5)) for size in (1, 2)]
        for _ in range(60)
    ]
    assert verdicts(pairs) == {("pooled", "value", "worse")}
    assert verdicts([pair[::-1] for pair in pairs]) == {("pooled", "value", "better")}


def test_gains_in_most_cells_do_not_hide_a_collapse_in_the_others():
    rng = np.random.default_rng(6)
    pairs = cells(rng, 50, 10, 0.1, 0.9) + cells(rng, 10, 10, 1, 0)
    assert verdicts(pairs) == {("pooled", "success", "worse")}


def test_a_small_change_everywhere_passes_if_it_is_within_the_tolerance():
    rng = np.random.default_rng(7)
    for _ in range(10):
        assert not fails(cells(rng, 60, 15, 0.8, 0.65), success_tolerance=0.25)
        slower = [[draw(rng, 15, 1, pace, spread=0.2) for pace in (1, 1.12)] for _ in range(60)]
        assert ("pooled", "evaluations", "worse") not in verdicts(slower)
        assert ("pooled", "evaluations", "worse") in verdicts(slower, evaluations_tolerance=0.05)


def test_copies_of_a_run_are_one_sample():
    flipped = deterministic(True), deterministic(False)
    assert not verdicts([flipped])
    assert not verdicts([flipped] * 3 + [(deterministic(True),) * 2] * 30)
    assert fails([flipped] * 15)
    assert not fails([flipped] * 15, places=problems(15, functions=5, x0=1.0))


def test_runs_that_are_copies_on_one_side_only_all_count():
    rng = np.random.default_rng(8)
    assert fails([(draw(rng, 100, 1), deterministic(False))])
    assert fails([(deterministic(True), draw(rng, 100, 0.5))])


@pytest.mark.parametrize("functions", [20, 4])
def test_the_stated_pooled_fall_is_caught_with_the_stated_power(functions):
    rng, places = np.random.default_rng(9), problems(20, functions)
    held = baseline([Outcomes(np.where(np.arange(15) < 12, 50, 0))] * 20, functions)
    (drop,) = sensitivity(held, Criteria()).pooled_drops
    assert drop < 0.5
    trials = (cells(rng, functions, 15, 0.8, 0.8 - drop) * (20 // functions) for _ in range(200))
    assert np.mean([fails(pairs, places=places) for pairs in trials]) > 0.76  # 0.8, less chance
