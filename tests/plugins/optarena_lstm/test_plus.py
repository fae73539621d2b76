import numpy as np
import pytest
from scipy.stats import binomtest

from optarena import minimize
from optarena.testing import check_optimizer
from optarena_learning.generated import GeneratedFunctions
from optarena_lstm.plus import search

PLUS = "lstm-l2o-plus"
CONTROL = {"name": PLUS, "label": "control", "options": {"network": False}}
RIVALS = ["nevergrad.BOBYQA", "nlopt.LN_BOBYQA", "scipy.COBYQA"]
SETS = {
    "paper": [{"name": "l2o.*"}],
    "rotated": [{"name": "l2o.*", "rotate": True}],
    "bbob": [{"name": f"bbob.f{n}"} for n in (6, 8, 11, 12, 13, 14)],
}


def problems(name, dimension):
    return [problem | {"dimension": dimension} for problem in SETS[name]]


def valley(x):
    return float((x[0] + x[1] - 1) ** 2 + 1e4 * (x[0] - x[1] - 2) ** 2 + (x[0] - 1.5) ** 4)


def queries(f, x0=(-3, 4), bounds=(-5, 5), budget=25):
    seen = []
    minimize(lambda x: seen.append(x) or f(x), x0, bounds, PLUS, budget)
    return np.array(seen)


@pytest.mark.parametrize("dimension", [2, 5])
@pytest.mark.parametrize(("name", "margin"), [("paper", 3), ("rotated", 0.3), ("bbob", 0.3)])
def test_it_beats_nlopts_bobyqa(medians, name, margin, dimension):
    found = medians([PLUS, RIVALS[1]], problems(name, dimension), runs=400 // dimension**2).mean()
    assert found[PLUS] > found[RIVALS[1]] + margin


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "margin", "dimension"),
    [("paper", 3, d) for d in (2, 5, 10)]
    + [(n, 0.3, d) for n in ("rotated", "bbob") for d in (2, 5)],
)
def test_it_beats_all_three_model_based_solvers(medians, name, margin, dimension):
    found = medians([PLUS, *RIVALS], problems(name, dimension)).mean()
    assert found[PLUS] > found[RIVALS].max() + margin


def test_the_network_beats_its_control_on_new_generated_functions(runs_of):
    """On the paper's seven the two are level: see docs/lstm.md."""
    problem = {"name": GeneratedFunctions(), "label": "generated", "dimension": 2}
    learned, fixed = (runs_of(o, problem, runs=4000, budget=30).regret for o in (PLUS, CONTROL))
    assert binomtest((learned < fixed).sum(), 4000, alternative="greater").pvalue < 0.01


def test_scaling_the_values_or_the_box_changes_nothing():
    """Powers of two round nothing, so every query is the same, restarts included."""
    plain, scale = queries(valley, budget=200), np.array([2.0**-10, 16])
    assert (queries(lambda x: 2.0**-300 * valley(x), budget=200) == plain).all()
    scaled = queries(lambda x: valley(x / scale), scale * (-3, 4), np.outer(scale, (-5, 5)), 200)
    assert (scaled / scale == plain).all()


def test_shifting_the_values_changes_nothing():
    """Values on a grid are shifted exactly. The descent ends before it reaches their rounding."""

    def gridded(x):
        return round(valley(x) * 2**20) / 2**20

    assert (queries(lambda x: 4 * gridded(x) - 1000) == queries(gridded)).all()


def test_a_box_far_from_the_origin():
    found = minimize(lambda x: valley(x - 1e4), [9997, 10004], (9995, 10005), PLUS, 60)
    assert found.fun < 1e-8


def test_a_longer_budget_only_adds_to_a_run():
    assert (queries(valley, budget=60)[:25] == queries(valley)).all()


@pytest.mark.parametrize("bounds", [None, (-1e9, 1e9), (0, None), (0, 1e12), (-1e200, 1e200)])
def test_it_finds_a_far_optimum_with_loose_bounds(bounds):
    found = minimize(lambda x: valley(x - 500), [1, 1], bounds, PLUS, 300)
    assert found.x == pytest.approx([501.5, 499.5], abs=1e-4)


def test_it_finds_an_optimum_on_a_face():
    def f(x):
        return (x[0] + 1) ** 2 + 100 * (x[1] - x[0] - 0.3) ** 2 + (x[2] - 0.7) ** 2

    found = minimize(f, [0.9, 0.9, 0.1], (0, 1), PLUS, 150)
    assert found.x == pytest.approx([0, 0.3, 0.7], abs=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e308])
def test_it_leaves_a_region_without_values(bad):
    found = minimize(lambda x: bad if x[0] < 1 else valley(x), [-3, 4], (-5, 5), PLUS, 250)
    assert found.fun < 1e-8


@pytest.mark.parametrize(
    "f",
    [
        lambda x: 1.0,
        lambda x: np.nan,
        lambda x: np.floor(x).sum(),
        lambda x: 1e307 * np.sin(1e6 * x.sum()),
        lambda x: 5e-324 * round(x @ x),
        lambda x: -abs(x[0]),
    ],
)
@pytest.mark.parametrize("bounds", [(-5, 5), None])
def test_odd_functions_get_sound_points_to_the_end(f, bounds):
    seen = queries(f, bounds=bounds, budget=400)
    assert len(seen) == 400
    assert np.isfinite(seen).all()
    assert len(np.unique(seen, axis=0)) > 200


@pytest.mark.parametrize("dimension", [1, 3, 12, 40])
def test_any_dimension(medians, dimension):
    found = medians([PLUS], [{"name": "sphere", "dimension": dimension}], runs=3, budget="20*D")
    assert found[PLUS]["sphere"] > 6


def test_long_budgets_go_to_precision_and_to_other_basins(medians):
    named = ["ackley", "levy", "griewank", {"name": "rosenbrock", "dimension": 5, "rotate": True}]
    found = medians([PLUS, "random-search"], named, runs=15, budget="150*D")
    assert (found[PLUS].drop("griewank") > 8).all()
    assert (found[PLUS] > found["random-search"] + 1).all()


def test_it_reaches_the_level_of_the_noise(medians):
    found = medians([PLUS], [{"name": "sphere", "dimension": 5, "noise": 0.01}], runs=20)
    assert found[PLUS]["sphere"] > 2


def test_rows_are_exactly_independent(runs_of, monkeypatch):
    def answers(runs):
        return np.stack(runs_of(PLUS, "rastrigin", runs=runs, budget=200).best_x)[:3]

    together = answers(20)
    monkeypatch.setattr(search, "_NUMBERS", 1)
    assert (answers(3) == together).all()


def test_it_keeps_the_rules_between_fits():
    check_optimizer(PLUS, dimensions=[12], budget="4*D", new_process=False)
