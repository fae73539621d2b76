from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from optarena import InputError, minimize
from optarena.suite import plan_suite
from optarena_learning.weights import load_weights
from optarena_lstm import WEIGHTS
from optarena_lstm.paper.network import History
from optarena_lstm.paper.optimizer import Model
from optarena_lstm.paper.training import iteration_weights

FUNCTIONS = get_args(Model)[1:]
OWN = [{"name": "lstm-l2o", "options": {"model": f}, "only": [f"l2o.{f}"]} for f in FUNCTIONS]
TINY = "--steps 3 --batch 4 --validation 4 --hidden 8"


def test_the_shipped_models_are_small_and_record_their_training():
    wanted = {f"{model}-{d}" for model in get_args(Model) for d in (2, 5)} | {"all-10"}
    assert {file.stem for file in WEIGHTS.iterdir()} == wanted | {"plus"}
    assert sum(file.stat().st_size for file in WEIGHTS.iterdir()) < 6e6
    for name in wanted:
        model, _, dimension = name.rpartition("-")
        weights = load_weights(WEIGHTS / f"{name}.safetensors", "lstm-l2o")
        trained_on = {(p["label"], p["dimension"]) for p in weights.settings["problems"]}
        functions = FUNCTIONS if model == "all" else [model]
        assert trained_on == {(f"l2o.{f}", int(dimension)) for f in functions}
        assert weights.command.startswith("optarena train lstm-l2o ")


@pytest.mark.parametrize("dimension", [2, 5])
def test_each_model_beats_random_search_on_its_function(medians, dimension):
    found = medians([*OWN, "random-search"], [{"name": "l2o.*", "dimension": dimension}])
    assert (found["lstm-l2o"] > found["random-search"] + 0.5).all()
    if dimension == 2:
        assert found["lstm-l2o"]["l2o.different-powers"] >= 2.0
        assert found["lstm-l2o"]["l2o.ellipsoidal"] >= -1.0


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [2, 5])
def test_the_models_beat_the_papers_evolutionary_baselines(medians, dimension):
    rivals = [f"nevergrad.{name}" for name in ("RandomSearch", "DE", "PSO", "CMAbounded")]
    found = medians([*OWN, *rivals], [{"name": "l2o.*", "dimension": dimension}])
    assert (found["lstm-l2o"] > found[rivals[:3]].max(axis=1)).all()
    assert found["lstm-l2o"].mean() > found["nevergrad.CMAbounded"].mean()


def test_the_first_query_is_ones_and_any_box_is_mapped():
    def queries(low, high):
        seen = []

        def f(x):
            seen.append((x - low) / (high - low) * 10 - 5)
            return float(((seen[-1] - 2) ** 2).sum())

        minimize(f, [low, low], [low, high], "lstm-l2o", 8)
        return np.array(seen)

    assert queries(-5, 5)[0] == pytest.approx([1, 1])
    assert queries(100, 140) == pytest.approx(queries(-5, 5), abs=1e-3)


def test_the_features_are_the_best_and_last_four_with_normalised_values():
    history = History.empty(1, 1)
    for x, y in enumerate([9.0, 1.0, 7.0, 2.0, np.nan, 4.0]):
        history.observe(np.array([[x]], float), np.array([y]))
    features = history.inputs().numpy()[0]
    assert features[:2] == pytest.approx([5, np.log(4) / 5])
    assert features[2:7].tolist() == [1, 5, 4, 3, 2]
    assert features[7:] == pytest.approx(np.array([1, 4, 9, 2, 7]) / np.sqrt(151))


def test_the_iteration_weights_are_equation_15():
    assert iteration_weights(3, 1.5) == pytest.approx(np.array([1.5, 2.25, 3.375]) / 7.125)


def test_another_dimension_is_skipped_with_a_command_that_works(runs_of, train):
    problem = {"name": "sphere", "dimension": 3}
    runs = runs_of("lstm-l2o", problem, budget=10)
    assert set(runs.status) == {"skipped"}
    train(f"{runs.message[0].partition('optarena train ')[2]} {TINY}")
    entry = {"name": "lstm-l2o", "options": {"weights": "lstm-l2o.safetensors"}}
    assert set(runs_of(entry, problem, budget=10).status) == {"completed"}
    assert "is for dimension 3" in runs_of(entry, "beale", budget=10).message[0]


def test_it_learns_a_users_function_by_finite_differences(train):
    Path("mine.py").write_text("def f(x):\n    return (x[0] - 13) ** 2 + abs(x[1] - 17)\n")
    problem = "{name: 'mine.py:f', dimension: 2, bounds: [10, 20], optimum_value: 0}"
    Path("s.yaml").write_text(f"budget: 30\nproblems: [{problem}]\n")
    train("lstm-l2o --suite s.yaml --steps 60 --epoch 1 --batch 2 --validation 1 --hidden 8")
    scores = pd.read_csv("lstm-l2o.curve.csv").validation
    assert scores.max() > max(scores[0] + 1, 1.5)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "give --dimension"),
        ("--dimension 2 --problem l2o.diskus", "l2o.discus"),
        ("--suite s.yaml", "has the dimensions 2, 5"),
        ("--suite s.yaml --problem sphere", "remove one"),
    ],
)
def test_bad_training_arguments_are_refused(train, line, complaint):
    Path("s.yaml").write_text("budget: 30\nproblems: [{name: sphere, dimension: [2, 5]}]\n")
    assert complaint in train(f"lstm-l2o {line}", status=2)
    assert not list(Path().glob("*.safetensors"))


@pytest.mark.parametrize(("name", "file"), [("lstm-l2o", "plus"), ("lstm-l2o-plus", "all-2")])
def test_the_other_optimizers_weights_are_refused(name, file):
    entry = {"name": name, "options": {"weights": str(WEIGHTS / f"{file}.safetensors")}}
    with pytest.raises(InputError, match="holds weights for"):
        plan_suite({"budget": 5, "optimizers": [entry], "problems": ["beale"]})


@pytest.mark.parametrize("name", ["paper", "quick", "transfer", "unseen"])
def test_the_suites_skip_no_learned_optimizer(name):
    cells = plan_suite(Path(__file__).parents[3] / "suites" / f"lstm-l2o-{name}.yaml").cells
    learned = [cell for cell in cells if cell.entry.name.startswith("lstm")]
    assert learned
    assert not any(cell.skip for cell in learned)
