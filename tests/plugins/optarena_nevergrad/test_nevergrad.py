import subprocess
import sys

import nevergrad as ng
import numpy as np
import pytest
from scipy import stats

import optarena
from optarena.plugin.registry import registry
from optarena_nevergrad import FAMILIES

pytestmark = pytest.mark.filterwarnings("ignore:orphanated injected solution")

LOWER, UPPER, X0 = np.array([[-4.0, 0.0, 10.0], [6.0, 1.0, 70.0], [5.0, 0.1, 30.0]])
BOUNDS = np.transpose([LOWER, UPPER])


def loss(x):
    return np.sum(((x - LOWER) / (UPPER - LOWER) - 0.7) ** 2 * [1, 5, 25])


def adapted(name, budget, **options):
    points = []

    def recorded(x):
        points.append(x)
        return loss(x)

    entry = {"name": f"nevergrad.{name}", "options": options}
    problem = {"name": recorded, "x0": X0, "bounds": BOUNDS}
    suite = {"runs": 1, "budget": budget, "optimizers": [entry], "problems": [problem]}
    row = optarena.run(suite, jobs=0).runs.iloc[0]
    return np.array(points[4:]), row  # the first four calls are the probe's


def direct(configured, budget):
    """The unrepaired library's own loop, with the seed that the adapter draws from its run."""
    seeds = []

    def recorded(x):
        return loss(x)

    def peek(run):
        seeds.append(run.rng.integers(2**32, size=2)[0])

    optarena.minimize(recorded, X0, BOUNDS, peek, 1)
    array = ng.p.Array(init=X0).set_mutation(sigma=(UPPER - LOWER) / 6)
    array.set_bounds(LOWER, UPPER, full_range_sampling=True)
    array.random_state = np.random.RandomState(seeds[0])
    optimizer, points = configured(array, budget), []
    for _ in range(budget):
        candidate = optimizer.ask()
        points.append(candidate.value)
        optimizer.tell(candidate, loss(candidate.value))
    return np.array(points), optimizer


@pytest.mark.parametrize(
    "name", ["RandomSearch", "DE", "PSO", "CMAbounded", "OnePlusOne", "DiscreteOnePlusOneT"]
)
def test_points_are_those_of_ask_and_tell(name):
    expected, _ = direct(ng.optimizers.registry[name], 200)
    np.testing.assert_array_equal(adapted(name, 200)[0], expected)


def test_cma_restarts_as_it_does_unrepaired():
    expected, optimizer = direct(ng.families.ParametrizedCMA(inopts={"maxiter": 4}), 100)
    assert optimizer.es.countiter < 5
    found, _ = adapted("ParametrizedCMA", 100, inopts={"maxiter": 4})
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("name", "options", "configured"),
    [
        ("DifferentialEvolution", {"popsize": 35}, ng.families.DifferentialEvolution(popsize=35)),
        (
            "TwoPointsDE",
            {"F1": 0.3},
            ng.families.DifferentialEvolution(crossover="twopoints", F1=0.3),
        ),
        (
            "Chaining",
            {"optimizers": ["PSO", "nevergrad.OnePlusOne"], "budgets": [20]},
            ng.families.Chaining([ng.optimizers.PSO, ng.optimizers.OnePlusOne], [20]),
        ),
    ],
)
def test_options_configure_a_family(name, options, configured):
    np.testing.assert_array_equal(adapted(name, 90, **options)[0], direct(configured, 90)[0])


def test_random_search_covers_the_box_uniformly():
    shares = (adapted("RandomSearch", 5000)[0] - LOWER) / (UPPER - LOWER)
    assert stats.kstest(shares, "uniform").pvalue.min() > 0.01
    assert np.abs(np.corrcoef(shares.T) - np.eye(3)).max() < 0.05


def test_the_answer_is_the_best_point_unless_the_recommendation_is_asked_for():
    points, result = adapted("AvgRandomSearch", 60)
    assert result.best_value == min(map(loss, points))
    _, optimizer = direct(ng.optimizers.registry["AvgRandomSearch"], 60)
    answer = adapted("AvgRandomSearch", 60, recommend=True)[1].best_x
    np.testing.assert_array_equal(answer, optimizer.recommend().value)
    assert answer.tolist() not in points.tolist()


def test_under_noise_the_recommendation_is_the_answer(runs_of):
    def regrets(**options):
        entry = {"name": "nevergrad.SPSA", "options": options}
        return runs_of(entry, {"name": "sphere", "noise": 1}, budget=40).regret.tolist()

    assert regrets() == regrets(recommend=True) != regrets(recommend=False)


def test_a_wizard_is_told_of_noise(runs_of, monkeypatch):
    told, wizard = [], ng.optimizers.NGOpt
    select = wizard._select_optimizer_cls
    monkeypatch.setattr(
        wizard, "_select_optimizer_cls", lambda self: told.append(self.has_noise) or select(self)
    )
    for noise in (0, 0.1):
        runs_of("nevergrad.NGOpt", {"name": "sphere", "noise": noise}, runs=1, budget=5)
    assert told == [False, True]


@pytest.mark.parametrize("name", ["DiscreteDoerrOnePlusOne", "RotatedRecombiningGA"])
def test_a_name_that_fails_in_one_dimension_is_skipped_there(name, runs_of):
    runs = runs_of(f"nevergrad.{name}", {"name": "sphere", "dimension": [1, 2]}, runs=1, budget=30)
    assert runs.status.tolist() == ["skipped", "completed"]


def test_emna_takes_a_budget_below_its_smallest_population():
    assert len(adapted("EMNA", 3)[0]) == 3


def test_the_table_lists_the_registry_and_the_families():
    listed = {offer.spec.fixed["name"] for offer in registry().optimizers.offers("nevergrad.*")}
    assert listed - set(FAMILIES) == {name.strip() for name in ng.optimizers.registry}
    families = {name for name, value in vars(ng.families).items() if isinstance(value, type)}
    assert families - {"Pymoo"} <= set(FAMILIES) <= listed


def test_listing_imports_no_solver():
    script = (
        "import sys; from optarena.plugin.registry import registry;"
        "[offer.spec.unavailable for offer in registry().optimizers.offers('*')];"
        "sys.exit(' '.join({'nevergrad', 'torch', 'optuna', 'nlopt'} & sys.modules.keys()) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "reason"), [("SMAC3", "cannot be stopped"), ("PymooNSGA2", "pymoo has removed")]
)
def test_a_name_that_cannot_finish_is_refused_with_its_reason(name, reason, runs_of):
    with pytest.raises(optarena.InputError, match=reason):
        runs_of(f"nevergrad.{name}", "sphere")


def test_a_wizard_whose_choice_lacks_a_package_is_skipped_before_it_evaluates(runs_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "nlopt", None)
    run = runs_of("nevergrad.NgIoh21", "sphere", runs=1).iloc[0]
    assert (run.status, run.evaluations) == ("skipped", 0)
    assert 'pip install "nlopt>=' in run.message


@pytest.mark.parametrize("name", ["NGOpt", "NgIohTuned"])
@pytest.mark.parametrize(("dimension", "budget"), [(1, 60), (2, 200), (5, 300)])
def test_the_main_wizards_need_no_extra(name, dimension, budget, runs_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "nlopt", None)
    problem = {"name": "sphere", "dimension": dimension}
    assert runs_of(f"nevergrad.{name}", problem, runs=1, budget=budget).regret.item() < 1e-3
