import numpy as np
import pytest
from scipy import stats

import optarena
from optarena import analysis


def test_paired_tests_are_scipys(scripted):
    rng = np.random.default_rng(0)
    a, b = 10 ** rng.normal(-2, 1, 25), 10 ** rng.normal(-1.2, 1, 25)
    results = scripted(
        a=a[:, None].tolist(), b=b[:, None].tolist(), problem={"success": {"regret": 0.01}}
    )
    tests = analysis.paired_tests(results).set_index("measure")
    only_a, only_b = ((a <= 0.01) & (b > 0.01)).sum(), ((b <= 0.01) & (a > 0.01)).sum()
    assert tests["p"]["success"] == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue)
    assert tests["p"]["regret"] == pytest.approx(stats.wilcoxon(np.log(a), np.log(b)).pvalue)
    assert tests["favours"].tolist() == [1, 1]
    assert tests["p_adjusted"].min() >= 2 * tests["p"].min()


def test_where_both_succeed_the_quicker_wins(scripted):
    quick = [[1 + run, 1e-7] for run in range(10)]
    results = scripted(slow=[[9, 8, *run, 0] for run in quick], quick=quick)
    assert results.ranking()["optimizer"].tolist() == ["quick", "slow"]
    assert analysis.win_matrix(results).to_numpy().tolist() == [
        ["slow", "quick", 0, 1, 1, True],
        ["quick", "slow", 1, 0, 1, True],
    ]


def test_no_win_goes_against_the_ranking(scripted):
    quick = [[1 + run, 1e-7] for run in range(20)]
    results = scripted(sure=[[9, 8, *run] for run in quick], quick=[[5], *quick[1:]])
    assert analysis.paired_tests(results)["p_adjusted"].min() < 0.05
    assert results.ranking()["optimizer"].tolist() == ["sure", "quick"]
    assert analysis.win_matrix(results)["wins"].sum() == 0


@pytest.mark.parametrize(
    ("problem", "gap", "ranks"),
    [
        ({}, 1e-10, [1.5, 1.5]),
        ({}, 1e-6, [1, 2]),
        ({"success": {"regret": 1e-12}}, 1e-10, [1, 2]),
        ({"optimum_value": None}, 1e-10, [1.5, 1.5]),
        ({"optimum_value": None}, 1e-4, [1, 2]),
    ],
)
def test_rounding_error_in_one_minimum_decides_nothing(scripted, problem, gap, ranks):
    minima = np.arange(1.0, 13)[:, None]
    results = scripted(a=minima.tolist(), b=(minima + gap).tolist(), problem=problem)
    assert results.summary()["rank"].tolist() == ranks
    assert analysis.win_matrix(results)["wins"].tolist() == [ranks[0] == 1, 0]


@pytest.mark.parametrize(("runs", "enough"), [(6, False), (7, True)])
def test_runs_are_enough_just_when_a_clean_sweep_wins(scripted, runs, enough):
    values = np.arange(1.0, runs + 1)[:, None]
    row = analysis.win_matrix(scripted(a=values.tolist(), b=(values + 1).tolist())).iloc[0]
    assert (row.wins, row.enough_runs) == (enough, enough)


def test_copies_of_one_run_are_one_piece_of_evidence():
    problem = {"name": "rosenbrock", "shift": False, "x0": [-1.2, 1]}
    suite = {"runs": 50, "optimizers": ["bfgs", "adam"], "problems": [problem]}
    results = optarena.run(suite, jobs=0)
    assert results.summary()["success_rate"].tolist() == [1, 0]
    assert analysis.paired_tests(results)[["pairs", "p"]].to_numpy().tolist() == [[1, 1], [1, 1]]
    assert analysis.budget_use(results)["distinct_runs"].tolist() == [1, 1]


def test_equal_optimizers_seldom_get_a_win():
    def guess(run, salt):
        rng = np.random.default_rng([salt, run.rng.integers(2**32)])
        run.evaluate(rng.uniform(run.lower, run.upper))

    optimizers = [{"name": guess, "grid": {"salt": list(range(6))}}]
    problems = [{"name": "sphere", "dimension": [2, 3, 4]}]
    alarms = raw_alarms = 0
    for seed in range(20):
        suite = {"seed": seed, "runs": 12, "optimizers": optimizers, "problems": problems}
        results = optarena.run(suite, jobs=0)
        alarms += analysis.win_matrix(results)["wins"].any()
        raw_alarms += (analysis.paired_tests(results)["p"] < 0.05).any()
    assert alarms <= 2 < 10 < raw_alarms


def league_of(dimensions):
    names = ["sphere", "rosenbrock", "ackley", "rastrigin", "griewank", "levy", "zakharov"]
    optimizers = ["bfgs", "bb1", "random-search", {"name": "adam", "options": {"lr": 1e-5}}]
    problems = [{"name": name, "dimension": dimensions} for name in names]
    return optarena.run({"runs": 9, "optimizers": optimizers, "problems": problems}, jobs=0)


@pytest.fixture(scope="module")
def league():
    return league_of(2)


def test_friedman_and_the_critical_difference_are_scipys(league):
    ranks = league.summary().pivot(index=["problem", "dimension"], columns="optimizer")["rank"]
    test = analysis.friedman(league).iloc[0]
    assert [test.statistic, test.p] == pytest.approx(
        [*stats.friedmanchisquare(*ranks.to_numpy().T)]
    )
    q = stats.studentized_range.ppf(0.95, 4, np.inf) / np.sqrt(2)
    assert test.critical_difference == pytest.approx(q * np.sqrt(4 * 5 / (6 * 7)), rel=1e-4)


def test_cliques_join_the_ranks_within_the_critical_difference(league):
    ranks = analysis.mean_ranks(league)
    means, groups = ranks["mean_rank"], analysis.cliques(ranks)
    assert ranks["clear_of"][0] > 0
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        joined = any(first <= i and j <= last for first, last in groups)
        assert joined == (means[j] - means[i] <= ranks["critical_difference"][0])


def test_more_dimensions_of_the_same_functions_are_no_more_evidence(league):
    one, three = (analysis.friedman(results).iloc[0] for results in (league, league_of([2, 3, 4])))
    assert (three.problems, three.functions) == (21, 7)
    assert three.critical_difference == pytest.approx(one.critical_difference)
    assert three.statistic <= 7 * 3  # what seven functions in full agreement would give


def test_one_function_in_many_dimensions_says_nothing_of_others():
    problems = [{"name": "sphere", "dimension": list(range(2, 12))}]
    suite = {"runs": 2, "optimizers": ["bfgs", "random-search"], "problems": problems}
    results = optarena.run(suite, jobs=0)
    assert analysis.friedman(results)["p"][0] == 1
    assert not analysis.mean_ranks(results)["clear_of"].any()


def test_comparisons_use_only_what_all_ran():
    optimizers = ["bfgs", {"name": "adam", "only": "beale"}]
    suite = {"runs": 2, "optimizers": optimizers, "problems": ["beale", "sphere"]}
    results = optarena.run(suite, jobs=0)
    for measure in (analysis.mean_ranks, analysis.runtime_ecdf, analysis.data_profile):
        assert set(measure(results)["problems"]) == {1}
