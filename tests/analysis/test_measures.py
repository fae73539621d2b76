import numpy as np
import pytest
from scipy import stats

import optarena
from optarena import analysis
from optarena.analysis.arrays import quartiles

INF = np.inf


@pytest.fixture(scope="module")
def four(scripted):
    """A hit at 3, a hit at 1, a miss after 4, and a hit that a crash at 2 makes void."""
    return scripted(a=[[100, 1, 1e-7], [0], [500, 100, 10, 0.01], [10, 0, "crash"]])


def test_success_rate_counts_the_crash_and_has_scipys_interval(four):
    row = analysis.success_rates(four).iloc[0]
    interval = stats.binomtest(2, 4).proportion_ci(method="wilson")
    assert [row.success_rate, row.success_low, row.success_high] == pytest.approx([0.5, *interval])


def test_ert(four):
    assert analysis.ert(four)["ert"][0] == (3 + 1 + 4 + 2) / 2
    assert analysis.ert(four, 1)["ert"][0] == (2 + 1 + 4 + 2) / 3
    assert analysis.ert(four, 1e-8)["ert"][0] == (3 + 1 + 4 + 2) / 1
    with pytest.raises(optarena.InputError, match=r"target is 0\.5"):
        analysis.ert(four, 0.5)


def test_ert_without_a_hit_is_infinite(scripted):
    assert analysis.ert(scripted(a=[[5]]))["ert"][0] == INF


def test_steps_charge_a_failure_the_budget(four):
    assert analysis.steps(four, 2)["steps"][0] == (3 + 1 + 10 + 10) / 4 / 2


def test_digits_are_capped_and_a_crash_has_none(four):
    row = analysis.digits(four).iloc[0]  # -inf, 2, 7, 16
    assert [row.digits_low, row.digits, row.digits_high] == pytest.approx([-INF, 4.5, 9.25])


def test_aocc(four):
    areas = [(0 + 0.2 + 8 * 0.9) / 10, 1, (0 + 0 + 0.1 + 7 * 0.4) / 10, 0]
    assert analysis.aocc(four)["aocc"][0] == pytest.approx(np.mean(areas))


def test_time_per_evaluation(four):
    seconds = analysis.time_per_evaluation(four)["seconds_per_evaluation"][0]
    assert seconds == pytest.approx(four.runs["seconds"].sum() / 10)


def test_ecdf_counts_pairs_of_run_and_target(four):
    ecdf = analysis.runtime_ecdf(four)
    # Regrets of 100, 1, 0.01 and 1e-7 reach 1, 11, 21 and 46 targets; the crashed run reaches none.
    hit_by = {1: 1 + 51 + 0, 2: 11 + 51 + 1, 3: 46 + 51 + 6, 4: 46 + 51 + 21}
    expected = [hit_by[min(int(x), 4)] / (4 * 51) for x in ecdf["evaluations_per_dimension"]]
    assert ecdf["share"].tolist() == pytest.approx(expected)


def test_the_success_curve_rises_at_each_success(four):
    curve = analysis.success_curve(four)
    expected = [0.25 if x < 3 else 0.5 for x in curve["evaluations_per_dimension"]]
    assert curve["share"].tolist() == expected


def test_skipping_the_hard_runs_gains_nothing(scripted):
    results = scripted(picky=[[0], ["skip"], [0, "skip"]], unlucky=[[0], ["crash"], [0, "crash"]])
    for measure in (analysis.success_rates, analysis.ert, analysis.aocc, analysis.runtime_ecdf):
        (_, picky), (_, unlucky) = measure(results).groupby("optimizer")
        np.testing.assert_allclose(picky.select_dtypes("number"), unlucky.select_dtypes("number"))
    assert analysis.aocc(results)["aocc"][0] == pytest.approx(1 / 3)
    assert analysis.solve_times(results)["evaluations"].tolist() == [1, INF, INF] * 2


def test_convergence_ends_at_the_summarys_median(four):
    curve = analysis.convergence(four).set_index("evaluations")
    assert curve.loc[2, ["low", "median", "high"]].tolist() == [0.75, 50.5, INF]
    assert curve.loc[10, "median"] == four.summary()["median_regret"][0]
    assert curve.loc[10, "digits"] == analysis.digits(four)["digits"][0]


@pytest.mark.parametrize("count", [1, 2, 5, 16])
def test_quartiles_are_numpys(count):
    values = np.sort(np.random.default_rng(count).normal(size=(count, 3)), axis=0)
    np.testing.assert_allclose(quartiles(values), np.quantile(values, [0.25, 0.5, 0.75], axis=0))


@pytest.fixture(scope="module")
def race(scripted):
    """With no optimum known. At tau = 0.1 the goals are 10 + 9 and 0 + 10."""
    return scripted(
        a=[[100, 19, 10], [100, 50]],
        b=[[100, 90, 80, 15], [100, 90, 80, 70, 60, 0]],
        c=[[100, 0, "crash"], [100, 11]],
        problem={"optimum_value": None},
    )


def test_solve_times_take_no_target_from_a_crashed_run(race):
    assert analysis.solve_times(race, 0.1)["evaluations"].tolist() == [2, INF, 4, 6, INF, INF]


def shares_at(profile, limit):
    reached = profile[profile.iloc[:, -2] <= limit]
    return reached.groupby("optimizer")["share"].last().tolist()


def test_data_profile(race):
    profile = analysis.data_profile(race, 0.1)
    found = [shares_at(profile, limit) for limit in (0.9, 1, 2.3, 3.2)]
    assert found == [[0, 0, 0], [0.5, 0, 0], [0.5, 0.5, 0], [0.5, 1, 0]]


def test_performance_profile(race):
    profile = analysis.performance_profile(race, 0.1)
    assert [shares_at(profile, limit) for limit in (1, 1.9, 2.3)] == [
        [0.5, 0.5, 0],
        [0.5, 0.5, 0],
        [0.5, 1, 0],
    ]


def test_measures_that_need_an_optimum_are_empty_without_one(race):
    for measure in (analysis.success_rates, analysis.digits, analysis.ert, analysis.runtime_ecdf):
        assert measure(race).empty


def test_budget_use_and_failures(four):
    assert analysis.budget_use(four)["unused_share"][0] == pytest.approx(0.6 / 4)
    (failure,) = analysis.failures(four).itertuples()
    assert (failure.status, failure.cause, failure.runs) == ("error", "RuntimeError: on purpose", 1)
