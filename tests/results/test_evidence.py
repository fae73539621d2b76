"""Nothing rests on a lucky draw, and each piece of evidence counts once."""

import json

import numpy as np
import pytest
from scipy import stats

import optarena
from optarena import analysis
from optarena.cli.terminal import echo_results
from optarena.export import write_ioh
from optarena.plan.checkpoints import TARGETS
from optarena.report import Report
from optarena.report.notes import protocol

BOX = {"dimension": 2, "bounds": [-2, 2]}


def run(optimizers, *problems, **keys):
    return optarena.run({"optimizers": optimizers, "problems": list(problems), **keys}, jobs=0)


def calm(x):
    return float(x @ x)


def shaken(x, rng, size=1.0):
    return calm(x) + size * rng.standard_normal()


def sampler(run, salt=0, width=2.0):
    rng = np.random.default_rng([salt, run.rng.integers(2**32)])
    run.evaluate(rng.uniform(-width, width, (run.budget, 2)))


PAIR = [
    {"name": sampler, "label": "wide"},
    {"name": sampler, "label": "narrow", "options": {"width": 0.01}},
]


@pytest.fixture(scope="module")
def rough():
    return run(PAIR, {"name": shaken, "optimum_value": 0, **BOX}, runs=40, budget=10)


def test_scores_rougher_than_the_threshold_give_no_success_rate_and_say_why(rough, capsys):
    summary, report = rough.summary(), Report(rough)
    assert summary["success_rate"].isna().all() and rough.runs["success"].isna().all()
    assert summary["rank"].tolist() == [2, 1] and "success" not in report.tables
    echo_results(rough)
    for text in (capsys.readouterr().out, str(report.verdict)):
        assert "no success rate" in text and "larger than the success threshold" in text
    assert "scored by the mean of 30 fresh" in protocol(rough)


def test_a_score_below_the_optimum_by_chance_is_no_disproof_no_16_digits_and_no_tie(rough):
    narrow = rough.cells[1]
    assert (narrow["regret"] < 0).sum() > 10 and narrow.scoring.optimum_known
    assert narrow.scoring.score_error == pytest.approx(30**-0.5, rel=0.2)
    assert analysis.digits(rough)["digits_high"].max() < 1
    assert analysis.convergence(rough)["digits_high"].max() < 1
    assert len(set(narrow.levels)) == len(narrow)


def test_targets_and_profiles_finer_than_the_error_are_left_out(rough):
    ecdf = analysis.runtime_ecdf(rough)
    assert ecdf["share"].iloc[-1] > 0.98
    with pytest.warns(UserWarning, match="finer than"):
        assert analysis.ert(rough, 1e-2).empty
    assert analysis.data_profile(rough, 1e-3).empty


def test_noise_does_not_hide_an_optimum_that_is_wrong():
    results = run(PAIR, {"name": shaken, "optimum_value": 0.5, **BOX}, runs=40, budget=10)
    assert results.cells[0].scoring.disproof == pytest.approx((0.5, 0), abs=0.1)


@pytest.mark.parametrize(
    ("keys", "stands"),
    [
        ({"optimum_value": 0, "success": {"regret": 1}}, True),
        ({"success": {"value": 1}}, True),
        ({"success": {"value": 0.05}}, False),
        ({"optimum_x": [0, 0], "success": {"distance": 0.1}}, True),
    ],
)
def test_a_rule_stands_if_the_scores_can_settle_it(keys, stands):
    results = run(PAIR, {"name": shaken, **BOX, **keys}, runs=20, budget=10)
    assert results.runs["success"].notna().all() == stands
    assert (results.summary()["success_rate"][1] == 1) == stands


def test_answers_whose_draws_all_agree_by_luck_do_not_hide_the_noise():
    def breakdown(x, rng):
        return float(rng.random() < 0.03)

    problem = {"name": breakdown, "noisy": True, "optimum_value": 0, **BOX}
    results = run(PAIR, problem, runs=20, budget=3)
    assert (results.runs["score_error"] == 0).sum() > 10
    assert results.summary()["success_rate"].isna().all()


def test_with_no_optimum_the_least_score_is_not_the_reference():
    results = run(PAIR, {"name": shaken, **BOX}, runs=40, budget=10)
    assert results.runs["best_value"].min() < -0.25 < -0.1 < results.cells[0].reference[0] < 0.1
    assert results.summary()["reach_rate"].isna().all()
    assert Report(results).verdict.headline == "narrow leads"


def test_noise_far_below_the_tolerance_leaves_the_ranking_by_reach():
    problem = {"name": shaken, "options": {"size": 1e-12}, **BOX}
    results = run(["nlopt.LN_NELDERMEAD", "random-search"], problem, runs=6)
    assert results.summary()["reach_rate"].tolist() == [1, 0]


def false_leaders(seeds, keys):
    twins = [{"name": sampler, "grid": {"salt": [1, 2]}}]
    problem = {"name": shaken, "score_draws": 5, **BOX, **keys}
    suites = (run(twins, problem, seed=seed, runs=15, budget=6) for seed in range(seeds))
    return sum(Report(results).verdict.headline.endswith("leads") for results in suites)


@pytest.mark.parametrize("keys", [{}, {"optimum_value": 0}], ids=["no optimum", "optimum"])
@pytest.mark.parametrize("seeds", [20, pytest.param(400, marks=pytest.mark.slow)])
def test_of_two_equal_optimizers_under_noise_one_seldom_leads(seeds, keys):
    leaders = false_leaders(seeds, keys)
    print(f"{leaders} of {seeds}")
    assert leaders <= 0.05 * seeds


def test_a_target_that_noise_later_lost_is_not_counted(tmp_path):
    problem = {"name": "sphere", "dimension": 2, "noise": 5.0}
    results = run(["random-search", "adam"], problem, runs=20, budget=200)
    cell = results.cells[0]
    assert (cell["curve"].min(axis=1) < cell["best_value"]).any()
    np.testing.assert_array_equal(np.isfinite(cell.hits), cell["regret"][:, None] <= TARGETS)
    (index,) = write_ioh(results, tmp_path).glob("random-search/*.json")
    exported = [row["best"]["y"] for row in json.loads(index.read_text())["scenarios"][0]["runs"]]
    assert exported == cell["regret"].tolist()
    solved = analysis.solve_times(results, 0).query("evaluations < inf")
    finals = results.runs.pivot(index="run", columns="optimizer", values="best_value")
    assert solved.sort_values("run")["optimizer"].tolist() == finals.idxmin(axis=1).tolist()


def test_noise_on_a_problem_not_marked_noisy_is_pointed_out():
    def restless(x):
        return calm(x) + noise.standard_normal()

    noise = np.random.default_rng(0)
    for function, seen in ((restless, True), (calm, False)):
        results = run(["bfgs", "adam"], {"name": function, "noisy": False, **BOX}, runs=3, budget=9)
        assert ("noisy: true" in str(Report(results).verdict)) == seen


def fenced(x, rng, discrete=False):
    """Flat where the probe looks, and random only near the origin."""
    if calm(x) > 0.01:
        return 9.0
    return 0.5 + (rng.random() < 0.5) if discrete else rng.standard_normal()


@pytest.mark.parametrize(
    ("keys", "doubted"),
    [
        ({}, False),
        ({"stop_at_success": True, "success": {"value": -1}}, True),
        ({"options": {"discrete": True}}, True),
    ],
    ids=["every answer is scored", "a lucky draw stops runs", "two draws agree by luck"],
)
def test_noise_found_only_after_the_runs_is_doubted_if_a_lucky_draw_counted(keys, doubted):
    results = run(PAIR, {"name": fenced, **BOX, **keys}, runs=12, budget=20)
    scoring = results.cells[0].scoring
    assert scoring.has_own_noise and not scoring.case["noisy"]
    verdict = Report(results).verdict
    assert ("noisy: true" in str(verdict)) == (verdict.headline != "narrow leads") == doubted


def test_a_rule_by_value_that_noise_hides_names_the_distance_and_not_the_value():
    results = run(PAIR, {"name": shaken, **BOX}, runs=20, budget=10, success={"value": 0.05})
    assert "threshold's distance from the best value" in str(Report(results).verdict)


def test_one_function_under_many_labels_is_one_block():
    problems = [{"name": calm, "label": f"p{k}", "noise": 0.1 * k, **BOX} for k in range(7)]
    test = analysis.friedman(run(PAIR, *problems, runs=2, budget=5)).iloc[0]
    assert (test.problems, test.functions, test.p) == (7, 1, 1)


@pytest.mark.parametrize(("keys", "goal"), [({"optimum_value": 0}, "success"), ({}, "reach")])
def test_copies_of_one_run_have_the_interval_of_one(keys, goal):
    results = run(["bfgs"], {"name": calm, "x0": [1, 2], **keys}, runs=50)
    low = stats.binomtest(1, 1).proportion_ci(method="wilson").low
    assert results.summary()[f"{goal}_low"][0] == pytest.approx(low)
    assert "1 distinct run" in str(Report(results).verdict)


@pytest.mark.parametrize("rule", [{"regret": 1e-3}, {"value": 1e-3}, {"distance": 0.03}])
def test_targets_finer_than_a_stop_are_left_out(rule):
    problem = {"name": calm, "optimum_value": 0, "optimum_x": [0, 0], **BOX}
    results = run(["nlopt.LN_NELDERMEAD"], problem, runs=6, success=rule, stop_at_success=True)
    assert analysis.runtime_ecdf(results)["share"].iloc[-1] == 1
    assert analysis.ert(results, 1e-2)["hits"][0] == 6
    with pytest.warns(UserWarning, match="stop_at_success"):
        assert analysis.ert(results, 1e-6).empty
