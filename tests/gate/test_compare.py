"""The statistics, by seeded simulation. Before and after are independent: the hardest case."""

import numpy as np
import pytest

from optarena import InputError
from optarena.gate import Criteria
from optarena.gate.compare import changes
from optarena.gate.decision import decide
from optarena.gate.outcomes import Outcomes
from optarena.gate.power import runs_needed, sensitivity
from optarena.gate.standard import Standard

from .simulation import KNOWN, baseline, draw, key, problems, verdicts

UNKNOWN = Standard("none", np.zeros(30), np.ones(30))
MIXED_RATES = np.tile([0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1], 6)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("runs", "rates", "trials"),
    [
        (100, MIXED_RATES, 200),
        slow(100, MIXED_RATES, 1000),
        slow(1000, MIXED_RATES, 1000),
        slow(1000, [0.9] * 48, 1000),
    ],
)
def test_false_alarms_in_48_cells(runs, rates, trials):
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(trials):
        found = verdicts([(draw(rng, runs, rate), draw(rng, runs, rate)) for rate in rates])
        alarms += any(way == "worse" for *_, way in found)
    print(f"false alarms: {alarms} of {trials}")
    assert alarms <= 0.01 * trials


@pytest.mark.parametrize(
    ("damage", "measure", "trials"),
    [({"rate": 0.8}, "success", 4000), ({"rate": 0.9, "pace": 2}, "evaluations", 1000)],
)
def test_damage_to_one_cell_of_48_is_caught(damage, measure, trials):
    rng, caught = np.random.default_rng(2), 0
    same = draw(rng, 1000, 0.9)
    others = [test for i in range(1, 48) for test in changes(key(i), KNOWN, same, same)]
    places = problems(48)
    for _ in range(trials):
        tests = [*changes(key(0), KNOWN, draw(rng, 1000, 0.9), draw(rng, 1000, **damage)), *others]
        caught += (measure, "worse") in {
            (t.measure, way) for t, way, _ in decide(tests, places, Criteria())
        }
    print(f"caught: {caught} of {trials}")
    assert caught >= 0.99 * trials


@pytest.mark.parametrize(("rate", "drop"), [(0.9, 0.05), (0.5, 0.2), (1.0, 0.1)])
def test_the_stated_number_of_runs_gives_the_stated_power(rate, drop):
    rng, needed = np.random.default_rng(3), int(runs_needed(rate, drop, 0.001 * 2 / 3, 0.02))

    def power(runs):
        pairs = ((draw(rng, runs, rate), draw(rng, runs, rate - drop)) for _ in range(400))
        return np.mean([(0, "success", "worse") in verdicts([p], level=0.001) for p in pairs])

    assert power(needed) > 0.76 > power(needed * 2 // 3)


def test_a_suite_too_small_to_fail_says_so():
    assert "too few" in str(sensitivity(baseline([Outcomes(np.ones(5, int))]), Criteria()))


def test_a_significant_drop_within_the_tolerance_passes():
    old = Outcomes(np.full(5000, 100))
    fewer = Outcomes(np.where(np.arange(5000) < 100, 0, 110))
    assert not verdicts([(old, fewer)])
    assert verdicts([(old, fewer)], success_tolerance=0.01, evaluations_tolerance=0.05) == {
        (0, "success", "worse"),
        (0, "evaluations", "worse"),
    }


def test_adding_late_successes_is_no_slowdown():
    rng = np.random.default_rng(4)
    old, new = (np.where(rng.random(1000) < 0.5, 100, late) for late in (0, 900))
    assert verdicts([(Outcomes(old), Outcomes(new))]) == {(0, "success", "better")}


@pytest.mark.parametrize(
    ("standard", "before", "after", "worse"),
    [
        (KNOWN, 1.0, 2.0, True),
        (KNOWN, 1.0, 1.1, False),
        (KNOWN, 1.0, np.inf, True),
        (KNOWN, np.inf, np.inf, False),
        (UNKNOWN, 0.0, 100.0, True),
        (UNKNOWN, 100.0, 110.0, False),
        (UNKNOWN, 0.0, 0.9, False),
        (UNKNOWN, 0.0, -100.0, False),
        (UNKNOWN, 0.0, 0.0, False),
        (UNKNOWN, 0.0, np.inf, True),
    ],
)
def test_final_values(standard, before, after, worse):
    pair = [Outcomes(np.zeros(30, int), np.full(30, value)) for value in (before, after)]
    assert ((0, "value", "worse") in verdicts([pair], standard)) == worse


def test_the_interval_for_success_covers_the_true_change():
    rng = np.random.default_rng(5)
    tests = (next(changes(0, KNOWN, draw(rng, 60, 0.9), draw(rng, 60, 0.7))) for _ in range(2000))
    assert np.mean([t.interval[0] <= -0.2 <= t.interval[1] for t in tests]) == pytest.approx(
        0.95, abs=0.015
    )


@pytest.mark.parametrize(
    "bad", [{"level": 0}, {"level": 5}, {"success_tolerance": 5}, {"value_tolerance": np.nan}]
)
def test_criteria_out_of_range(bad):
    with pytest.raises(InputError, match="use"):
        Criteria(**bad)
