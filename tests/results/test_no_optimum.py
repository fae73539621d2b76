"""Ranks and verdicts where no optimum is known, or where the stated one is wrong."""

import numpy as np
import pytest

import optarena
from optarena import analysis
from optarena.cli.terminal import echo_results
from optarena.export import write_coco
from optarena.report import Report

BOX = {"dimension": 2, "bounds": [-4, 4]}


def run(optimizers, problem, **keys):
    return optarena.run({"optimizers": optimizers, "problems": [problem], **keys}, jobs=0)


def ranks(results):
    return results.summary().set_index("optimizer")["rank"].to_dict()


def valley(x, a=1.0, b=0.0):
    u, v = x.tolist()
    return a * ((u - 1.3) ** 2 + 3 * (v + 0.4) ** 2) + b


def banana(x):
    u, v = x.tolist()
    return 20 * (v - u * u) ** 2 + (u - 1.5) ** 2


def climber(run, growth, smallest=0.0):
    """A (1+1) evolution strategy. It only compares values, so a * f + b does not change it."""
    x, value, step = run.x0, run.evaluate(run.x0), 1.0
    while step > smallest:
        trial = (x + step * run.rng.standard_normal(2)).clip(run.lower, run.upper)
        if (found := run.evaluate(trial)) <= value:
            x, value, step = trial, found, min(step * growth, 2.0)
        else:
            step *= growth**-0.25


def climbers(**options):
    return [{"name": climber, "label": label, "options": o} for label, o in options.items()]


def replay(*values):
    """An optimizer for `first`, which meets these values in every run."""
    return lambda run: [run.evaluate(np.array([value])) for value in values]


def first(x):
    return x[0]


def scripted(problem=None, runs=2, **scripts):
    line = {"name": first, "dimension": 1, "bounds": [-1e3, 1e3]} | (problem or {})
    entries = [{"name": replay(*values), "label": label} for label, values in scripts.items()]
    return run(entries, line, runs=runs, budget=10)


def test_ranks_and_leader_survive_scale_offset_order_and_labels():
    rng = np.random.default_rng(13)
    entries = climbers(
        quick={"growth": 2.0}, slow={"growth": 1.4}, sloppy={"growth": 2.0, "smallest": 0.02}
    )
    entries.append({"name": "random-search", "label": "blind"})
    expected = {"quick": 1, "slow": 2, "sloppy": 3, "blind": 4}
    shares = []
    for _ in range(6):
        a = 10 ** rng.uniform(-20, 20)
        b = a * rng.choice([-1, 0, 1]) * 10 ** rng.uniform(-2, 5)
        names = dict(zip(expected, rng.permutation(list("wxyz")).tolist(), strict=True))
        shuffled = [entries[i] | {"label": names[entries[i]["label"]]} for i in rng.permutation(4)]
        problem = {"name": valley, "options": {"a": float(a), "b": float(b)}, **BOX}
        results = run(shuffled, problem, runs=16, budget=400)
        assert ranks(results) == {names[label]: rank for label, rank in expected.items()}
        assert Report(results).verdict.headline == f"{names['quick']} leads"
        shares.append(results.cells[0].tolerance[0] / a)
    assert shares == pytest.approx([shares[0]] * 6, rel=1e-3)
    assert 1e-9 < shares[0] < 1e-5


def test_of_two_that_reach_the_best_the_quicker_wins_and_not_the_last_digits():
    results = scripted(deep=[90, 60, 30, 9, 5 + 1e-13], quick=[90, 30, 5 + 1e-11], short=[90, 6])
    summary = results.summary()
    assert ranks(results) == {"quick": 1, "deep": 2, "short": 3}
    assert summary["reach_rate"].tolist() == [1, 1, 0]
    assert summary["median_evaluations_to_reach"].tolist()[:2] == [5, 3]
    assert summary["success_rate"].isna().all() and results.runs["success"].isna().all()


def test_the_one_run_that_is_lowest_does_not_outrank_a_better_median():
    def erratic(run):
        run.evaluate(np.array([1.0 if run.x0[0] == starts[0] else 50.0]))

    line = {"name": first, "dimension": 1, "bounds": [0, 100]}
    starts = [x0[0] for x0 in run(["random-search"], line, runs=9).runs["x0"]]
    results = run([erratic, {"name": replay(2.0), "label": "steady"}], line, runs=9)
    assert ranks(results) == {"steady": 1, "erratic": 2}
    assert "Only one run reached" in str(Report(results).verdict)


def test_a_run_reaches_a_goal_only_if_its_answer_does():
    def doubter(run):
        run.evaluate(np.array([[9.0], [1.0], [5.0]]))
        run.recommend(np.array([5.0]))

    def guesser(run):
        run.evaluate(np.array([[9.0], [8.0]]))
        run.recommend(np.array([1.0]))

    cells = run([doubter, guesser], {"name": first, "dimension": 1, "bounds": [0, 9]}, runs=1).cells
    assert [cell.evaluations_to_reach(np.array([2.0]))[0] for cell in cells] == [np.inf, 2]


def walled(x, wall):
    return wall if x @ x > 9 else valley(x)


def steep(x):
    return valley(x) + 1e11 * max(0.0, x @ x - 9)


def single(x):
    return float(np.float32(valley(x) + 7))


HARD = {
    "huge penalty": {"name": walled, "options": {"wall": 1e300}, **BOX},
    "start in a penalty": {"name": walled, "options": {"wall": 1e12}, "x0": [2.2, 2.2], **BOX},
    "no value at the start": {"name": walled, "options": {"wall": np.inf}, **BOX},
    "steep wall": {"name": steep, "x0": [3.9, -3.9], **BOX},
    "float32": {"name": single, **BOX},
    "large offset": {"name": valley, "options": {"b": 1e9}, **BOX},
}


@pytest.mark.parametrize("problem", HARD.values(), ids=HARD)
def test_a_quick_sloppy_optimizer_loses_to_one_that_solves_the_problem(problem):
    entries = climbers(sloppy={"growth": 2.0, "smallest": 0.05}, sure={"growth": 1.5})
    summary = run(entries, problem, runs=8, budget=400).summary()
    assert summary["rank"].tolist() == [2, 1]
    assert summary["reach_rate"][0] < 0.3 < 0.7 < summary["reach_rate"][1]


@pytest.mark.parametrize("start", [{}, {"x0": [700, -500]}], ids=["random", "fixed"])
def test_start_values_of_1e13_do_not_loosen_the_tolerance(start):
    problem = {"name": banana, "dimension": 2, "bounds": [-900, 900]} | start
    results = run(["scipy.L-BFGS-B", "random-search"], problem, runs=6, budget=1000)
    assert results.runs["start_value"].max() > 1e12
    assert results.cells[0].tolerance[0] < 1e-2


def quartic(x):
    return valley(x) + (x[0] - 1.3) ** 4 + (x[1] + 0.4) ** 4


@pytest.mark.parametrize("function", [valley, quartic])
@pytest.mark.parametrize("width", [1e4, 1e7])
def test_a_very_wide_box_does_not_let_a_sloppy_optimizer_win(function, width):
    def homing(run, closest):
        offset = run.x0 - [1.3, -0.4]
        while np.abs(offset).max() > closest:
            run.evaluate([1.3, -0.4] + (offset := offset / (4 if closest > 0.01 else 2)))

    entries = [{"name": homing, "grid": {"closest": [0.2, 1e-7]}}]
    results = run(entries, {"name": function, "dimension": 2, "bounds": [-width, width]}, runs=6)
    assert results.summary()[["rank", "reach_rate"]].to_numpy().tolist() == [[2, 0], [1, 1]]


def test_the_tolerance_in_a_wide_box_follows_scale_and_offset():
    def tolerance(a, b):
        problem = {"name": valley, "options": {"a": a, "b": b}, "bounds": [[-1e5, 1e5]] * 2}
        return run(["nlopt.LN_NELDERMEAD"], problem, runs=6, budget=400).cells[0].tolerance[0] / a

    assert tolerance(1e-15, 1e-10) == pytest.approx(tolerance(1.0, 0.0), rel=1e-2)
    assert tolerance(1.0, 0.0) < 1e-4


def test_a_problem_on_which_no_run_found_a_value_claims_no_best_value():
    problem = {"name": walled, "options": {"wall": np.nan}, "dimension": 2, "bounds": [5, 9]}
    verdict = str(Report(run(["bfgs", "random-search"], problem, runs=3, budget=9)).verdict)
    assert "no run ended with a value" in verdict and "nan" not in verdict
    assert "Only one run" not in verdict


def test_a_mean_share_says_how_many_problems_it_covers():
    problems = [{"name": valley, "optimum_value": 0, **BOX}, {"name": banana, **BOX}]
    suite = {"optimizers": ["bfgs", "random-search"], "problems": problems, "runs": 3}
    assert "success rate of 100.0% on 1 of them" in str(Report(optarena.run(suite, jobs=0)).verdict)


def test_each_instance_has_its_own_best_value_and_a_selection_keeps_it():
    results = run(["bfgs", "random-search"], {"name": "bbob.f1", "dimension": 2}, runs=5)
    optima = results.runs["optimum_value"][:5].to_numpy()
    results.manifest["suite"]["problems"][0]["known_value"] = False
    hidden = optarena.Results(results._table, results.manifest)
    assert hidden.summary()["reach_rate"].tolist() == [1, 0]
    (kept,) = hidden.select(optimizers=["random-search"]).cells
    np.testing.assert_allclose(kept.reference, optima, atol=1e-8)


def test_a_rule_by_value_still_ranks_and_stopped_runs_tie():
    problem = {"success": {"value": 10}, "stop_at_success": True}
    results = scripted(problem, late=[50, 40, 1], soon=[50, 9], never=[50, 11])
    assert ranks(results) == {"soon": 1, "late": 2, "never": 3}
    assert results.summary()["success_rate"].tolist() == [1, 1, 0]


def test_the_terminal_the_tables_and_the_notebook_show_the_share_and_its_cost(capsys):
    problem = {"name": valley, "options": {"b": -1e6 - 12.5}, **BOX}
    results = run(["bfgs", "random-search"], problem, runs=8)
    echo_results(results)
    header, row = capsys.readouterr().out.splitlines()[:2]
    assert "reach best" in header and "evals to reach" in header and "success" not in header
    assert "100.0%" in row and "-1000012.5" in row and " - " not in row
    assert "reach_rate" in results._repr_html_() and "success" not in results._repr_html_()

    report = Report(results)
    assert [entry.text for entry in report.tables["reach"].rows[0][1:]] == ["100.0%", "0.0%"]
    _, best, other = report.tables["value"].rows[0]
    assert best.best and float(other.text) > float(best.text) == -1000012.5
    figure = report.figures["convergence-valley-2-d"]
    blind, bfgs = figure.datasets["series"]
    assert figure.note == "Best value found: -1000012.5" and bfgs["value"][-1] == "-1000012.5"
    assert bfgs["y"][-1] < -5 < -3 < blind["y"][-1]


def test_a_disproved_optimum_is_named_and_nothing_rests_on_it(capsys, tmp_path):
    suite = (["bfgs", "random-search"], {"name": valley, "options": {"b": -2.5}, **BOX})
    results = run(suite[0], suite[1] | {"optimum_value": 1}, runs=10)
    unstated = run(*suite, runs=10)
    assert ranks(results) == ranks(unstated) == {"bfgs": 1, "random-search": 2}
    assert results.runs[["success", "regret", "aocc", "optimum_value"]].isna().all(axis=None)
    assert results.curves["regret"].isna().all()
    assert results.select(optimizers=["random-search"]).summary()["success_rate"].isna().all()
    for measure in (analysis.ert, analysis.runtime_ecdf, analysis.digits, analysis.aocc):
        assert measure(results).empty
    with pytest.raises(optarena.InputError, match="known optimum"):
        write_coco(results, tmp_path)
    echo_results(results)
    for text in (capsys.readouterr().out, str(Report(results).verdict)):
        assert "The stated optimum of valley 2-D, 1, is wrong: runs reached -2.5." in text


@pytest.mark.parametrize(
    ("stated", "found", "stands"),
    [
        (2, 2 - 5e-7, True),
        (-1.0316, -1.03162845, True),
        (-1.0316, -1.0318, False),
        (2, 1.7, False),
        (0, -1e-3, False),
    ],
)
def test_an_optimum_falls_only_to_a_clear_difference(stated, found, stands):
    (cell,) = scripted({"optimum_value": stated}, a=[9, 5, found]).cells
    assert cell.scoring.optimum_known == cell.scoring.has_success == stands


@pytest.mark.parametrize(("scale", "width"), [(1e-12, 4), (1e20, 4), (1, 1e5)])
def test_a_wrong_optimum_is_found_in_any_units_and_any_box(scale, width):
    problem = {"name": valley, "options": {"a": scale}, "optimum_value": 2 * scale}
    results = run(["bfgs", "random-search"], problem | {"bounds": [[-width, width]] * 2}, runs=6)
    assert results.cells[0].scoring.disproof
    assert ranks(results) == {"bfgs": 1, "random-search": 2}


@pytest.mark.parametrize(("scale", "said"), [(1e-12, True), (1, False)])
def test_a_success_rule_that_the_starts_already_meet_is_pointed_out(scale, said):
    problem = {"name": valley, "options": {"a": scale}, "optimum_value": 0, **BOX}
    verdict = Report(run(["bfgs", "random-search"], problem, runs=3)).verdict
    assert ("succeed with their first evaluation" in str(verdict)) == said


@pytest.mark.parametrize(
    ("keys", "stands"),
    [
        ({"success": {"value": 4}}, True),
        ({"success": {"distance": 0.1}, "optimum_x": [1]}, True),
        ({"success": {"distance": 0.1}, "optimum_x": [3]}, False),
    ],
)
def test_a_rule_outlives_a_false_optimum_that_it_does_not_use(keys, stands):
    results = scripted({"optimum_value": 3} | keys, a=[9, 1], b=[9, 3])
    assert not results.cells[0].scoring.optimum_known
    assert results.summary()["success_rate"].notna().all() == stands


def test_runs_stopped_at_a_false_optimum_are_not_ranked_by_their_overshoot():
    problem = {"optimum_value": 3, "stop_at_success": True}
    results = scripted(problem, lucky=[9, 8, 7, -5], soon=[9, 2.9], never=[9, 4])
    assert ranks(results) == {"soon": 1, "lucky": 2, "never": 3}
    problem |= {"name": valley, **BOX}
    verdict = Report(run(["bfgs", {"name": replay(), "label": "idle"}], problem, runs=12)).verdict
    assert verdict.headline == "bfgs ranks first, but runs were stopped at a false optimum"
